"""Driving each framework's own code. Only generation is scripted."""

import asyncio
import contextlib
import json
import os
import socket
import subprocess
import sys
import threading
import types
import urllib.error
import urllib.request
from importlib import metadata
from pathlib import Path
from unittest import mock

import pytest

from rewardbox_skyrl import register_with_skyrl
from support import (
    PROGRAMS,
    REWARDBOX,
    ROOT,
    SMALL_MODEL,
    JsonHandler,
    on_loopback,
    read_jsonl,
    run,
)

SWIFT_PYTHON = ROOT / ".venv-swift/bin/python"


def export(tasks, trainer, out):
    done = run(REWARDBOX, "export", tasks, "--for", trainer, "--out", out, "--held-out", "0")
    assert done.returncode == 0, done.stderr
    return out


def pretend_installed(monkeypatch, **versions):
    """For our own checks of a release. tests/plugins/old_trainers has the real ones."""
    real = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: versions.get(name) or real(name))


def tiny_model():
    """A random one-layer model, and SmolLM2's tokenizer."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_attention_heads": 2}
    config = transformers.LlamaConfig(vocab_size=len(tokenizer), num_hidden_layers=1, **shape)
    return transformers.LlamaForCausalLM(config), tokenizer


def tool_call(answer):
    call = json.dumps({"name": "submit", "arguments": {"answer": answer}})
    return f"<tool_call>\n{call}\n</tool_call>"


def with_tools(tokenizer):
    import trl

    tokenizer.chat_template = (
        Path(trl.__file__).parent / "chat_templates/qwen2_5.jinja"
    ).read_text()
    return tokenizer


def through_trl(folder, algorithm, rewards, dataset, script, steps=1):
    """A real trainer on a tiny model. Gives its last step's log, and whether the weights moved."""
    import torch

    trainer = trl_trainer(folder, algorithm, rewards, dataset, script, max_steps=steps)
    before = trainer.model.lm_head.weight.detach().clone()
    trainer.train()
    has_moved = not torch.equal(before, trainer.model.lm_head.weight)
    return trainer.state.log_history[steps - 1], has_moved


def trl_trainer(folder, algorithm, rewards, dataset, script, **settings):
    """Its model replies with what the list `script` holds at the time."""
    import torch
    import trl

    model, tokenizer = tiny_model()

    def generate(input_ids, **_):
        texts = [script[row % len(script)] + tokenizer.eos_token for row in range(len(input_ids))]
        ids = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt").input_ids
        return torch.cat([input_ids, ids], dim=1)

    model.generate = generate
    settings.setdefault("num_generations", len(script))
    config = getattr(trl, f"{algorithm}Config")(
        output_dir=str(folder),
        use_cpu=True,
        bf16=False,
        gradient_checkpointing=False,
        beta=0.0,
        logging_steps=1,
        learning_rate=1e-2,
        per_device_train_batch_size=len(script) * len(dataset),
        report_to="none",
        save_strategy="no",
        **settings,
    )
    return getattr(trl, f"{algorithm}Trainer")(
        model, rewards, config, train_dataset=dataset, processing_class=tokenizer
    )


def in_two_processes(program, folder):
    """Run a program as two ranks. Gives the JSON that each leaves in `RANK.json`."""
    _run_ranks([sys.executable, PROGRAMS / program], folder, os.environ)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in "01"]


def _run_ranks(command, folder, environment):
    """Two of them, on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = environment | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(port)}
    shared |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "GLOO_SOCKET_IFNAME": "lo"}
    shared |= {"OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT / "tests")}
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank in "01":
            own = shared | {"RANK": rank, "LOCAL_RANK": rank}
            process = subprocess.Popen(list(map(str, command)), cwd=folder, env=own)
            ranks.append(stack.enter_context(process))
            stack.callback(process.kill)
        assert [each.wait(timeout=280) for each in ranks] == [0, 0]


def verl_config(*overrides, recipe=None):
    """What verl's own Hydra config, or a recipe on top of it, composes to."""
    pytest.importorskip("verl", reason="verl needs Python older than 3.13")
    import huggingface_hub
    from hydra import compose, initialize_config_dir, initialize_config_module

    model = Path(huggingface_hub.hf_hub_download(SMALL_MODEL, "tokenizer_config.json")).parent
    for name in ("tokenizer.json", "config.json"):
        huggingface_hub.hf_hub_download(SMALL_MODEL, name)
    overrides = [f"actor_rollout_ref.model.path={model}", *overrides]
    if recipe:
        with initialize_config_dir(str(recipe.parent), version_base=None):
            return compose(recipe.stem, overrides)
    with initialize_config_module("verl.trainer.config", version_base=None):
        return compose("ppo_trainer", overrides)


def verl_worker(*overrides, recipe=None):
    """verl's reward worker. Call it inside an event loop."""
    config = verl_config(*overrides, recipe=recipe)
    from verl.experimental.reward_loop import RewardLoopWorker

    return RewardLoopWorker(config)


def verl_batch(parquet, responses, tokenizer, config):
    """A file's rows as verl's dataset reads them. Each takes an equal run of the responses."""
    import torch
    from verl import DataProto
    from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn

    dataset = RLHFDataset(str(parquet), tokenizer, config.data)
    texts = [response + tokenizer.eos_token for response in responses]
    encoded = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
    prompts = torch.ones(len(texts), 1, dtype=torch.long)
    tensors = {"prompts": prompts, "responses": encoded.input_ids}
    tensors["attention_mask"] = torch.cat([prompts, encoded.attention_mask], dim=1)
    rows = collate_fn([dataset[n * len(dataset) // len(texts)] for n in range(len(texts))])
    return DataProto.from_single_dict(rows | tensors)


def through_verl(parquet, responses, *overrides, recipe=None):
    """Score responses to a file's rows in verl's reward worker."""

    async def main():
        worker = verl_worker(*overrides, recipe=recipe)
        batch = verl_batch(parquet, responses, worker.input_tokenizer, worker.config)
        return await worker.compute_score_batch(batch)

    return asyncio.run(main())


def verl_advantages(rewards):
    """What verl's GRPO makes of one group."""
    import numpy as np
    import torch
    from verl.trainer.ppo.core_algos import compute_grpo_outcome_advantage

    column = torch.tensor(rewards, dtype=torch.float32)[:, None]
    groups = np.zeros(len(rewards))
    advantages, _ = compute_grpo_outcome_advantage(column, torch.ones_like(column), groups)
    return advantages[:, 0].tolist()


def openrlhf_advantages(rewards):
    """What OpenRLHF's `group_norm` makes of one group."""
    import torch
    from openrlhf.trainer.ppo_utils.experience import Experience

    # These import flash-attn, DeepSpeed and vLLM, and play no part in the advantages.
    with pytest.MonkeyPatch.context() as patch:
        for name in ("models.actor", "models.model", "trainer.ray", "trainer.ray.launcher"):
            patch.setitem(sys.modules, f"openrlhf.{name}", mock.MagicMock())
        patch.setitem(sys.modules, "deepspeed", mock.MagicMock())
        from openrlhf.trainer.ppo_utils.experience_maker import RemoteExperienceMaker

    size, plain = len(rewards), types.SimpleNamespace
    maker = RemoteExperienceMaker.__new__(RemoteExperienceMaker)
    arguments = plain(
        rollout=plain(n_samples_per_prompt=size),
        algo=plain(advantage=plain(estimator="group_norm", gamma=1.0)),
        reward=plain(clip_range=None, overlong_buffer_len=None, stop_properly_penalty_coef=None),
    )
    maker.strategy, maker.kl_ctl = plain(args=arguments), plain(value=0.0)
    maker.advantage_estimator = "group_norm"
    group = Experience(
        index=list(range(size)),
        rewards=torch.tensor(rewards),
        kl=torch.zeros(size, 1),
        action_mask=torch.ones(size, 1, dtype=torch.bool),
        info={},
    )
    return maker.compute_advantages_and_returns([group])[0].advantages[:, 0].tolist()


def through_openrlhf(endpoint, samples, max_length=4096):
    """Run OpenRLHF's executor on (prompt, label, response) triples, all at once."""
    import transformers
    from openrlhf.datasets.prompts_dataset import preprocess_data
    from openrlhf.utils.agent import SingleTurnAgentExecutor

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_MODEL)
    executor = SingleTurnAgentExecutor(str(endpoint))

    async def rollout(prompt, label, response):
        ids = tokenizer.encode(response + tokenizer.eos_token, add_special_tokens=False)
        output = types.SimpleNamespace(
            token_ids=ids, text=response, finish_reason="stop", logprobs=None
        )

        async def generate(*_, **__):
            return types.SimpleNamespace(outputs=[output])

        row = {"prompt": prompt, "label": label}
        prompt, label = preprocess_data(row, None, "prompt", "label", tokenizer.apply_chat_template)
        settings = types.SimpleNamespace(max_tokens=256, logprobs=None)
        engine = types.SimpleNamespace(generate=generate)
        return await executor.execute(prompt, label, settings, max_length, tokenizer, engine)

    async def main():
        return await asyncio.gather(*(rollout(*sample) for sample in samples))

    return asyncio.run(main())


@contextlib.contextmanager
def reward_server(*arguments, **environment):
    command = [REWARDBOX, "openrlhf", "serve", *arguments, "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | environment
    ) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.terminate()


@contextlib.contextmanager
def router_served(router):
    """A router of the caller's own, on loopback. Gives the URL of its `/reward/score`."""
    import fastapi
    import uvicorn

    app = fastapi.FastAPI()
    app.include_router(router)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/reward/score"
        finally:
            server.should_exit = True
            thread.join()


def request(url, body=None, **headers):
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    message = urllib.request.Request(url, data, {"Content-Type": "application/json", **headers})
    try:
        with urllib.request.urlopen(message, timeout=60) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        with error:
            return error.code, json.load(error)


class ChatEndpoint(JsonHandler):
    answers: dict

    def do_POST(self):
        prompt = json.loads(self.body())["messages"][-1]["content"]
        message = {"role": "assistant", "content": self.answers[prompt]}
        self.reply({"choices": [{"index": 0, "message": message}]})


def lm_eval(folder, include_path, *arguments):
    """Run the real command. Gives its metrics by task, and its samples."""
    options = ["--include_path", include_path, "--output_path", folder / "lm_eval", "--log_samples"]
    done = run(Path(sys.executable).with_name("lm_eval"), *arguments, *options)
    assert done.returncode == 0, done.stderr[-3000:]
    [summary] = folder.glob("lm_eval/**/results_*.json")
    samples = [row for path in summary.parent.glob("samples_*") for row in read_jsonl(path)]
    return json.loads(summary.read_text())["results"], samples


def through_lm_eval(folder, include_path, tasks, answers):
    """The same, with a model that gives the answer listed for each prompt."""
    with on_loopback(ChatEndpoint, answers=answers) as url:
        model = [
            "--model",
            "local-chat-completions",
            "--model_args",
            f"model=canned,base_url={url}",
        ]
        return lm_eval(folder, include_path, *model, "--tasks", tasks, "--apply_chat_template")


def through_swift(folder, dataset, script, *flags):
    """One step of `swift rlhf` on a tiny model. Gives each rollout's user messages and reward."""
    command, environment = _swift_command(folder, dataset, script, "swift_plugin.py")
    done = run(*command, *flags, "--callbacks", "rewardbox", cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr[-4000:]
    assert "rewards/rewardbox/mean" in done.stdout and "rewardbox/cheat" in done.stdout
    return read_jsonl(folder / "rollouts.jsonl")


def swift_in_two_processes(folder, dataset, prompt, replies):
    """The same for one group, of which each rank takes half. Gives the rewards, once gathered."""
    script = {prompt: [[reply] for reply in replies]}
    command, environment = _swift_command(folder, dataset, script, "swift_ranks.py")
    flags = "--per_device_train_batch_size", len(replies) // 2, "--ddp_backend", "gloo"
    _run_ranks([*command, *flags], folder, environment)
    return json.loads((folder / "0.json").read_text())


def _swift_command(folder, dataset, script, plugin):
    if not SWIFT_PYTHON.exists():
        pytest.skip("`make test` makes the environment of ms-swift")
    for part in tiny_model():
        part.save_pretrained(folder / "model")
    (folder / "script.json").write_text(json.dumps(script))
    group = len(next(iter(script.values())))
    command = (
        *(SWIFT_PYTHON, "-m", "swift.cli.rlhf", "--rlhf_type", "grpo", "--use_cpu", "true"),
        *("--external_plugins", PROGRAMS / plugin, "--reward_funcs", "rewardbox"),
        *("--model", "model", "--model_type", "llama", "--template", "chatml"),
        *("--dataset", dataset, "--split_dataset_ratio", 0, "--dataloader_num_workers", 0),
        *("--num_generations", group, "--per_device_train_batch_size", group * len(script)),
        *("--gradient_accumulation_steps", 1, "--max_steps", 1, "--beta", 0),
        *("--tuner_type", "full", "--torch_dtype", "float32", "--check_model", "false"),
        *("--report_to", "none", "--save_strategy", "no"),
    )
    offline = {"USE_HF": "1", "HF_HUB_OFFLINE": "1", "MODELSCOPE_CACHE": str(folder)}
    return command, os.environ | offline


@contextlib.contextmanager
def skyrl_env(*arguments, **options):
    from skyrl_gym.envs import deregister

    register_with_skyrl(*arguments, **options)
    try:
        yield
    finally:
        deregister(options.get("name", "rewardbox"))


def through_skyrl(row, replies, **extras):
    """skyrl-gym's calls, in the order of SkyRL's generator. Gives the chat, reward and metrics."""
    import skyrl_gym

    extras |= {name: value for name, value in row.items() if name not in ("prompt", "env_class")}
    env = skyrl_gym.make(row["env_class"], env_config={}, extras=extras)
    chat, _ = env.init(row["prompt"])
    total = 0.0
    for reply in replies:
        step = env.step(reply)
        chat += [{"role": "assistant", "content": reply}, *step["observations"]]
        total += step["reward"]
        if step["done"]:
            break
    metrics = env.get_metrics()
    env.close()
    return chat, total, metrics


def slime_arguments(**given):
    usual = {"custom_rm_path": "rewardbox_slime.reward", "rm_type": None}
    return types.SimpleNamespace(**usual | {"reward_key": None, "eval_reward_key": None} | given)


def slime_sample(**given):
    """A stand-in for slime's `Sample`, with its defaults. slime is not on PyPI."""
    usual = {"group_index": None, "prompt": "", "response": "", "label": None, "metadata": {}}
    return types.SimpleNamespace(**usual | {"remove_sample": False, "custom_rm_path": None} | given)
