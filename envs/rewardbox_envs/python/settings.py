"""What the judges of all Python kinds are told."""

from types import CodeType
from typing import Literal, NamedTuple

SEEN = "__seen__"  # the name by which a task's code shows the guard what it compares

Unordered = bool | Literal["deep"]  # true is for the outermost level
CheckerForm = Literal["function", "asserts", "script"]


class Surroundings(NamedTuple):
    """What an answer's process gets before its code runs."""

    recursion_limit: int | None = None
    module_name: str = ""
    files: dict[str, bytes] = {}  # noqa: RUF012
    contest_names: tuple[str, ...] = ()
    has_pytest: bool = False


class GuardSettings(NamedTuple):
    prompt: str = ""  # evaluated text may use the variables that it shows
    is_on: bool = True


class AnswerSettings(NamedTuple):
    """How to compile and load an answer.

    Attributes:
        helpers: The finished parts of the starter.
        structures: The tests' plain classes, which the answer gets too.
    """

    entry_point: str = ""
    starter: str = ""
    helpers: CodeType | None = None
    structures: CodeType | None = None
    leetcode_names: bool = False
    forbidden_names: tuple[str, ...] = ()
    surroundings: Surroundings = Surroundings()
    guard: GuardSettings = GuardSettings()


class CheckerSettings(NamedTuple):
    """A task's checker in Python."""

    code: CodeType
    form: CheckerForm
    has_reference: bool
