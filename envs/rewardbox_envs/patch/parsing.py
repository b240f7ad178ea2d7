"""Reading the edits in a reply, in one pass."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

MAX_EDITS = 200
MAX_LINES = 20_000

_OPENS, _DIVIDES, _CLOSES = "<<<<<<< SEARCH", "=======", ">>>>>>> REPLACE"
_MARKER = re.compile(rf"({_OPENS})[ \t]*+$|^({_DIVIDES})[ \t]*+$|({_CLOSES})", re.M)
_HUNK = re.compile(
    r"^@@(?: -(\d{1,9})(?:,(\d{1,9}))? \+\d{1,9}(?:,(\d{1,9}))? @@|[ .@]).*$|^@@$", re.M
)
_PATH = re.compile(r"(?:#{1,4} |//|--)?[\s*`]*+(?i:(?:file|path)\w*:)?[\s*`]*+(.+?)[\s*`:]*+")
_LONGEST_HEADING = 1000


class BadEdit(ValueError):
    """An edit cannot be read or applied. The message is feedback for its author."""


class Edit(NamedTuple):
    """Both texts are whole lines, each with its line end."""

    path: str | None  # what seems to name its file, if anything does
    search: str
    replace: str
    is_hunk: bool = False
    line: int | None = None  # where a hunk says that it starts, from 0
    ends_in_newline: bool | None = None  # if a hunk says how the file is to end


def holds_edits(text: str) -> bool:
    return _OPENS in text or (bool(_HUNK.search(text)) if "@@" in text else False)


def parse_edits(text: str) -> list[Edit]:
    """The SEARCH/REPLACE blocks, or if there are none, the hunks of a unified diff."""
    # A diff may itself add or remove such a block.
    is_diff = _OPENS not in text or (f"\n{_OPENS}" not in f"\n{text}" and _HUNK.search(text))
    edits = list(islice(_hunks(text) if is_diff else _blocks(text), MAX_EDITS + 1))
    if not edits:
        raise BadEdit("there is no complete edit")
    if len(edits) > MAX_EDITS:
        raise BadEdit(f"there are more than {MAX_EDITS} edits")
    return edits


def _blocks(text: str) -> Iterator[Edit]:
    """A last block that was cut short is left out."""
    inside: list[re.Match[str]] = []
    number, since = 1, 0
    for count, marker in enumerate(_MARKER.finditer(text)):
        if count > MAX_LINES:
            raise BadEdit("there are too many markers")
        if not inside and marker[2]:
            continue  # an underline in the prose
        if marker.lastindex != len(inside) + 1:
            due = (_OPENS, _DIVIDES, _CLOSES)[len(inside)]
            raise BadEdit(f"block {number} has `{marker[0].strip()}` where `{due}` is due")
        inside.append(marker)
        if len(inside) == 3:
            opens, divides, closes = inside
            search = text[opens.end() + 1 : divides.start()]
            replace = text[divides.end() + 1 : closes.start()]
            path = _heading(text[max(since, opens.start() - _LONGEST_HEADING) : opens.start()])
            yield Edit(path, search, replace if replace[-1:] in ("", "\n") else replace + "\n")
            inside, number, since = [], number + 1, closes.end()


def _heading(above: str) -> str | None:
    """The last line above a block that is not a fence, without its markup."""
    for line in reversed(above.split("\n")):
        is_fence = re.fullmatch(r"\s*+(?:`{3,}+|~{3,}+)[\w+#-]*+\s*+", line)
        if line.strip() and not is_fence:
            quoted = re.findall(r"`([^`\s]++)`", line)
            match = _PATH.fullmatch(quoted[-1] if quoted else " ".join(line.split())[-200:])
            return match[1] if match else None
    return None


def _hunks(text: str) -> Iterator[Edit]:
    lines = text.split("\n", 4 * MAX_LINES)
    if len(lines) > 4 * MAX_LINES:
        raise BadEdit("the diff has too many lines")
    path, at = None, 0
    while at < len(lines):
        if _starts_a_file(lines, at):
            old, new = (line[4:].partition("\t")[0].strip() for line in lines[at : at + 2])
            path = new.removeprefix("b/") if old == "/dev/null" else old
        header, at = _HUNK.match(lines[at]), at + 1
        if header:
            end = _end_of_hunk(lines, at, header)
            yield _as_edit(path, header, lines[at:end])
            at = end


def _starts_a_file(lines: list[str], at: int) -> bool:
    return lines[at][:4] == "--- " and [x[:2] for x in lines[at + 1 : at + 3]] == ["++", "@@"]


def _end_of_hunk(lines: list[str], at: int, header: re.Match[str]) -> int:
    """Models miscount, so the counts only decide whether a blank line is context or the end."""
    old, new = (int(count or 1) if header[1] else len(lines) for count in header.group(2, 3))
    end = at
    while at < len(lines) and lines[at][:1] in " +-\\" and not _starts_a_file(lines, at):
        sign = lines[at][:1]
        if old <= 0 and new <= 0 and lines[at] in ("", "-- "):  # the latter signs a mailed patch
            break
        old, new, at = old - (sign in " -"), new - (sign in " +"), at + 1
        end = at if sign else end
    return end


def _as_edit(path: str | None, header: re.Match[str], body: list[str]) -> Edit:
    search, replace = (
        "".join(f"{line[1:]}\n" for line in body if line[:1] in ("", " ", sign)) for sign in "-+"
    )
    unended = {line[:1] for line, after in pairwise(body) if after.startswith("\\")}
    line = max(int(header[1]) - (header[2] != "0"), 0) if header[1] else None
    return Edit(path, search, replace, True, line, unended == {"-"} if unended else None)
