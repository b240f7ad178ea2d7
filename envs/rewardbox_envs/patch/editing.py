"""Applying edits to files that are held as text."""

from collections import Counter
from collections.abc import Mapping

from rewardbox_envs.patch.parsing import MAX_LINES, BadEdit, Edit

MAX_CHARACTERS = 1 << 19
MAX_FILES = 1000
UNNAMED = ""


def size_problem(files: Mapping[str, str], slack: float = 1) -> str | None:
    if sum(map(len, files.values())) > slack * MAX_CHARACTERS:
        return f"over {int(slack * MAX_CHARACTERS):,} characters"
    if sum(len(text.splitlines()) for text in files.values()) > slack * MAX_LINES:
        return f"over {int(slack * MAX_LINES):,} lines"
    return f"over {MAX_FILES:,} files" if len(files) > slack * MAX_FILES else None


def apply(files: Mapping[str, str], edits: list[Edit], *, unique_match: bool) -> dict[str, str]:
    """The files after each edit in turn. Line ends must be Unix ones. Raises `BadEdit`."""
    if sum(len(edit.replace) for edit in edits) > MAX_CHARACTERS:
        raise BadEdit(f"the edits hold over {MAX_CHARACTERS:,} characters")
    # With a line end before and after every line, whole lines are found by plain search.
    framed = {path: _framed(text) for path, text in files.items()}
    unended = {path for path, text in files.items() if text and not text.endswith("\n")}
    added_lines: Counter[str] = Counter()
    path = None
    for number, edit in enumerate(edits, start=1):
        try:
            path = _file_for(edit, framed, path)
            line = None if edit.line is None else edit.line + added_lines[path]
            framed[path] = _edited(framed.get(path, "\n"), edit, line, unique_match)
        except BadEdit as error:
            raise BadEdit(f"edit {number}: {error}") from None
        added_lines[path] += edit.replace.count("\n") - edit.search.count("\n")
        if edit.ends_in_newline is not None:
            (unended.discard if edit.ends_in_newline else unended.add)(path)
    edited = {path: text[1 : -1 if path in unended else None] for path, text in framed.items()}
    if problem := size_problem(edited, slack=1.25):
        raise BadEdit(f"the edits leave {problem}")
    return edited


def _framed(text: str) -> str:
    return f"\n{text}\n" if text and not text.endswith("\n") else f"\n{text}"


def _file_for(edit: Edit, files: Mapping[str, str], previous: str | None) -> str:
    """The file that an edit names. Failing that, the last one edited, or the only one that fits."""
    name = (edit.path or "").removeprefix("./")
    if UNNAMED in files:
        return UNNAMED
    for spelling in (name, name.removeprefix("a/"), name.removeprefix("b/")):
        if spelling in files:
            return spelling
    is_path = " " not in name and ("." in name.rstrip(".") or "/" in name)
    could_be_new = is_path or (name and (edit.is_hunk or name.isalnum()))
    if could_be_new and not edit.search.strip():
        return name
    short_for = [path for path in files if path.endswith(f"/{name}")]
    if len(files) == 1 or len(short_for) == 1:
        return next(iter(short_for or files))
    if is_path:
        raise BadEdit(f"there is no file {name!r:.100}")
    fitting = [path for path, text in files.items() if edit.search[:-1] in text]
    if previous not in fitting and len(fitting) != 1:
        raise BadEdit("it does not say which file it is for")
    return previous if previous in fitting else fitting[0]


def _edited(text: str, edit: Edit, line: int | None, unique_match: bool) -> str:
    search, replace = f"\n{edit.search}", f"\n{edit.replace}"
    if line is not None:
        near = len(text) - len(text.split("\n", line + 1)[-1]) - 1
        if text.startswith(search, near):
            return text[:near] + replace + text[near + len(search) :]
    if not edit.search.strip():
        if text.strip():
            raise BadEdit("an empty search is only for a new or empty file")
        return replace
    at = text.find(search)
    if at < 0 and not edit.is_hunk:
        search, replace = edit.search[:-1], edit.replace[:-1]
        at = text.find(search, 1, -1)
    if at < 0:
        raise BadEdit("the text to replace is not in the file")
    if unique_match and text.find(search, at + 1) >= 0:
        raise BadEdit("the text to replace is in the file more than once")
    if line is not None:
        around = (text.rfind(search, 0, near + len(search)), text.find(search, near))
        at = min((place for place in around if place >= 0), key=lambda place: abs(place - near))
    return text[:at] + replace + text[at + len(search) :]
