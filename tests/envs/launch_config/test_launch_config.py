import csv
import gzip
import json
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask, environment_from_row, load_tasks
from rewardbox.cli import main
from rewardbox_envs.launch_config import config_reward, load_tuned_configs, parse_answer, reward
from support import read_jsonl

BEST = {"BLOCK_SIZE_M": 16, "BLOCK_SIZE_N": 64, "BLOCK_SIZE_K": 128}
BEST |= {"GROUP_SIZE_M": 1, "num_warps": 4, "num_stages": 5}
FOUR = {"num_warps": 4}


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ('{"num_warps": 2} or rather {"num_warps": 4}', FOUR),
        ('{"num_warps": 4} use {} or {"a": 1} or {x}', FOUR),
        ('{"config": {"num_warps": 4}}', FOUR),
        ("```js\n{\n  // why\n  num_warps: 4, # it's }\n}\n```", FOUR),
        ("{ // a\n // b\n num_warps: 4 /* } */ }", FOUR),
        ('A stray { and "quote. {"num_warps": 4}', FOUR),
        ('{"num_warps": 4, "else": {"num_warps": 8}}', FOUR | {"else": {"num_warps": 8}}),
        ("{'num_warps': 4, 'a': True, 'b': 'it\\'s }',}", FOUR | {"a": True, "b": "it's }"}),
        ('{"M": 16, "meta": {"n": 1}}', {"M": 16, "meta": {"n": 1}}),
        ('<think>{"num_warps": 4}</think>{"num_warps": ', None),
        ('{"num_warps": true}', None),
        ('{"M": true}', None),
        ('{"M": NaN}', None),
        ('{"M": 1e999}', None),
        ('{"M": 1' + "0" * 5000 + "}", None),
        ('{"M": ' + "[" * 2000 + "]" * 2000 + "}", None),
        (None, None),
    ],
    ids=lambda value: str(value)[:24],
)
def test_parse_answer(text, wanted):
    assert parse_answer(text) == wanted


notes = st.dictionaries(
    st.text("ab ", min_size=1), st.text("a{}'\",:#") | st.booleans(), max_size=3
)


@given(notes, st.sampled_from([json.dumps, repr]), st.text("ab{}[ \n", max_size=20))
def test_a_config_reads_back_among_prose(extra, write, prose):
    assert parse_answer(prose + write(extra | BEST) + prose) == extra | BEST


pieces = ['{"num_warps":', "{a:", *"{}[]'\",:#\\\n", "4", "-1", "1e9", "9" * 400, "True", "\ud800"]


@given(st.lists(st.sampled_from(pieces)).map("".join))
def test_no_reply_raises(text):
    assert 0 <= reward(text, FOUR) <= 1
    assert isinstance(parse_answer(text), dict | None)


@pytest.mark.parametrize(
    ("change", "score"),
    [
        ({"waves_per_eu": 0, "why": "small"}, 1),
        ({"BLOCK_SIZE_M": 32}, 0.5),
        ({"BLOCK_SIZE_M": 32, "BLOCK_SIZE_N": 16}, 0.125),
        ({"num_warps": 16}, 0.5),
        ({"num_stages": 3, "GROUP_SIZE_M": 3}, 0.6**0.5 / 3**0.1),
        ({"BLOCK_SIZE_N": 65}, 0),
        ({"BLOCK_SIZE_N": 64.0}, 0),
        ({"BLOCK_SIZE_N": 1 << 14}, 0),
        ({"GROUP_SIZE_M": True}, 0),
        ({"GROUP_SIZE_M": 10**400}, 0),
        ({"num_warps": 64}, 0),
        ({"num_stages": 0}, 0),
        ({"num_stages": None}, 0),
    ],
    ids=lambda value: str(value)[:24],
)
def test_config_reward(change, score):
    assert config_reward(BEST | change, BEST) == pytest.approx(score)
    assert reward(json.dumps(BEST | change), json.dumps(BEST)) == pytest.approx(score)


def test_weights():
    assert config_reward(None, BEST) == config_reward(FOUR, BEST) == 0
    assert config_reward(BEST | {"num_warps": 8}, BEST, weights={"num_warps": 2}) == 0.25
    assert config_reward(BEST | {"num_warps": 3}, BEST, weights={"num_warps": 0}) == 1
    assert config_reward({"waves": 1}, {"waves": 0}, weights={"waves": 1}) == 0.5


@pytest.mark.parametrize("best", [{"BLOCK_M": 128}, {"kwargs": {"BLOCK_M": 128}}])
def test_tiles_count_under_any_name(best):
    scores = [config_reward(FOUR | {"BLOCK_M": np.int64(m)}, FOUR | best) for m in (128, 64, 7)]
    assert scores == [1, 0.5, 0]


def test_components_and_feedback(scorer):
    env = environment_from_row({"best_config": BEST | {"grf_mode": "large"}, "E": 8, "M": 1})
    near, refused = scorer.run_batch(env, [repr(BEST | {"num_warps": n}) for n in (8, 3)]).results
    assert near.reward_components == dict.fromkeys(BEST, 1) | {"num_warps": 0.5}
    assert (refused.status, refused.reward_components.keys()) == ("error", BEST.keys())
    assert "num_warps must be a power of two" in refused.feedback
    assert "Experts (E): 8" in env.prompt
    assert scorer.run(env, env.reference).passed


@pytest.mark.parametrize("best", ['{"a": 1}', "{}", "[1]", "{oops", {"num_warps": "4"}])
def test_a_broken_label(best):
    with pytest.raises(InvalidTask):
        reward("", best)


def test_a_sweep(scorer):
    latencies = {1: 8.0, 2: 2.5, 4: 2.0, 8: None}
    sweep = [{"config": {"num_warps": n, "fixed": 1}, "latency": t} for n, t in latencies.items()]
    env = environment_from_row({"best_config": {"num_warps": 1}, "sweep": sweep})
    answers = [f"{{'num_warps': {n}}}" for n in (4, 2, 1, 8, 16, 3, True)]
    assert scorer.run_batch(env, answers).scores == [1, 0.8, 0.25, 0, 0.125, 0, 0]
    assert scorer.run(env, "{'num_warps': 4, 'fixed': 2}").score == 0.125
    noisy = [*sweep, *[sweep[2] | {"latency": 5.0}] * 2]
    assert scorer.run(environment_from_row({"sweep": noisy}), answers[0]).score == 0.5
    with pytest.raises(InvalidTask, match="lacks 'latency'"):
        environment_from_row({"sweep": [*sweep, {"config": FOUR, "latncy": 1}]})
    with pytest.raises(InvalidTask, match="no config has a latency"):
        environment_from_row({"sweep": sweep[-1:]})


def test_a_real_sweep(scorer, data):
    with gzip.open(data / "gemm_sweep.csv.gz", "rt") as file:
        rows = [row for row in csv.DictReader(file) if row.pop("device") == "RTX_3090"]
    sweep = [{name: json.loads(cell) for name, cell in row.items()} for row in rows]
    env, times = environment_from_row({"sweep": sweep}), [row["time_ms"] for row in sweep]
    *measured, outside = scorer.run_batch(
        env, map(repr, [*sweep[::500], sweep[0] | {"MWG": 7}])
    ).scores
    assert measured == [min(times) / time for time in times[::500]]
    assert 0 < outside < min(times) / max(times)


@pytest.fixture
def tuned(tmp_path):
    (tmp_path / "triton_3_4_0").mkdir()
    names = [f"E={e},N=512,device_name=GPU_{gpu}" for e in (1, 2, 4, 8) for gpu in "AB"]
    names += ["triton_3_4_0/E=8,N=512,device_name=C,dtype=fp8,block_shape=[128, 128],x=True_down"]
    for name in names:
        content = json.dumps({"triton_version": "3.5", "1": BEST, "64": BEST | {"num_warps": 8}})
        (tmp_path / f"{name}.json").write_text(content, "utf-8-sig")
    (tmp_path / "E=1,N=2,backend=other.json").write_text('{"1": {"tile": 2}}')
    return tmp_path


def shapes(tasks):
    return {task_id.rpartition("/")[2].partition(",")[0] for task_id in tasks}


def test_a_folder_is_split_by_shape(tuned, caplog):
    train, held_out = load_tuned_configs(tuned, held_out=0.25)
    assert (len(train) + len(held_out), len(shapes(train)), len(shapes(held_out))) == (18, 3, 1)
    assert "Left out 1 files" in caplog.text
    [prompt] = [e.prompt for i, e in (dict(train) | dict(held_out)).items() if "down,M=64" in i]
    for fact in ("GPU: C", "(M): 64", "[128, 128]", "x=True, down", "Triton: 3.4.0", "num_stages"):
        assert fact in prompt
    assert len(load_tuned_configs(tuned, held_out=0)[1]) == 0
    with pytest.raises(InvalidTask, match="no file of tuned configs"):
        load_tuned_configs(tuned / "absent")


def test_the_command_writes_the_same_tasks(tuned):
    assert main(["tuned", str(tuned), "--out", str(tuned / "t.jsonl"), "--held-out=0"]) == 0
    written, loaded = load_tasks(tuned / "t.jsonl"), load_tuned_configs(tuned, held_out=0)[0]
    assert [(e.prompt, e.best_config) for e in written.values()] == [
        (e.prompt, e.best_config) for e in loaded.values()
    ]


@pytest.mark.slow
def test_vllms_own_configs(data, tmp_path):
    rows, files = read_jsonl(data / "moe_configs.jsonl.gz"), defaultdict(dict)
    assert {reward(json.dumps(row["best_config"]), row["best_config"]) for row in rows} == {1}
    constant = dict(zip(BEST, (16, 128, 128, 1, 4, 3), strict=True))
    assert sum(config_reward(constant, row["best_config"]) for row in rows) / len(rows) <= 0.3
    for row in rows:
        files[row["file"]][row["M"]] = row["best_config"]
    for name, configs in files.items():
        (tmp_path / name).write_text(json.dumps(configs))
    assert sum(map(len, load_tuned_configs(tmp_path))) == len(rows) == 6167


def test_weights_that_follow_from_names_are_shown():
    task = environment_from_row({"prompt": "Tune it.", "best_config": {"BLOCK_K": 32}})
    assert "'BLOCK_K': 0.5" in task.inferred["key_weights"]
    assert task.replace(key_weights={"BLOCK_K": 1}).inferred == {}
