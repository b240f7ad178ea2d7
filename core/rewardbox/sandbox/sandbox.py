"""One worker's sandbox."""

import contextlib

from rewardbox.errors import SandboxError
from rewardbox.sandbox.job import Job, Outcome
from rewardbox.sandbox.warm_parent import WarmParent

_MAX_PARENTS = 4


class Sandbox:
    """Runs jobs one at a time, with a warm parent for each preload, started on first need."""

    def __init__(self, isolation: str = "auto") -> None:
        self._isolation = isolation
        self._parents: dict[tuple[object, ...], WarmParent] = {}

    def run(self, job: Job) -> Outcome:
        """Judge one answer.

        Raises:
            SandboxError: The sandbox failed, and the job may be tried again. So may an `OSError`.
            IsolationUnavailable: This machine cannot confine code.
            InvalidTask: The job needs a library that is not installed.
        """
        preload = (job.judge.partition(":")[0], job.libraries, job.devices, job.programs)
        if warm := self._parents.pop(preload, None):
            # It or its judge may have been killed while idle, as may every other worker's. That
            # must not use up the job's retries.
            with contextlib.suppress(SandboxError, ConnectionError):
                return self._run_on(warm, preload, job)
        elif len(self._parents) >= _MAX_PARENTS:
            self._parents.pop(next(iter(self._parents))).close()
        return self._run_on(WarmParent(*preload, self._isolation), preload, job)

    def _run_on(self, parent: WarmParent, preload: tuple[object, ...], job: Job) -> Outcome:
        try:
            outcome = parent.run(job)
        except BaseException:
            parent.close()
            raise
        self._parents[preload] = parent  # the least recently used stays first
        return outcome

    def close(self) -> None:
        while self._parents:
            self._parents.popitem()[1].close()
