import asyncio
import logging
import socket
import subprocess

import httpx
import pytest

from rewardbox import load_environment, log_level, logs, setup_logging
from rewardbox_server import ClientConfig, EnvClient, ServerError
from serving import Chat, served
from support import EXAMPLES, REWARDBOX, SMALL_MODEL, on_loopback, read_jsonl, run, wait_until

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
