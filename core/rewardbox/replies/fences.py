"""The parts of a reply that hold code: fences, edits, and the long strings of unfenced code.

A reply is hostile, so nothing parses it as code, and the work is bounded by its length.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Span = tuple[int, int]

_LONG_STRING = r'"""(?>[^"\\]++|\\[\s\S]|"(?!""))*+"""' + r"|'''(?>[^'\\]++|\\[\s\S]|'(?!''))*+'''"
_SHORT_STRING = r'"(?!"")(?>[^"\\\n]++|\\[\s\S])*+"' + r"|'(?!'')(?>[^'\\\n]++|\\[\s\S])*+'"

PYTHON_LITERAL = re.compile(rf"{_LONG_STRING}|{_SHORT_STRING}|#.*+|\\[\s\S]")
"""A string, a comment or an escape. Taking escapes too keeps a search for these linear."""

_PYTHON = re.compile(r"(?:py|python|pypy|ipython|code)[\d.]*|.*\.py|", re.I)
_EDITS = r"<<<<<<< SEARCH[ \t]*+$", r"@@(?<![^\n]@@)", r"\*\*\* (?<![^\n].{4})(?:Add|Update) File:"
_EDIT_OPENS = "|".join(_EDITS)
# Each of these runs over a fence's code, up to the next thing that may end it.
_OVER_PYTHON = re.compile(
    rf"""(?>[^"'#\\`~<@*]++|{PYTHON_LITERAL.pattern}"""
    rf"""|(?!```|~~~|\"\"\"|'''|{_EDIT_OPENS})[\s\S])*+""",
    re.M,
)
_OVER_TEXT = re.compile(rf"(?>[^`~<@*]++|(?!```|~~~|{_EDIT_OPENS})[\s\S])*+", re.M)

# Apart, and each with a fixed start, these are found many times faster than as one pattern.
_OPENINGS = [re.compile(pattern, re.M) for pattern in ("```", "~~~", '"""', "'''", *_EDITS)]
_RUN = re.compile(r"`++|~++")
_INFO = re.compile(r"[ \t]*+([\w+#.-]*+)[^`\n]*+$", re.M)
_LANGUAGE_ALONE = re.compile(r"[A-Za-z][\w+#.-]{0,30}+[ \t]*+$", re.M)
_ONE_LINE = re.compile(r"(?:py(?:thon)?3? )?([^`\n]++)```[ \t]*+$", re.I | re.M)
_MARGIN = re.compile(r"[ \t]*+(?:(?:[-*]|\d{1,3}\.) )?")
_LINE_ENDS = re.compile(r"[ \t]*+(?:$|[<\[]|assistant|user$)", re.M)
_NEXT_EDIT_MARK = re.compile(r"\n[ \t]*+(?:(>>>>>>> REPLACE)|<<<<<<< SEARCH)")
_HUNK_LINES = re.compile(r".*+(?>\n++(?:[ +\-\\]|@@).*+)*+\n?")
# The start of a text, the line under a header, or an assignment, a `return` or a call.
_BEFORE_A_STRING = re.compile(
    r"(?:\A\s*|^(?:.*\)(?: ->.*)?|class \w+):\n[ \t]+"
    r"|^[ \t]*+(?:[\w.]++ ?\+?= ?|return )?(?:[\w.]++\(.*?)?"
    r"(?:(?<=[=(,])|(?<=[=n,] )))[rbfu]{0,2}\Z",
    re.M,
)
_LOOK_BACK = 200
_READINGS = 8  # how many times over a text may be read, where its fences or quotes do not pair up


class Fence(NamedTuple):
    """One fenced block.

    Attributes:
        language: What follows the opening backticks, or "".
        code: The lines inside, exactly as they are written.
        indent: The width of what stands before the opening backticks, as in a list.
        start: Where the opening backticks are in the text.
        is_closed: False if the text ends, or another block opens, before it is closed.
    """

    language: str
    code: str
    indent: int
    start: int
    is_closed: bool

    @property
    def may_be_python(self) -> bool:
        return bool(_PYTHON.fullmatch(self.language))


def find_fences(text: str) -> Iterator[Fence]:
    """The fenced blocks of a reply. Backticks in a string, a comment or an edit close none.

    >>> [(fence.language, fence.code) for fence in find_fences("So:\\n```sh\\nls\\n```")]
    [('sh', 'ls\\n')]
    """
    if "```" in text or "~~~" in text:
        yield from (part.fence for part in Layout(text).parts(0) if part.fence)


class Part(NamedTuple):
    """A stretch of code. `edits` are the edits inside a fence."""

    start: int
    end: int
    fence: Fence | None = None
    edits: tuple[Span, ...] = ()


class Layout:
    """Finds the code in one text, from any place in it."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._found: dict[re.Pattern[str], tuple[int, re.Match[str] | None]] = {}
        # Looking for one character costs next to nothing, and spares most of the searches.
        self._openings = [each for each in _OPENINGS if each.pattern.lstrip("\\")[0] in text]
        self._work_left = _READINGS * len(text) + 1000 * _LOOK_BACK

    def first(self, patterns: Iterable[re.Pattern[str]], position: int) -> re.Match[str] | None:
        """The earliest match from `position` on. Each is remembered, so none is sought twice."""
        earliest = None
        for pattern in patterns:
            since, match = self._found.get(pattern, (position + 1, None))
            if since > position or (match and match.start() < position):
                match = pattern.search(self.text, position)
                self._found[pattern] = position, match
            if match and (earliest is None or match.start() < earliest.start()):
                earliest = match
        return earliest

    def parts(self, start: int) -> Iterator[Part]:
        """The code from `start` on, which counts as the start of a line of prose."""
        position = line_start = start
        while self._work_left > 0 and (opening := self.first(self._openings, position)):
            at, sign = opening.start(), opening[0][0]
            self._work_left -= _LOOK_BACK
            if sign in "`~":
                part = self._fence(at, line_start)
            elif sign in "\"'":
                part = self._string(at, start)
            else:
                part = Part(at, self._edit_end(at))
            if part:
                yield part
                position = part.end
                line_start = position if part.fence else line_start
            else:
                run = _RUN.match(self.text, at)
                position = run.end() if run else opening.end()

    def literals(self, start: int) -> Iterator[Span]:
        """The stretches from `start` on in which any text may stand, and so none is markup."""
        for part in self.parts(start):
            fence = part.fence
            # A fence that is left open runs on into prose, and a tag is never Python.
            if fence and (not fence.is_closed or (fence.language and fence.may_be_python)):
                yield from self._literals_in(part)
            else:
                yield part.start, part.end

    def _literals_in(self, part: Part) -> Iterator[Span]:
        position = part.start
        for start, end in (*part.edits, (part.end, part.end)):
            yield from (each.span() for each in PYTHON_LITERAL.finditer(self.text, position, start))
            yield start, end
            position = end

    def _line_before(self, at: int, start: int) -> str:
        return self.text[max(start, at - _LOOK_BACK) : at].rpartition("\n")[2]

    def _fence(self, at: int, start: int) -> Part | None:
        """The block that opens at `at`, if one does."""
        text, before = self.text, self._line_before(at, start)
        run = _RUN.match(text, at)
        assert run
        starts_line = bool(_MARGIN.fullmatch(before))
        if starts_line and (line := _ONE_LINE.match(text, run.end())):
            return Part(at, line.end(), Fence("", line[1] + "\n", 0, at, True))
        if not (starts_line or self._opens_after_prose(before, run)):
            return None
        if not (info := _INFO.match(text, run.end())):
            return None
        indent, body = len(before) if starts_line else 0, min(info.end() + 1, len(text))
        reader = _OVER_PYTHON if _PYTHON.fullmatch(info[1]) else _OVER_TEXT
        end, closing, edits = self._fence_end(body, run[0], indent, reader)
        code = text[body:end]
        if end < len(text):
            code = code.rstrip(" \t").removesuffix("\n") + "\n"
        return Part(at, end + closing, Fence(info[1], code, indent, at, bool(closing)), edits)

    def _opens_after_prose(self, before: str, run: re.Match[str]) -> bool:
        if run[0][0] == "~" or "```" in before or " # " in f" {before}":
            return False
        if _LANGUAGE_ALONE.match(self.text, run.end()):
            return True
        # With a space before them, bare backticks are a word of the sentence.
        is_last = self.text.startswith("\n", run.end())
        return is_last and (not before.endswith(" ") or before.endswith(": "))

    def _fence_end(
        self, body: int, opening: str, indent: int, reader: re.Pattern[str]
    ) -> tuple[int, int, tuple[Span, ...]]:
        """Where a block's code ends, the length of its closing fence if any, and its edits."""
        text, position = self.text, body
        edits: list[Span] = []
        while True:
            skipped = reader.match(text, position)
            assert skipped
            at = skipped.end()
            self._work_left -= at - position
            if at == len(text):
                return at, 0, tuple(edits)
            if text[at] in "\"'":  # it never closes, so the strings before it may be none either
                return self._fence_end(body, opening, indent, _OVER_TEXT)
            if not (run := _RUN.match(text, at)):
                position = self._edit_end(at)
                edits.append((at, position))
                continue
            position = run.end()
            self._work_left -= len(run[0])
            if not run[0].startswith(opening):
                continue
            before = self._line_before(at, body)
            is_nested = reader is _OVER_TEXT and len(before) >= indent + 4 and before.isspace()
            if is_nested:
                continue
            if _LINE_ENDS.match(text, position):
                return at, len(run[0]), tuple(edits)
            if _LANGUAGE_ALONE.match(text, position):
                return at, 0, tuple(edits)
            if not before.strip() or (reader is _OVER_PYTHON and run[0][0] == "`"):
                is_opening = text[position].isalpha()
                return at, 0 if is_opening else len(run[0]), tuple(edits)

    def _edit_end(self, at: int) -> int:
        """The end of a hunk or a SEARCH/REPLACE block. One that is left open is only its marker."""
        if self.text[at] != "<":
            lines = _HUNK_LINES.match(self.text, at)
            assert lines
            self._work_left -= lines.end() - at
            return lines.end()
        mark = self.first([_NEXT_EDIT_MARK], at)
        return mark.end() if mark and mark[1] else at + len("<<<<<<< SEARCH")

    def _string(self, at: int, start: int) -> Part | None:
        """The string that opens at `at`, if the line is code. Prose may leave quotes unpaired."""
        if not _BEFORE_A_STRING.search(self.text[max(start, at - _LOOK_BACK) : at]):
            return None
        string = PYTHON_LITERAL.match(self.text, at)
        self._work_left -= (string.end() if string else len(self.text)) - at
        return Part(*string.span()) if string and string[0].count("```") % 2 == 0 else None
