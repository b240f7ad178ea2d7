"""What a trainer recorded of a `ScriptedRun`, held against what its script should have earned."""

from collections import defaultdict
from itertools import combinations_with_replacement
from statistics import fmean, stdev

import pytest

from support import read_jsonl
from support.scripted_runs import GROUP, PROMPTS, STEPS

STATUSES = ("passed", "wrong", "error", "timeout", "no_answer", "unscored")


def scalars(folder):
    """Each metric in the TensorBoard files under `folder`, with its values in order."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    values = defaultdict(list)
    for path in sorted(folder.rglob("events.out.tfevents.*")):
        events = EventAccumulator(str(path)).Reload()
        for tag in events.Tags()["scalars"]:
            values[tag] += [event.value for event in events.Scalars(tag)]
    return dict(values)


def check_training(run):
    {"verl": _check_verl, "openrlhf": _check_openrlhf}[run.trainer](run)
    for notes in run.engine_notes():
        last_update = {note["weight"]: note["moved"] for note in notes if "weight" in note}
        assert last_update["lm_head.weight"] and last_update["model.embed_tokens.weight"]
    logged = [row for path in run.folder.glob("log*/*") for row in read_jsonl(path)]
    assert len(logged) == sum("rollout" in note for notes in run.engine_notes() for note in notes)


def _check_verl(run):
    """verl dumps each sample of a step with its reward."""
    metrics = scalars(run.folder / "tensorboard")
    steps = [read_jsonl(run.home / f"dumps/{step + 1}.jsonl") for step in range(STEPS)]
    for samples in steps:
        assert len(samples) >= PROMPTS * GROUP and len({row["score"] for row in samples}) > 1
        expected = [_rollout_in(run, row["input"], row["output"]).reward for row in samples]
        assert [row["score"] for row in samples] == pytest.approx(expected)
    means = [fmean(row["score"] for row in samples) for samples in steps]
    assert metrics["critic/score/mean"] == pytest.approx(means)
    assert min(metrics["actor/grad_norm"]) > 0

    # Before the first step, each held-out task gets its first rollout, which is right.
    held_out = {
        tag.split("/")[-2]: values[0] for tag, values in metrics.items() if tag.startswith("val-")
    }
    assert {name: held_out[name] for name in STATUSES} == dict.fromkeys(STATUSES, 0) | {"passed": 1}
    assert (run.folder / f"checkpoints/global_step_{STEPS}").is_dir()


def _rollout_in(run, prompt, output):
    [group] = [group for task, group in run.rollouts.items() if task.strip() in prompt]
    rollout = next(one for one in group if output.startswith(one.replies[0]))
    assert all(reply in output for reply in rollout.replies)
    return rollout


def _check_openrlhf(run):
    """OpenRLHF keeps no samples, and one engine makes a whole group: steps differ only by task."""
    metrics = scalars(run.home / "tensorboard")
    step = next(iter(run.rollouts.values())) * PROMPTS
    batches = combinations_with_replacement(run.rollouts.values(), PROMPTS)
    rewards = ([rollout.reward for group in batch for rollout in group] for batch in batches)
    possible = [pytest.approx((fmean(each), stdev(each)), abs=1e-6) for each in rewards]
    means, spreads = (metrics[f"train/rollout/reward_{name}"] for name in ("mean", "std"))
    assert [pair in possible for pair in zip(means, spreads, strict=True)] == [True] * STEPS
    expected = {name: fmean(rollout.status == name for rollout in step) for name in STATUSES}
    if run.recipe.stem == "episodes":
        expected["steps"] = fmean(len(rollout.replies) for rollout in step)
    for name, value in expected.items():
        assert metrics[f"train/{name}"] == pytest.approx([value] * STEPS, abs=1e-6), name
    assert min(metrics["train/actor_grad_norm"]) > 0
    assert (run.folder / "held_out_after.json").is_file()


def files_holding(secret, *folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if secret.encode() in path.read_bytes()]
