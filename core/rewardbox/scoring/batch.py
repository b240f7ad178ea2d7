"""The way of a completion from a scorer to a backend: extract, dedupe, queue, retry."""

import asyncio
import contextlib
import contextvars
import functools
import itertools
import threading
from collections import OrderedDict, deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from typing import NamedTuple, Protocol

from rewardbox.environment import Environment, TaskOrError
from rewardbox.errors import (
    AccessDenied,
    InvalidTask,
    IsolationUnavailable,
    MachineUnfit,
    RewardboxError,
)
from rewardbox.records import BatchResult, Completion, Result
from rewardbox.replies.answers import Extractor, extract_answer, find_answer, first_answer
from rewardbox.replies.messages import MAX_COMPLETION_CHARACTERS, Reply
from rewardbox.replies.template import Template
from rewardbox.scoring import durations
from rewardbox.scoring.extraction import Reading, read_ahead
from rewardbox.scoring.waiting import wait_for

# Repeats come close together, and a stream must not grow.
_REMEMBERED_ANSWERS, _REMEMBERED_CHARACTERS = 8192, 64 << 20

Tasks = TaskOrError | Sequence[TaskOrError]
Outputs = Iterable[Completion | Reply]


class Backend(Protocol):
    """Where answers are judged. Register a factory under `rewardbox.backends`."""

    def submit(self, env: Environment, answer: str) -> Future[Result]:
        """Start judging. An exception in the future means that it is worth another try."""

    def close(self) -> None:
        """Free what is idle. Later work must still be accepted."""


class _Entry(NamedTuple):
    env: Environment
    answer: str
    result: Future[Result]
    tries_left: int


class Batch:
    """The completions of one call. Repeats share a result."""

    def __init__(
        self,
        backend: Backend,
        extractor: Extractor,
        retries: int,
        max_parallel: int | None,
        template: Template,
    ) -> None:
        if max_parallel is not None and max_parallel < 1:
            raise ValueError(f"max_parallel must be at least 1, not {max_parallel}")
        self._backend, self._extractor, self._retries = backend, extractor, retries
        self._template = template
        self._max_parallel = max_parallel or float("inf")
        self._seen: OrderedDict[tuple[str, str], Future[Result]] = OrderedDict()
        self._seen_characters = 0
        self._context = contextvars.copy_context()  # so that a retry is for the same client
        self._lock = threading.Lock()
        self._waiting: deque[_Entry] = deque()
        self._in_flight: set[Future[Result]] = set()
        self._submitting = self._cancelled = False

    def score(self, envs: Tasks, outputs: Outputs) -> BatchResult:
        """Score completions against one task, or each against its own, and wait for them."""
        try:
            futures = self._add_all(envs, outputs)
            # Last first: it tends to end last, and each wake takes a core from a worker.
            return BatchResult(results=[wait_for(future) for future in reversed(futures)][::-1])
        finally:
            self.cancel()

    async def score_async(self, envs: Tasks, outputs: Outputs) -> BatchResult:
        """Score as `score` does, without holding up the event loop."""
        try:
            # Extraction and hashing grow with their input, so they stay off the event loop.
            futures = await asyncio.to_thread(self._add_all, envs, outputs)
            return BatchResult(results=await self.gather(futures))
        finally:
            self.cancel()

    def judge(self, env: Environment, answer: str) -> Result:
        """Judge one answer that has been extracted, and wait for it."""
        try:
            return wait_for(self.add_answer(env, answer))
        finally:
            self.cancel()

    def add(self, env: TaskOrError, reply: Reply, reading: Reading = None) -> Future[Result]:
        """Start scoring a reply."""
        answer = self._find_answer(env, reply, reading)
        return _settled(answer) if isinstance(answer, Result) else self.add_answer(env, answer)

    def add_answer(self, env: TaskOrError, answer: str) -> Future[Result]:
        """Start judging an answer that has been extracted."""
        if isinstance(env, InvalidTask):
            return _settled(Result.unscored(str(env)))
        seen, key = self._seen, (env.digest, answer)
        if key in seen:
            return seen[key]
        result: Future[Result] = Future()
        seen[key] = result
        self._seen_characters += len(answer)
        while len(seen) > _REMEMBERED_ANSWERS or self._seen_characters > _REMEMBERED_CHARACTERS:
            (_, oldest), _ = seen.popitem(last=False)
            self._seen_characters -= len(oldest)
        self._waiting.append(_Entry(env, answer, result, self._retries))
        self._submit_waiting()
        return result

    async def gather(
        self, futures: Sequence[Future[Result]], unscored: tuple[type[Exception], ...] = ()
    ) -> list[Result]:
        """Wait for these, or cancel the batch with the caller.

        A refusal of a type in `unscored` becomes such a result, and leaves the others standing.
        """
        results = []
        try:
            # Last first: it tends to end last, and each wait wakes the event loop.
            for future in reversed(futures):
                try:
                    if not future.done():
                        await asyncio.wrap_future(future)
                    results.append(future.result())
                except unscored as refusal:
                    results.append(Result.from_failure(str(refusal)))
            return results[::-1]
        finally:
            self.cancel()

    def cancel(self) -> None:
        """Drop what has not started, and stop what has."""
        with self._lock:
            self._cancelled = True
            in_flight = list(self._in_flight)
        for future in in_flight:
            future.cancel()

    def _add_all(self, envs: Tasks, outputs: Outputs) -> list[Future[Result]]:
        if isinstance(outputs, str):
            raise TypeError("expected a list of completions, not one string: wrap it in a list")
        completions = list(outputs)
        if isinstance(envs, Environment | InvalidTask | str):
            envs = [envs] * len(completions)
        if len(given := list(envs)) != len(completions):
            raise ValueError(f"got {len(given)} tasks for {len(completions)} completions")
        order = _longest_first(given)
        tasks = [given[number] for number in order]
        replies = self._template.afresh().read_all([completions[number] for number in order])
        is_usual = self._extractor is extract_answer
        readings = read_ahead(tasks, replies) if is_usual else itertools.repeat(None)
        futures = dict(zip(order, map(self.add, tasks, replies, readings), strict=True))
        return [futures[number] for number in range(len(tasks))]

    def _find_answer(self, env: TaskOrError, reply: Reply, reading: Reading) -> str | Result:
        if isinstance(env, InvalidTask):
            return Result.unscored(str(env))
        if not isinstance(env, Environment):
            raise TypeError(
                f"expected a task, such as load_environment(name) gives, not {env!r:.60}"
            )
        if reply.is_too_long:
            return _no_answer(env, f"The reply is over {MAX_COMPLETION_CHARACTERS:,} characters.")
        try:
            if reading is None:
                answer = find_answer(reply, env, self._extractor)
            else:
                answer = reading if isinstance(reading, str) else first_answer(reading, env.extract)
        except Exception as error:
            return Result.unscored(f"the extractor raised {error!r}")
        if not isinstance(answer, str | None):
            return Result.unscored(f"the extractor returned {type(answer).__name__}, not text")
        return answer or _no_answer(env, "No answer was found in the reply.")

    def _submit_waiting(self) -> None:
        # One thread submits at a time, so a backend that answers at once causes no recursion.
        while True:
            with self._lock:
                full = len(self._in_flight) >= self._max_parallel
                if self._submitting or self._cancelled or full or not self._waiting:
                    return
                self._submitting, entry = True, self._waiting.popleft()
            try:
                attempt = self._context.run(self._backend.submit, entry.env, entry.answer)
            except Exception as error:
                attempt = Future()
                attempt.set_exception(error)
            self._in_flight.add(attempt)
            attempt.add_done_callback(functools.partial(self._finish, entry))
            self._submitting = False

    def _finish(self, entry: _Entry, attempt: Future[Result]) -> None:
        with contextlib.suppress(InvalidStateError):  # the caller has cancelled
            if attempt.cancelled():
                entry.result.cancel()
            elif (error := attempt.exception()) is None:
                entry.result.set_result(_finished(entry.env, attempt.result()))
            elif isinstance(error, AccessDenied | IsolationUnavailable | MachineUnfit):
                entry.result.set_exception(error)
            elif isinstance(error, InvalidTask):
                entry.result.set_result(Result.unscored(str(error)))
            elif entry.tries_left:
                self._waiting.appendleft(entry._replace(tries_left=entry.tries_left - 1))
            else:
                cause = str(error) if isinstance(error, RewardboxError) else repr(error)
                entry.result.set_result(Result.from_failure(cause))
        with self._lock:
            self._in_flight.discard(attempt)
        self._submit_waiting()


def _longest_first(tasks: Sequence[object]) -> list[int]:
    """The places of the tasks, in the order to start them. A trainer waits for the last result."""
    distinct = {id(task): task for task in tasks}
    seconds = {
        key: durations.expected(task) if isinstance(task, Environment) else 0.0
        for key, task in distinct.items()
    }
    return sorted(range(len(tasks)), key=lambda number: -seconds[id(tasks[number])])


def _finished(env: Environment, result: Result) -> Result:
    if not isinstance(result, Result):
        return Result.unscored(f"the judge of {env.kind!r} gave a {type(result).__name__}")
    return result if env.applies_own_weights else env.weigh(result)


def _no_answer(env: Environment, reason: str) -> str | Result:
    return "" if env.judges_no_answer else env.no_answer(reason)


def _settled(result: Result) -> Future[Result]:
    future: Future[Result] = Future()
    future.set_result(result)
    return future
