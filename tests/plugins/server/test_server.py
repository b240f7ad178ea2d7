import asyncio
import http.client
import json
import multiprocessing
import os
import re
import signal
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import msgpack
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from deepgym import AsyncDeepGym
from deepgym import load_environment as deepgym_task
from rewardbox import AccessDenied, AsyncScorer, Episode, Scorer, load_environment
from rewardbox.plugin import Sender, Verdicts
from rewardbox.remote import retries
from rewardbox_server import EnvClient, ServerError
from rewardbox_server.transports import frames
from rewardbox_trl import make_trl_reward_fn
from support import ADD, HALF_RIGHT, REWARDBOX, RIGHT, WRONG, children, run, wait_until
from support.contract import outcomes
from support.serving import served

TOTAL = "print(sum(map(int, input().split())))"


def sleeps(seconds, number=0):
    return f"import time\ntime.sleep({seconds})\n{RIGHT}# {number}"


def metric(server, name):
    found = re.search(rf"^{re.escape(name)} (.*)", httpx.get(f"{server.http}/metrics").text, re.M)
    return float(found[1]) if found else 0


def in_hand(server):
    return metric(server, "rewardbox_answers_in_hand")


def test_the_contract(url, local_outcomes):
    assert outcomes(api_url=url) == local_outcomes


def test_a_client_outlives_its_event_loop_and_names_mistakes(url):
    client = EnvClient(url, deadline=20)
    for _ in range(2):
        assert asyncio.run(client.run(TOTAL, task_id="total")).passed
    with pytest.raises(ServerError, match="'totl' is a task that is not served"):
        asyncio.run(client.run(TOTAL, task_id="totl"))
    with pytest.raises(TypeError, match="list"):
        asyncio.run(client.run_batch(TOTAL, task_id="total"))
    with pytest.raises(ValueError, match="ASCII"):
        EnvClient(url, api_key="clé")


def test_http_to_the_zeromq_port_is_unscored_and_does_not_hang(server, monkeypatch):
    monkeypatch.setattr("rewardbox_server.transports.connections._FIRST_REPLY_SECONDS", 0.1)
    monkeypatch.setattr(retries, "_FIRST_CONTACT_SECONDS", 0.2)
    result = Scorer(api_url=server.tcp.replace("tcp", "http"), deadline=30).run(ADD, RIGHT)
    assert result.status == "unscored" and "deadline" not in result.feedback


def test_ipc_and_an_address_that_is_taken(tmp_path):
    address = f"ipc://{tmp_path}/s"
    with served(listen=[f"--listen={address}"]):
        assert Scorer(api_url=address).run(ADD, RIGHT).passed
        assert "something else" in run(REWARDBOX, "serve", "--listen", address).stderr
    assert not (tmp_path / "s").exists()


def test_the_variable_serves_every_adapter_and_the_drop_in(server, monkeypatch):
    passed = 'rewardbox_results_total{status="passed"}'
    env, before = deepgym_task("two_sum"), metric(server, passed)
    assert asyncio.run(AsyncDeepGym(api_url=server.http).run(env, env.reference_solution)).passed
    monkeypatch.setenv("REWARDBOX_API_URL", server.tcp)
    assert make_trl_reward_fn(ADD)([RIGHT]) == [1]
    assert Scorer(mode="local").run(ADD, RIGHT).passed
    assert metric(server, passed) == before + 2


def test_a_scorer_works_after_a_fork(url):
    scorer = Scorer(api_url=url)
    assert scorer.run(ADD, RIGHT).passed
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(7 * scorer.run(ADD, RIGHT).passed)
    )
    child.start()
    child.join(60)
    assert child.exitcode == 7 and scorer.run(ADD, RIGHT).passed


def test_served_tasks_by_name(url):
    async def main():
        async with EnvClient(url) as client:
            assert (await client.health())["status"] == "ok"
            assert await client.tasks() == [
                ("mine", "vowels"),
                ("mine", "total"),
                ("two_sum", "two_sum"),
            ]
            assert (await client.run(TOTAL, task="mine", task_id="total")).passed
            assert (await client.run_batch([TOTAL, "print(6)"], task_id="total")).scores == [
                1,
                1 / 3,
            ]
            assert (
                await client.run("reverse_string = str", task_id="reverse_string")
            ).status == "wrong"
            assert (await client.run(HALF_RIGHT, env=ADD)).score == 0.5
            with pytest.raises(ServerError, match="Did you mean 'total'") as caught:
                await client.run(TOTAL, task="mine", task_id="totl")
            assert (caught.value.type, caught.value.retryable) == ("not_found", False)

    asyncio.run(main())


def test_a_task_crosses_once_and_again_if_it_is_missing():
    sent, sender, known = [], Sender(), True

    async def send(work):
        sent.append(len(work.tasks))
        result = {"status": "passed", "score": 1}
        return Verdicts(results=[result] * 2) if known or work.tasks else Verdicts(missing=["x"])

    for known in (True, True, False):  # noqa: B007
        asyncio.run(sender.exchange([(ADD, RIGHT), (ADD, WRONG)], send))
    assert sent == [1, 0, 0, 1]


def test_libraries_and_devices_are_the_operators_choice(url):
    scorer = Scorer(api_url=url)
    assert "--library rich" in scorer.run(ADD.replace(libraries=["rich"]), RIGHT).feedback
    workspace = load_environment("data_pipeline", libraries=["rich"])
    assert "--library rich" in Episode(workspace, scorer).result().feedback
    kernel = load_environment("triton_relu", kernelgym_url="http://127.0.0.1:1")
    relu, add = scorer.run_batch([kernel, ADD], [kernel.reference, RIGHT]).results
    assert "kernelgym_url is never sent" in relu.feedback and add.passed


def test_a_key(scheme):
    with served(REWARDBOX_API_KEY="sesame") as server:
        assert Scorer(api_url=getattr(server, scheme), api_key="sesame").run(ADD, RIGHT).passed
        for key in (None, "wrong"):
            with pytest.raises(AccessDenied, match="REWARDBOX_API_KEY"):
                Scorer(api_url=getattr(server, scheme), api_key=key).run(ADD, RIGHT)
        statuses = [
            httpx.get(server.http + p).status_code for p in ("/v1/tasks", "/metrics", "/health")
        ]
        assert statuses == [401, 401, 200]


@pytest.mark.parametrize("address", ["http://0.0.0.0:0", "tcp://*:0"])
def test_any_other_address_needs_a_key(address):
    done = run(REWARDBOX, "serve", "--listen", address, timeout=60)
    assert done.returncode == 2 and "REWARDBOX_API_KEY" in done.stderr


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b"{}", {"Content-Type": "text/plain"}, 400),
        (b"{}", {"Host": "example.com"}, 403),
        (b"", {"Content-Length": str(65 << 20)}, 413),
        (b'{"model_output": 1}', {}, 422),
        (b'{"model_output": "", "environment": {"kind": "poem"}}', {}, 422),
        (b'{"model_output": "", "task_id": "\\ud800"}', {}, 404),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_over_http(server, body, headers, status):
    connection = http.client.HTTPConnection(server.http.removeprefix("http://"))
    connection.request("POST", "/v1/run", body, {"Content-Type": "application/json"} | headers)
    response = connection.getresponse()
    assert (response.status, json.load(response)["retryable"]) == (status, False)
    connection.close()
    assert httpx.get(f"{server.http}/health").status_code == 200


def test_bad_frames_get_typed_errors(server):
    requests = [
        ([b"1", b"\xc1"], "malformed"),
        ([b"only one"], "malformed"),
        ([b"1", msgpack.packb([1])], "malformed"),
        ([b"1", msgpack.packb({"version": 2})], "malformed"),
        ([b"1", frames.pack(method="dance")], "not_found"),
        ([b"1", frames.pack(method="run", body={"model_output": 1})], "invalid"),
        ([b"1", bytes(65 << 20)], "too_large"),
    ]
    with zmq.Context() as context, context.socket(zmq.DEALER) as dealer:
        dealer.rcvtimeo, dealer.linger = 60_000, 0
        dealer.connect(server.tcp)
        for parts, kind in requests:
            dealer.send_multipart(parts)
            assert frames.unpack(dealer.recv_multipart()[1])["error"]["type"] == kind
    assert Scorer(api_url=server.tcp).run(ADD, RIGHT).passed


plain = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.text(st.characters()),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@given(plain, st.binary())
def test_a_frame_round_trips_and_noise_is_a_typed_error(body, noise):
    frame = frames.pack(body=body)
    assert frames.unpack(frame)["body"] == body
    with pytest.raises(ServerError):
        frames.unpack(frame + b"\xc1" + noise)


def test_cancelling_a_call_frees_the_server(server, url):
    async def main():
        answers = [sleeps(0.5, number) for number in range(200)]
        call = asyncio.create_task(AsyncScorer(api_url=url).run_batch(ADD, answers))
        await asyncio.to_thread(wait_until, lambda: in_hand(server) > 100)
        call.cancel()

    asyncio.run(main())
    wait_until(lambda: in_hand(server) == 0, 10)


def test_overload_is_refused_and_a_client_waits_its_turn(scheme):
    with served("--max-queue=2") as server, ThreadPoolExecutor() as threads:
        scorer = Scorer(api_url=getattr(server, scheme))
        batch = threads.submit(scorer.run_batch, ADD, [sleeps(0.05, n) for n in range(40)])
        request = {"task_id": "two_sum", "outputs": ["a", "b"]}

        def refusal():
            response = httpx.post(f"{server.http}/v1/run/batch", json=request)
            return response.status_code == 429 and response

        response = wait_until(refusal)
        assert response.json()["retryable"] and response.headers["Retry-After"]
        assert batch.result().passed == 40


@pytest.mark.parametrize(("seconds", "outcome"), [(30, "passed"), (0, "draining")])
def test_sigterm_answers_every_call(scheme, seconds, outcome):
    async def main(server):
        async with EnvClient(getattr(server, scheme)) as client:
            body = {"environment": json.loads(ADD.to_json()), "model_output": sleeps(1)}
            call = asyncio.create_task(client._attempt("run", body))
            await asyncio.to_thread(wait_until, lambda: in_hand(server))
            server.process.terminate()
            try:
                return (await call)["status"]
            except retries.TryAgain as refusal:
                return "draining" if refusal.busy else "lost"

    with served(f"--drain-seconds={seconds}") as server:
        assert asyncio.run(main(server)) == outcome
        assert server.process.wait(30) == 0


def test_health_follows_the_workers(tmp_path):
    (folder := tmp_path / "tmp").mkdir()
    with served(TMPDIR=str(folder)) as server:

        def after_killing_the_workers(status):
            for worker in children(server.process.pid):
                os.kill(worker, signal.SIGKILL)
            time.sleep(1.1)
            return wait_until(lambda: httpx.get(f"{server.http}/health").status_code == status)

        assert after_killing_the_workers(200)
        folder.rename(tmp_path / "gone")
        folder.write_text("no worker can start in a file")
        assert after_killing_the_workers(503)
        folder.unlink()
        folder.mkdir()
        assert after_killing_the_workers(200)


def test_a_server_that_is_not_there_is_unscored(scheme, monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_CONTACT_SECONDS", 0.1)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        scorer = Scorer(api_url=f"{scheme}://127.0.0.1:{closed.getsockname()[1]}")
        results = scorer.run_batch(ADD, [sleeps(0, n) for n in range(100)]).results
    assert {(r.score, "cannot be reached" in r.feedback) for r in results} == {(None, True)}


def test_a_deadline(url):
    assert "deadline of 0.2 s" in Scorer(api_url=url, deadline=0.2).run(ADD, sleeps(2)).feedback


def test_bad_options_show_at_once():
    with pytest.raises(ValueError, match="expected http://"):
        Scorer(api_url="localhost:8000")
    with pytest.raises(TypeError, match="worker"):
        Scorer(worker=2)


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(server, tmp_path):
    checks = "--checks=not_a_server_error,status_code_conformance,response_schema_conformance"
    command = [REWARDBOX.with_name("schemathesis"), "run", f"{server.http}/openapi.json", checks]
    done = run(
        *command,
        "--max-examples=40",
        "--seed=0",
        "--phases=examples,coverage,fuzzing",
        cwd=tmp_path,
    )
    assert done.returncode == 0, done.stdout[-4000:]
    assert "Tested: 8" in done.stdout


def test_what_one_clients_replies_show_of_its_template_is_kept_from_others(url):
    async def main():
        async with EnvClient(url) as reasoner, EnvClient(url) as plain:
            await reasoner.run_batch([f"So.</think>{TOTAL}"] * 4, task_id="total")
            return [(await each.run(TOTAL, task_id="total")).status for each in (reasoner, plain)]

    assert asyncio.run(main()) == ["no_answer", "passed"]


def test_forgeable_passes_cross_and_are_counted(server, url):
    before = metric(server, "rewardbox_forgeable_passes_total")
    assert Scorer(api_url=url).run(ADD.replace(shared_process=True), RIGHT).forgeable
    assert metric(server, "rewardbox_forgeable_passes_total") == before + 1
