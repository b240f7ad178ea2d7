"""Calling a server: by the names of its tasks, or as the backend of a `Scorer`."""

import asyncio
import json
import os
from collections.abc import Mapping, Sequence
from typing import Any, Self

from rewardbox import AccessDenied, BatchResult, Environment, Result
from rewardbox.plugin import Chunk, RemoteBackend, Retries, Sender, TryAgain, Verdicts, require
from rewardbox_server.messages import ClientConfig, Rollout, Rollouts, ServerError

_DEADLINE = 3600.0


class EnvClient:
    """An asynchronous client, for either transport. Cancelling a call cancels it on the server.

    A task is named by `task`, the member of the served group, and its `task_id`. Either may be
    left out where the other is enough. `env` sends a task of your own in their place.

    Calls raise `ServerError` if refused or not answered, and `AccessDenied` for a wrong key.
    """

    def __init__(
        self, url: str, *, api_key: str | None = None, deadline: float = _DEADLINE
    ) -> None:
        self._connections = require("rewardbox_server.transports.connections", extra="server")
        self._connections.check_url(url)
        self._url, self._key = url, (api_key or os.environ.get("REWARDBOX_API_KEY", "")).strip()
        self._connections.check_key(self._key)
        self._retries = Retries(deadline)
        self._connection: Any = None
        self._loop: asyncio.AbstractEventLoop | None = None

    async def health(self) -> dict[str, Any]:
        return dict(await self._call("health", {}))

    async def tasks(self) -> list[tuple[str, str]]:
        """The `task` and `task_id` of each."""
        return [(row["task"], row["task_id"]) for row in (await self._call("tasks", {}))["tasks"]]

    async def run(
        self,
        model_output: str,
        *,
        task: str | None = None,
        task_id: str | int | None = None,
        env: Environment | None = None,
    ) -> Result:
        """Score one completion."""
        body = _which(task, task_id, env) | {"model_output": model_output}
        return Result.model_validate(await self._call("run", body))

    async def run_batch(
        self,
        outputs: Sequence[str],
        *,
        task: str | None = None,
        task_id: str | int | None = None,
        env: Environment | None = None,
    ) -> BatchResult:
        """Score a group of completions of one task."""
        if isinstance(outputs, str):
            raise TypeError("expected a list of completions, not one string: wrap it in a list")
        body = _which(task, task_id, env) | {"outputs": [*outputs]}
        return BatchResult.model_validate(await self._call("run_batch", body))

    async def rollouts(
        self,
        client_config: ClientConfig,
        model: str,
        sampling_args: Mapping[str, Any] | None = None,
        *,
        count: int = 1,
        max_steps: int | None = None,
        task: str | None = None,
        task_id: str | int | None = None,
        env: Environment | None = None,
    ) -> list[Rollout]:
        """Have the server play a task `count` times, with a model at an endpoint that it allows."""
        body = _which(task, task_id, env) | {"count": count, "max_steps": max_steps}
        body |= {"client_config": client_config.model_dump(), "model": model}
        body |= {"sampling_args": dict(sampling_args or {})}
        return Rollouts.model_validate(await self._call("rollouts", body)).rollouts

    async def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection and self._loop is asyncio.get_running_loop():
            await connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _call(self, method: str, body: dict[str, Any]) -> Any:
        try:
            return await self._retries.run(lambda: self._attempt(method, body))
        except TryAgain as failure:
            raise ServerError("unavailable", str(failure)) from None

    async def _attempt(self, method: str, body: dict[str, Any]) -> Any:
        # A connection belongs to its event loop, which another `asyncio.run` or a fork replaces.
        if not self._connection or self._loop is not asyncio.get_running_loop():
            self._loop = asyncio.get_running_loop()
            self._connection = self._connections.connect(self._url, self._key)
        try:
            return await self._connection.call(method, body)
        except ServerError as error:
            if error.type == "unauthorized":
                raise AccessDenied(str(error)) from None
            if error.retryable:
                raise TryAgain(str(error), busy=True) from None
            raise


def _which(task: str | None, task_id: str | int | None, env: Environment | None) -> dict[str, Any]:
    stored = json.loads(env.to_json()) if env else None
    return {
        "task": task,
        "task_id": None if task_id is None else str(task_id),
        "environment": stored,
    }


class ServerBackend(RemoteBackend):
    """Behind `Scorer(api_url=...)`. The server has its own `workers` and `isolation`."""

    def __init__(
        self,
        *,
        api_url: str = "",
        api_key: str | None = None,
        deadline: float = _DEADLINE,
        workers: int | None = None,
        isolation: str = "auto",
    ) -> None:
        super().__init__(deadline)
        self._client, self._sender = EnvClient(api_url, api_key=api_key), Sender()

    def session(self) -> EnvClient:
        return self._client

    async def exchange(self, items: Sequence[tuple[Environment, str]]) -> list[Result]:
        return await self._sender.exchange(items, self._send)

    async def _send(self, chunk: Chunk) -> Verdicts:
        return Verdicts.model_construct(**await self._client._attempt("judge", dict(chunk)))
