"""The flags that fit an OpenRLHF recipe to its data and to the GPUs."""

import itertools
import math
import sys
from typing import Any

from batch_size import fit_batch
from ray_nodes import Needs

Flags = dict[str, Any]

# The whole numbers that are read here, which the command line may set too.
SIZES = [
    "actor.num_nodes",
    "actor.num_gpus_per_node",
    "data.max_samples",
    "ds.ring_attn_size",
    "ds.tensor_parallel_size",
    "rollout.batch_size",
    "rollout.micro_batch_size",
    "rollout.n_samples_per_prompt",
    "train.batch_size",
    "train.micro_batch_size",
    "vllm.num_engines",
    "vllm.tensor_parallel_size",
]


def needs(flags: Flags) -> Needs:
    """OpenRLHF reserves one CPU for each GPU. These are the actor's, which the others share."""
    return Needs(
        nodes=flags["actor.num_nodes"],
        gpus_per_node=flags["actor.num_gpus_per_node"],
        cpus_per_gpu=1,
        other_cpus=1,
        settings="--actor.num_nodes or --actor.num_gpus_per_node",
    )


def placement(flags: Flags) -> Flags:
    """Put the engines, and any reference model, on all of the actor's GPUs."""
    if not flags["train.colocate_all"] or flags.get("train.async_enable"):
        return {"vllm.num_engines": flags.get("vllm.num_engines", 1)}  # on GPUs of their own
    gpus, for_each = _gpus(flags), flags["vllm.tensor_parallel_size"]
    engines = flags.get("vllm.num_engines", gpus // for_each)
    if engines * for_each != gpus:
        sys.exit(
            f"The actor has {gpus} GPUs, and {engines} engines of {for_each} must share them all. "
            "Leave out --vllm.num_engines, and have --vllm.tensor_parallel_size divide them."
        )
    return {
        "vllm.num_engines": engines,
        "ref.num_nodes": flags["actor.num_nodes"],
        "ref.num_gpus_per_node": flags["actor.num_gpus_per_node"],
    }


def batch_sizes(flags: Flags, given: set[str]) -> Flags:
    """Every rank must get the same number of whole micro-batches, or the others wait for it."""
    group = flags["rollout.n_samples_per_prompt"]
    if "data.prompt_dataset" in given:  # it may be on the Hub, or a blend, and so is not counted
        whole_batch = flags["rollout.batch_size"] * group
        return {"train.batch_size": flags.get("train.batch_size", whole_batch)}
    with flags["data.prompt_dataset"].open("rb") as lines:
        rows = sum(1 for _ in itertools.islice(lines, flags.get("data.max_samples")))
    copies = flags.get("ds.ring_attn_size", 1) * flags.get("ds.tensor_parallel_size", 1)
    ranks, micro_batch = max(_gpus(flags) // copies, 1), flags["train.micro_batch_size"]
    samples_at_once = ranks * math.lcm(micro_batch, flags["rollout.micro_batch_size"])
    prompts = fit_batch(
        flags["rollout.batch_size"],
        rows,
        "--rollout.batch_size",
        is_given="rollout.batch_size" in given,
        multiple=samples_at_once // math.gcd(samples_at_once, group),
    )

    samples = flags.get("train.batch_size", prompts * group)
    if samples > rows * group or samples % (ranks * micro_batch):
        sys.exit(
            f"--train.batch_size must be a multiple of {ranks * micro_batch}, and at most the "
            f"{rows * group} samples of an epoch. Leave it out, and it is {prompts * group}."
        )
    sizes = {"rollout.batch_size": prompts, "train.batch_size": samples}
    if ranks > 1 and (spare := rows % prompts):
        print(f"{spare} of the {rows} tasks are left out, since the GPUs need whole batches.")
        sizes["data.max_samples"] = rows - spare
    return sizes


def _gpus(flags: Flags) -> int:
    return flags["actor.num_nodes"] * flags["actor.num_gpus_per_node"]
