"""`rewardbox eval`: roll a model out on tasks, here or on servers started for the purpose."""

import argparse
import asyncio
import contextlib
import itertools
import math
import os
import sys
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rewardbox import AsyncScorer, EnvGroup, RewardboxError
from rewardbox.commands import Tally, given_options, open_group, scorer_options
from rewardbox_server.client import EnvClient
from rewardbox_server.messages import MAX_ROLLOUTS, ClientConfig, Rollout, RolloutRequest
from rewardbox_server.rollouts import roll_out
from rewardbox_server.transports.connections import check_url

Play = Callable[[RolloutRequest], Awaitable[list[Rollout]]]

_FAILURES_AT_FIRST = 8


def run(arguments: argparse.Namespace) -> int:
    if not check_url(arguments.base_url).startswith("http"):
        raise ValueError("--base-url must start with http, as in http://HOST:PORT/v1")
    if arguments.api_key_var and not os.environ.get(arguments.api_key_var):
        raise ValueError(f"--api-key-var: ${arguments.api_key_var} is not set")
    if arguments.rollouts > MAX_ROLLOUTS:
        raise ValueError(f"--rollouts may be at most {MAX_ROLLOUTS:,}")
    group = open_group(arguments)
    shared = {
        "client_config": ClientConfig(
            base_url=arguments.base_url, api_key_var=arguments.api_key_var
        ),
        "model": arguments.model,
        "sampling_args": given_options(arguments, "max_tokens", "temperature")
        | arguments.sampling_args,
        "count": arguments.rollouts,
        "max_steps": arguments.max_steps,
    }
    requests = [
        RolloutRequest(task=name, task_id=task_id, **shared)
        for name, tasks in group.members.items()
        for task_id in itertools.islice(tasks.valid(), arguments.limit)
    ]
    total = len(requests) * arguments.rollouts
    with Tally(arguments.out, total, "Evaluating", overwrite=arguments.overwrite) as tally:
        asyncio.run(_evaluate(arguments, group, requests, tally))
    return tally.finish()


async def _evaluate(
    arguments: argparse.Namespace, group: EnvGroup, requests: list[RolloutRequest], tally: Tally
) -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(256))
    waiting, several = iter(requests), len(group.members) > 1
    count = max(arguments.concurrency // arguments.rollouts, 1)
    # If this many fail before any is answered, the address or the model's name is wrong.
    patience: float = min(len(requests), max(count, _FAILURES_AT_FIRST))

    async def work(play: Play) -> None:
        nonlocal patience
        for request in waiting:
            rollouts = await play(request)
            patience = patience - 1 if all(r.stopped_by for r in rollouts) else math.inf
            if not patience:
                raise RewardboxError(rollouts[0].result.feedback)
            for rollout in rollouts:
                replies = [m["content"] for m in rollout.messages if m["role"] == "assistant"]
                name = f"{request.task}/{request.task_id}" if several else request.task_id
                more = {"model": request.model, "completion": "".join(replies[-1:])}
                tally.add(name, rollout.result, **more, messages=rollout.messages)
            for rollout in rollouts:
                # Going on would send the very requests that the endpoint has asked us to hold.
                if rollout.stopped_by == "rate_limit":
                    raise RewardboxError(rollout.result.feedback)

    async with (_on_servers if arguments.use_env_server else _here)(arguments, group) as play:
        workers = [asyncio.ensure_future(work(play)) for _ in range(count)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
            await asyncio.wait(workers)


@contextlib.asynccontextmanager
async def _here(arguments: argparse.Namespace, group: EnvGroup) -> AsyncIterator[Play]:
    scorer = AsyncScorer(**scorer_options(arguments))
    members, template = group.members, scorer.template.afresh()
    yield lambda r: roll_out(members[str(r.task)][str(r.task_id)], r, scorer, template)


@contextlib.asynccontextmanager
async def _on_servers(arguments: argparse.Namespace, group: EnvGroup) -> AsyncIterator[Play]:
    """One for each member, on a socket in a private folder, so that no two runs can collide."""
    clients: dict[Any, EnvClient] = {}
    async with contextlib.AsyncExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="rewardbox-eval-"))
        for number, (name, source) in enumerate(zip(group.members, arguments.tasks, strict=True)):
            address = f"ipc://{folder}/{number}"
            command = ["serve", source, "--listen", address, *_passed_on(arguments)]
            server = await asyncio.create_subprocess_exec(
                sys.executable, "-m", "rewardbox", *command, stdout=asyncio.subprocess.PIPE
            )
            stack.push_async_callback(_stop, server)
            if not server.stdout or not await server.stdout.readline():
                raise RewardboxError(f"the server for {name} did not start")
            print(f"{name} is served at {address}", file=sys.stderr)
            clients[name] = await stack.enter_async_context(EnvClient(address))

        def play(request: RolloutRequest) -> Awaitable[list[Rollout]]:
            fields = {k: v for k, v in request if k != "environment"}
            return clients[request.task].rollouts(**fields)

        yield play


def _passed_on(arguments: argparse.Namespace) -> list[str]:
    names = "timeout", "memory_mb", "max_cases", "split", "config", "revision"
    options = given_options(arguments, *names) | scorer_options(arguments)
    flags = [_flag(name.replace("_", "-"), value) for name, value in options.items()]
    flags += [f"--{k}={a}={b}" for k in ("set", "column") for a, b in getattr(arguments, k) or ()]
    endpoint = "=".join(filter(None, [arguments.base_url, arguments.api_key_var]))
    return [*flags, f"--endpoint={endpoint}", "--drain-seconds=0"]


def _flag(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    return f"--{name}={value}"


async def _stop(server: asyncio.subprocess.Process) -> None:
    with contextlib.suppress(ProcessLookupError):
        server.terminate()
    await server.wait()
