"""Reading the edits in a reply, in one pass."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

MAX_EDITS = 200
MAX_LINES = 20_000

_OPENS, _DIVIDES, _CLOSES = "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"
_OPENING = rf"({_OPENS})>*+[ \t]*+$"  # models close the marker, as if it were a tag
_MARKER = re.compile(rf"{_OPENING}|^[ \t]*+({_DIVIDES})[ \t]*+$|(?<!`)({_CLOSES})", re.M)
_HUNK = re.compile(
    r"^@@(?: -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@.*|[ .@](.*))?$", re.M
)
_ENDS_A_HUNK = re.compile(r"```|~~~|diff --git |\*\*\* ")
_WHOLE_MARKER = re.compile(rf"^[ \t]*+(?:{_OPENING}|({_CLOSES}))", re.M)
_ENVELOPE = re.compile(r"\*\*\* (?<![^\n].{4})(Add File|Update File|Delete File|Move to): *+(.++)")
_GIT_RENAME = re.compile(r"\n(rename|copy) from (.++)\n\1 to (.++)")
_GIT_DELETION = re.compile(r"diff --git (?<![^\n].{11})a/(\S++) .*+\ndeleted file mode")
_GIT_EMPTY_FILE = re.compile(
    r"diff --git (?<![^\n].{11})a/(\S++) .*+\nnew file mode .*+(?>\nindex .*+)?+"
    r"(?!\n(?:--- |Binary files |GIT binary ))"
)
_BULLET = re.compile(r"[-+] \S")
_LONGEST_HEADING = 1000
_MAX_ANCHORS = 4


class BadEdit(ValueError):
    """An edit cannot be read or applied. The message is feedback for its author."""


class Edit(NamedTuple):
    """`search` and `replace` are whole lines, each with its line end."""

    heading: str  # the text above a block, or a hunk's path
    search: str
    replace: str
    is_hunk: bool = False
    start: int | tuple[str, ...] | None = None  # a hunk's line from 0, or texts that it is under
    ends_in_newline: bool | None = None  # if a hunk says how the file is to end
    other_path: str = ""  # the second path of a hunk's header, or where a file is to go
    action: Literal["change", "delete", "rename", "copy"] = "change"
    at_end: bool = False  # if a hunk says that it is the last of its file's lines


def if_it_holds_edits(text: str) -> str | None:
    return text if _OPENS in text or _holds_a_diff(text) else None


def shows_a_block(text: str) -> bool:
    return all(marker in text for marker in (_OPENS, _DIVIDES, _CLOSES))


def _holds_a_diff(text: str) -> bool:
    if "@@" in text and _HUNK.search(text):
        return True
    return any(each.search(text) for each in (_ENVELOPE, _GIT_DELETION, _GIT_EMPTY_FILE)) or (
        "diff --git " in text and bool(_GIT_RENAME.search(text))
    )


def parse_edits(text: str) -> list[Edit]:
    """The SEARCH/REPLACE blocks, or if there are none, those of a diff or a `*** Begin Patch`."""
    # A diff may itself add or remove such a block.
    is_diff = _OPENS not in text or (f"\n{_OPENS}" not in f"\n{text}" and _holds_a_diff(text))
    edits = list(islice(_hunks(text) if is_diff else _blocks(text), MAX_EDITS + 1))
    if not edits:
        raise BadEdit("there is no complete edit")
    if len(edits) > MAX_EDITS:
        raise BadEdit(f"there are more than {MAX_EDITS} edits")
    return edits


def _blocks(text: str) -> Iterator[Edit]:
    """A last block that was cut short is left out."""
    inside: list[re.Match[str]] = []
    number, since, heading, indent = 1, 0, "", ""
    following = _WHOLE_MARKER.search(text)
    for count, marker in enumerate(_MARKER.finditer(text)):
        if count > MAX_LINES:
            raise BadEdit("there are too many markers")
        if following and following.end() < marker.end():
            following = _WHOLE_MARKER.search(text, following.end())
        if marker[2] and (not inside or marker[0].rstrip() not in (_DIVIDES, indent + _DIVIDES)):
            continue  # an underline, in the prose or in the code
        if not marker[2] and _is_quoted(text, marker, len(inside), following):
            continue
        if marker.lastindex != len(inside) + 1:
            due = (_OPENS, _DIVIDES, _CLOSES)[len(inside)]
            raise BadEdit(f"block {number} has `{marker[0].strip()}` where `{due}` is due")
        inside.append(marker)
        if marker[1]:
            heading = text[max(since, marker.start() - _LONGEST_HEADING) : marker.start()]
            indent = heading[len(heading.rstrip(" \t")) :]
        elif marker[3]:
            opens, divides, closes = inside
            sides = text[opens.end() : divides.start()], text[divides.end() : closes.start()]
            if not divides[0].startswith(_DIVIDES):  # the whole block is indented, as in a list
                sides = sides[0].replace(f"\n{indent}", "\n"), sides[1].replace(f"\n{indent}", "\n")
            yield Edit(heading, sides[0][1:], (sides[1].removesuffix("\n") + "\n")[1:])
            inside, number, since = [], number + 1, closes.end()


def _is_quoted(
    text: str, marker: re.Match[str], markers_seen: int, following: re.Match[str] | None
) -> bool:
    """Whether a marker is only text. After other text on its line, it counts only if it is needed.

    `following` is the next marker, from this one on, that starts a line.
    """
    if following and following.start() <= marker.start():
        return False
    if marker[3]:
        return markers_seen < 2 or bool(following and following[2])
    if markers_seen:
        return True
    # Prose may name the marker before the block that has it.
    return following is not None and text.find(f"\n{_DIVIDES}", marker.end(), following.start()) < 0


def _hunks(text: str) -> Iterator[Edit]:
    lines = text.split("\n", 3 * MAX_LINES)
    if len(lines) > 3 * MAX_LINES:
        raise BadEdit("the diff has too many lines")
    path, other_path, is_fenced = "", "", False
    is_gone = is_new = is_renamed = False  # by the header of the file in hand
    anchors: list[str] = []  # from `@@` lines that stand one above another
    for at, line in enumerate(lines):
        is_fenced ^= line.startswith("```")
        if _starts_a_file(lines, at):
            old, new = (header[4:].partition("\t")[0].strip() for header in lines[at : at + 2])
            path = new.removeprefix("b/") if old in ("/dev/null", f"a/{new[2:]}") else old
            other_path = "" if new == "/dev/null" else new
            if is_renamed:
                path = new
            if new == "/dev/null" and not is_gone:
                yield Edit(path, "", "", True, action="delete")
            is_gone, is_new = new == "/dev/null", old == "/dev/null"
        elif (header := _HUNK.match(line)) and not is_gone:
            body = _up_to_the_next_part(lines, at + 1)
            anchors += filter(None, [(header[4] or "").strip(" .@")])
            if not body and not header[1] and _HUNK.match("".join(lines[at + 1 : at + 2])):
                continue
            edit = _as_edit(path, _own_lines(body, header, is_fenced), _start(header, anchors))
            at_end = _ends_the_file(lines, at + 1 + len(body))
            yield edit._replace(
                other_path=other_path, at_end=at_end, start=None if is_new else edit.start
            )
            anchors = []
        elif section := _ENVELOPE.match(line):
            verb, named = section[1], section[2].strip()
            yield from _section(verb, named, path, lines, at + 1)
            path, other_path = named, ""
            is_gone, is_new = verb == "Delete File", verb == "Add File"
        elif line.startswith("diff --git "):
            whole_file = _git_header("\n".join(lines[at : at + 6]))
            is_gone = whole_file is not None and whole_file.action == "delete"
            is_renamed = whole_file is not None and bool(whole_file.other_path)
            is_new = False
            if whole_file:
                path, other_path = whole_file.other_path or whole_file.heading, ""
                yield whole_file


def _section(
    verb: str, path: str, previous_path: str, lines: list[str], start: int
) -> Iterator[Edit]:
    """What a `*** ` line does, and the lines under it that have no `@@` of their own."""
    if verb == "Delete File":
        yield Edit(path, "", "", True, action="delete")
        return
    if verb == "Move to":
        yield Edit(previous_path, "", "", True, other_path=path, action="rename")
    body = _up_to_the_next_part(lines, start)
    if verb == "Add File":
        yield _as_edit(path, body, None)
    elif any(line.startswith(("+", "-")) for line in body):
        yield _as_edit(path, body, ())._replace(at_end=_ends_the_file(lines, start + len(body)))


def _ends_the_file(lines: list[str], at: int) -> bool:
    return at < len(lines) and lines[at].rstrip() == "*** End of File"


def _git_header(lines: str) -> Edit | None:
    """What the lines under `diff --git` do to a whole file."""
    header = lines.partition("\ndiff --git ")[0]
    if deletion := _GIT_DELETION.match(header):
        return Edit(deletion[1], "", "", True, action="delete")
    if created := _GIT_EMPTY_FILE.match(header):
        return Edit(created[1], "", "", True)
    if move := _GIT_RENAME.search(header):
        edit = Edit(move[2], "", "", True, other_path=move[3], action="rename")
        return edit._replace(action="copy") if move[1] == "copy" else edit
    return None


def _starts_a_file(lines: list[str], at: int) -> bool:
    return lines[at][:4] == "--- " and [x[:2] for x in lines[at + 1 : at + 3]] == ["++", "@@"]


def _up_to_the_next_part(lines: list[str], start: int) -> list[str]:
    for at in range(start, len(lines)):
        is_signature = lines[at] == "-- " and "".join(lines[at + 1 : at + 2])[:1].isdigit()
        is_header = _HUNK.match(lines[at]) or _starts_a_file(lines, at)
        if is_signature or is_header or _ENDS_A_HUNK.match(lines[at]):
            return lines[start:at]
    return lines[start:]


def _own_lines(body: list[str], header: re.Match[str], is_fenced: bool) -> list[str]:
    """A hunk's lines, without the prose or the blank lines that follow it."""
    counted = _counted_end(body, header)
    lines = body if is_fenced else body[: max(counted, _apparent_end(body))]
    return lines[:counted] if counted and not "".join(lines[counted:]).strip() else lines


def _counted_end(body: list[str], header: re.Match[str]) -> int:
    """Where the header's counts run out together. Models miscount, so they may never."""
    old, new = (int(count or 1) if header[1] else 0 for count in header.group(2, 3))
    for end, line in enumerate(body, start=1):
        if not line.startswith("\\"):
            old, new = old - (line[:1] != "+"), new - (line[:1] != "-")
        if old == new == 0:
            return end
    return 0


def _apparent_end(body: list[str]) -> int:
    """Where prose starts, which may be a list that looks like removed lines."""
    for end, (above, line) in enumerate(pairwise(["@@", *body])):
        if line[:1] not in " +-\\" or (not above and _BULLET.match(line)):
            return end
    return len(body)


def _start(header: re.Match[str], anchors: list[str]) -> int | tuple[str, ...]:
    if header[1]:
        return max(int(header[1]) - (header[2] != "0"), 0)
    return tuple(anchors[-_MAX_ANCHORS:])


def _as_edit(path: str, body: list[str], start: int | tuple[str, ...] | None) -> Edit:
    while body and body[-1][:1] not in (" ", "+", "-", "\\"):
        body.pop()
    unended = {line[:1] for line, after in pairwise(body) if after.startswith("\\")}
    # A line of context may have lost its space.
    signed = [line if line.startswith((" ", "+", "-", "\\")) else f" {line}" for line in body]
    search, replace = ("".join(f"{x[1:]}\n" for x in signed if x[0] in f" {s}") for s in "-+")
    return Edit(path, search, replace, True, start, unended == {"-"} if unended else None)
