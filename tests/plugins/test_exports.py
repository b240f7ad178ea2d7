"""An exported mix, read by each framework's own dataset code and scored through its reward path."""

import asyncio
import math
import types

import pytest

from rewardbox import load_tasks
from rewardbox_trl import make_trl_environment_factory, make_trl_reward_fn
from support import REWARDBOX, RIGHT, run, write_jsonl
from support.frameworks import (
    export,
    skyrl_env,
    through_openrlhf,
    through_skyrl,
    through_swift,
    through_trl,
    through_verl,
    tiny_model,
    tool_call,
    verl_config,
    with_tools,
)
from support.mixed_rows import MIX, REPLIES, WITH_TRLS_NAMES

pytestmark = pytest.mark.framework

READY = "reward.custom_reward_function.path=pkg://rewardbox_verl"


@pytest.fixture(params=["jsonl", "parquet"])
def exported(request, tmp_path):
    source = write_jsonl(tmp_path / "mix.jsonl", MIX)
    return lambda trainer: export(source, trainer, tmp_path / f"{trainer}.{request.param}")


def as_dataset(path):
    import datasets

    builder = "json" if path.suffix == ".jsonl" else "parquet"
    return datasets.load_dataset(builder, data_files=str(path), cache_dir=str(path.parent))["train"]


def test_trl_routes_by_the_source_and_gives_a_second_reward_its_column(exported, tmp_path):
    def has_a_rule(rule, prompts, **_):
        assert "k is 7" in str(prompts)
        return [each and 0.25 for each in rule]

    rewards = [make_trl_reward_fn(routes={"sums": {}, "openai/gsm8k": {}}), has_a_rule]
    log, _ = through_trl(tmp_path, "GRPO", rewards, as_dataset(exported("trl")), REPLIES[:2])
    names = ["rewardbox/score/sums", "rewardbox/score/openai/gsm8k", "rewards/has_a_rule/mean"]
    assert [log[name] for name in names] == [0.5, 0.5, 0.25]


def test_trl_takes_no_column_for_a_picture_or_for_an_argument_of_its_own(tmp_path):
    def second(label, original_label, original_completions, original_image, **_):
        columns = label, original_label, original_completions, original_image
        assert [{*each} - {None} for each in columns] == [
            *({"short"}, {"easy"}, {"theirs"}, {"python:3.12"})
        ]
        return [1.0] * len(label)

    source = write_jsonl(tmp_path / "in.jsonl", WITH_TRLS_NAMES)
    dataset = as_dataset(export(source, "trl", tmp_path / "out.jsonl"))
    log, _ = through_trl(tmp_path, "GRPO", [make_trl_reward_fn(), second], dataset, REPLIES[:2])
    assert (log["rewards/rewardbox/mean"], log["rewards/second/mean"]) == (0.5, 1)


def test_trl_may_name_a_factory_in_the_column_environment(tmp_path):
    import torch
    import trl

    model, tokenizer = tiny_model()
    replies = iter([tool_call(RIGHT)])

    def generate(input_ids, **_):
        texts = [next(replies, "Done.") + tokenizer.eos_token] * len(input_ids)
        return torch.cat([input_ids, tokenizer(texts, return_tensors="pt").input_ids], dim=1)

    model.generate = generate
    source = write_jsonl(tmp_path / "in.jsonl", [MIX[0] | {"environment": "code"}])
    sizes = {"num_generations": 2, "per_device_train_batch_size": 2, "max_steps": 1}
    plain = {"use_cpu": True, "bf16": False, "report_to": "none", "save_strategy": "no"}
    trainer = trl.GRPOTrainer(
        model,
        args=trl.GRPOConfig(str(tmp_path), logging_steps=1, **sizes, **plain),
        train_dataset=as_dataset(export(source, "trl", tmp_path / "out.jsonl")),
        processing_class=with_tools(tokenizer),
        environment_factory={"code": make_trl_environment_factory()},
    )
    trainer.train()
    assert trainer.state.log_history[0]["reward"] == 1


@pytest.mark.parametrize("trainer", ["verl", "verl-tool"])
def test_verl_scores_our_rows_itself_and_does_not_crash_on_the_others(exported, trainer):
    replies = [
        reply["reward_extra_info"] for reply in through_verl(exported(trainer), REPLIES, READY)
    ]
    assert [(each["passed"], each["unscored"]) for each in replies] == [(1, 0)] * 2 + [(0, 1)] * 2


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("trainer", "ours"), [("verl", "single_turn_agent"), ("verl-tool", "tool_agent")]
)
def test_verl_finds_an_agent_and_tools_for_rows_that_name_none(tmp_path, suffix, trainer, ours):
    config = verl_config()
    from verl.experimental.agent_loop.agent_loop import _agent_loop_registry
    from verl.experimental.agent_loop.tool_agent_loop import ToolAgentLoop
    from verl.tools.schemas import ToolResponse
    from verl.utils.dataset.rl_dataset import RLHFDataset

    info = {"tools_kwargs": {"search": {"create_kwargs": {"k": 3}}}}
    searches = MIX[3] | {"agent_name": "tool_agent", "extra_info": info}
    source = write_jsonl(tmp_path / "in.jsonl", [MIX[0], MIX[2], searches])
    out = export(source, trainer, tmp_path / f"out.{suffix}")
    dataset = RLHFDataset(str(out), tiny_model()[1], config.data)
    rows = [dataset[number] for number in range(3)]
    assert [row["agent_name"] for row in rows] == [ours, "single_turn_agent", "tool_agent"]
    assert all(row["agent_name"] in _agent_loop_registry for row in rows)

    class Search:
        async def create(self, create_kwargs):
            return f"k is {create_kwargs.get('k')}", None

        async def execute(self, instance, *_, **__):
            return ToolResponse(text=instance), 0.0, {}

        async def release(self, _):
            pass

    loop = ToolAgentLoop.__new__(ToolAgentLoop)
    loop.tools, loop.max_tool_response_length = {"search": Search()}, 200
    call, rollout = types.SimpleNamespace(name="search", arguments="{}"), types.SimpleNamespace()
    said = [asyncio.run(loop._call_tool(call, row["tools_kwargs"], rollout)) for row in rows]
    assert [response.text for response, *_ in said] == ["k is None", "k is None", "k is 3"]


def test_openrlhf(exported):
    from openrlhf.datasets.prompts_dataset import PromptDataset
    from openrlhf.datasets.utils import blending_datasets

    data = types.SimpleNamespace(input_key="prompt", label_key="label", apply_chat_template=True)
    arguments = types.SimpleNamespace(data=data)
    strategy = types.SimpleNamespace(args=arguments, print=print, is_rank_0=lambda: False)
    rows = blending_datasets(str(exported("openrlhf")), None, strategy, max_count=10)
    dataset = PromptDataset(rows, tiny_model()[1], strategy)
    assert dataset.datasources == ["sums", "openai/gsm8k", "poems", "riddles"]
    assert "system\nIn this course k is 7." in dataset.prompts[1]
    samples = zip(rows["prompt"], dataset.labels, REPLIES, strict=True)
    rollouts = through_openrlhf(run(REWARDBOX, "openrlhf", "path").stdout.strip(), samples)
    assert [(each["reward"], each["extra_logs"]["unscored"]) for each in rollouts] == [
        *[(1, 0)] * 2,
        *[(0, 1)] * 2,
    ]


def test_skyrl(exported):
    rows = as_dataset(exported("skyrl"))
    with skyrl_env():
        played = [through_skyrl(row, [reply]) for row, reply in zip(rows, REPLIES, strict=True)]
    assert [(total, metrics["unscored"]) for _, total, metrics in played] == [
        *[(1, 0)] * 2,
        *[(0, 1)] * 2,
    ]
    assert played[0][0][0] == {"role": "system", "content": "Be brief."}


@pytest.mark.slow
def test_swift(exported, tmp_path):
    tasks = load_tasks(MIX)
    firsts = [tasks["add"].prompt, "What is 1k?", "Write a haiku.", "How many seas?"]
    script = {first: [[reply], ["No."]] for first, reply in zip(firsts, REPLIES, strict=True)}
    rollouts = through_swift(tmp_path, exported("swift"), script, "--agent_template", "hermes")
    paid = {each["said"][-1] for each in rollouts if each["reward"] == 1}
    assert paid == {tasks["add"].prompt, tasks["twice"].prompt}
    left = [each["said"][0] for each in rollouts if math.isnan(each["reward"])]
    assert sorted(left) == ["How many seas?"] * 2 + ["Write a haiku."] * 2
