"""The translation between slime's samples and a rewardbox reward function."""

import asyncio
import copy
import functools
import json
import math
import warnings
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

from cachetools import LRUCache

from rewardbox import AsyncRewardFunction, Environment
from rewardbox.plugin import (
    ForeignRow,
    Found,
    NeutralRewards,
    PendingRewards,
    fill_unscored,
    is_surely_ours,
    shares,
    status_flags,
)

_HANDED_OVER = (
    "Some labels hold no task for rewardbox, so slime's {} reward is scoring them. "
    "Leave out --rm-type if every sample is meant for rewardbox."
)
_MAX_GROUPS_TO_REVISE = 1024


async def reward(args: Namespace, samples: Any, **_: Any) -> Any:
    """The reward of one sample, or a list of rewards for a list.

    Its options are under the key `rewardbox` in the file that `--custom-config-path` names. They
    are those of `RewardFunction` and of `Scorer`.
    """
    if not isinstance(samples, list):
        return (await reward(args, [samples]))[0]
    scoring = _scoring_for(json.dumps(getattr(args, "rewardbox", None) or {}))
    found = await asyncio.to_thread(_find_ours, scoring.function, args, samples)
    others = [place for place in range(len(samples)) if place not in found]
    theirs = await asyncio.gather(*(_score_by_slime(args, samples[place]) for place in others))
    # Nothing is awaited after this, or slime could overwrite a revised reward with the first one.
    ours = await scoring.score(args, [samples[place] for place in found], list(found.values()))
    rewards = dict(zip([*others, *found], [*theirs, *ours], strict=True))
    return [rewards[place] for place in range(len(samples))]


def log_metrics(rollout_id: int, args: Namespace, samples: Sequence[Any], *_: Any) -> bool:
    """For `--custom-rollout-log-function-path`. It returns False, so slime logs its own too."""
    from slime.observability import logging_utils
    from slime.observability.metric_utils import compute_rollout_step

    if flags := [sample.rewardbox for sample in samples if hasattr(sample, "rewardbox")]:
        metrics = {f"rollout/rewardbox/{name}": share for name, share in shares(flags).items()}
        metrics["rollout/step"] = compute_rollout_step(args, rollout_id)
        logging_utils.log(args, metrics, step_key="rollout/step")
    return False


class _Scoring:
    """A removed sample has no loss, but its reward still moves its group's baseline.

    slime asks for each reward as its rollout ends, and reads none until the whole group is done. So
    an unscored sample does not wait: its reward is revised as the others of its group are scored.
    """

    def __init__(self, function: AsyncRewardFunction) -> None:
        self.function = function
        # A group's index is never used again.
        self._neutral = NeutralRewards(function.unscored_reward, pause=math.inf)
        self._to_revise: LRUCache[int, list[tuple[Any, PendingRewards]]] = LRUCache(
            _MAX_GROUPS_TO_REVISE
        )

    async def score(
        self, args: Namespace, samples: Sequence[Any], tasks: Sequence[Found]
    ) -> list[float | dict[str, float]]:
        if not samples:
            return []
        responses, prompts = [s.response for s in samples], [s.prompt for s in samples]
        batch = await self.function.run_batch(tasks, responses, prompts=prompts)
        scores = batch.scores
        for sample, result in zip(samples, batch.results, strict=True):
            sample.rewardbox = status_flags(result)
        reported = [self._report(*each) for each in zip(samples, tasks, scores, strict=True)]
        groups = [sample.group_index for sample in samples]
        for group in set(groups):
            for sample, pending in self._to_revise.get(group, ()):
                sample.reward = _keyed(args, pending.rewards()[0])
        pairs = zip(
            fill_unscored(scores, groups, self.function.unscored_reward), reported, strict=True
        )
        return [
            _keyed(args, each.rewards()[0] if known is None else known) for known, each in pairs
        ]

    def _report(self, sample: Any, task: Found, score: float | None) -> PendingRewards:
        pending = self._neutral.expect([task], [sample.group_index])
        pending.report([score])
        if score is None:
            sample.remove_sample = True
            if sample.group_index is not None:
                self._to_revise.setdefault(sample.group_index, []).append((sample, pending))
        return pending


@functools.cache
def _scoring_for(options: str) -> _Scoring:
    return _Scoring(AsyncRewardFunction.from_config(json.loads(options)))


def _find_ours(
    function: AsyncRewardFunction, args: Namespace, samples: Sequence[Any]
) -> dict[int, Found]:
    """The tasks, by their samples' places, of all but those that slime's own rewards are for."""
    found = {}
    for place, sample in enumerate(samples):
        metadata = sample.metadata if isinstance(sample.metadata, dict) else {}
        if not metadata.get("rm_type"):
            task = function.lookup.find_label(sample.label, metadata)
            if args.rm_type and sample.label is not None and not _is_for_us(task, sample.label):
                warnings.warn(_HANDED_OVER.format(args.rm_type), stacklevel=1)
            else:
                found[place] = task
    return found


def _is_for_us(found: Found, label: object) -> bool:
    if isinstance(found.task, Environment):
        return is_surely_ours(found) or _is_a_record(label)
    return not found.is_absent and not isinstance(found.task, ForeignRow)


def _is_a_record(label: object) -> bool:
    """A stored task or a dataset's row, as against a final answer such as `{1, 2}`."""
    try:
        return isinstance(json.loads(label) if isinstance(label, str) else label, Mapping)
    except (ValueError, RecursionError):
        return False


async def _score_by_slime(args: Namespace, sample: Any) -> Any:
    from slime.rollout.rm_hub import async_rm

    args, sample = copy.copy(args), copy.copy(sample)
    args.custom_rm_path = sample.custom_rm_path = None
    value = await async_rm(args, sample)
    return value if isinstance(value, dict) else _keyed(args, value)


def _keyed(args: Namespace, value: float) -> float | dict[str, float]:
    """With `--reward-key`, slime looks each reward up in a dict."""
    if not args.reward_key:
        return value
    return dict.fromkeys([args.reward_key, args.eval_reward_key or args.reward_key], value)
