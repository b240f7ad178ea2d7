"""Applying edits to files that are held as text."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.edits import indentation
from rewardbox_envs.patch.edits.parsing import MAX_LINES, BadEdit, Edit
from rewardbox_envs.patch.edits.paths import UNNAMED, file_for

MAX_CHARACTERS = 1 << 19
MAX_FILES = 1000

_WORK_FOR_A_CHARACTER = 4  # of a file, for each edit to it
_WORK_TO_STRIP_A_LINE = 400
_MAX_INDENTS = 4
_MAX_PLACES = 200


class _Last(NamedTuple):
    """A file's last edit: where it said that it starts, and where it ended."""

    start: object = None
    end: int = 0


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
    last: dict[str, _Last] = {}
    path = None
    for number, edit in enumerate(edits, start=1):
        try:
            path = file_for(edit, framed, path)
            text = framed.get(path, "\n")
            budget.spend(_WORK_FOR_A_CHARACTER * len(text))
            if edit.action != "change":
                framed |= _whole_files(edit, path, framed)
                continue
            near = _place(text, edit, added_lines[path], last.get(path, _Last()))
            framed[path], at = _edited(text, edit, near, budget, unique_match)
            last[path] = _Last(edit.start, min(at + len(edit.replace), len(framed[path]) - 1))
        except BadEdit as error:
            raise BadEdit(f"edit {number}: {error}") from None
        added_lines[path] += edit.replace.count("\n") - edit.search.count("\n")
        if edit.ends_in_newline:
            unended.discard(path)
        elif edit.ends_in_newline is not None:
            unended.add(path)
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


def _edited(
    text: str, edit: Edit, near: int | None, budget: Budget, unique_match: bool
) -> tuple[str, int]:
    """The text after an edit, and the place in it of the line end before the edit."""
    search, replace = f"\n{edit.search}", f"\n{edit.replace}"
    is_numbered = isinstance(edit.start, int)
    if near is not None and (is_numbered or not edit.search) and text.startswith(search, near):
        return text[:near] + replace + text[near + len(search) :], near
    if not edit.search.strip():
        if text.strip():
            raise BadEdit("an empty search is only for a new or empty file")
        return replace, 0
    for search, replace in _readings(edit, text):
        if (at := _match(text, search, near, edit, unique_match)) is not None:
            head, tail = text[:at], text[at + len(search) :]
            if not replace and tail[:1] == "\n" and not head.rpartition("\n")[2].strip():
                head = head.rpartition("\n")[0]  # all of the line has gone but its indentation
            return head + replace + tail, len(head)
    return _edited_loosely(text, edit, near, budget, unique_match)


def _edited_loosely(
    text: str, edit: Edit, near: int | None, budget: Budget, unique_match: bool
) -> tuple[str, int]:
    """For lines that are right but for the spaces at their starts and ends."""
    if not budget.allows(_WORK_TO_STRIP_A_LINE * text.count("\n")):
        raise BadEdit("the text to replace is not in the file exactly, as so many edits need")
    bare, (search, replace) = indentation.stripped(text), _without_blank_ends(edit)
    if near is not None:
        near = _line_end(bare, text.count("\n", 0, near))
    at = _match(bare, f"\n{indentation.stripped(search)}\n", near, edit, unique_match)
    if at is None:
        raise BadEdit("the text to replace is not in the file")
    lines, quoted = text.split("\n"), search.split("\n")
    first = bare.count("\n", 0, at + 1)
    place = slice(first, first + len(quoted))
    wanted = replace.split("\n") if edit.replace else []
    lines[place] = indentation.refitted(quoted, wanted, lines[place], MAX_CHARACTERS)
    return "\n".join(lines), _line_end(text, first - 1)


def _match(text: str, search: str, near: int | None, edit: Edit, unique_match: bool) -> int | None:
    if (at := text.find(search)) < 0:
        return None
    if unique_match and text.find(search, at + 1) >= 0:
        raise BadEdit("the text to replace is in the file more than once")
    if edit.at_end and text.endswith(search):
        return len(text) - len(search)
    if near is None:
        return at
    return _nearest(text, search, near, backwards_too=isinstance(edit.start, int)) or at


def _without_blank_ends(edit: Edit) -> tuple[str, str]:
    """Both sides with no last line end, and a block's without blank lines around its search."""
    search, replace = edit.search.removesuffix("\n"), edit.replace.removesuffix("\n")
    if edit.is_hunk:
        return search, replace
    replace = replace.lstrip("\n") if edit.search.startswith("\n") else replace
    replace = replace.rstrip("\n") if edit.search.endswith("\n\n") else replace
    return search.strip("\n"), replace


def _readings(edit: Edit, text: str) -> Iterator[tuple[str, str]]:
    """What to seek and what to put, from the most exact reading to the least.

    They are whole lines, those without blank ones around, those at another depth, and any text.
    """
    yield f"\n{edit.search}", f"\n{edit.replace}"
    if not edit.is_hunk:
        search, replace = _without_blank_ends(edit)
        if search != edit.search[:-1]:
            yield f"\n{search}\n", f"\n{replace}\n" if replace else "\n"
        yield from _at_other_depths(search, replace, text)
        yield search, replace


def _at_other_depths(search: str, replace: str, text: str) -> Iterator[tuple[str, str]]:
    """Both sides, moved alike to each depth at which the file has the first line to be sought."""
    first = search.partition("\n")[0]
    own = min((indentation.indent_of(line) for line in search.split("\n") if line.strip()), key=len)
    deeper = indentation.indent_of(first).removeprefix(own)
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
    depths = [len(indentation.indent_of(line)) for line in others if line.strip()]
    return (
        bool(depths)
        and not indentation.indent_of(first)
        and depths[0] >= least
        and min(depths) >= len(depth)
    )


def _moved(lines: str, old: str, new: str) -> str:
    if lines.count("\n") * len(new) > MAX_CHARACTERS:
        raise BadEdit(f"it holds over {MAX_CHARACTERS:,} characters once it is indented")
    return "\n".join(new + x.removeprefix(old) if x.strip() else x for x in lines.split("\n"))


def _place(text: str, edit: Edit, added_lines: int, last: _Last) -> int | None:
    """The line end after which a hunk says that it starts.

    Hunks with no numbers come in the order of the file, so they are sought from the last one on.
    """
    if edit.start is None:
        return None
    if isinstance(edit.start, int):
        return _line_end(text, max(edit.start + added_lines, 0))
    if edit.search and edit.start in ((), last.start):
        return last.end
    if not edit.search and (edit.at_end or not edit.start):
        return len(text) - 1
    anchor = _under(text, edit.start, last.end)
    if anchor is None or (edit.search and text.find(f"\n{edit.search}", anchor) < 0):
        anchor = _under(text, edit.start, 0)
    return anchor if edit.search or anchor is None else text.find("\n", anchor + 1)


def _under(text: str, anchors: tuple[str, ...], start: int) -> int | None:
    """The line end before the last of these texts that is found, each under the one before."""
    place = None
    for words in anchors:
        # A whole line is best: `def get` also starts `def get_all`.
        found = (text.find(x, place or start) for x in (f"\n{words}\n", f" {words}\n", words))
        if (at := next((at for at in found if at >= 0), None)) is not None:
            place = text.rfind("\n", 0, at + 1)
    return place


def _line_end(text: str, number: int) -> int:
    """The place of a line end, counted from 0, or of the last if there are fewer."""
    return len(text) - len(text.split("\n", number + 1)[-1]) - 1


def _nearest(text: str, search: str, near: int, *, backwards_too: bool) -> int | None:
    after = text.find(search, near)
    # On reversed text, because `rfind` can take quadratic time.
    back = text[: near + len(search)][::-1].find(search[::-1]) if backwards_too else -1
    before = min(near + len(search), len(text)) - back - len(search) if back >= 0 else -1
    return min(
        (at for at in (before, after) if at >= 0), key=lambda at: abs(at - near), default=None
    )
