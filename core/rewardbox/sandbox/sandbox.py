"""One worker's sandbox."""

import contextlib
import time
from collections.abc import Callable, Hashable, Sequence

from rewardbox.errors import RewardboxError
from rewardbox.sandbox.job import Job, Outcome
from rewardbox.sandbox.self_test import SelfTest, standing_of
from rewardbox.sandbox.shortages import machine
from rewardbox.sandbox.slot import Slot
from rewardbox.sandbox.warm_parent import IsWanted, Preload

# Besides those for devices, which all workers share. A compiled language takes two.
_MAX_PARENTS, _MAX_PARENTS_OF_PROGRAMS = 8, 14
_LONGEST_SERIES = 255


def _always() -> bool:
    return True


class Sandbox:
    """Runs jobs one at a time, with a warm parent for each preload, started on first need.

    Attributes:
        is_wanted: It is asked now and then during a long run, which ends if it says no.
        controls: What `confirm` asks besides the machine, such as whether a compiler still works.
            A kind adds to them as it judges an answer. Each raises `SandboxError` to say no.
        has_run: Whether a job has run for this answer.
    """

    def __init__(self, isolation: str = "auto") -> None:
        self.isolation = isolation
        self.is_wanted: IsWanted = _always
        self.controls: dict[Hashable, Callable[[], None]] = {}
        self.has_run, self._ended_at = False, 0.0
        self._slots: dict[Preload, Slot] = {}  # the least recently used is first
        self._is_testing = False
        self._job_ahead: Job | None = None
        self._ahead: dict[str | bytes, Outcome] = {}

    def begin(self, is_wanted: IsWanted) -> None:
        """Turn to another answer."""
        self.is_wanted, self.controls, self.has_run = is_wanted, {}, False

    def run(self, job: Job) -> Outcome:
        """Judge one answer.

        Raises:
            SandboxError: The sandbox or the job's self-test failed, and the job may be tried
                again. So may an `OSError`.
            IsolationUnavailable: This machine cannot confine code.
            MachineUnfit: The judge's module refuses this machine.
            InvalidTask: The job needs a library that is not installed.
        """
        self.has_run = True
        if (outcome := self._ahead.pop(job.answer, None)) and self._is_the_job_ahead(job):
            return outcome
        if test := self._still_to_pass(job):
            self.warm_up(job)  # workers start their parents side by side, and one then runs it
            self.require(test)
        # Others wait for a self-test, and would lose a parent for a device.
        is_wanted = _always if self._is_testing or job.profile.devices else self.is_wanted
        outcome = self._slot_for(job).use(lambda parent: parent.run(job, is_wanted))
        self._ended_at = time.monotonic()
        return outcome

    def confirm(self) -> None:
        """Raise `SandboxError` if a failure that has just been seen here may be the machine's.

        A scorer calls it for each answer that falls short. Call it before you store a failure.
        """
        if self.has_run:
            machine().check(unless_since=self._ended_at)
            for control in list(self.controls.values()):
                control()

    def run_ahead(self, job: Job, answers: Sequence[str | bytes]) -> int:
        """Run a job with each of several answers, and keep the outcomes for `run` to give.

        One exchange for all costs this process far less than one for each. It stops before the
        first answer that is slow or that meets any limit or fault, and says how many it has run.
        The judge holds all of the answers, so it must be one that runs none of their code itself.
        """
        self._job_ahead, self._ahead = job, {}
        if answers and job.reuse_judge and not job.timed and not self._still_to_pass(job):
            with contextlib.suppress(RewardboxError, OSError):  # `run` meets it again if it lasts
                slot = self._slot_for(job)
                outcomes = slot.use(
                    lambda parent: parent.run_series(job, answers[:_LONGEST_SERIES])
                )
                self._ahead = dict(zip(answers, outcomes, strict=False))
                self._ended_at = time.monotonic()
                return len(outcomes)
        return 0

    def warm_up(self, job: Job) -> None:
        """Start the parent that `job` needs, so that a later `run` does not wait for it."""
        if test := self._still_to_pass(job):
            with standing_of(test, self.isolation).attempt(test):
                self._slot_for(job).warm_up()
        else:
            self._slot_for(job).warm_up()

    def require(self, test: SelfTest) -> None:
        """Run a self-test, unless this process has passed it. Raises as `run` does."""
        self._is_testing = True
        try:
            standing_of(test, self.isolation).require(test, lambda: test.run(self))
        finally:
            self._is_testing = False

    def close(self) -> None:
        while self._slots:
            self._slots.popitem()[1].leave()

    def _is_the_job_ahead(self, job: Job) -> bool:
        ahead = vars(self._job_ahead)
        return vars(job) | {"answer": ahead["answer"]} == ahead

    def _still_to_pass(self, job: Job) -> SelfTest | None:
        test = job.self_test
        if test is None or self._is_testing or standing_of(test, self.isolation).has_passed:
            return None
        return test

    def _slot_for(self, job: Job) -> Slot:
        preload = Preload(job.judge.partition(":")[0], job.libraries, job.profile, self.isolation)
        slot = self._slots.pop(preload, None)
        if slot is None:
            self._make_room(job.profile.programs)
            slot = Slot.join(preload)
        self._slots[preload] = slot
        return slot

    def _make_room(self, programs: bool) -> None:
        own = [preload for preload in self._slots if not preload.profile.devices]
        alike = [preload for preload in own if preload.profile.programs == programs]
        if len(alike) >= (_MAX_PARENTS_OF_PROGRAMS if programs else _MAX_PARENTS):
            self._slots.pop(alike[0]).leave()
