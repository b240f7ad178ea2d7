"""Sharing out answers among the nodes."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache

from rewardbox import Environment, IsolationUnavailable, Result, RewardboxError
from rewardbox.plugin import RemoteBackend, TryAgain, Verdicts, require
from rewardbox_ray.node import Node

_SURVEY_SECONDS = 5.0
_REMEMBERED_TASKS = 1024

Items = Sequence[tuple[Environment, str]]


@dataclass
class _Place:
    cores: float
    has_gpus: bool
    actor: Any = None
    answers: int = 0


class RayBackend(RemoteBackend):
    """It joins the cluster that this process is in, or else the one at `address`. It starts none.

    Its actors reserve no cores, since a trainer has usually reserved them all.
    """

    chunk_size = 32
    idle_seconds = 300.0

    def __init__(
        self,
        *,
        workers: int | None = None,
        isolation: str = "auto",
        address: str = "auto",
        deadline: float = 3600.0,
    ) -> None:
        super().__init__(deadline)
        self._ray, self._settings = require("ray", extra="ray"), (workers, isolation)
        if not self._ray.is_initialized():
            try:
                self._ray.init(address=address)
            except ConnectionError as error:
                raise RewardboxError(
                    f"no Ray cluster was found. Start one, or give address=: {error}"
                ) from None

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[None]:
        self._places: dict[str, _Place] = {}
        self._stored: LRUCache[str, Any] = LRUCache(_REMEMBERED_TASKS)
        self._surveyed = -_SURVEY_SECONDS
        try:
            yield
        finally:
            self._places.clear()  # an actor ends with its last handle

    async def exchange(self, items: Items) -> list[Result]:
        self._survey()
        needs_gpu = [env.machine_needs().gpus for env, _ in items]
        parts: dict[bool, list[tuple[Environment, str]]] = {}
        for item, gpu in zip(items, needs_gpu, strict=True):
            parts.setdefault(gpu, []).append(item)
        judged = await asyncio.gather(*(self._judge(part, gpu) for gpu, part in parts.items()))
        results = dict(zip(parts, map(iter, judged), strict=True))
        return [next(results[gpu]) for gpu in needs_gpu]

    async def _judge(self, items: Items, needs_gpu: bool) -> list[Result]:
        fitting = {i: p for i, p in self._places.items() if (p.has_gpus if needs_gpu else p.cores)}
        if not fitting:
            self._surveyed = -_SURVEY_SECONDS
            raise TryAgain(f"the Ray cluster has no node with a {'GPU' if needs_gpu else 'CPU'}")
        node, place = min(fitting.items(), key=lambda pair: pair[1].answers / max(pair[1].cores, 1))
        actor = place.actor = place.actor or self._start_on(node)
        tasks = {env.digest: self._store(env) for env, _ in items}
        place.answers += len(items)
        reply = actor.judge.remote(tasks, [(env.digest, answer) for env, answer in items])
        try:
            verdicts: Verdicts = await reply
            return verdicts.read()
        except asyncio.CancelledError:
            self._ray.cancel(reply)
            raise
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause if isinstance(error.cause, IsolationUnavailable) else error from None
        except self._ray.exceptions.RayError as error:
            if place.actor is actor:
                self._places.pop(node, None)  # the next survey brings it back, if it is alive
            raise TryAgain(f"a Ray node failed: {str(error).strip()[-500:]}") from None
        finally:
            place.answers -= len(items)

    def _survey(self) -> None:
        """Nodes come and go."""
        if time.monotonic() - self._surveyed > _SURVEY_SECONDS:
            self._surveyed = time.monotonic()
            alive = {n["NodeID"]: n["Resources"] for n in self._ray.nodes() if n["Alive"]}
            self._places = {
                node: self._places.get(node) or _Place(has.get("CPU", 0), "GPU" in has)
                for node, has in alive.items()
            }
            cores = sum(place.cores for place in self._places.values())
            self.chunks_in_flight = max(8, int(cores), 2 * len(alive))

    def _start_on(self, node: str) -> Any:
        there = self._ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
            node, soft=False
        )
        actor = self._ray.remote(Node).options(num_cpus=0, scheduling_strategy=there)
        return actor.remote(*self._settings)

    def _store(self, env: Environment) -> Any:
        if env.digest not in self._stored:
            self._stored[env.digest] = self._ray.put(env)
        return self._stored[env.digest]
