"""The local backend: worker threads, each with a sandbox of its own."""

import atexit
import functools
import itertools
import os
import threading
import time
from collections import OrderedDict, deque
from concurrent.futures import Future

from rewardbox.environment import Environment
from rewardbox.errors import SandboxError
from rewardbox.records import Result
from rewardbox.sandbox import Sandbox
from rewardbox.scoring.cores import CoreBudget, Share

_REVIEW_SECONDS = 0.1
_SLOW_SECONDS = 0.25
_SURPLUS_IDLE_SECONDS = 1.0
_IDLE_SECONDS = 300.0
_PAUSE_AFTER_FAILURE = 0.05
_LONGEST_STREAK = 64
_REVIEWS_WITH_NO_WORKER = 20

_Work = tuple[Environment, str, Future[Result]]


@functools.cache
def local_pool(*, workers: int | None = None, isolation: str = "auto") -> "Pool":
    """The pool for these settings, which all the scorers of a process share."""
    pool = Pool(workers, isolation)
    os.register_at_fork(after_in_child=pool.reset)
    atexit.register(pool.abandon)
    return pool


class Pool:
    """Starts workers as load needs them, and lets them go when it does not.

    A thread only waits for its sandbox, so the GIL is no bottleneck. With `workers=None` the size
    follows the machine's budget, and a slow answer gives up its place to the queue behind it.
    """

    def __init__(self, workers: int | None, isolation: str) -> None:
        self._fixed_size, self._isolation = workers, isolation
        self.reset()

    def reset(self) -> None:
        """Start from nothing, as a forked process must: it has none of the threads."""
        self._lock = threading.Lock()
        # The last to fall asleep is woken first, so the warm stay in use and the spare retire.
        self._sleepers: list[threading.Condition] = []
        self._queues: OrderedDict[str, deque[_Work]] = OrderedDict()  # one for each task
        self._queued = 0
        self._workers: set[threading.Thread] = set()
        self._running_since: dict[threading.Thread, float] = {}
        self._dismissed: set[threading.Thread] = set()
        self._budget: CoreBudget | None = None
        self._share = Share(1, 1)
        self._slow = 0
        self._last_work = 0.0
        self._abandoned = False

    def submit(self, env: Environment, answer: str) -> Future[Result]:
        future: Future[Result] = Future()
        digest = env.digest
        with self._lock:
            if self._abandoned:
                future.cancel()
                return future
            if self._budget is None:
                budget = CoreBudget()
                self._share = budget.share(busy=True)
                threading.Thread(target=self._review, args=[budget], daemon=True).start()
                self._budget = budget
            self._queues.setdefault(digest, deque()).append((env, answer, future))
            self._queued += 1
            self._last_work = time.monotonic()
            self._staff()
        return future

    def close(self) -> None:
        """Stop the idle workers now, and the others once the queue is empty."""
        with self._lock:
            idle = set() if self._queued else self._workers - self._running_since.keys()
            self._dismissed |= self._workers
            while self._sleepers:
                self._sleepers.pop().notify()
        for worker in idle:
            worker.join(5)

    def abandon(self) -> None:
        """Take no more work, because the interpreter is exiting."""
        with self._lock:
            self._abandoned = True
            if self._budget:
                self._budget.leave()

    def _capacity(self) -> int:
        if self._abandoned:
            return 0
        return self._fixed_size or self._share.run + min(self._slow, self._share.run)

    def _staff(self) -> None:
        """Wake or start as many workers as the queue and the capacity call for."""
        wanted = min(len(self._running_since) + self._queued, self._capacity())
        while self._sleepers and len(self._workers) - len(self._sleepers) < wanted:
            self._sleepers.pop().notify()
        while len(self._workers) < wanted:
            worker = threading.Thread(target=self._work, name="rewardbox-worker", daemon=True)
            try:
                worker.start()
            except RuntimeError:
                return  # the machine is out of threads, and the next review tries again
            self._workers.add(worker)

    def _review(self, budget: CoreBudget) -> None:
        """Follow the budget and the slow runs, for as long as there are workers."""
        unstaffed = 0
        while not self._abandoned:
            share = budget.share(busy=time.monotonic() - self._last_work < _REVIEW_SECONDS)
            with self._lock:
                now = time.monotonic()
                if self._queued or self._running_since:
                    self._last_work = now + _REVIEW_SECONDS
                elif not self._workers:
                    self._budget = None
                    budget.leave()
                    return
                self._share = share
                self._slow = sum(
                    now - since > _SLOW_SECONDS for since in self._running_since.values()
                )
                self._staff()
                unstaffed = 0 if self._workers else unstaffed + 1
            if unstaffed > _REVIEWS_WITH_NO_WORKER:
                unstaffed = 0
                self._fail_queue(SandboxError("no worker can start: the machine is out of threads"))
            time.sleep(_REVIEW_SECONDS)

    def _fail_queue(self, error: Exception) -> None:
        with self._lock:
            queues, self._queues, self._queued = self._queues, OrderedDict(), 0
        for _, _, future in itertools.chain.from_iterable(queues.values()):
            if future.set_running_or_notify_cancel():
                future.set_exception(error)

    def _work(self) -> None:
        sandbox = Sandbox(self._isolation)
        digest, streak = "", 0
        try:
            while work := self._take(digest if streak < _LONGEST_STREAK else ""):
                env, answer, future = work
                digest, streak = env.digest, streak % _LONGEST_STREAK + 1
                if future.set_running_or_notify_cancel():
                    self._judge(env, answer, future, sandbox)
                del work, env, answer, future
        finally:
            sandbox.close()

    def _judge(
        self, env: Environment, answer: str, future: Future[Result], sandbox: Sandbox
    ) -> None:
        try:
            outcome: Result | BaseException = env.judge(answer, sandbox)
        except BaseException as error:
            outcome = error
            time.sleep(_PAUSE_AFTER_FAILURE)  # a shortage may pass before the retry
        # The caller's next submission should find this worker free, not start another.
        with self._lock:
            del self._running_since[threading.current_thread()]
        if isinstance(outcome, BaseException):
            future.set_exception(outcome)
        else:
            future.set_result(outcome)

    def _take(self, preferred: str) -> _Work | None:
        """Wait for work, from the task whose judge is warm if possible. `None` means retire."""
        me, idle_since = threading.current_thread(), time.monotonic()
        with self._lock:
            self._running_since.pop(me, None)
            while not self._queued or len(self._running_since) >= self._capacity():
                surplus = len(self._workers) > (self._fixed_size or self._share.keep)
                patience = _SURPLUS_IDLE_SECONDS if surplus else _IDLE_SECONDS
                if me in self._dismissed or time.monotonic() - idle_since >= patience:
                    self._workers.remove(me)
                    self._dismissed.discard(me)
                    return None
                self._sleep()
            digest = preferred if preferred in self._queues else next(iter(self._queues))
            work = self._queues[digest].popleft()
            if self._queues[digest]:
                self._queues.move_to_end(digest)  # so that the next worker takes another task
            else:
                del self._queues[digest]
            self._queued -= 1
            self._running_since[me] = time.monotonic()
            return work

    def _sleep(self) -> None:
        bell = threading.Condition(self._lock)
        self._sleepers.append(bell)
        bell.wait(_SURPLUS_IDLE_SECONDS)
        if bell in self._sleepers:
            self._sleepers.remove(bell)
