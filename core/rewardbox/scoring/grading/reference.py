"""Holding an answer against its task's reference: for blame, for its time limit and for speed."""

import functools
from collections.abc import Callable

from rewardbox.environment import Environment
from rewardbox.once import Once
from rewardbox.records import Result
from rewardbox.sandbox import Outcome, Remembered
from rewardbox.scoring.grading import timing
from rewardbox.scoring.grading.blame import Attempt, settle

Run = Callable[[str, float, bool], Attempt]
"""Takes an answer, the seconds for a case, and whether the job is to be `timed`."""


class Referee:
    """Runs a task's reference only when an answer's verdict depends on it, and remembers a pass.

    Keep one for each task, as a `cached_property`. Workers may share it.
    """

    def __init__(self, env: Environment) -> None:
        self._reference, self._timeout = env.reference, env.timeout
        self._run_timeout = env.run_timeout
        self._usual_timeout = type(env).model_fields["timeout"].default
        self._attempt = Remembered[Attempt](lambda attempt: attempt.result.passed)
        self._cost = Remembered[Outcome | None](bool)
        self._limit, self._has_failed = Once[float](), False

    def judge(
        self,
        answer: str,
        run: Run,
        *,
        efficiency: bool = False,
        run_reference: Run | None = None,
        find_limit: Callable[[], float] | None = None,
    ) -> Result:
        """Run an answer within the task's limit, and `settle` whose fault a failure is.

        Args:
            answer: What to judge.
            run: Runs it.
            efficiency: The result gains that component, unless the reference does not pass.
            run_reference: Runs the reference, if that takes another way, as in another language.
            find_limit: What `timeout="auto"` comes to, if that is not scaled to the reference.
        """
        run_reference = run_reference or run
        find_limit = find_limit or functools.partial(self.scaled_limit, run_reference)
        attempt, limit = self._within_limit(answer, run, efficiency, find_limit)
        control = None
        if self._reference:
            control = functools.partial(self.reference_attempt, run_reference)
        result = settle(attempt, control)
        if not efficiency or result.score is None or "efficiency" in result.reward_components:
            return result
        value = 0.0
        if result.passed:
            cost = self._reference_cost(run_reference)
            if cost is None:
                return result
            again = functools.partial(_cost_of, answer, run, limit)
            value = timing.efficiency(attempt.outcome, cost, again)
        components = result.reward_components | {"efficiency": value}
        return result.model_copy(update={"reward_components": components})

    @property
    def first_limit(self) -> float:
        """The seconds for a case that `judge` gives an answer's first run."""
        if self._timeout != "auto":
            return self._timeout
        # Most answers end within the floor, so the reference is timed only when one does not.
        return float(self._limit.find(None) or timing.AUTO_FLOOR_SECONDS)

    def reference_attempt(self, run: Run) -> Attempt:
        """How the reference fares."""
        reference = self._reference or ""
        return self._attempt.get(None, lambda: run(reference, self._reference_limit, False))

    def _within_limit(
        self, answer: str, run: Run, timed: bool, find_limit: Callable[[], float]
    ) -> tuple[Attempt, float]:
        limit = self.first_limit
        attempt = run(answer, limit, timed)
        may_need_more = self._timeout == "auto" and attempt.result.truncated
        if not may_need_more:
            return attempt, limit
        if self._has_failed:  # the limit was only a guess, and the reference may pass now
            self._limit.forget(None)
        scaled = self._limit.get(None, find_limit)
        return (run(answer, scaled, timed), scaled) if scaled > limit else (attempt, limit)

    def scaled_limit(self, run: Run) -> float:
        """What `timeout="auto"` comes to, by the reference's slowest case."""
        cost = self._reference_cost(run)
        self._has_failed = bool(self._reference) and cost is None
        limit = timing.auto_timeout(cost) if cost else self._usual_timeout
        return float(min(limit, self._run_timeout))

    def _reference_cost(self, run: Run) -> Outcome | None:
        if not self._reference:
            return None
        once = functools.partial(_cost_of, self._reference, run, self._reference_limit)
        return self._cost.get(None, lambda: timing.measure_reference(once))

    @property
    def _reference_limit(self) -> float:
        return self._run_timeout if self._timeout == "auto" else self._timeout


def _cost_of(answer: str, run: Run, limit: float) -> Outcome | None:
    attempt = run(answer, limit, True)
    return attempt.outcome if attempt.result.passed else None
