"""Several clients on one server, of which some hang up, stall or send slow answers."""

import asyncio
import contextlib
import json
import socket
from urllib.parse import urlsplit

import httpx
import pytest
import zmq

from rewardbox_server import EnvClient, ServerError
from rewardbox_server.load import Load
from rewardbox_server.transports import frames
from support import ADD, RIGHT, descendants, wait_until
from support.serving import served

PATIENT = ADD.replace(timeout=600)
SLEEPERS = [f"import time\ntime.sleep(500)\n{RIGHT}# {number}" for number in range(8)]


@pytest.fixture(scope="module")
def small():
    with served("--workers=2", "--drain-seconds=1") as running:
        yield running


def health(server):
    return httpx.get(f"{server.http}/health").json()


def is_asleep(server):
    def sleeps(pid):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/wchan") as waiting:
            return "nanosleep" in waiting.read()

    return any(map(sleeps, descendants(server.process.pid)))


@contextlib.contextmanager
def posting(server, body, length=None):
    place = urlsplit(server.http)
    head = "POST /v1/run/batch HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection((place.hostname, place.port), 60) as connection:
        connection.sendall(f"{head}Content-Length: {length or len(body)}\r\n\r\n{body}".encode())
        yield connection


@contextlib.contextmanager
def sending_sleepers(server, scheme):
    body = {"environment": json.loads(PATIENT.to_json()), "outputs": SLEEPERS}
    if scheme == "http":
        with posting(server, json.dumps(body)):
            yield
    else:
        with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
            dealer.connect(server.tcp)
            dealer.send_multipart([b"1", frames.pack(method="run_batch", body=body)])
            yield


def test_a_client_that_hangs_up_frees_its_workers(small, scheme):
    with sending_sleepers(small, scheme):
        wait_until(lambda: is_asleep(small))
        assert health(small)["answers_in_hand"] == len(SLEEPERS)
    wait_until(lambda: not is_asleep(small))
    assert health(small)["answers_in_hand"] == health(small)["bytes_in_hand"] == 0


def test_slow_answers_starve_no_other_client(small, scheme):
    async def honest():
        async with EnvClient(getattr(small, scheme)) as client:
            answers = [f"{RIGHT}# {number}" for number in range(20)]
            return await asyncio.wait_for(client.run_batch(answers, env=ADD), 60)

    with sending_sleepers(small, scheme):
        wait_until(lambda: is_asleep(small))
        assert asyncio.run(honest()).passed == 20


def test_a_stalled_upload_is_counted_and_then_dropped(small):
    with posting(small, " " * 2_000_000, length=3_000_000) as stalled:
        wait_until(lambda: health(small)["bytes_in_hand"] == 2_000_000)
        assert health(small)["uploads"] == 1
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")
        assert health(small)["uploads"] == health(small)["bytes_in_hand"] == 0


def test_large_uploads_leave_room_for_small_requests():
    load = Load(max_queue=16)
    with load.upload() as receive, load.upload() as receive_more:
        receive(760 << 20)
        with pytest.raises(ServerError, match="MiB in hand"):
            receive_more(20 << 20)
        with load.request("small", 1, 1000):
            assert load.answers == 1
    assert load.size == 0


def test_a_full_queue_has_room_for_a_newcomer():
    load = Load(max_queue=16)
    with load.request("busy", 16, 0):
        with pytest.raises(ServerError, match="16 answers"), load.request("busy", 1, 0):
            pass
        with load.request("new", 2, 0):
            assert load.answers == 18
