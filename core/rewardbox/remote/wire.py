"""What remote backends send and get back. It is plain data, for JSON or msgpack."""

import asyncio
import functools
import hashlib
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Literal, Self

from cachetools import LRUCache
from pydantic import Field

from rewardbox.environment import Environment, TaskOrError, never_stored
from rewardbox.episodes.moves import Turn
from rewardbox.errors import InvalidTask, MachineUnfit
from rewardbox.records import Record, Result
from rewardbox.scoring.scorer import BaseScorer, open_batch
from rewardbox.tasks.sources.cache import task_cache

MAX_ANSWERS = 10_000

_REMEMBERED_TASKS = 4096
_SMALL_CHARACTERS = 100_000

Item = tuple[Environment, str]


class Chunk(Record):
    """Extracted answers, each after the hash of its task. `tasks` has those not yet sent."""

    version: Literal[1] = 1
    tasks: list[str] = Field(default=[], max_length=MAX_ANSWERS)
    answers: list[tuple[str, str]] = Field(max_length=MAX_ANSWERS)


class Verdicts(Record):
    """A result for each answer, or else the hashes of the tasks that must be sent."""

    version: Literal[1] = 1
    results: list[dict[str, Any]] = Field(default=[])
    missing: list[str] = Field(default=[])

    @classmethod
    def of(cls, results: Sequence[Result]) -> Self:
        failed = {"machine_failed": True}  # it is no field of a result
        rows = [each.model_dump() | (failed if each.machine_failed else {}) for each in results]
        return cls.model_construct(results=rows)

    def read(self) -> list[Result]:
        return [
            Result.from_failure(row["feedback"])
            if row.get("machine_failed")
            else (Turn if "state" in row else Result).model_validate(row)
            for row in self.results
        ]


async def judge_answers(
    scorer: BaseScorer, items: Sequence[tuple[TaskOrError, str]]
) -> list[Result]:
    """Score answers that have been extracted. One that this machine cannot judge is unscored."""
    batch = open_batch(scorer)
    futures = [batch.add_answer(env, answer) for env, answer in items]
    return await batch.gather(futures, unscored=(MachineUnfit,))


class Sender:
    """Sends each task once, and names it by its hash from then on."""

    def __init__(self) -> None:
        self._sent: LRUCache[str, str] = LRUCache(_REMEMBERED_TASKS)  # from a digest to that hash

    async def exchange(
        self, items: Sequence[Item], send: Callable[[Chunk], Awaitable[Verdicts]]
    ) -> list[Result]:
        for env in {env.digest: env for env, _ in items}.values():
            if env.digest not in self._sent and (name := _set_but_never_stored(env)):
                raise InvalidTask(f"{name} is never sent: set it where the scoring is done")
        verdicts = await send(self._pack(items))
        if verdicts.missing:  # the other side has restarted, or has let them go
            for env, _ in items:
                self._sent.pop(env.digest, None)
            verdicts = await send(self._pack(items))
        if len(verdicts.results) != len(items):
            raise ValueError(f"got {len(verdicts.results)} results for {len(items)} answers")
        return verdicts.read()

    def _pack(self, items: Sequence[Item]) -> Chunk:
        tasks, answers = [], []
        for env, answer in items:
            if env.digest not in self._sent:
                tasks.append(env.to_json())
                self._sent[env.digest] = _hash(tasks[-1])
            answers.append((self._sent[env.digest], answer))
        return Chunk.model_construct(tasks=tasks, answers=answers)


class Receiver:
    """The other side. `admit` may change a task, or refuse it with `InvalidTask`."""

    def __init__(
        self, scorer: BaseScorer, admit: Callable[[Environment], Environment] = lambda env: env
    ) -> None:
        self._scorer, self._admit = scorer, admit

    def task(self, stored: str) -> TaskOrError:
        return task_cache.get((self, _hash(stored)), functools.partial(self._build, stored))

    async def judge(self, chunk: Chunk) -> Verdicts:
        # Reading large tasks would hold up the event loop. For small ones a thread costs more.
        is_small = sum(map(len, chunk.tasks)) < _SMALL_CHARACTERS
        tasks = self._find(chunk) if is_small else await asyncio.to_thread(self._find, chunk)
        if missing := {key for key, _ in chunk.answers} - tasks.keys():
            return Verdicts(missing=sorted(missing))
        items = [(tasks[key], answer) for key, answer in chunk.answers]
        return Verdicts.of(await judge_answers(self._scorer, items))

    def _find(self, chunk: Chunk) -> dict[str, TaskOrError]:
        tasks = {_hash(stored): self.task(stored) for stored in chunk.tasks}
        for key in {key for key, _ in chunk.answers} - tasks.keys():
            if found := task_cache.find((self, key)):
                tasks[key] = found
        return tasks

    def _build(self, stored: str) -> TaskOrError:
        try:
            env = self._admit(Environment.from_json(stored))
            _ = env.digest  # a task that cannot be stored fails here
            return env
        except InvalidTask as error:
            return InvalidTask(str(error))


def _set_but_never_stored(env: Environment) -> str | None:
    return next((name for name in never_stored(type(env)) if getattr(env, name)), None)


def _hash(stored: str) -> str:
    return hashlib.sha256(stored.encode(errors="surrogatepass")).hexdigest()[:32]
