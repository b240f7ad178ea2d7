"""One call from TRL: its rows, its hooks for metrics, and the rewards that go back."""

import functools
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

from rewardbox import AsyncRewardFunction, BatchResult, Completion, RewardFunction
from rewardbox.plugin import Found, OurRows, SplitBatch, installed_if_older, shares, status_flags
from rewardbox_trl.templates import ChatTemplate

Reward = RewardFunction | AsyncRewardFunction

# What TRL passes besides the dataset's columns.
_NOT_COLUMNS = {"completion_ids", "environments", "log_extra", "log_metric", "trainer_state"}


class Call:
    ours: OurRows

    def __init__(
        self, reward: Reward, completions: Sequence[Completion], kwargs: dict[str, Any]
    ) -> None:
        self._reward, self._kwargs, self._started = reward, kwargs, time.perf_counter()
        self.completions, self.prompts = completions, kwargs.get("prompts")
        self.step = getattr(kwargs.get("trainer_state"), "global_step", None)

    def split(self, name: str) -> SplitBatch:
        """`AsyncGRPOTrainer` and a user's own code may call a reward in one process alone.

        The other trainers pass their state, or in TRL 0.19 the tokens, from the main thread.
        """
        given, is_main_thread = self._kwargs, threading.current_thread() is threading.main_thread()
        in_all = "trainer_state" in given or ("completion_ids" in given and is_main_thread)
        fixed = self._reward.unscored_reward
        return SplitBatch(name, fixed, step=self.step, in_every_process=in_all)

    def find_rows(self) -> list[Found]:
        kept = {name: value for name, value in self._kwargs.items() if name not in _NOT_COLUMNS}
        columns = {"prompt": kept.pop("prompts", None), **kept}  # TRL has renamed it
        return self._reward.find_rows(len(self.completions), columns)

    def find_ours(self) -> None:
        self.ours = self._reward.ours_among(self.find_rows(), self.prompts)

    def to_score(self) -> dict[str, Any]:
        """The arguments of `run_batch`."""
        completions = self.ours.of(self.completions)
        prompts = self.ours.of(self.prompts) if self.prompts else None
        if template := ChatTemplate.behind(self._kwargs.get("log_metric")):
            prompts = prompts and template.applied_to(prompts, completions)
            if tokens := self._kwargs.get("completion_ids"):
                completions = template.with_marks(completions, self.ours.of(tokens))
        rows = {"tasks": self.ours.found, "completions": completions}
        return rows | {"step": self.step, "prompts": prompts}

    def report(self, batch: BatchResult) -> None:
        name, statuses = self._reward.__name__, [result.status for result in batch.results]
        if self.ours.size and (log_metric := self._kwargs.get("log_metric")):
            metrics: dict[str, float] = {}
            if statuses or not _ranks_may_log_apart():
                metrics = shares([*map(status_flags, batch.results)])
            if _ranks_may_log_apart():
                metrics |= _means_by_family(self.ours.found, batch)
            for key, value in {**metrics, "seconds": time.perf_counter() - self._started}.items():
                log_metric(f"{name}/{key}", value)
        if log_extra := self._kwargs.get("log_extra"):
            log_extra(f"{name}/status", [status or "" for status in self.ours.spread(statuses)])

    def rewards(self, split: SplitBatch, scores: list[float | None]) -> list[float | None]:
        """Beside a second reward TRL counts `None` as 0, which would punish an unscored row."""
        prompts = self.prompts or self._kwargs.get("prompt") or [None] * self.ours.size
        return self.ours.spread(split.fill(self.ours.found, self.ours.of(prompts), scores))


@functools.cache
def _ranks_may_log_apart() -> bool:
    """Older releases gather metrics name by name, and hang if the ranks' names differ."""
    return not installed_if_older("trl", "1.20")


def _means_by_family(found: Sequence[Found], batch: BatchResult) -> dict[str, float]:
    scores = defaultdict(list)
    for each, score in zip(found, batch.scores, strict=True):
        if score is not None:
            scores[each.family].append(score)
    return {f"score/{family}": fmean(values) for family, values in scores.items()}
