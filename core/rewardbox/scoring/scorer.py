"""Scoring completions."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal, Self, TypeVar

from rewardbox import registry
from rewardbox.environment import Environment, TaskOrError
from rewardbox.records import BatchResult, Completion, Result
from rewardbox.replies.answers import Extractor, extract_answer
from rewardbox.replies.messages import Reply
from rewardbox.replies.template import Template
from rewardbox.scoring.batch import Backend, Batch, Tasks
from rewardbox.scoring.cores import usable_cores
from rewardbox.scoring.forks import free_cached_properties
from rewardbox.scoring.helpers import stop_idle_helpers
from rewardbox.scoring.lookahead import Lookahead
from rewardbox.scoring.pool import local_pool

Item = TypeVar("Item")
Pair = tuple[TaskOrError, Completion | Reply]

ISOLATIONS = ("auto", "landlock", "mount", "none")
_WORKERS_ASSUMED_ELSEWHERE = 32

os.register_at_fork(after_in_child=free_cached_properties)


class BaseScorer:
    """The one implementation behind `Scorer` and `AsyncScorer`, which differ in how they wait."""

    def __init__(
        self,
        *,
        mode: str | None = None,
        api_url: str | None = None,
        workers: int | None = None,
        isolation: Literal["auto", "landlock", "mount", "none"] = "auto",
        extractor: Extractor = extract_answer,
        retries: int = 2,
        starts_in_reasoning: bool | None = None,
        **options: Any,
    ) -> None:
        """Nothing starts until the first completion arrives.

        Args:
            mode: The backend. By default `local`, unless `$REWARDBOX_API_URL` names a server.
            api_url: A server to score on: `http://`, `https://`, `tcp://` or `ipc://`.
            workers: How many answers run at once. By default, this process's share of the cores.
            isolation: How files are confined. `"none"` runs code with no confinement at all.
            extractor: Finds the answer in a completion.
            retries: How often to try again after a failure of ours, before giving `unscored`.
            starts_in_reasoning: The chat template opens the reasoning, so a reply that never
                closes it has no answer. By default, the replies of each call show whether it does.
            options: For a remote backend, such as `api_key=` and `deadline=`.
        """
        if api_url and mode not in (None, "server"):
            raise ValueError(f"give api_url or mode={mode!r}, not both")
        if api_url := api_url or (None if mode else os.environ.get("REWARDBOX_API_URL")):
            mode, options = "server", options | {"api_url": api_url}
        mode = mode or "local"
        if mode == "local" and options:
            raise TypeError(f"a local scorer has no option {min(options)!r}")
        if mode != "local" and mode not in registry.names("backends"):
            known = ", ".join(["local", *registry.names("backends")])
            raise ValueError(f"unknown mode {mode!r}: choose from {known}")
        if workers is not None and not 1 <= workers <= 4096:
            raise ValueError(f"workers must be from 1 to 4096, not {workers}")
        if isolation not in ISOLATIONS:
            raise ValueError(
                f"unknown isolation {isolation!r}: choose from {', '.join(ISOLATIONS)}"
            )
        if retries < 0:
            raise ValueError(f"retries must be 0 or more, not {retries}")
        # A scorer may serve several models, so only fresh copies of this read any reply.
        self.template = Template(starts_in_reasoning)
        self._mode, self._options = mode, {"workers": workers, "isolation": isolation, **options}
        self.extractor, self._retries = extractor, retries
        self._backend: Backend | None = self._open_backend()  # bad options show now

    def close(self) -> None:
        """Stop the workers. Idle ones stop in time anyway, and none outlives its owner."""
        if self._backend:
            self._backend.close()
        stop_idle_helpers()

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_backend": None}

    def _open_backend(self) -> Backend:
        is_local = self._mode == "local"
        factory: Any = local_pool if is_local else registry.load("backends", self._mode)
        backend: Backend = factory(**self._options)
        return backend


class Scorer(BaseScorer):
    """Scores completions. It can be shared between threads, forked and pickled.

    >>> from rewardbox import load_environment
    >>> env = load_environment("coin_change")
    >>> Scorer().run(env, "def coin_change(coins, amount): return 1 / 0").status
    'error'
    """

    def run(self, env: Environment, model_output: Completion) -> Result:
        """Score one completion."""
        return open_batch(self).score(env, [model_output]).results[0]

    def run_batch(
        self, env_or_envs: Tasks, outputs: Iterable[Completion], max_parallel: int | None = None
    ) -> BatchResult:
        """Score completions against one task, or each against its own. Repeats run once."""
        return open_batch(self, max_parallel).score(env_or_envs, outputs)

    def stream(self, pairs: Iterable[Pair]) -> Iterator[Result]:
        """Score any number of (task, completion) pairs in bounded memory, yielding in order."""
        batch, template = open_batch(self), self.template.afresh()
        usual = usable_cores() if self._mode == "local" else _WORKERS_ASSUMED_ELSEWHERE
        pending = Lookahead(int(self._options["workers"] or usual))
        try:
            for env, completion in pairs:
                reply = template.read(completion)
                pending.add(batch.add(env, reply), env, reply.length)
                while pending.must_give():
                    yield pending.pop()
            while pending:
                yield pending.pop()
        finally:
            batch.cancel()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncScorer(BaseScorer):
    """A `Scorer` whose methods are awaited. Cancelling a call stops its work."""

    async def run(self, env: Environment, model_output: Completion) -> Result:
        """Score one completion."""
        return (await open_batch(self).score_async(env, [model_output])).results[0]

    async def run_batch(
        self, env_or_envs: Tasks, outputs: Iterable[Completion], max_parallel: int | None = None
    ) -> BatchResult:
        """Score completions against one task, or each against its own. Repeats run once."""
        return await open_batch(self, max_parallel).score_async(env_or_envs, outputs)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await asyncio.to_thread(self.close)


def open_batch(scorer: BaseScorer, max_parallel: int | None = None) -> Batch:
    """A batch on either kind of scorer, which its caller may wait for or await."""
    scorer._backend = scorer._backend or scorer._open_backend()
    return Batch(scorer._backend, scorer.extractor, scorer._retries, max_parallel, scorer.template)


def with_results(
    scorer: Scorer, items: Iterable[Item], pair_of: Callable[[Item], Pair]
) -> Iterator[tuple[Item, Result]]:
    """Stream items that each hold a task and a completion, and give each back with its result."""
    # `itertools.tee` would free them only in blocks of 57, and each may hold a large task.
    pending: deque[Item] = deque()

    def pairs() -> Iterator[Pair]:
        for item in items:
            pending.append(item)
            yield pair_of(item)

    for result in scorer.stream(pairs()):
        yield pending.popleft(), result
