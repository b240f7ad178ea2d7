"""Whose fault a failure is. This is the one rule, for tests, checkers, verifiers and workspaces."""

from collections.abc import Callable
from typing import NamedTuple

from rewardbox.records import Result
from rewardbox.sandbox import Outcome


class Trouble(NamedTuple):
    """The task's own code failed to give a verdict.

    Attributes:
        cause: What happened. It may quote expected values, so it is shown only if `unscored`.
        after_contact: That code had already seen something of the answer's.
        is_declared: It was refused something that it asks for by name, such as a library. This
            counts only where there is no reference to ask.
    """

    cause: str
    after_contact: bool
    is_declared: bool = False


class Attempt(NamedTuple):
    """One run of an answer or of the reference.

    Attributes:
        result: Its verdict, should whatever went wrong be the answer's fault.
        outcome: What the sandbox reported, with the run's cost if it was timed.
        trouble: The first failure of the task's own code, if there was one.
    """

    result: Result
    outcome: Outcome
    trouble: Trouble | None = None


def settle(attempt: Attempt, on_reference: Callable[[], Attempt] | None) -> Result:
    """The attempt's result, or `unscored` if the task is at fault.

    Args:
        attempt: The answer's run.
        on_reference: Gives the reference's run, if the task has one. It is called only at need.
    """
    result, trouble = attempt.result, attempt.trouble
    if trouble and not trouble.after_contact:
        return Result.unscored(trouble.cause)
    if on_reference is None:
        return Result.unscored(trouble.cause) if trouble and trouble.is_declared else result
    if not (trouble or result.status in ("timeout", "memory")):
        return result
    control = on_reference()
    if trouble and control.trouble:
        return Result.unscored(f"the task fails on its reference too: {control.trouble.cause}")
    if result.truncated and control.result.truncated:
        return Result.unscored(
            f"the task's reference runs out of time too ({control.result.feedback}): "
            "raise `timeout`, or `run_timeout`"
        )
    if result.status == control.result.status == "memory":
        return Result.unscored("the task's reference runs out of memory too: raise `memory_mb`")
    return result
