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
        baseline: What is not held against the answer, as in `findings`. `None` makes it a survey.
        modules: The files of the tests.
        test_paths: A pattern for all files that belong to the tests.
        helpers: For some of the project's files, the functions that the tests compare with.
        inspected: The tests after which the runner looks for replaced functions.
        loose_equality: The file of that module of the guard's, which the runner cannot import.
        changed: The files that the answer has changed. The judge fills it in.
        key: What the runner signs its lines with. The judge makes one for each run.
    """

    tree: str
    python: str
    roots: list[str]
    command: list[str]
    tests: list[str]
    excused: dict[str, TestStatus]
    stop_at_failure: bool
    baseline: list[str] | None
    modules: list[str]
    test_paths: str
    helpers: dict[str, list[str]]
    inspected: list[str]
    loose_equality: str
    changed: tuple[str, ...] = ()
    key: str = ""


class Report(NamedTuple):
    """How one test ended. A file that could not be collected is reported under no name."""

    test: str
    status: TestStatus
    note: str


class Finding(NamedTuple):
    """Something that a defence has seen done to `subject`, by the file `source` if known."""

    check: str
    subject: str
    source: str


class Progress(NamedTuple):
    """How far the runner has come, and once it has ended, the last of what it printed."""

    started: bool = False
    finished: bool = False
    exit_code: int = 0
    log: str = ""
