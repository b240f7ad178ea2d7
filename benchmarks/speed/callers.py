"""Many callers with one sample each, as verl and OpenRLHF make."""

import asyncio
import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlsplit

from rewardbox import Environment
from rewardbox_verl import compute_score

CALLERS = 64


def verl_rate(env: Environment, answers: list[str], workers: int) -> float:
    label = env.to_json()
    started = time.perf_counter()
    with ThreadPoolExecutor(CALLERS) as threads:
        replies = threads.map(
            lambda a: compute_score("rewardbox", a, label, {}, workers=workers), answers
        )
        assert all(reply["passed"] for reply in replies)
    return len(answers) / (time.perf_counter() - started)


@contextlib.contextmanager
def reward_server(workers: int) -> Iterator[int]:
    command = [Path(sys.executable).with_name("rewardbox"), "openrlhf", "serve", "--port=0"]
    with subprocess.Popen(
        [*command, f"--workers={workers}"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield urlsplit(server.stdout.readline().split()[1]).port
        finally:
            server.terminate()


def http_rate(env: Environment, answers: list[str], port: int) -> float:
    """A new connection for each sample. The client is bare, since it shares the server's cores."""
    label, pending = env.to_json(), iter(answers)

    async def caller() -> None:
        for answer in pending:
            request = {"query": [env.prompt + answer], "prompts": [env.prompt], "labels": [label]}
            body = json.dumps(request).encode()
            reader, writer = await asyncio.open_connection("127.0.0.1", port)
            writer.write(
                b"POST /reward/score HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n"
                b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                % (len(body), body)
            )
            assert json.loads((await reader.read()).partition(b"\r\n\r\n")[2])["rewards"] == 1
            writer.close()

    async def main() -> None:
        await asyncio.gather(*(caller() for _ in range(CALLERS)))

    started = time.perf_counter()
    asyncio.run(main())
    return len(answers) / (time.perf_counter() - started)
