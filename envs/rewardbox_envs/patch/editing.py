"""Applying edits to files that are held as text."""

from collections import Counter
from collections.abc import Iterator, Mapping

from rewardbox_envs.patch.matching import Budget
from rewardbox_envs.patch.parsing import MAX_LINES, BadEdit, Edit
from rewardbox_envs.patch.paths import UNNAMED, file_for

MAX_CHARACTERS = 1 << 19
MAX_FILES = 1000

_WORK_FOR_A_CHARACTER = 4  # of a file, for each edit to it
_MAX_INDENTS = 4
_MAX_PLACES = 200


def size_problem(files: Mapping[str, str], slack: float = 1) -> str | None:
    if sum(map(len, files.values())) > slack * MAX_CHARACTERS:
        return f"over {int(slack * MAX_CHARACTERS):,} characters"
    if sum(len(text.splitlines()) for text in files.values()) > slack * MAX_LINES:
        return f"over {int(slack * MAX_LINES):,} lines"
    return f"over {MAX_FILES:,} files" if len(files) > slack * MAX_FILES else None


def apply(
    files: Mapping[str, str],
    edits: list[Edit],
    budget: Budget,
    *,
    unique_match: bool,
    room: float = 1.25,
) -> dict[str, str]:
    """The files after each edit in turn. Line ends must be Unix ones. Raises `BadEdit`.

    `room` is how many times the limits on a task's size the edited files may reach.
    """
    if sum(len(edit.replace) for edit in edits) > MAX_CHARACTERS:
        raise BadEdit(f"the edits hold over {MAX_CHARACTERS:,} characters")
    # With a line end before and after every line, whole lines are found by plain search.
    framed = {path: _framed(text) for path, text in files.items()}
    unended = {path for path, text in files.items() if text and not text.endswith("\n")}
    added_lines: Counter[str] = Counter()
    path = None
    for number, edit in enumerate(edits, start=1):
        try:
            path = file_for(edit, framed, path)
            text = framed.get(path, "\n")
            budget.spend(_WORK_FOR_A_CHARACTER * len(text))
            if edit.action != "change":
                framed |= _whole_files(edit, path, framed)
                continue
            near = _place(text, edit.start, added_lines[path])
            framed[path] = _edited(text, edit, near, unique_match)
        except BadEdit as error:
            raise BadEdit(f"edit {number}: {error}") from None
        added_lines[path] += edit.replace.count("\n") - edit.search.count("\n")
        if edit.ends_in_newline is not None:
            (unended.discard if edit.ends_in_newline else unended.add)(path)
    edited = {path: text[1 : -1 if path in unended else None] for path, text in framed.items()}
    if problem := size_problem(edited, slack=room):
        raise BadEdit(f"the edits leave {problem}")
    return edited


def _framed(text: str) -> str:
    return f"\n{text}\n" if text and not text.endswith("\n") else f"\n{text}"


def _whole_files(edit: Edit, path: str, framed: Mapping[str, str]) -> dict[str, str]:
    """The files that a deletion, a renaming or a copy changes. One that is gone is empty."""
    if edit.action == "delete":
        return {path: "\n"}
    if path == UNNAMED:
        raise BadEdit("the file has no path, so it cannot be given another")
    if framed.get(edit.other_path, "").strip():
        raise BadEdit(f"there is already a file {edit.other_path!r:.100}")
    left = framed[path] if edit.action == "copy" else "\n"
    return {path: left, edit.other_path: framed[path]}


def _edited(text: str, edit: Edit, near: int | None, unique_match: bool) -> str:
    search, replace = f"\n{edit.search}", f"\n{edit.replace}"
    if near is not None and text.startswith(search, near):
        return text[:near] + replace + text[near + len(search) :]
    if not edit.search.strip():
        if text.strip():
            raise BadEdit("an empty search is only for a new or empty file")
        return replace
    for search, replace in _readings(edit, text):  # noqa: B007 - the last one tried is used below
        if (at := text.find(search)) >= 0:
            break
    else:
        raise BadEdit("the text to replace is not in the file")
    if unique_match and text.find(search, at + 1) >= 0:
        raise BadEdit("the text to replace is in the file more than once")
    if near is not None:
        at = _nearest(text, search, near, backwards_too=isinstance(edit.start, int)) or at
    head, tail = text[:at], text[at + len(search) :]
    if not replace and tail[:1] == "\n" and not head.rpartition("\n")[2].strip():
        return head.rpartition("\n")[0] + tail  # all of the line has gone but its indentation
    return head + replace + tail


def _readings(edit: Edit, text: str) -> Iterator[tuple[str, str]]:
    """What to seek and what to put, from the most exact reading to the least.

    They are whole lines, those without blank ones around, those at another depth, and any text.
    """
    yield f"\n{edit.search}", f"\n{edit.replace}"
    if not edit.is_hunk:
        search, replace = edit.search.strip("\n"), edit.replace.removesuffix("\n")
        replace = replace.lstrip("\n") if edit.search.startswith("\n") else replace
        replace = replace.rstrip("\n") if edit.search.endswith("\n\n") else replace
        if search != edit.search[:-1]:
            yield f"\n{search}\n", f"\n{replace}\n" if replace else "\n"
        yield from _at_other_depths(search, replace, text)
        yield search, replace


def _at_other_depths(search: str, replace: str, text: str) -> Iterator[tuple[str, str]]:
    """Both sides, moved alike to each depth at which the file has the first line to be sought."""
    first = search.partition("\n")[0]
    own = min((_indent(line) for line in search.split("\n") if line.strip()), key=len)
    deeper = _indent(first).removeprefix(own)
    # Each piece but the last ends with what stands before that line's text in the file.
    pieces = text.split(first.lstrip(" \t") + "\n", _MAX_PLACES)[:-1]
    margins = (piece.rpartition("\n")[2] for piece in pieces)
    depths = dict.fromkeys(margin.removesuffix(deeper) for margin in margins if not margin.strip())
    for depth in list(depths)[:_MAX_INDENTS]:
        if "\n" in search or not _is_indented_but_for_its_start(replace, depth):
            moved = _moved(replace, own, depth)
            yield f"\n{_moved(search, own, depth)}\n", f"\n{moved}\n" if moved else "\n"


def _is_indented_but_for_its_start(replace: str, depth: str) -> bool:
    """Whether it is written to stand after the indentation that the file already has."""
    first, *others = replace.split("\n")
    least = len(depth) + first.rstrip().endswith((":", "(", "[", "{"))
    depths = [len(_indent(line)) for line in others if line.strip()]
    return bool(depths) and not _indent(first) and depths[0] >= least and min(depths) >= len(depth)


def _moved(lines: str, old: str, new: str) -> str:
    if lines.count("\n") * len(new) > MAX_CHARACTERS:
        raise BadEdit(f"it holds over {MAX_CHARACTERS:,} characters once it is indented")
    return "\n".join(new + x.removeprefix(old) if x.strip() else x for x in lines.split("\n"))


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _place(text: str, start: int | str | None, added_lines: int) -> int | None:
    """The line end after which a hunk says that it starts."""
    if isinstance(start, int):
        return len(text) - len(text.split("\n", max(start + added_lines, 0) + 1)[-1]) - 1
    return text.rfind("\n", 0, at) if start and (at := text.find(start)) > 0 else None


def _nearest(text: str, search: str, near: int, *, backwards_too: bool) -> int | None:
    after = text.find(search, near)
    # On reversed text, because `rfind` can take quadratic time.
    back = text[: near + len(search)][::-1].find(search[::-1]) if backwards_too else -1
    before = min(near + len(search), len(text)) - back - len(search) if back >= 0 else -1
    return min(
        (at for at in (before, after) if at >= 0), key=lambda at: abs(at - near), default=None
    )
