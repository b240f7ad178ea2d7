"""The checkers of contests, which are programs of their own: testlib's, and Kattis's validators."""

import math
import re
from typing import NamedTuple

from rewardbox.sandbox.judging import Command, Failure, Run, clip, death
from rewardbox_envs.programs.judging.word_rules import NUMBER
from rewardbox_envs.python.judging.verdicts import PASSED, trouble

_INPUT, _OUTPUT, _EXPECTED, _FEEDBACK = "input.txt", "output.txt", "expected.txt", "feedback/"
_MESSAGE_BYTES = 80_000  # its second half holds testlib's longest message, with the verdict
_FULL_MARKS = re.compile(rb"^ok ", re.M)
_PARTIAL = re.compile(rb"partially correct \(\d+\) |points points_info=")
_POINTS = re.compile(rb"^(?:points (-?[\d.]++)(?: .*)?|[ \t]*+(-?[\d.]++(?:e-\d++)?)\s*?)$", re.M)
_WORD_OR_SPACE = re.compile(rb"\S+|\s+")


class Style(NamedTuple):
    """How a kind of checker is called, and what its exit codes mean. Any other is its own fault."""

    arguments: tuple[str, ...]
    stdin: str
    accepts: int
    refuses: tuple[int, ...]


_STYLES = {
    # It also has codes for a bad format, and for more or less output than is due. Its 7 is no
    # verdict: that gives points, out of a total that we do not know, to right outputs too.
    "testlib": Style((_INPUT, _OUTPUT, _EXPECTED), _INPUT, 0, (1, 2, 4, 5, 8)),
    "kattis": Style((_INPUT, _EXPECTED, _FEEDBACK), _OUTPUT, 42, (43,)),
}


class ContestChecker(NamedTuple):
    """It runs only between cases, in a folder that is emptied before the answer runs again."""

    command: Command
    style: str
    arguments: tuple[str, ...]

    def verdict(
        self, given: bytes, expected: bytes, printed: bytes, run: Run
    ) -> int | Failure | None:
        """`None` means that it refused the output."""
        texts = {_INPUT: given, _EXPECTED: expected, _OUTPUT: printed, f"{_FEEDBACK}.keep": b""}
        style = _STYLES[self.style]
        argv = [*self.command.argv, *style.arguments, *self.arguments]
        command = self.command._replace(argv=argv, files=self.command.files | texts)
        checker = run.start_assistant(command, stdin=style.stdin)
        exit_code, said = checker.finish(_MESSAGE_BYTES)
        if exit_code == style.accepts and not (self.style == "testlib" and _withholds_points(said)):
            return PASSED
        if exit_code in style.refuses:
            return None
        message = clip(said.decode(errors="replace").strip())
        run.record(trouble(f"the checker gave no verdict: {death(exit_code)[1]}. {message}"))
        return "wrong", "the checker gave no verdict"


def _withholds_points(said: bytes) -> bool:
    """Whether a checker that has exited with 0 says that the output earns less than one point.

    testlib exits with `n` for `_pc(n)`. Others, as for CMS, print a score and always exit with 0.
    """
    if _PARTIAL.search(said):
        return True
    scores = [] if _FULL_MARKS.search(said) else map(b"".join, _POINTS.findall(said))
    return any(NUMBER.fullmatch(score) and float(score) < 1 for score in scores)


class KattisRules(NamedTuple):
    """The comparison that a package gets when it has no validator of its own."""

    case_sensitive: bool = False
    space_change_sensitive: bool = False
    absolute: float | None = None
    relative: float | None = None

    @classmethod
    def from_flags(cls, flags: tuple[str, ...]) -> "KattisRules":
        """Raises `ValueError` for a flag that the format does not have."""
        rules, words = cls(), iter(flags)
        for flag in words:
            if flag == "case_sensitive":
                rules = rules._replace(case_sensitive=True)
            elif flag == "space_change_sensitive":
                rules = rules._replace(space_change_sensitive=True)
            elif kind := re.fullmatch("float(_absolute|_relative)?_tolerance", flag):
                if not NUMBER.fullmatch((value := next(words, "")).encode()):
                    raise ValueError(f"{flag} must be followed by a number")
                if kind[1] != "_relative":
                    rules = rules._replace(absolute=float(value))
                if kind[1] != "_absolute":
                    rules = rules._replace(relative=float(value))
            else:
                raise ValueError(f"Kattis's own validator has no flag {flag!r:.40}")
        return rules

    def accepts(self, printed: bytes, expected: bytes) -> bool:
        if not self.case_sensitive:
            printed, expected = printed.lower(), expected.lower()
        if printed == expected:
            return True
        if self.space_change_sensitive:
            wanted = _WORD_OR_SPACE.findall(expected)
            found = [
                m[0] for m, _ in zip(_WORD_OR_SPACE.finditer(printed), [*wanted, b""], strict=False)
            ]
        else:  # the output may be huge, so no more of it is split than is expected
            wanted = expected.split()
            found = printed.split(None, len(wanted))
        return found == wanted or (
            len(found) == len(wanted) and all(map(self._same, found, wanted))
        )

    def _same(self, actual: bytes, expected: bytes) -> bool:
        has_tolerance = self.absolute is not None or self.relative is not None
        if not (has_tolerance and NUMBER.fullmatch(expected) and NUMBER.fullmatch(actual)):
            return actual == expected
        wanted = float(expected)
        if not math.isfinite(wanted):
            return actual == expected
        allowed = max(self.absolute or 0.0, (self.relative or 0.0) * abs(wanted))
        return abs(float(actual) - wanted) <= allowed
