"""Calling a server: by the names of its tasks, or as the backend of a `Scorer`."""

import contextlib
import json
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, Self

from rewardbox import AccessDenied, BatchResult, Environment, Result
from rewardbox.plugin import RemoteBackend, Retries, Sender, TryAgain, Verdicts, Work, require
from rewardbox_server.messages import ClientConfig, Rollout, Rollouts, ServerError

_DEADLINE = 3600.0


class EnvClient:
    """An asynchronous client, for either transport. Cancelling a call cancels it on the server.

    A task is named by `task`, the member of the served group, and its `task_id`. Either may be
    left out where the other is enough. `env` sends a task of your own in their place.

    Calls raise `ServerError` if refused, `AccessDenied` for a wrong key, and another
    `RewardboxError` if the server cannot be reached.
    """

    def __init__(
        self, url: str, *, api_key: str | None = None, deadline: float = _DEADLINE
    ) -> None:
        self._connections = require("rewardbox_server.connections", extra="server")
        self._connections.check_url(url)
        self._url, self._key = url, (api_key or os.environ.get("REWARDBOX_API_KEY", "")).strip()
        self._retries = Retries(deadline)
        self._connection: Any = None

    async def health(self) -> dict[str, Any]:
        return dict(await self._call("health"))

    async def tasks(self) -> list[tuple[str, str]]:
        """The `task` and `task_id` of each."""
        return [(row["task"], row["task_id"]) for row in (await self._call("tasks"))["tasks"]]

    async def run(self, model_output: str, **which: Any) -> Result:
        """Score one completion."""
        return Result.model_validate(await self._call("run", model_output=model_output, **which))

    async def run_batch(self, outputs: Sequence[str], **which: Any) -> BatchResult:
        """Score a group of completions of one task."""
        return BatchResult.model_validate(
            await self._call("run_batch", outputs=[*outputs], **which)
        )

    async def rollouts(
        self,
        client_config: ClientConfig,
        model: str,
        sampling_args: Mapping[str, Any] | None = None,
        *,
        count: int = 1,
        max_steps: int | None = None,
        **which: Any,
    ) -> list[Rollout]:
        """Have the server play a task `count` times, with a model at an endpoint that it allows."""
        request: dict[str, Any] = {"client_config": client_config.model_dump(), "model": model}
        request |= {"sampling_args": {**(sampling_args or {})}, "count": count}
        request |= {"max_steps": max_steps}
        return Rollouts.model_validate(await self._call("rollouts", **request, **which)).rollouts

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            await connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, method: str, env: Environment | None = None, **body: Any) -> Any:
        body |= {"environment": json.loads(env.to_json())} if env else {}
        return await self._retries.run(lambda: self._attempt(method, body))

    async def _attempt(self, method: str, body: dict[str, Any]) -> Any:
        self._connection = self._connection or self._connections.connect(self._url, self._key)
        try:
            return await self._connection.call(method, body)
        except ServerError as error:
            if error.type == "unauthorized":
                raise AccessDenied(str(error)) from None
            if error.retryable:
                raise TryAgain(str(error), busy=True) from None
            raise


class ServerBackend(RemoteBackend):
    """Behind `Scorer(api_url=...)`. The server has its own `workers` and `isolation`."""

    def __init__(
        self,
        *,
        api_url: str,
        api_key: str | None = None,
        deadline: float = _DEADLINE,
        workers: int | None = None,
        isolation: str = "auto",
    ) -> None:
        super().__init__(deadline)
        self._client, self._sender = EnvClient(api_url, api_key=api_key), Sender()

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[None]:
        self._client._connection = None  # after a fork, it is the parent's
        async with self._client:
            yield

    async def exchange(self, items: Sequence[tuple[Environment, str]]) -> list[Result]:
        return await self._sender.exchange(items, self._send)

    async def _send(self, work: Work) -> Verdicts:
        return Verdicts.model_construct(**await self._client._attempt("judge", dict(work)))
