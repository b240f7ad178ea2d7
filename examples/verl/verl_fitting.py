"""The overrides that fit a verl recipe to its data and to the machine."""

import functools
import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

from batch_size import fit_batch
from ray_nodes import Needs

# More than any chat template adds to a prompt. A token is never less than a byte.
_TEMPLATE_TOKENS = 512


def needs(config: Any) -> Needs:
    """verl reserves three CPUs for each GPU, and TransferQueue one for each of its processes."""
    queue_cpus = 0
    if config.trainer.use_v1 or config.transfer_queue.enable:
        queue_cpus = 1 + config.transfer_queue.backend.SimpleStorage.num_data_storage_units
    return Needs(
        nodes=config.trainer.nnodes,
        gpus_per_node=config.trainer.n_gpus_per_node,
        cpus_per_gpu=3,
        other_cpus=queue_cpus,
        settings="trainer.nnodes or trainer.n_gpus_per_node",
    )


def context_length(config: Any) -> list[str]:
    """Left unset, it is the most that the model takes, and that may not fit the engine's cache."""
    rollout = config.actor_rollout_ref.rollout
    if rollout.max_model_len is not None:
        return []
    tokens = rollout.prompt_length + rollout.response_length
    return [f"actor_rollout_ref.rollout.max_model_len={tokens}"]


def worker_counts(config: Any, given: set[str]) -> list[str]:
    """Each worker is a process that loads torch, so a small machine gets one for each core."""
    cores = len(os.sched_getaffinity(0))
    counts = {
        "reward.num_workers": config.reward.num_workers,
        "data.dataloader_num_workers": config.data.dataloader_num_workers,
        "actor_rollout_ref.rollout.agent.num_workers": (
            config.actor_rollout_ref.rollout.agent.num_workers
        ),
    }
    return [f"{name}={cores}" for name in counts if counts[name] > cores and name not in given]


def batch_sizes(config: Any, given: set[str]) -> list[str]:
    """verl drops a batch that it cannot fill, and then divides by its 0 steps."""
    wanted = config.data.train_batch_size
    rows = _count_prompts(config, config.data.train_files, up_to=wanted)
    _count_prompts(config, config.data.val_files, up_to=1)

    batch, mini_batch = "data.train_batch_size", "actor_rollout_ref.actor.ppo_mini_batch_size"
    size = fit_batch(wanted, rows, batch, is_given=batch in given)
    overrides = [f"{batch}={size}"] if size != wanted else []
    if config.actor_rollout_ref.actor.ppo_mini_batch_size > size:
        if mini_batch in given:
            sys.exit(f"A batch has {size} prompts. Set {mini_batch} to no more than that.")
        overrides.append(f"{mini_batch}={size}")
    return overrides


def _count_prompts(config: Any, files: Any, up_to: int) -> int:
    """How many prompts verl will keep. Exits if it keeps none."""
    files = [files] if isinstance(files, str) else list(files)
    if not all(name.endswith(".parquet") and os.path.isfile(name) for name in files):
        return up_to  # verl also reads other formats, and fetches files from HDFS
    limit = config.data.max_prompt_length

    def is_kept(chat: list[dict[str, str]]) -> bool:
        if not config.data.filter_overlong_prompts:
            return True
        if (
            sum(len(str(message["content"]).encode()) for message in chat)
            < limit - _TEMPLATE_TOKENS
        ):
            return True
        tokenizer = _tokenizer(config.actor_rollout_ref.model.path)
        text = tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        return len(tokenizer.encode(text, add_special_tokens=False)) <= limit

    kept = filter(is_kept, _prompts(files, config.data.prompt_key))
    if not (count := len(list(itertools.islice(kept, up_to)))):
        sys.exit(
            f"No prompt in {', '.join(files)} is within {limit} tokens, so verl would drop them "
            "all. Raise data.max_prompt_length."
        )
    return count


def _prompts(files: list[str], column: str) -> Iterator[list[dict[str, str]]]:
    from pyarrow.parquet import ParquetFile

    for name in files:
        for rows in ParquetFile(name).iter_batches(256, columns=[column]):
            yield from rows[column].to_pylist()


@functools.cache
def _tokenizer(model: str) -> Any:
    import transformers

    return transformers.AutoTokenizer.from_pretrained(model)
