"""What the judge is told, and what it records."""

from typing import Literal, NamedTuple

TestStatus = Literal["failed", "skipped", "xfailed", "passed"]  # the worst first


class Settings(NamedTuple):
    """The runner is given these too, as JSON.

    Attributes:
        tree: The folder to copy.
        python: The project's interpreter.
        roots: The folders of the tree from which the project is imported.
        command: What runs the tests, with its arguments.
        tests: Those that are wanted. With none, all are.
        excused: How some may end, other than by passing, without being a failure.
    """

    tree: str
    python: str
    roots: list[str]
    command: list[str]
    tests: list[str]
    excused: dict[str, TestStatus]
    stop_at_failure: bool


class Report(NamedTuple):
    """How one test ended. A file that could not be collected is reported under no name."""

    test: str
    status: TestStatus
    note: str


class Progress(NamedTuple):
    """How far the runner has come, and once it has ended, the last of what it printed."""

    started: bool = False
    finished: bool = False
    exit_code: int = 0
    log: str = ""
