import json
import pickle
import re
import runpy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rewardbox import RewardboxError, RewardFunction, TooManyUnscored, load_environment, load_tasks
from rewardbox.cli import main
from rewardbox_verl import (
    compute_score,
    compute_score_batch,
    make_verl_compute_score,
    make_verl_reward_fn,
)
from rewardbox_verl.rewards import EPISODE_RESULT
from support import ADD, ADD_TESTS, HALF_RIGHT, RIGHT, ROOT, WRONG, read_jsonl, write_jsonl
from support.frameworks import export, pretend_installed, through_verl

READY = ["reward.custom_reward_function.path=pkg://rewardbox_verl"]
KWARGS = "+reward.custom_reward_function.reward_kwargs"
CHECK = "def check(candidate):\n    assert candidate(2, 3) == 5\n"
GROUND_TRUTHS = {
    "function": {"fn_name": "add", "inputs": [[2, 3]], "outputs": [5]},
    "assert_case": {"assert_case": ADD_TESTS, "inputs": ["", ""], "outputs": [None, None]},
    "functional": {"functional": CHECK + "check(add)"},
    "list": ADD_TESTS,
    "row": {"test_list": ADD_TESTS},
    "stored": json.loads(ADD.to_json()),
}


@pytest.mark.parametrize("encode", [json.dumps, lambda truth: truth])
@pytest.mark.parametrize("shape", GROUND_TRUTHS)
def test_the_task_comes_from_ground_truth(shape, encode):
    score, truth = make_verl_compute_score(), encode(GROUND_TRUTHS[shape])
    assert [score("apps", answer, truth) for answer in (RIGHT, WRONG)] == [1, 0]


def test_a_leetcode_script():
    truth = json.dumps({"functional": CHECK + "check(Solution().add)"})
    answer = "class Solution:\n    def add(self, a: Optional[int], b): return a + b"
    assert make_verl_compute_score()("apps", answer, truth) == 1


def test_the_task_comes_from_extra_info_or_an_argument():
    score, tasks = (
        make_verl_compute_score(),
        load_tasks({"7": ADD, "8": ADD.replace(tests=["assert no()"])}),
    )
    assert score("apps", RIGHT, "", {"test_list": np.array(ADD_TESTS), "input_output": None}) == 1
    assert score("apps", load_environment("coin_change").reference, "coin_change") == 1
    assert make_verl_compute_score(ADD)("any", HALF_RIGHT, None) == 0.5
    assert make_verl_compute_score(tasks)("any", RIGHT, 7) == 1
    assert make_verl_compute_score(tasks)("any", RIGHT, "unused", {"task_id": 7}) == 1
    assert (
        compute_score("any", "print(6)", "total", env=ROOT / "examples/tasks.jsonl")["score"]
        == 1 / 3
    )


def test_ground_truth_comes_before_extra_info():
    score, weak = make_verl_compute_score(), {"test_list": ["assert add(0, 0) == 0"]}
    assert score("apps", WRONG, json.dumps(ADD_TESTS), weak) == 0
    assert score("apps", WRONG, "{}", weak) == 1
    reference = load_environment("coin_change").reference
    assert score("apps", reference, "coin_change", {"task_id": "row 7"}) == 1


def test_an_id_may_look_like_json():
    assert make_verl_compute_score({"[easy] add": ADD, "b": ADD})("any", RIGHT, "[easy] add") == 1


def test_a_row_without_an_id_is_logged_by_its_index(tmp_path):
    make_verl_compute_score(log_dir=tmp_path)("taco", RIGHT, ADD_TESTS, {"index": 4})
    assert [row["task_id"] for row in read_jsonl(*tmp_path.iterdir())] == ["taco/4"]


def test_a_label_that_names_another_task_warns():
    with pytest.warns(UserWarning, match="name other tasks"):
        make_verl_compute_score(ADD)("any", RIGHT, "coin_change")


def test_options_in_the_wrong_place_or_of_the_wrong_value_are_refused():
    with pytest.raises(TypeError, match="give timeout to make_verl_compute_score"):
        make_verl_compute_score(ADD)("any", RIGHT, "", timeout=1)
    with pytest.raises(ValueError, match="finite number"):
        make_verl_compute_score(unscored_reward=float("nan"))


def test_the_keys_never_vary_and_unscored_is_flagged(caplog):
    score = make_verl_compute_score(details=True, unscored_reward=0.25)
    replies = [score("apps", a, json.dumps(ADD_TESTS)) for a in (RIGHT, WRONG, "", "def add(")]
    lost = score("apps", RIGHT, '{"inputs": [1]}')
    assert len({tuple(reply) for reply in [*replies, lost]}) == 1
    assert all(type(value) is float for reply in [*replies, lost] for value in reply.values())
    assert (lost["score"], lost["unscored"], replies[0]["unscored"]) == (0.25, 1, 0)
    assert "1 inputs and 0 outputs" in caplog.text


def test_fails_loudly_past_the_limit(caplog):
    score = make_verl_compute_score()
    with pytest.raises(TooManyUnscored):
        for _ in range(21):
            score("apps", RIGHT, "no such task")
    assert "21 of the last 21" in caplog.text


def test_the_batch_form():
    assert make_verl_reward_fn(ADD)({"responses": [RIGHT, WRONG]}) == [1, 0]
    batch = {"completions": [RIGHT, RIGHT], "ground_truth": [ADD.to_json(), "absent"]}
    assert make_verl_reward_fn()(batch) == [1, 0]
    with pytest.raises(ValueError, match="needs `responses`"):
        make_verl_reward_fn(ADD)({"responses": RIGHT})
    with pytest.raises(ValueError, match="ground_truth has 1 items, for 2"):
        make_verl_reward_fn()({"responses": [RIGHT, RIGHT], "ground_truth": [ADD_TESTS]})


@pytest.mark.parametrize(
    "column",
    [
        {"reward_model": [{"style": "rule", "ground_truth": ADD_TESTS}]},
        {"extra_info": np.array([{"test_list": ADD_TESTS}])},
        {"test_list": [ADD_TESTS]},
    ],
)
def test_the_batch_form_reads_verls_columns(column):
    assert make_verl_reward_fn()({"responses": [HALF_RIGHT], **column}) == [0.5]


def test_the_batch_managers_call_is_scored_as_one_batch(scorer, monkeypatch):
    sizes, run_batch = [], RewardFunction.run_batch

    def counted(self, tasks, responses, **options):
        sizes.append(len(responses))
        return run_batch(self, tasks, responses, **options)

    monkeypatch.setattr(RewardFunction, "run_batch", counted)
    played = scorer.run(ADD, HALF_RIGHT)
    replies = compute_score_batch(
        data_sources=np.array(["apps"] * 4, dtype=object),
        solution_strs=[RIGHT, RIGHT, WRONG, RIGHT],
        ground_truths=[ADD.to_json(), ADD.to_json(), None, "absent"],
        extra_infos=np.array(
            [None, {EPISODE_RESULT: played.model_dump_json()}, {"test_list": ADD_TESTS}, {}]
        ),
        unscored_reward=0.25,
    )
    assert [reply["score"] for reply in replies] == [1, 0.5, 0, 0.25]
    assert sizes == [3]
    assert replies[0] == compute_score("apps", RIGHT, ADD.to_json())


def test_a_function_of_ones_own_has_the_batch_managers_form_too():
    batch = make_verl_compute_score(ADD).batch
    assert batch(["any"] * 2, [RIGHT, HALF_RIGHT], [None] * 2) == [1, 0.5]
    assert batch([], [], []) == []
    with pytest.raises(ValueError, match="ground_truths has 1 items, for 2"):
        batch(["any"] * 2, [RIGHT, RIGHT], [None])
    with pytest.raises(TypeError, match="give timeout to make_verl_compute_score"):
        batch(["any"], [RIGHT], [None], timeout=1)


def test_the_printed_file_has_both_functions(capsys):
    assert main(["verl", "path"]) == 0
    names = runpy.run_path(capsys.readouterr().out.strip(), run_name="custom_module")
    assert names["compute_score"]("apps", RIGHT, ADD_TESTS, details=False) == 1
    assert names["compute_score_batch"](["apps"], [WRONG], [ADD_TESTS], details=False) == [0]


def test_episodes_refuse_a_verl_that_would_drop_their_results(monkeypatch):
    pretend_installed(monkeypatch, verl="0.7.0")
    with pytest.raises(RewardboxError, match=r"verl 0\.7\.1 or newer, and this is 0\.7\.0"):
        runpy.run_path(str(ROOT / "plugins/verl/rewardbox_verl/tool.py"))


def test_from_many_threads_and_pickled():
    score = pickle.loads(pickle.dumps(make_verl_compute_score()))
    with ThreadPoolExecutor(64) as threads:
        scores = threads.map(lambda a: score("apps", a, ADD.to_json()), [RIGHT, WRONG] * 64)
        assert list(scores) == [1, 0] * 64


def test_a_verl_dataset_loads_as_tasks():
    row = {"prompt": [{"role": "user", "content": "Add."}], "data_source": "apps"}
    truth = json.dumps(GROUND_TRUTHS["function"])
    [env] = load_tasks([row | {"reward_model": {"style": "rule", "ground_truth": truth}}]).values()
    assert (env.kind, env.task) == ("function", "Add.")


@pytest.mark.framework
def test_the_documented_config_in_verls_own_worker(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/verl.md").read_text()
    overrides = re.findall(r"^  (\+?(?:reward|algorithm|data)\.\S+)", page, re.M)
    assert READY[0] in overrides
    rows = [{"task_id": n, "test_list": ADD_TESTS} for n in range(4)]
    parquet = export(write_jsonl(tmp_path / "t.jsonl", rows), "verl", tmp_path / "train.parquet")
    slow = "def add(a, b):\n    while True: pass"
    replies = through_verl(parquet, [f"```python\n{RIGHT}```", HALF_RIGHT, "No.", slow], *overrides)
    assert [reply["reward_score"] for reply in replies] == [1, 0.5, 0, 0]
    assert [reply["reward_extra_info"]["timeout"] for reply in replies] == [0, 0, 0, 1]
    [log] = tmp_path.glob("logs/*.jsonl")
    assert sorted(row["task_id"] for row in read_jsonl(log)) == list("0123")


@pytest.mark.framework
def test_existing_parquet_with_maths_among_the_code(tmp_path):
    import datasets

    program = json.dumps({"inputs": ["2 3\n"], "outputs": ["5\n"]})
    samples = [
        ("codecontests", program, "print(sum(map(int, input().split())))"),
        ("taco", json.dumps(GROUND_TRUTHS["assert_case"]), HALF_RIGHT),
        ("code", json.dumps(GROUND_TRUTHS["functional"]), RIGHT),
        ("openai/gsm8k", "72", "#### 72"),
        ("math_dapo", "[1]", "Answer: 2"),
        ("apps", "broken", RIGHT),
        ("unheard of", "72", "#### 72"),
        ("unheard of", "Paris", "Paris"),
    ]
    rows = [
        {
            "data_source": source,
            "prompt": [{"role": "user", "content": "Solve."}],
            "reward_model": {"style": "rule", "ground_truth": truth},
            "extra_info": {"index": 0, "split": "train"},
        }
        for source, truth, _ in samples
    ]
    datasets.Dataset.from_list(rows).to_parquet(tmp_path / "mixed.parquet")
    responses, options = [sample[2] for sample in samples], [f"{KWARGS}.libraries=[numpy]"]
    replies = through_verl(tmp_path / "mixed.parquet", responses, *READY, *options)
    assert [reply["reward_score"] for reply in replies] == [1, 0.5, 1, 1, -1, 0, 1, 0]
    assert [reply["reward_extra_info"]["unscored"] for reply in replies] == [0] * 5 + [1, 0, 1]
    assert len({tuple(reply["reward_extra_info"]) for reply in replies}) == 1
