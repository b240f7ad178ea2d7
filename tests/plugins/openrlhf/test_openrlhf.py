import base64
import http.client
import inspect
import runpy
import sys
import threading
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import RewardboxError, load_environment
from rewardbox.cli import main
from rewardbox_openrlhf import make_openrlhf_reward_func
from rewardbox_openrlhf.query import response_in
from support import (
    ADD,
    ADD_TESTS,
    HALF_RIGHT,
    REWARDBOX,
    RIGHT,
    ROOT,
    WRONG,
    read_jsonl,
    run,
    write_jsonl,
)
from support.frameworks import export, pretend_installed, request, reward_server, through_openrlhf

LABEL = ADD.to_json()
LEAKY_PROMPT = (
    "Background. " * 200 + f"Here is one way:\n```python\n{RIGHT}```\nNow write it yourself."
)


@pytest.fixture(scope="module")
def url():
    with reward_server() as url:
        yield url


texts = st.text("ab é\n", max_size=60)


@given(texts, texts, st.integers(0, 60))
def test_no_part_of_a_cut_prompt_is_left_in_the_response(prompt, response, cut):
    prompt += "<assistant>\n"
    kept = prompt[min(cut, len(prompt) - 4) :]
    assert response_in(kept + response, prompt) == response


@pytest.mark.parametrize(
    "as_decoded",
    [
        lambda prompt: "\ufffd" + prompt[30:],
        lambda prompt: prompt.replace("<user>", "<user> ")[3:],
        lambda prompt: unicodedata.normalize("NFD", prompt),
        lambda prompt: prompt.replace("é", "<unk>"),
        lambda prompt: "<s>" + prompt,
    ],
    ids=["half a character", "spaces", "unicode form", "unknown token", "start token"],
)
def test_a_prompt_that_the_tokenizer_has_changed(as_decoded):
    prompt = f"<user>é {LEAKY_PROMPT} é and some more words at the end<assistant>\n"
    assert response_in(as_decoded(prompt) + "    return 'é'", prompt) == "    return 'é'"


@pytest.mark.parametrize("start", ["", "???"])
def test_a_prompt_whose_end_is_lost_is_unscored(start):
    reply = make_openrlhf_reward_func(ADD)([f"{start}{LEAKY_PROMPT[:-3]}???"], [LEAKY_PROMPT])
    assert (reply["rewards"], reply["extra_logs"]["unscored"]) == (0, 1)


@pytest.mark.parametrize(
    "token", ["<|user|>", "<|eot|>", "<turn|>", "<seed:eos>", "[|endofturn|]\n", "<|a|><|b|>"]
)
def test_any_models_end_token_after_bare_code(token):
    assert make_openrlhf_reward_func(ADD)([f"<s>p{RIGHT.strip()}{token}"], ["p"])["rewards"] == 1


def test_the_function_flags_unscored_and_gives_the_fallback():
    reward = make_openrlhf_reward_func(unscored_reward=0.5)
    scored, lost = reward(["p" + RIGHT], ["p"], [LABEL]), reward(["p" + RIGHT], ["p"], [""])
    assert (scored["rewards"], lost["rewards"], lost["extra_logs"]["unscored"]) == (1, 0.5, 1)
    assert scored["extra_logs"].keys() == lost["extra_logs"].keys()


def test_both_forms_of_request(url):
    status, reply = request(
        url, {"prompts": ["p"], "outputs": [RIGHT, WRONG], "labels": [LABEL] * 2}
    )
    assert (status, reply["rewards"]) == (200, [1, 0])
    reference = load_environment("coin_change").reference
    _, reply = request(
        url, {"query": [f"p{reference}</s>"], "prompts": ["p"], "labels": ["coin_change"]}
    )
    assert (reply["rewards"], reply["scores"], reply["extra_logs"]["passed"]) == (1, 1, 1)


@pytest.mark.parametrize("count", [1, 2])
def test_the_route_for_older_releases_gives_lists_and_no_logs(url, count):
    body = {"query": [f"p{RIGHT}"] * count, "prompts": ["p"] * count, "labels": [LABEL] * count}
    batch = url.replace("/score", "/batch")
    assert request(batch, body) == (200, {"rewards": [1] * count, "scores": [1] * count})
    assert request(batch, body | {"prompts": []})[0] == 422


def test_older_releases_get_a_plain_function_that_gives_tensors(monkeypatch):
    torch = pytest.importorskip("torch")
    pretend_installed(monkeypatch, openrlhf="0.9.0")
    reward_func = make_openrlhf_reward_func(ADD)
    assert inspect.isfunction(reward_func)
    replies = [reward_func([f"p{RIGHT}"], ["p"], [""]), reward_func(["p", "p"], ["p"] * 2)]
    assert torch.cat([reply["rewards"] for reply in replies]).tolist() == [1, 0, 0]
    assert torch.cat([reply["extra_logs"]["no_answer"] for reply in replies]).tolist() == [0, 1, 1]

    pretend_installed(monkeypatch, openrlhf="0.8.2")
    assert make_openrlhf_reward_func(ADD)([f"p{HALF_RIGHT}"], ["p"], [""]).tolist() == [0.5]


def test_episodes_refuse_a_release_with_no_multi_turn_executor(monkeypatch):
    pretend_installed(monkeypatch, openrlhf="0.9.0")
    with pytest.raises(RewardboxError, match=r"OpenRLHF 0\.9\.1 or newer, and this is 0\.9\.0"):
        runpy.run_path(str(ROOT / "plugins/openrlhf/rewardbox_openrlhf/episodes.py"))


def test_a_label_is_never_a_path(url):
    _, reply = request(
        url, {"outputs": ["print(6)"], "labels": [str(ROOT / "examples/tasks.jsonl")]}
    )
    assert reply["extra_logs"]["unscored"] == [1]


@pytest.mark.parametrize(
    ("body", "status", "field"),
    [
        (b"{oops", 400, "body"),
        (b"\xff\xfe\xfd", 400, "body"),
        (b"[" * 100_000, 400, "body"),
        ([], 422, "body"),
        ({}, 422, "query, outputs"),
        ({"outputs": "code"}, 422, "outputs"),
        ({"outputs": [None]}, 422, "outputs.0"),
        ({"outputs": [""] * 10_001}, 422, "outputs"),
        ({"query": ["a"], "prompts": []}, 422, "prompts"),
        ({"outputs": ["a"], "labels": []}, 422, "labels"),
        ({"outputs": ["a"], "label": ["add"]}, 422, "label"),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_malformed_requests_name_the_field(url, body, status, field):
    code, reply = request(url, body)
    assert code == status
    assert reply["detail"].startswith(f"{field}:")


def test_odd_but_valid_requests(url):
    assert request(url, {"outputs": []})[1]["rewards"] == []
    assert request(url, {"outputs": ["x = '\ud800'"], "labels": [LABEL]})[1]["rewards"] == [0]
    assert request(url, {"outputs": ["x = 1"], "labels": ["\ud800"]})[0] == 200


def test_a_web_page_cannot_post(url):
    assert request(url, {"outputs": []}, **{"Content-Type": "text/plain"})[0] == 415


def test_an_oversized_body_is_refused_without_waiting_for_its_end(url):
    connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
    headers = {"Content-Type": "application/json", "Content-Length": str(1 << 30)}
    connection.request("POST", "/reward/score", b" " * ((64 << 20) + 1), headers)
    assert connection.getresponse().status == 413
    connection.close()


def test_health_answers_while_scoring_is_under_way(url):
    body = {"outputs": [f"import time\ntime.sleep(1.5)\n{RIGHT}"], "labels": [LABEL]}
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(request, url, body)
        threading.Event().wait(0.3)
        assert request(url.replace("reward/score", "health")) == (200, {"status": "ok"})
        assert not slow.done()
        assert slow.result()[1]["rewards"] == [1]


def test_labels_pick_from_a_set_behind_basic_auth_and_failures_get_loud():
    tasks, token = ROOT / "examples/tasks.jsonl", base64.b64encode(b"me:secret").decode()
    body = {"outputs": ["print(6)"], "labels": ["total"]}
    with reward_server(tasks, "--max-unscored-rate", "0", REWARDBOX_BASIC_AUTH="me:secret") as url:
        assert urlsplit(url).hostname == "127.0.0.1"
        assert request(url, body)[0] == request(url, body, Authorization="Basic é")[0] == 401
        assert request(url.replace("/score", "/batch"), body)[0] == 401
        assert request(url.replace("reward/score", "health"))[0] == 200
        assert request(url, body, Authorization=f"Basic {token}")[1]["rewards"] == [1 / 3]
        status, reply = request(url, body | {"labels": ["totl"]}, Authorization=f"Basic {token}")
        assert status == 503
        assert "no task 'totl'" in reply["detail"]


def test_a_missing_extra_names_its_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "rewardbox_openrlhf.server", raising=False)
    assert main(["openrlhf", "serve"]) == 2
    assert 'pip install ".[openrlhf]"' in capsys.readouterr().err


@pytest.fixture(params=["server", "hook"])
def endpoint(request):
    if request.param == "hook":
        yield run(REWARDBOX, "openrlhf", "path").stdout.strip()
        return
    with reward_server(REWARDBOX_BASIC_AUTH="me:secret") as url:
        yield url.replace("://", "://me:secret@")


@pytest.mark.framework
@pytest.mark.parametrize(
    "max_length", [4096, 330], ids=["whole prompt", "prompt cut from the left"]
)
def test_openrlhfs_own_executor(endpoint, tmp_path, max_length):
    tasks = write_jsonl(tmp_path / "t.jsonl", [{"text": LEAKY_PROMPT, "test_list": ADD_TESTS}])
    [row] = read_jsonl(export(tasks, "openrlhf", tmp_path / "train.jsonl"))
    samples = [(row["prompt"], row["label"], text) for text in (RIGHT, HALF_RIGHT, "As you say.")]
    rollouts = through_openrlhf(endpoint, [*samples, (row["prompt"], "absent", RIGHT)], max_length)
    assert [rollout["reward"] for rollout in rollouts] == [1, 0.5, 0, 0]
    logs = [rollout["extra_logs"] for rollout in rollouts]
    assert [(log["no_answer"], log["unscored"]) for log in logs] == [(0, 0), (0, 0), (1, 0), (0, 1)]
    prompt_tokens = rollouts[0]["action_ranges"][0][0]
    assert (prompt_tokens == 330 - 256) == (max_length == 330)
