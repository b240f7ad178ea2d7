"""What the judge is told, and what it records."""

from collections.abc import Sequence
from types import CodeType
from typing import Any, NamedTuple


class Settings(NamedTuple):
    """Which function to call, as `module:function`.

    Attributes:
        rewritten: The code of functions in its module, each with a copy that shows the guard what
            it compares.
    """

    function: str
    rewritten: list[tuple[CodeType, CodeType]]


class Request(NamedTuple):
    """An answer, or else several texts of our own. They share a process.

    Attributes:
        known_text: What shows an answer the names of variables, besides the prompt.
    """

    texts: list[str]
    row: dict[str, Any]
    prompt: str
    known_text: str
    is_guarded: bool


class Verdict(NamedTuple):
    """The function's score for one text, or else why it gave none.

    Attributes:
        place: The exception's type, and the function's line that it left by.
        lacking: The file or the module that could not be had, if that is what it was.
        span: The lines and columns of the function's expression that failed.
    """

    score: float | None
    failure: str = ""
    place: str = ""
    lacking: str = ""
    span: Sequence[int | None] = ()
