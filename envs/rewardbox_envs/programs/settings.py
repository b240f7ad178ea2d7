"""What the judge of programs is told."""

from collections.abc import Sequence
from typing import NamedTuple

from rewardbox.sandbox.judging import Command
from rewardbox_envs.programs.judging.contest_checkers import ContestChecker, KattisRules
from rewardbox_envs.programs.judging.word_rules import WordRules
from rewardbox_envs.python.settings import AnswerSettings, CheckerSettings


class ProgramSettings(NamedTuple):
    answer: AnswerSettings  # for one in Python
    cases: list[tuple[bytes, bytes]]
    order: list[int]
    rules: WordRules | KattisRules  # for where there is no checker
    python_checker: CheckerSettings | None
    rerun_seconds: float
    stop_at_failure: bool


class ProgramRequest(NamedTuple):
    """One answer. Python with nothing else set is sent as its bare text."""

    program: str | Command
    contest_checker: ContestChecker | None = None
    leading: tuple[int, ...] = ()  # the cases to try first


def in_order(usual: Sequence[int], leading: Sequence[int]) -> list[int]:
    """The cases as they are run and recorded."""
    return list(dict.fromkeys([*leading, *usual]))
