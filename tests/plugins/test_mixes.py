import asyncio
import json
import logging

import pytest

from rewardbox import RewardFunction, TooManyUnscored, load_tasks
from rewardbox.cli import main
from rewardbox_trl import (
    make_trl_async_reward_fn,
    make_trl_component_reward_fns,
    make_trl_reward_fn,
)
from rewardbox_verl import make_verl_compute_score
from support import ADD_TESTS, RIGHT, read_jsonl, write_jsonl
from support.frameworks import through_trl, through_verl

ROWS = [
    {"prompt": "Add.", "data_source": "code", "tests": ADD_TESTS},
    {"prompt": "Write a poem.", "data_source": "poems", "rhyme": "red"},
    {"prompt": "Six times seven?", "data_source": "sums", "answer": "42"},
]
REPLIES = [RIGHT, "Roses are red", r"\boxed{41}"]


def as_trl_passes(rows):
    columns = {name: [row.get(name) for row in rows] for row in rows for name in row}
    return {"prompts": columns.pop("prompt"), **columns}


def test_a_row_that_is_not_ours_gets_none_quietly(caplog, tmp_path):
    metrics, columns = {}, {}
    calls = {"log_metric": metrics.__setitem__, "log_extra": columns.__setitem__}
    reward = make_trl_reward_fn(unscored_reward=-1, log_dir=tmp_path)
    with caplog.at_level(logging.WARNING):
        for _ in range(100):
            assert reward(REPLIES, **as_trl_passes(ROWS), **calls) == [1, None, 0]
    assert not caplog.records
    names = ["passed", "unscored", "score/code", "score/maths"]
    assert [metrics[f"rewardbox/{name}"] for name in names] == [0.5, 0, 1, 0]
    assert columns == {"rewardbox/status": ["passed", "", "wrong"]}
    [log] = tmp_path.glob("*.jsonl")
    assert [row.get("family") for row in read_jsonl(log)] == [None, "maths"] * 100
    assert main(["report", str(tmp_path), "--out", str(tmp_path / "report.html")]) == 0
    assert "Mean reward by family" in (tmp_path / "report.html").read_text()


def test_the_other_trl_rewards_do_likewise():
    assert asyncio.run(make_trl_async_reward_fn()(REPLIES, **as_trl_passes(ROWS))) == [1, None, 0]
    [correctness] = make_trl_component_reward_fns(components=["correctness"])
    assert correctness(REPLIES, **as_trl_passes(ROWS)) == [1, None, 0]


def test_it_is_an_error_if_none_of_the_first_rows_is_ours():
    reward = make_trl_reward_fn()
    for step in range(199):
        assert reward(["x"] * 8, prompts=[f"Poem {step}"] * 8, rhyme=["red"] * 8) == [None] * 8
    with pytest.raises(TooManyUnscored, match=r"none of the first 200 rows.*no format fits"):
        reward(["x"] * 8, prompts=["The last"] * 8, rhyme=["red"] * 8)


def test_routes():
    reward = make_trl_reward_fn(routes={"sums": {}, "poems": {"env": "fizzbuzz"}})
    assert reward(REPLIES, **as_trl_passes(ROWS)) == [None, 0, 0]
    reward = RewardFunction(routes={"red": {"timeout": 1}}, route_by="Rhyme")
    results = reward.call_with_details(REPLIES, **as_trl_passes(ROWS)).results
    assert "no `rhyme` to route by" in results[0].feedback and "no format" in results[1].feedback


@pytest.mark.parametrize(
    "options",
    [
        {"route_by": "topic"},
        {"routes": {}},
        {"routes": {"a": "maths"}},
        {"routes": {"a": {}}, "env": "fizzbuzz"},
    ],
)
def test_routes_that_make_no_sense_are_refused(options):
    with pytest.raises(ValueError, match="route"):
        RewardFunction(**options)


def test_a_route_that_is_nearly_a_rows_warns():
    with pytest.warns(UserWarning, match="no route is for the data_source 'sums'.*Sums"):
        make_trl_reward_fn(routes={"Sums": {}})(REPLIES, **as_trl_passes(ROWS))


def test_routes_under_verl():
    score = make_verl_compute_score(routes={"openai/gsm8k": {}}, details=True)
    assert score("openai/gsm8k", r"\boxed{72}", "72")["passed"] == 1
    assert score("other", r"\boxed{72}", "72")["unscored"] == 1


def test_export_keeps_every_row(tmp_path):
    source, out = write_jsonl(tmp_path / "mix.jsonl", ROWS), tmp_path / "out.jsonl"
    assert main(["export", str(source), "--for", "trl", "--held-out", "0", "--out", str(out)]) == 0
    rows = sorted(read_jsonl(out), key=lambda row: row["task_id"])
    assert rows[1]["rhyme"] == "red" and rows[1]["prompt"][0]["content"] == "Write a poem."
    for env in (None, load_tasks(source)):
        assert make_trl_reward_fn(env)(REPLIES, **as_trl_passes(rows)) == [1, None, 0]


@pytest.mark.framework
def test_a_real_trainer_runs_on_a_mix_beside_a_second_reward(tmp_path):
    def rhymes(completions, rhyme, **_):
        pairs = zip(completions, rhyme, strict=True)
        return [word and float(text.endswith(word)) for text, word in pairs]

    dataset = load_tasks(ROWS).to_dataset(chat=False)
    script = [RIGHT, "Roses are red", r"\boxed{42}", r"\boxed{6 \cdot 7}"]
    rewards = [make_trl_reward_fn(), rhymes]
    log, weights_changed = through_trl(tmp_path, "GRPO", rewards, dataset, script, steps=20)
    names = ["rewardbox/score/code", "rewardbox/score/maths", "rewards/rhymes/mean", "step"]
    assert [log[name] for name in names] == [0.25, 0.5, 0.25, 20]
    assert log["rewardbox/unscored"] == 0 and weights_changed


@pytest.mark.framework
def test_verls_worker_scores_eurus_2s_layout_without_delegating(tmp_path):
    import datasets

    program = json.dumps({"inputs": ["2 3\n"], "outputs": ["5\n"]})
    samples = [
        ("numina_olympiads", "math", r"\frac{\sqrt{2}}{2}", r"\boxed{\frac{1}{\sqrt{2}}}"),
        ("numina_cn_k12", "math", "B", r"\boxed{C}"),
        ("codecontests", "code", program, "print(sum(map(int, input().split())))"),
    ]
    rows = [
        {
            "data_source": source,
            "prompt": [{"role": "system", "content": "Think."}, {"role": "user", "content": "Go."}],
            "ability": ability,
            "reward_model": {"style": "rule", "ground_truth": truth},
            "extra_info": {"index": 0, "split": "dummy"},
        }
        for source, ability, truth, _ in samples
    ]
    datasets.Dataset.from_list(rows).to_parquet(tmp_path / "mix.parquet")
    function = "reward.custom_reward_function"
    options = [f"{function}.path=pkg://rewardbox_verl", f"{function}.name=compute_score"]
    options += [f"+{function}.reward_kwargs.delegate=false"]
    replies = through_verl(tmp_path / "mix.parquet", [sample[3] for sample in samples], *options)
    flags = [(r["reward_extra_info"]["passed"], r["reward_extra_info"]["wrong"]) for r in replies]
    assert flags == [(1, 0), (0, 1), (1, 0)]


def test_the_audit_finds_a_constant_that_solves_a_maths_set(tmp_path):
    labels = ["0", "0", "0", "1", "x + 1"]
    rows = [{"problem": f"Problem {n}.", "answer": label} for n, label in enumerate(labels)]
    out = tmp_path / "audit.jsonl"
    main(["audit", str(write_jsonl(tmp_path / "maths.jsonl", rows)), "--out", str(out)])
    audited = [row for row in read_jsonl(out) if "findings" in row]
    assert [[f["kind"] for f in row["findings"]] for row in audited] == [["lazy_constant"]] * 3 + [
        []
    ] * 2
    assert {row["reference_status"] for row in audited} == {"passed"}
