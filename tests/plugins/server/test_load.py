"""A server under load, while its workers are killed and it is restarted."""

import asyncio
import contextlib
import os
import random
import signal

import pytest

from rewardbox_server import EnvClient
from support import descendants, function_task, resident_mb
from support.serving import served

CLIENTS, REQUESTS = 256, 10_000
TASK = function_task(*(([n], n) for n in range(7)))


def answer(number):
    """Its score and its feedback both follow from its number."""
    return f"def f(x):\n    assert x < {number % 7}, 'request {number}!'\n    return x"


@pytest.mark.slow
def test_every_request_gets_its_own_answer_and_memory_stays_flat():
    replies, memory, kills = [], {}, []
    numbers, rng = iter(range(REQUESTS)), random.Random(0)

    async def ask(url):
        async with EnvClient(url) as client:
            for number in numbers:
                replies.append((number, await client.run(answer(number), env=TASK)))

    async def until(count, server):
        """Kill a worker's process twice a second, until so many replies have come."""
        while len(replies) < count:
            await asyncio.sleep(0.5)
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(victim := rng.choice(descendants(server.process.pid)), signal.SIGKILL)
                kills.append(victim)
        memory[count] = resident_mb(server.process.pid)

    async def load(stack):
        first = stack.enter_context(served())
        urls = [first.http, first.tcp]
        clients = asyncio.gather(*(ask(urls[n % 2]) for n in range(CLIENTS)))
        await until(2000, first)
        first.process.kill()
        first.process.wait()
        again = served(listen=[f"--listen={url}" for url in urls])
        second = await asyncio.to_thread(stack.enter_context, again)
        for count in (4000, REQUESTS):
            await asyncio.wait_for(until(count, second), 600)
        await clients

    with contextlib.ExitStack() as stack:
        asyncio.run(load(stack))
    print(f"{len(kills)} kills. The server's MiB after so many replies: {memory}")
    assert sorted(number for number, _ in replies) == list(range(REQUESTS))
    for number, result in replies:
        assert result.score == number % 7 / 7 and f"request {number}!" in result.feedback
    assert len(kills) > 10
    assert memory[REQUESTS] < memory[4000] + 10
