"""The local backend: worker threads, each with a sandbox of its own."""

import atexit
import contextlib
import functools
import os
import threading
import time
from collections.abc import Hashable
from concurrent.futures import Future, InvalidStateError
from typing import NamedTuple

from rewardbox.environment import Environment
from rewardbox.errors import SandboxError
from rewardbox.records import Result
from rewardbox.sandbox import Sandbox, check_machine
from rewardbox.sandbox.shortages import machine
from rewardbox.scoring import durations
from rewardbox.scoring.backlog import Backlog, Queued, current_client
from rewardbox.scoring.cores import CoreBudget, CoreShare
from rewardbox.scoring.turns import Turns

_REVIEW_SECONDS = 0.1
_SLOW_SECONDS = 0.25
_SURPLUS_IDLE_SECONDS = 1.0
_IDLE_SECONDS = 300.0
_PAUSE_AFTER_FAILURE = 0.05
_LONGEST_STREAK = 64
_REVIEWS_WITH_NO_WORKER = 20


class _Turn(NamedTuple):
    client: Hashable
    since: float


@functools.cache
def local_pool(*, workers: int | None = None, isolation: str = "auto") -> "Pool":
    """The pool for these settings, which all the scorers of a process share."""
    pool = Pool(workers, isolation)
    os.register_at_fork(after_in_child=pool.reset)
    atexit.register(pool.abandon)
    return pool


class Pool:
    """Starts workers as load needs them, and lets them go when it does not.

    With `workers=None` the size follows the machine's budget, and a slow answer gives up its place
    to the queue behind it. A future can be cancelled even while its answer runs, which stops that.
    """

    def __init__(self, workers: int | None, isolation: str) -> None:
        self._fixed_size, self._isolation = workers, isolation
        self.reset()

    def reset(self) -> None:
        """Start from nothing, as a forked process must: it has none of the threads."""
        self._lock = threading.Lock()
        # The last to fall asleep is woken first, so the warm stay in use and the spare retire.
        self._sleepers: list[threading.Condition] = []
        self._backlog = Backlog()
        self._turns = Turns()
        self._workers: set[threading.Thread] = set()
        self._running: dict[threading.Thread, _Turn] = {}
        self._dismissed: set[threading.Thread] = set()
        self._budget: CoreBudget | None = None
        self._share = CoreShare(1, 1)
        self._slow = 0
        self._slow_clients: set[Hashable] = set()
        self._last_work = 0.0
        self._abandoned = False

    def submit(self, env: Environment, answer: str) -> Future[Result]:
        future: Future[Result] = Future()
        work = Queued(env, answer, future, current_client.get(), env.runs_ahead)
        with self._lock:
            if self._abandoned:
                future.cancel()
                return future
            if self._budget is None:
                budget = CoreBudget()
                self._share = budget.share(busy=True)
                threading.Thread(target=self._review, args=[budget], daemon=True).start()
                self._budget = budget
            self._backlog.add(work)
            self._last_work = time.monotonic()
            self._staff()
        return future

    def close(self) -> None:
        """Stop the idle workers now, and the others once the queue is empty."""
        with self._lock:
            idle = set() if self._backlog.size else self._workers - self._running.keys()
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

    def _usual_capacity(self) -> int:
        return self._fixed_size or self._share.run + min(self._slow, self._share.run)

    def _capacity(self) -> int:
        """While some clients' answers are slow, there are further places for the others."""
        if self._abandoned:
            return 0
        usual = self._usual_capacity()
        if self._slow_clients and self._backlog.has_others_than(self._slow_clients):
            # Answers that turn out slow may have taken the further places too.
            return max(usual, min(self._slow, 2 * usual)) + max(1, usual // 4)
        return usual

    def _staff(self) -> None:
        """Wake or start as many workers as the queue and the capacity call for."""
        wanted = min(len(self._running) + self._backlog.size, self._capacity())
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
                if self._backlog.size or self._running:
                    self._last_work = now + _REVIEW_SECONDS
                elif not self._workers:
                    self._budget = None
                    budget.leave()
                    return
                self._share = share
                slow = [t.client for t in self._running.values() if now - t.since > _SLOW_SECONDS]
                self._slow, self._slow_clients = len(slow), set(slow)
                self._staff()
                unstaffed = 0 if self._workers else unstaffed + 1
            if self._running:
                machine().glance()
            if unstaffed > _REVIEWS_WITH_NO_WORKER:
                unstaffed = 0
                self._fail_queue(SandboxError("no worker can start: the machine is out of threads"))
            time.sleep(_REVIEW_SECONDS)

    def _fail_queue(self, error: Exception) -> None:
        with self._lock:
            stranded, self._backlog = self._backlog, Backlog()
        for work in stranded:
            _settle(work, error)

    def _work(self) -> None:
        sandbox = Sandbox(self._isolation)
        digest, streak = "", 0
        try:
            while series := self._take(digest if streak < _LONGEST_STREAK else ""):
                digest, streak = series[0].env.digest, streak % _LONGEST_STREAK + len(series)
                if series := [work for work in series if not work.future.cancelled()]:
                    self._judge(series, sandbox)
                del series
        finally:
            sandbox.close()

    def _judge(self, series: list[Queued], sandbox: Sandbox) -> None:
        started = time.monotonic()
        if len(series) > 1:
            series = self._run_ahead(series, sandbox)
        for work in series[:-1]:
            _settle(work, self._outcome_of(work, sandbox, started))
        outcome = self._outcome_of(series[-1], sandbox, started)
        durations.note(series[-1].env, (time.monotonic() - started) / len(series))
        # The caller's next submission should find this worker free, not start another.
        with self._lock:
            del self._running[threading.current_thread()]
        _settle(series[-1], outcome)

    def _outcome_of(self, work: Queued, sandbox: Sandbox, started: float) -> Result | BaseException:
        with self._turns:
            outcome = _judged(work, sandbox)
        if _is_in_doubt(outcome, sandbox) and machine().was_short_since(started):
            # Answers may have caused that shortage. Alone, none can spoil another's run, and none
            # can have its own failure excused by another's.
            with self._turns.alone():
                outcome = _shortage() or _judged(work, sandbox)
        if isinstance(outcome, BaseException):
            time.sleep(_PAUSE_AFTER_FAILURE)  # a shortage may pass before the retry
        return outcome

    def _run_ahead(self, series: list[Queued], sandbox: Sandbox) -> list[Queued]:
        """Keep what has been run, and the next. That one may be slow, so the rest go back."""
        count = 0
        with self._turns, contextlib.suppress(Exception):  # `judge` meets it again, and reports it
            count = series[0].env.run_ahead([work.answer for work in series], sandbox)
        if rest := series[count + 1 :]:
            with self._lock:
                self._backlog.give_back(rest)
                self._staff()
        return series[: count + 1]

    def _take(self, warm: str) -> list[Queued]:
        """Wait for work, from the task whose judge is warm if possible. No work means retire."""
        me, idle_since = threading.current_thread(), time.monotonic()
        with self._lock:
            self._running.pop(me, None)
            while not self._backlog.size or len(self._running) >= self._capacity():
                surplus = len(self._workers) > (self._fixed_size or self._share.keep)
                patience = _SURPLUS_IDLE_SECONDS if surplus else _IDLE_SECONDS
                if me in self._dismissed or time.monotonic() - idle_since >= patience:
                    self._workers.remove(me)
                    self._dismissed.discard(me)
                    return []
                self._sleep()
            usual = self._usual_capacity()
            barred = self._slow_clients if len(self._running) >= usual else ()
            running = [turn.client for turn in self._running.values()]
            client = self._backlog.next_client(running, barred)
            self._running[me] = _Turn(client, time.monotonic())
            return self._backlog.take(client, warm, usual)

    def _sleep(self) -> None:
        bell = threading.Condition(self._lock)
        self._sleepers.append(bell)
        bell.wait(_SURPLUS_IDLE_SECONDS)
        if bell in self._sleepers:
            self._sleepers.remove(bell)


def _judged(work: Queued, sandbox: Sandbox) -> Result | BaseException:
    future = work.future
    sandbox.begin(is_wanted=lambda: not future.cancelled())
    try:
        result = work.env.judge(work.answer, sandbox)
        if _is_in_doubt(result, sandbox):
            sandbox.confirm()
        return result
    except BaseException as error:
        return (_shortage() or error) if _is_in_doubt(error, sandbox) else error


def _is_in_doubt(outcome: Result | BaseException, sandbox: Sandbox) -> bool:
    """Whether a better machine could have given a better one. A move passes with a score of 0."""
    if isinstance(outcome, Result):
        return sandbox.has_run and not (outcome.passed and outcome.score)
    return sandbox.has_run and isinstance(outcome, SandboxError | OSError)


def _shortage() -> Exception | None:
    try:
        check_machine()
    except Exception as error:
        return error
    return None


def _settle(work: Queued, outcome: Result | BaseException) -> None:
    try:
        if isinstance(outcome, BaseException):
            work.future.set_exception(outcome)
        else:
            work.future.set_result(outcome)
    except InvalidStateError:
        pass  # it has been cancelled
