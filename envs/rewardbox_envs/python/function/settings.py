"""What a function's judge is told."""

from typing import Any, NamedTuple

from rewardbox_envs.python.settings import AnswerSettings, CheckerSettings, Unordered


class FunctionSettings(NamedTuple):
    answer: AnswerSettings
    arguments: list[bytes]  # for each case, as marshal has written them
    expected: list[Any]
    shapes: list[str]  # how each argument and the result are made of nodes, if any is
    checker: CheckerSettings | None
    tolerance: float
    unordered: Unordered
    accept_unwrapped: bool
    stop_at_failure: bool
