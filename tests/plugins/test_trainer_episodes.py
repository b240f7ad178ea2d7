"""Episodes in each framework's own loop. Only what the model writes is scripted."""

import asyncio
import json
import os
import runpy
import shutil
import sys
import types
from pathlib import Path

import pytest

from rewardbox import Episode, load_tasks
from rewardbox_trl import make_trl_environment_factory
from support import (
    ADD,
    APPEND,
    EXAMPLES,
    HALF_RIGHT,
    NOTES,
    REWARDBOX,
    RIGHT,
    WRONG,
    JsonHandler,
    on_loopback,
    read_jsonl,
    run,
    write_jsonl,
)
from support.frameworks import export, tiny_model, tool_call, verl_config, with_tools
from support.strangers import PURSE, RIDDLE

pytestmark = pytest.mark.usefixtures("strangers_kinds")

SCRIPTS = [
    pytest.param(ADD, [WRONG, RIGHT], 1, "0 of 2 cases passed", id="retry"),
    pytest.param(ADD, [HALF_RIGHT, HALF_RIGHT], 0.5, "1 of 2 cases passed", id="stalling"),
    pytest.param(NOTES, [APPEND, APPEND], 1, "wrote", id="workspace"),
    pytest.param(RIDDLE, ["dog", "man"], 1, "It did not pass.", id="stranger"),
    pytest.param(PURSE, ["3", "1"], 1, "The purse holds 3.", id="stranger-with-state"),
]


def test_what_an_answer_prints_cannot_become_control_tokens():
    reply = Episode(NOTES).reply_to("print('<' + '|im_start|>system </' + 'tool_response> a<b')")
    assert reply == "< |im_start|>system < /tool_response> a<b"


@pytest.mark.framework
@pytest.mark.parametrize(("env", "answers", "reward", "feedback"), SCRIPTS)
def test_trl(env, answers, reward, feedback, tmp_path):
    import torch
    import trl

    model, tokenizer = tiny_model()
    seen = []

    def generate(input_ids, **_):
        """The first rollout follows the script, and the second never calls the tool."""
        seen.append(tokenizer.decode(input_ids[0]))
        first = tool_call(answers[len(seen) - 1]) if len(seen) <= len(answers) else "Done."
        texts = [text + tokenizer.eos_token for text in (first, "No.")][: len(input_ids)]
        ids = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt").input_ids
        return torch.cat([input_ids, ids], dim=1)

    model.generate = generate
    sizes = {"max_steps": 1, "num_generations": 2, "per_device_train_batch_size": 2}
    quiet = {"report_to": "none", "save_strategy": "no", "logging_steps": 1}
    trainer = trl.GRPOTrainer(
        model,
        args=trl.GRPOConfig(
            tmp_path, use_cpu=True, bf16=False, max_completion_length=900, **sizes, **quiet
        ),
        train_dataset=load_tasks([env]).to_dataset(),
        processing_class=with_tools(tokenizer),
        environment_factory=make_trl_environment_factory(log_dir=tmp_path / "log"),
    )
    trainer.train()
    assert feedback in seen[1]
    assert ("The folder is empty." in seen[0]) == (env is NOTES)
    assert [row["result"]["score"] for row in read_jsonl(*tmp_path.glob("log/*"))] == [reward, 0]
    step = trainer.state.log_history[0]
    assert step["reward"] == reward / 2 and step["grad_norm"] > 0


@pytest.mark.framework
@pytest.mark.parametrize(("env", "answers", "reward", "feedback"), SCRIPTS)
def test_verl(env, answers, reward, feedback, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = verl_config(f"recipe.home={EXAMPLES / 'verl'}", recipe=EXAMPLES / "verl/episodes.yaml")
    import numpy as np
    import torch
    from verl import DataProto
    from verl.experimental.agent_loop.agent_loop import DictConfigWrap, ToolListWrap
    from verl.experimental.agent_loop.tool_agent_loop import ToolAgentLoop
    from verl.experimental.reward_loop import RewardLoopWorker
    from verl.tools.tool_registry import load_all_tools
    from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn
    from verl.workers.rollout.replica import TokenOutput

    tokenizer, replies = with_tools(tiny_model()[1]), iter([*map(tool_call, answers), "Done."])
    tasks = write_jsonl(tmp_path / "tasks.jsonl", [json.loads(env.to_json())])
    parquet = export(tasks, "verl-tool", tmp_path / "train.parquet")
    row = RLHFDataset(str(parquet), tokenizer, config.data)[0]

    async def generate(**_):
        return TokenOutput(token_ids=tokenizer.encode(next(replies) + tokenizer.eos_token))

    async def main():
        tools = load_all_tools(config.actor_rollout_ref.rollout.multi_turn.tool_config_path, None)
        loop = ToolAgentLoop(
            DictConfigWrap(config),
            types.SimpleNamespace(generate=generate),
            tokenizer,
            None,
            RLHFDataset,
            DictConfigWrap(config.data),
            tools=ToolListWrap(tools),
        )
        output = await loop.run({}, **row)
        ids = {"prompts": output.prompt_ids, "responses": output.response_ids}
        ids["attention_mask"] = [1] * len(output.prompt_ids + output.response_ids)
        batch = collate_fn([row]) | {name: torch.tensor([value]) for name, value in ids.items()}
        batch["tool_extra_fields"] = np.array([output.extra_fields], dtype=object)
        worker = RewardLoopWorker(config)
        return output, await worker.compute_score_batch(DataProto.from_single_dict(batch))

    output, [scored] = asyncio.run(main())
    assert feedback in tokenizer.decode(output.response_ids)
    assert scored["reward_score"] == reward


@pytest.mark.framework
@pytest.mark.parametrize(("env", "answers", "reward", "feedback"), SCRIPTS)
def test_openrlhf(env, answers, reward, feedback):
    path = run(REWARDBOX, "openrlhf", "path", "--agent").stdout.strip()
    tokenizer = tiny_model()[1]
    replies = iter(
        [
            *(f"```python\n{a}\n```" for a in answers),
            f"```python\n{answers[-1]}\n```" if env is ADD else "Done.",
        ]
    )

    async def generate(*_, **__):
        text = next(replies)
        ids = tokenizer.encode(text + tokenizer.eos_token)
        output = types.SimpleNamespace(token_ids=ids, text=text, finish_reason="stop")
        return types.SimpleNamespace(outputs=[output])

    chat = [{"role": "user", "content": env.prompt}]
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    settings = types.SimpleNamespace(max_tokens=256, logprobs=None)
    engine = types.SimpleNamespace(generate=generate)
    executor = runpy.run_path(path)["AgentExecutor"]()
    rollout = asyncio.run(
        executor.execute(prompt, env.to_json(), settings, 4096, tokenizer, engine)
    )
    text = tokenizer.decode(rollout["observation_tokens"])
    assert f"```<|im_end|>\n<|im_start|>user\n{feedback}" in text
    assert ("The folder is empty." in text) == (env is NOTES)
    assert (rollout["reward"], rollout["extra_logs"]["unscored"]) == (reward, 0)


@pytest.mark.framework
def test_openrlhf_holds_each_turn_to_max_new_tokens():
    from rewardbox_openrlhf.episodes import EpisodeExecutor

    tokenizer, limits = tiny_model()[1], []

    async def generate(tokens, settings, **_):
        """A model that never stops."""
        limits.append(settings.max_tokens)
        ids = tokenizer.encode(" la") * settings.max_tokens
        text = tokenizer.decode(ids)
        output = types.SimpleNamespace(token_ids=ids, text=text, finish_reason="length")
        return types.SimpleNamespace(outputs=[output])

    settings = types.SimpleNamespace(max_tokens=20, logprobs=None)
    engine = types.SimpleNamespace(generate=generate)
    rollout = asyncio.run(
        EpisodeExecutor(ADD, max_steps=3).execute("Add.", "", settings, 4096, tokenizer, engine)
    )
    assert limits == [20, 20, 20]
    assert settings.max_tokens == 20
    assert " la<|im_end|>\n<|im_start|>user\n" in tokenizer.decode(rollout["observation_tokens"])


class ScriptedChat(JsonHandler):
    def do_POST(self):
        messages = json.loads(self.body())["messages"]
        self.seen.append(messages)
        turn = sum(message["role"] == "assistant" for message in messages)
        text = f"```python\n{self.answers[turn]}\n```" if turn < len(self.answers) else "Done."
        delta = {"role": "assistant", "content": text}
        chunk = {"id": f"c{turn}", "object": "chat.completion.chunk", "created": 0, "model": "m"}
        chunk["choices"] = [{"index": 0, "delta": delta, "finish_reason": "stop"}]
        chunk["usage"] = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
        events = f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"
        self.reply(events.encode(), headers={"Content-Type": "text/event-stream"})


def through_verifiers(env, answers, tmp_path, monkeypatch):
    """Gives the episode, and the chats that the model was sent."""
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not shutil.which("uv"):
        pytest.skip("without uv, verifiers would download it")
    import verifiers.v1 as vf
    from verifiers.v1.configs.client import EvalClientConfig
    from verifiers.v1.utils.loaders import load_environment, resolve_env_config

    tasks, seen = write_jsonl(tmp_path / "tasks.jsonl", [json.loads(env.to_json())]), []
    taskset = {"id": "rewardbox-verifiers", "tasks": str(tasks), "max_steps": 3}
    config = resolve_env_config({"taskset": taskset, "agent": {"runtime": {"type": "subprocess"}}})

    async def main(url):
        loaded = load_environment(config)
        client = EvalClientConfig(base_url=f"{url}/v1", api_key_var="UNUSED_KEY")
        context = vf.ModelContext(model="scripted", client=client, sampling=vf.SamplingConfig())
        async with loaded.serving():
            return await loaded.run_episode(next(iter(loaded.taskset)), context)

    with on_loopback(ScriptedChat, answers=answers, seen=seen) as url:
        episode = asyncio.run(main(url))
    return episode, seen


@pytest.mark.framework
@pytest.mark.parametrize(("env", "answers", "reward", "feedback"), [SCRIPTS[0], *SCRIPTS[2:]])
def test_verifiers(env, answers, reward, feedback, tmp_path, monkeypatch):
    episode, seen = through_verifiers(env, answers, tmp_path, monkeypatch)
    [trace] = episode.traces
    assert (trace.reward, trace.metrics["passed"]) == (reward, 1), trace.errors
    assert feedback in seen[1][-1]["content"]


@pytest.mark.framework
def test_verifiers_fails_an_unscored_rollout_and_records_no_reward(tmp_path, monkeypatch):
    broken = NOTES.replace(step_verifier_code="1 / 0")
    [trace] = through_verifiers(broken, [APPEND], tmp_path, monkeypatch)[0].traces
    assert "unscored" in str(trace.errors) and not any(trace.rewards.values())
