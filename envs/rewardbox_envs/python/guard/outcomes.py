"""What the guard's records mean for a result."""

import logging
from collections.abc import Callable

from rewardbox.authoring import Attempt, Once
from rewardbox.sandbox import Outcome

_log = logging.getLogger("rewardbox")


def has_evaluated(outcome: Outcome) -> bool:
    return "evaluated" in outcome.notes


class Guarding:
    """Whether one task can be guarded. It cannot if the guard stops its own reference."""

    def __init__(self) -> None:
        self._stops_the_reference = Once[bool]()

    def attempt(
        self, run: Callable[[bool], Attempt], run_reference: Callable[[], Attempt] | None
    ) -> Attempt:
        """`run` takes whether to guard. `run_reference` is guarded, and is called only at need."""
        attempt = run(True)
        if not _was_stopped(attempt):
            return attempt
        if run_reference and self._stops_the_reference.get(None, lambda: _warn(run_reference())):
            return run(False)
        if cheat := attempt.outcome.notes.get("cheat"):
            result = attempt.result.model_copy(update={"forgeable": True})
            return Attempt(result.caught(cheat[0], f"It cheated: {cheat[1]}."), attempt.outcome)
        return attempt


def _was_stopped(attempt: Attempt) -> bool:
    notes = attempt.outcome.notes
    return "cheat" in notes or ("withheld" in notes and not attempt.result.passed)


def _warn(reference: Attempt) -> bool:
    if is_stopped := _was_stopped(reference):
        _, cause = reference.outcome.notes.get("cheat", ("", "it looked into its judge"))
        _log.warning("A task is not guarded against cheats, as its reference is stopped: %s", cause)
    return is_stopped
