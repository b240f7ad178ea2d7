import asyncio
import logging
import socket
import subprocess
import time
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime
from types import SimpleNamespace

import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from rewardbox import Scorer, load_environment, log_level, logs, setup_logging
from rewardbox_server import ClientConfig, EnvClient, ServerError
from rewardbox_server.messages import RolloutRequest
from rewardbox_server.retry_after import retry_after
from rewardbox_server.rollouts import roll_out
from support import EXAMPLES, REWARDBOX, SMALL_MODEL, on_loopback, read_jsonl, run, wait_until
from support.serving import Chat, served

TWO_SUM = load_environment("two_sum")


def second_time_right(messages):
    return TWO_SUM.reference if len(messages) > 1 else "def two_sum(nums, target): return 7"


def test_rollouts_go_only_where_the_operator_allows(scheme):
    seen = []

    async def main(server, base):
        async with EnvClient(getattr(server, scheme)) as client:
            config = ClientConfig(base_url=base, api_key_var="MODEL_KEY")
            options = {"task_id": "two_sum", "count": 2, "max_steps": 2}
            rollouts = await client.rollouts(config, "m", {"temperature": 0.5}, **options)
            assert [(len(r.messages), r.result.score) for r in rollouts] == [(4, 1)] * 2
            for changed in ({"base_url": f"{base}/other"}, {"api_key_var": "HOME"}):
                with pytest.raises(ServerError, match="--endpoint"):
                    await client.rollouts(config.model_copy(update=changed), "m", **options)

    with (
        on_loopback(Chat, answers=staticmethod(second_time_right), seen=seen) as url,
        served(f"--endpoint={url}/v1=MODEL_KEY", MODEL_KEY="k-123") as server,
    ):
        asyncio.run(main(server, f"{url}/v1"))
    assert [(path, key, body["temperature"]) for path, key, body in seen] == [
        ("/v1/chat/completions", "Bearer k-123", 0.5)
    ] * 4


@pytest.mark.parametrize("where", [[], ["--use-env-server"]])
def test_eval(where, tmp_path):
    def answers(messages):
        return TWO_SUM.reference if "two_sum" in messages[0]["content"] else "No."

    with on_loopback(Chat, answers=staticmethod(answers), seen=[]) as url:
        tasks = ["two_sum", EXAMPLES / "tasks.jsonl", "--limit=1", "--rollouts=5", *where]
        done = run(REWARDBOX, "eval", *tasks, "--model=m", f"--base-url={url}", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert ["pass@5", "0.5000"] in [line.split() for line in done.stdout.splitlines()]
    rows = read_jsonl(tmp_path / "eval.jsonl")
    assert sorted((row["task_id"], row["passed"]) for row in rows) == [
        *[("tasks/vowels", False)] * 5,
        *[("two_sum/two_sum", True)] * 5,
    ]
    assert len({word for word in done.stderr.split() if word.startswith("ipc://")}) == 2 * len(
        where
    )


def test_an_endpoint_that_refuses_stops_eval_and_its_key_stays_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("MODEL_KEY", "k-123")
    with on_loopback(Chat, answers=staticmethod(lambda _: 401), seen=[]) as url:
        options = ["--model=m", f"--base-url={url}", "--api-key-var=MODEL_KEY"]
        done = run(REWARDBOX, "eval", "two_sum", *options, cwd=tmp_path)
    assert done.returncode == 2 and "401" in done.stderr and "k-123" not in done.stderr


def test_one_refused_prompt_does_not_stop_eval_and_content_may_be_parts(tmp_path):
    def answers(messages):
        parts = [{"type": "text", "text": TWO_SUM.reference}]
        return parts if "two_sum" in messages[0]["content"] else 400

    with on_loopback(Chat, answers=staticmethod(answers), seen=[]) as url:
        options = ["--model=m", f"--base-url={url}", "--concurrency=1"]
        run(REWARDBOX, "eval", "fizzbuzz", "two_sum", *options, cwd=tmp_path)
    assert [row["status"] for row in read_jsonl(tmp_path / "eval.jsonl")] == ["unscored", "passed"]


class Limited(Chat):
    """`refusal()` gives the body, status and headers to refuse with, or `None` to answer."""

    answers = staticmethod(lambda _: TWO_SUM.reference)

    def do_POST(self):
        if refusal := self.refusal():
            self.seen.append(self.body())
            return self.reply(*refusal)
        super().do_POST()


@pytest.fixture
def clock(monkeypatch):
    """`asyncio.sleep` takes no time, and moves `clock.now` on."""
    clock, sleep = SimpleNamespace(now=0.0), asyncio.sleep

    async def skip(seconds):
        clock.now += seconds
        await sleep(0)

    monkeypatch.setattr(asyncio, "sleep", skip)
    return clock


def result_at(url, scorer, **config):
    request = RolloutRequest(client_config=ClientConfig(base_url=url, **config), model="m")
    [rollout] = asyncio.run(roll_out(TWO_SUM, request, scorer, scorer.template.afresh()))
    return rollout.result


def play(refusal, scorer, **config):
    """One rollout's result, and how many requests it took."""
    with on_loopback(Limited, refusal=staticmethod(refusal), seen=(seen := [])) as url:
        return result_at(url, scorer, **config), len(seen)


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("form", ["seconds", "milliseconds", "date"])
def test_retry_after_is_honoured(form, status, clock, scorer):
    headers = {
        "seconds": {"Retry-After": "90"},
        "milliseconds": {"retry-after-ms": "90000", "Retry-After": "200"},
        "date": {"Retry-After": format_datetime(datetime.now(UTC) + timedelta(seconds=90), True)},
    }
    refusals = [({}, status, headers[form])]
    result, requests = play(lambda: refusals and refusals.pop(), scorer)
    assert result.passed and requests == 2 and 80 < clock.now < 91


@pytest.mark.parametrize("headers", [{}, {"Retry-After": "0"}, {"Retry-After": "soon"}], ids=str)
def test_a_limit_of_a_minute_is_outlasted_in_few_requests(headers, clock, scorer):
    result, requests = play(lambda: clock.now < 61 and ({}, 429, headers), scorer)
    assert result.passed and requests <= 10 and clock.now < 100


def test_a_rate_limit_that_never_ends_is_given_up_on(clock, scorer):
    result, _ = play(lambda: ({}, 429), scorer)
    assert result.status == "unscored" and "300 s" in result.feedback and 240 < clock.now < 330


@pytest.mark.parametrize(
    ("refusal", "config", "wanted"),
    [
        (({}, 401, {"Retry-After": "60"}), {}, 1),
        (({}, 404), {}, 1),
        (({"error": {"code": "insufficient_quota"}}, 429), {}, 1),
        (({}, 429, {"Retry-After": "3600"}), {}, 1),
        (({}, 429, {"Retry-After": "60"}), {"max_retries": 0}, 1),
        (({}, 502), {}, 4),
        (({}, 502), {"max_retries": 1}, 2),
    ],
    ids=str,
)
def test_what_waiting_will_not_mend_fails_quickly(refusal, config, wanted, clock, scorer):
    result, requests = play(lambda: refusal, scorer, **config)
    assert (result.status, requests) == ("unscored", wanted) and clock.now < 5
    assert str(refusal[1]) in result.feedback


def test_a_limit_whose_message_only_mentions_credit_is_waited_for(clock, scorer):
    refusals = [({"error": {"code": "rate_limit", "message": "Not insufficient_quota."}}, 429)]
    assert play(lambda: refusals and refusals.pop(), scorer)[0].passed


@pytest.mark.parametrize(("reasoning", "status"), [(None, "no_answer"), ("", "passed")])
def test_reasoning_that_an_endpoint_gives_apart_is_closed(reasoning, status):
    message = {"content": TWO_SUM.reference, "reasoning_content": reasoning}
    scorer = Scorer(starts_in_reasoning=True)
    assert play(lambda: ({"choices": [{"message": message}]}, 200), scorer)[0].status == status


def test_a_closed_port_fails_quickly(clock, scorer):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        result = result_at(f"http://127.0.0.1:{unused.getsockname()[1]}", scorer)
    assert "ConnectError" in result.feedback and 3 < clock.now < 5


def test_the_wait_is_real(scorer):
    times = []

    def refusal():
        times.append(time.monotonic())
        return len(times) == 1 and ({}, 429, {"Retry-After": "1"})

    assert play(refusal, scorer)[0].passed and times[1] - times[0] >= 1


@pytest.mark.parametrize("where", [[], ["--use-env-server"]])
def test_too_long_a_wait_stops_eval_and_keeps_its_results(where, tmp_path):
    seen = []
    refusal = staticmethod(lambda: seen and ({}, 429, {"Retry-After": "3600"}))
    with on_loopback(Limited, refusal=refusal, seen=seen) as url:
        options = ["--model=m", f"--base-url={url}", "--concurrency=1", *where]
        done = run(REWARDBOX, "eval", "two_sum", "fizzbuzz", "coin_change", *options, cwd=tmp_path)
    assert (done.returncode, len(seen)) == (2, 2)
    assert all(words in done.stderr for words in ("3,600", "300", "--concurrency"))
    assert [row["status"] for row in read_jsonl(tmp_path / "eval.jsonl")] == ["passed", "unscored"]


@given(
    st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)),
    st.integers(-1000, 10**6),
    st.sampled_from(["%a, %d %b %Y %T GMT", "%A, %d-%b-%y %T GMT", "%a %b %e %T %Y"]),
)
def test_each_form_of_date_is_read_by_the_senders_clock(now, seconds, form):
    until = now + timedelta(seconds=seconds)
    headers = {"date": f"{now:%a, %d %b %Y %T GMT}", "retry-after": until.strftime(form)}
    assert retry_after(headers) == max(seconds, 0)


PIECES = "Sun, 06 Nov 1994 08:49:37 GMT +9999 -0000 -1 1.5 nan inf , : - 99999999999999999999"
header_values = st.text() | st.lists(st.sampled_from(PIECES.split()), max_size=7).map(" ".join)


@given(st.dictionaries(st.sampled_from(["retry-after", "retry-after-ms", "date"]), header_values))
@example({"retry-after": "nan"})
@example({"retry-after": "06 Nov 99999999999999999999 08:49:37 GMT"})
def test_any_headers_give_a_wait_or_none(headers):
    wait = retry_after(headers)
    assert wait is None or wait >= 0


@pytest.mark.framework
def test_eval_of_a_real_model(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def is_up():
        assert model.poll() is None
        try:
            return httpx.get(f"http://127.0.0.1:{port}/health").is_success
        except httpx.TransportError:
            return False

    serve = [REWARDBOX.with_name("transformers"), "serve", SMALL_MODEL, "--device=cpu"]
    with subprocess.Popen(
        [*serve, "--dtype=float32", "--host=127.0.0.1", f"--port={port}"]
    ) as model:
        try:
            wait_until(is_up, 300)
            options = [f"--model={SMALL_MODEL}", f"--base-url=http://127.0.0.1:{port}/v1"]
            options += ["--use-env-server", "--max-tokens=48", "--temperature=0"]
            done = run(REWARDBOX, "eval", "reverse_string", *options, cwd=tmp_path)
        finally:
            model.terminate()
    assert done.returncode == 0, done.stderr
    [row] = read_jsonl(tmp_path / "eval.jsonl")
    assert "reverse_string" in row["completion"] and row["score"] is not None


@pytest.fixture
def logger():
    ours = logging.getLogger("rewardbox")
    yield logging.getLogger("rewardbox.test")
    while logs._handlers:
        ours.removeHandler(logs._handlers.pop())
    ours.propagate = True
    ours.setLevel(logging.NOTSET)


def test_log_level_needs_no_set_up(logger, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    with log_level("DEBUG"):
        logger.debug("shown")
    logger.debug("dropped")
    assert capsys.readouterr().err == "shown\n"


def test_logging_to_the_screen_and_a_file(logger, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("REWARDBOX_LOG_LEVEL", "warning")
    for _ in range(2):
        setup_logging(None, "%(asctime)s %(message)s", "now", tmp_path / "logs/a", "INFO")
    logger.info("kept")
    with log_level("DEBUG"):
        logger.debug("shown")
    logger.debug("dropped")
    logger.warning("both")
    assert capsys.readouterr().err == "now shown\nnow both\n"
    assert (tmp_path / "logs/a").read_text() == "now kept\nnow both\n"
    with pytest.raises(ValueError, match="choose DEBUG"):
        setup_logging("loud")
