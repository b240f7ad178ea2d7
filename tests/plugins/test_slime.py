"""With a clone of THUDM/slime in $REWARDBOX_CLONES, these also go through slime's own code."""

import asyncio
import json
import os
import types
from pathlib import Path

import pytest

import rewardbox_slime
from support import ADD, HALF_RIGHT, RIGHT, write_jsonl
from support.fragile import BREAKS, fragile_scorer
from support.frameworks import export, slime_arguments, slime_sample, tiny_model, with_tools
from support.mixed_rows import MIX, REPLIES, TOOLS

LABEL = ADD.to_json()


@pytest.fixture
def source(monkeypatch):
    clone = Path(os.environ.get("REWARDBOX_CLONES", "clones"), "slime")
    if not clone.is_dir():
        pytest.skip("$REWARDBOX_CLONES holds no clone of slime")
    pytest.importorskip("torch")
    monkeypatch.syspath_prepend(clone)
    from slime.rollout.rm_hub import async_rm, batched_async_rm
    from slime.utils.types import Sample

    return types.SimpleNamespace(sample=Sample, one=async_rm, many=batched_async_rm)


@pytest.fixture(params=["stand-in", "source"])
def slime(request):
    if request.param == "source":
        return request.getfixturevalue("source")
    reward = rewardbox_slime.reward
    return types.SimpleNamespace(sample=slime_sample, one=reward, many=reward)


def test_one_sample_and_a_list(slime):
    replies = [f"```python\n{RIGHT}```<|im_end|>", f"{HALF_RIGHT}<|im_end|>"]
    samples = [slime.sample(label=LABEL, response=reply) for reply in replies]
    assert asyncio.run(slime.one(slime_arguments(), samples[0])) == 1
    assert asyncio.run(slime.many(slime_arguments(), samples)) == [1, 0.5]
    assert not any(sample.remove_sample for sample in samples)


def test_an_unscored_sample_is_removed_and_leaves_its_groups_mean(slime):
    labels, replies = [LABEL, LABEL, '{"kind": "asserts"}'], [RIGHT, HALF_RIGHT, RIGHT]
    pairs = zip(labels, replies, strict=True)
    samples = [slime.sample(label=label, response=reply, group_index=0) for label, reply in pairs]
    assert asyncio.run(slime.many(slime_arguments(), samples)) == [1, 0.5, 0.75]
    assert [sample.remove_sample for sample in samples] == [False, False, True]
    assert asyncio.run(slime.one(slime_arguments(), samples[2])) == 0


@pytest.mark.parametrize(("group", "order"), [(1, [0, 1, 2]), (2, [2, 1, 0]), (3, [1, 0, 2])])
def test_an_unscored_samples_reward_follows_its_group_in_any_order(
    slime, group, order, monkeypatch
):
    monkeypatch.setattr("rewardbox.rewards.function.Scorer", fragile_scorer)
    # Rewards are cached by their options, so these are ones that no other test has.
    arguments = slime_arguments(rewardbox={"name": f"fragile {slime.sample} {group}"})
    replies = [BREAKS, RIGHT, HALF_RIGHT]
    samples = [slime.sample(label=LABEL, response=reply, group_index=group) for reply in replies]
    for place in order:
        samples[place].reward = asyncio.run(slime.one(arguments, samples[place]))
    assert [sample.reward for sample in samples] == [0.75, 1, 0.5]
    assert [sample.remove_sample for sample in samples] == [True, False, False]


def test_options_and_the_reward_key(slime):
    arguments = slime_arguments(rewardbox={"scoring": "all"}, reward_key="score")
    sample = slime.sample(label=LABEL, response=HALF_RIGHT)
    assert asyncio.run(slime.one(arguments, sample)) == {"score": 0}
    with pytest.raises(TypeError, match="timeout"):
        asyncio.run(slime.one(slime_arguments(rewardbox={"timout": 1}), sample))


def test_reasoning_that_the_template_opened_must_be_closed(slime):
    samples = [
        slime.sample(label=LABEL, prompt="<|im_start|>assistant\n<think>\n", response=reply)
        for reply in (RIGHT, f"Easy.</think>\n{RIGHT}")
    ]
    assert asyncio.run(slime.many(slime_arguments(), samples)) == [0, 1]


def test_the_other_rows_of_a_mix_go_to_slimes_own_rewards(source):
    samples = [
        source.sample(label="42", response=r"\boxed{42}", metadata={"rm_type": "math"}),
        source.sample(label=LABEL, response=HALF_RIGHT),
        source.sample(label="yes", response="yes"),
    ]
    with pytest.warns(UserWarning, match="f1 reward"):
        assert asyncio.run(source.many(slime_arguments(rm_type="f1"), samples)) == [1, 0.5, 1]


def test_a_sample_with_no_label_is_unscored_even_with_an_rm_type(slime):
    sample = slime.sample(response=RIGHT)
    asyncio.run(slime.one(slime_arguments(rm_type="math"), sample))
    assert sample.remove_sample


def test_a_maths_label_is_scored_here_without_an_rm_type(slime):
    samples = [slime.sample(label="1/2", response=rf"\boxed{{{n}}}") for n in ("0.5", "2")]
    assert asyncio.run(slime.many(slime_arguments(), samples)) == [1, 0]


@pytest.mark.filterwarnings("ignore:Some labels")
def test_a_label_that_only_starts_like_a_record_is_slimes(monkeypatch):
    async def by_slime(args, sample):
        return 0.5

    monkeypatch.setattr("rewardbox_slime.rewards._score_by_slime", by_slime)
    labels = ["{1, 2}", json.dumps({"problem": "Which?", "answer": "3"})]
    samples = [slime_sample(label=label, response=r"\boxed{3}") for label in labels]
    arguments = slime_arguments(rm_type="math")
    assert asyncio.run(rewardbox_slime.reward(arguments, samples)) == [0.5, 1]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_an_export_as_slime_reads_it(source, tmp_path, suffix):
    from slime.utils.data import Dataset

    rows = export(write_jsonl(tmp_path / "mix.jsonl", MIX), "slime", tmp_path / f"rows.{suffix}")
    keys = {"prompt_key": "prompt", "label_key": "label", "tool_key": "tools"}
    tokenizer = with_tools(tiny_model()[1])
    samples = Dataset(str(rows), tokenizer, None, None, apply_chat_template=True, **keys).samples
    assert "Be brief." in samples[0].prompt and json.dumps(TOOLS[1]) in samples[0].prompt
    assert "<tools>" not in samples[1].prompt and samples[2].metadata["rule"] == "three lines"
    for sample, reply in zip(samples, REPLIES, strict=True):
        sample.response = reply
    assert [asyncio.run(source.one(slime_arguments(), each)) for each in samples] == [1, 1, 0, 0]
    assert [sample.remove_sample for sample in samples] == [False, False, True, True]
