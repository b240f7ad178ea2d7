"""One task and one completion give one score, in every framework."""

import asyncio

import pytest

import rewardbox_slime
from rewardbox import load_environment, load_tasks
from rewardbox_envs.launch_config import LaunchConfigTask
from rewardbox_envs.patch import PatchTask
from rewardbox_hub import load_environment_from_hub, push_environment_to_hub
from rewardbox_trl import make_trl_async_reward_fn, make_trl_reward_fn
from support import (
    ADD,
    HALF_RIGHT,
    REWARDBOX,
    RIGHT,
    ROOT_ROW,
    block,
    read_jsonl,
    run,
    stdio_task,
    write_jsonl,
)
from support.frameworks import (
    export,
    reward_server,
    skyrl_env,
    slime_arguments,
    slime_sample,
    through_lm_eval,
    through_openrlhf,
    through_skyrl,
    through_swift,
    through_verl,
)
from support.languages import doubler
from support.strangers import PURSE, RIDDLE

COIN_CHANGE, ROOT = load_environment("coin_change"), load_tasks([ROOT_ROW])["root"]
PATCH = PatchTask(before_code="a\nb\n", after_code="x\ny\nb\n", metric="tokens")
CONFIG = LaunchConfigTask(best_config={"BLOCK_SIZE_M": 16})
SAMPLES = [
    (ADD, f"<think>{HALF_RIGHT}</think>Voilà:\n\n```python\n{RIGHT}```\nDone.", 1),
    (ADD, HALF_RIGHT, 0.5),
    (ADD, "I cannot.", 0),
    (ADD.replace(timeout=0.2), "def add(a, b):\n    while not b: pass\n    return a + b", 0.5),
    (ADD, "from unittest.mock import ANY\ndef add(a, b): return ANY", 0),
    (ROOT, "    return math.isqrt(x)\n", 1),
    (stdio_task(("1", "2"), ("2", "4"), ("3", "6"), ("0", "0")), "print(int(input()) ** 2)", 0.5),
    (stdio_task(("1", "2"), ("2", "0"), language="c"), doubler("c"), 0.5),
    (COIN_CHANGE, COIN_CHANGE.reference, 1),
    (COIN_CHANGE, "def coin_change(coins, amount): return -1", 0),
    (PATCH, block("a\n", "x\ny\n"), 1),
    (PATCH, block("b\n", "b\n"), -1),
    (PATCH, "As above.", -1),
    (CONFIG, 'I pick {"BLOCK_SIZE_M": 64}.', 0.25),
    (RIDDLE, "<think>A dog?</think>It is man.", 1),
    (PURSE, "I put in 3.", 0.75),
]
TASKS = [
    env.replace(name=str(n), task=f"{env.task} ({n})") for n, (env, _, _) in enumerate(SAMPLES)
]
TEXTS, SCORES = [sample[1] for sample in SAMPLES], [sample[2] for sample in SAMPLES]


@pytest.mark.framework
def test_every_adapter_gives_the_same_scores(tmp_path, scorer, request, strangers_kinds):
    tasks = tmp_path / "parity.jsonl"
    tasks.write_text("".join(env.to_json() + "\n" for env in TASKS))
    found = {"Scorer": scorer.run_batch(TASKS, TEXTS).scores}

    rows = [{"task_id": n, "completion": text} for n, text in enumerate(TEXTS)]
    run(
        REWARDBOX,
        "score",
        tasks,
        write_jsonl(tmp_path / "in.jsonl", rows),
        "--out",
        tmp_path / "out",
    )
    found["command"] = [row["score"] for row in read_jsonl(tmp_path / "out")]

    rows = read_jsonl(export(tasks, "trl", tmp_path / "trl.jsonl"))
    chats = [[{"role": "assistant", "content": text}] for text in TEXTS]
    columns = {
        "prompts": [r["prompt"] for r in rows],
        "rewardbox_task": [r["rewardbox_task"] for r in rows],
    }
    found["TRL"] = make_trl_reward_fn()(completions=chats, **columns)
    found["TRL, async"] = asyncio.run(make_trl_async_reward_fn()(completions=TEXTS, **columns))

    ready = "reward.custom_reward_function.path=pkg://rewardbox_verl"
    replies = through_verl(export(tasks, "verl", tmp_path / "verl.parquet"), TEXTS, ready)
    found["verl"] = [reply["reward_score"] for reply in replies]

    rows = read_jsonl(export(tasks, "openrlhf", tmp_path / "openrlhf.jsonl"))
    samples = [(row["prompt"], row["label"], text) for row, text in zip(rows, TEXTS, strict=True)]
    with reward_server() as url:
        for name, end in {
            "server": url,
            "hook": run(REWARDBOX, "openrlhf", "path").stdout.strip(),
        }.items():
            found[f"OpenRLHF, {name}"] = [r["reward"] for r in through_openrlhf(end, samples)]

    script = {env.prompt: [[text], [text]] for env, text in zip(TASKS, TEXTS, strict=True)}
    rollouts = through_swift(tmp_path, export(tasks, "swift", tmp_path / "swift.jsonl"), script)
    by_prompt = {rollout["said"][0]: rollout["reward"] for rollout in rollouts}
    found["ms-swift"] = [by_prompt[env.prompt] for env in TASKS]

    rows = read_jsonl(export(tasks, "skyrl", tmp_path / "skyrl.jsonl"))
    with skyrl_env():
        found["SkyRL"] = [through_skyrl(r, [text])[1] for r, text in zip(rows, TEXTS, strict=True)]

    rows = read_jsonl(export(tasks, "slime", tmp_path / "slime.jsonl"))
    samples = [slime_sample(**row, response=text) for row, text in zip(rows, TEXTS, strict=True)]
    found["slime"] = asyncio.run(rewardbox_slime.reward(slime_arguments(), samples))

    folder = run(REWARDBOX, "lm-eval", "path", tasks).stdout.strip()
    answers = {env.prompt: text for env, text in zip(TASKS, TEXTS, strict=True)}
    _, logged = through_lm_eval(tmp_path, folder, "rewardbox_parity", answers)
    found["lm-eval"] = [
        row["rewardbox_score"] for row in sorted(logged, key=lambda row: row["doc_id"])
    ]

    request.getfixturevalue("hub")  # only now, since the others load a tokenizer from the real one
    push_environment_to_hub(load_tasks(tasks), "org/parity")
    found["Hub"] = scorer.run_batch(
        list(load_environment_from_hub("org/parity").values()), TEXTS
    ).scores

    assert found == dict.fromkeys(found, SCORES)
