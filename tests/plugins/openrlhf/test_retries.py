"""A reward that outlasts OpenRLHF's timeout is finished once, and handed to its retry."""

import asyncio
import http.client
import json
from concurrent.futures import Future, ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest

from rewardbox_openrlhf.abandoned import AbandonedWork
from support import ADD, RIGHT, read_jsonl, wait_until
from support.frameworks import request, reward_server

LABEL = ADD.replace(timeout=30).to_json()


def slow_reply(seconds):
    return f"import time\ntime.sleep({seconds})\n{RIGHT}"


def logged(folder):
    return [row for path in folder.iterdir() for row in read_jsonl(path)]


@pytest.mark.framework
@pytest.mark.parametrize("twins", [1, 2])
def test_openrlhfs_own_client_gets_a_slow_reward_and_each_sample_counts_once(
    tmp_path, monkeypatch, twins
):
    import aiohttp
    from openrlhf.utils.agent import SingleTurnAgentExecutor

    short = aiohttp.ClientTimeout(total=2)
    monkeypatch.setattr(aiohttp, "ClientTimeout", lambda total: short)

    async def ask(url):
        fetch = SingleTurnAgentExecutor(url)._fetch_rewards_via_http
        sample = [f"Go.{slow_reply(3)}"], ["Go."], [LABEL]
        return await asyncio.gather(*(fetch(*sample) for _ in range(twins)))

    with reward_server("--log-dir", tmp_path) as url:
        assert [reply["rewards"] for [reply] in asyncio.run(ask(url))] == [1] * twins
    assert len(logged(tmp_path)) == twins  # the server has finished all of its work by now


def test_work_that_ended_between_two_tries_is_handed_on_once(tmp_path):
    body = {"outputs": [slow_reply(0.5)], "labels": [LABEL]}
    with reward_server("--log-dir", tmp_path) as url:
        connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=0.3)
        headers = {"Content-Type": "application/json"}
        connection.request("POST", "/reward/score", json.dumps(body), headers)
        with pytest.raises(TimeoutError):
            connection.getresponse()
        connection.close()
        wait_until(lambda: logged(tmp_path))
        assert (request(url, body)[1]["rewards"], len(logged(tmp_path))) == ([1], 1)
        assert (request(url, body)[1]["rewards"], len(logged(tmp_path))) == ([1], 2)


def test_two_samples_that_are_alike_count_twice(tmp_path):
    body = {"outputs": [slow_reply(0.5)], "labels": [LABEL]}
    with reward_server("--log-dir", tmp_path) as url, ThreadPoolExecutor(2) as threads:
        assert [status for status, _ in threads.map(request, [url] * 2, [body] * 2)] == [200] * 2
    assert len(logged(tmp_path)) == 2


def test_the_oldest_work_is_dropped_when_too_much_is_kept():
    abandoned, reply = AbandonedWork(), Future()
    bodies = [bytearray([number]) * (60 << 20) for number in range(5)]
    for body in bodies:
        abandoned.keep("/reward/score", body, reply)
    assert abandoned.take("/reward/batch", bodies[-1]) is None
    assert [abandoned.take("/reward/score", body) for body in bodies] == [None] + [reply] * 4
