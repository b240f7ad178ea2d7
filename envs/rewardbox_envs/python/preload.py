"""What a warm parent loads to judge Python. The kinds share it, so a mix needs only one."""

import sys
from typing import Any

from rewardbox_envs.python.asserts import real_pytest
from rewardbox_envs.python.asserts.judge import SuiteJudge
from rewardbox_envs.python.function.judge import FunctionJudge
from rewardbox_envs.python.judging import warm_up
from rewardbox_envs.python.oracle.judge import OracleJudge, ReferenceRunner
from rewardbox_envs.python.proxy.codec import Exchange
from rewardbox_envs.python.proxy.link import Link
from rewardbox_envs.python.proxy.objects import AnswerObjects, JudgeObjects
from rewardbox_envs.python.verifier.judge import VerifierJudge

__all__ = ["FunctionJudge", "OracleJudge", "ReferenceRunner", "SuiteJudge", "VerifierJudge"]

_CALLS = [([2, 1], "a", (1.0, {"a": None})), ([],)]  # the second raises


def rehearse() -> None:
    """Load an answer, and call it through the proxy."""
    if "pytest" in sys.modules:
        real_pytest.import_plugins()
    warm_up.rehearse()
    calls: list[Any] = [(lambda: _first, ()), *((_first, args) for args in _CALLS)]
    for _ in range(warm_up.ROUNDS):
        answer, judge = AnswerObjects(print, {}), JudgeObjects(print, {})
        for function, args in calls:
            theirs, ours = Exchange(answer), Exchange(judge)
            args = theirs.decode(ours.encode(args))
            ours.decode(Link(0, answer, {}).perform(theirs, function, args, capture=False))


def _first(items: list[int], *_: object) -> int:
    return sorted(items)[0]
