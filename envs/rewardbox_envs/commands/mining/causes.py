"""Why a commit makes no task, and the option that would admit it."""

import enum


class Cause(enum.Enum):
    NO_FILE = "no file changes", None
    MANY_FILES = "too many files change", "raise --max-files"
    LARGE_FILE = "a file is too large", "raise --max-bytes"
    NOT_TEXT = "a file is not UTF-8 text", None
    MISSING_FILE = "the clone lacks a file's text", "mine a whole clone"
    LACKS_TEXT = "no file holds the text", "change or drop --contains"
    MANY_LINES = "too many lines change", "raise --max-changed-lines"
    LONG_PROMPT = "the prompt is too long", "raise --max-prompt-characters"
    NO_MESSAGE = "there is no message", None
    INVALID = "only spacing changes, or the code is too large for a task", None
    WRONG_DIFF = "the task's own diff does not give the change", None

    COMMENTS = "only comments, docstrings or layout change", "pass --keep comments"
    VAGUE = "the message does not say what changes", "pass --keep vague"
    PARTIAL = "most of the change is in other files", "widen --path, or pass --keep partial"
    REVERTS = "the change is a revert, or is reverted later", "pass --keep reverts"

    NO_SOURCE = "no Python source changes", "drop --tests"
    NO_TEST = "no test module changes", "drop --tests"
    LARGE_TESTS = "the diff of the tests is too large", "raise --max-bytes"

    def __init__(self, reason: str, remedy: str | None) -> None:
        self.reason, self.remedy = reason, remedy

    def describe(self, commits: int) -> str:
        counted, them = ("1 commit", "it") if commits == 1 else (f"{commits:,} commits", "them")
        advice = f"To admit {them}, {self.remedy}" if self.remedy else f"No option admits {them}"
        return f"Left out {counted}: {self.reason}. {advice}."


KEEPABLE = {
    "comments": Cause.COMMENTS,
    "vague": Cause.VAGUE,
    "partial": Cause.PARTIAL,
    "reverts": Cause.REVERTS,
}
"""The commits that make valid but poor tasks, by the word that `--keep` takes."""


class Unsuitable(Exception):
    """A commit makes no task."""

    def __init__(self, cause: Cause) -> None:
        super().__init__(cause.reason)
        self.cause = cause
