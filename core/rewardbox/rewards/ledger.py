"""Recent scores by group, by task and by family, and the groups that still have samples out."""

import threading
import time
from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from cachetools import LRUCache

PATIENCE = 120.0
"""The most seconds that a sample waits for its group. OpenRLHF gives up on a reply after 180."""

_MAX_GROUPS = _MAX_TASKS = 8192
_MAX_FAMILIES = 256
_MAX_SCORES = 256
# Few, since older ones come from an older policy.
_SCORES_OF_A_TASK = 16


class GroupKey(NamedTuple):
    """What the samples of one group have in common.

    Attributes:
        task: The task's digest.
        label: Whatever else tells the group apart, such as its prompt or its step.
    """

    family: str | None
    task: str
    label: Hashable


@dataclass(slots=True)
class _Group:
    last_seen: float
    pending: int = 0
    scores: deque[float] = field(default_factory=lambda: deque(maxlen=_MAX_SCORES))
    estimate: float | None = None

    def is_busy(self, now: float) -> bool:
        """A sample that has been out for too long may never come back."""
        return self.pending > 0 and now - self.last_seen < PATIENCE


class ScoreLedger:
    """Its methods never block, and take and give plain data, so it can live in another process.

    Args:
        pause: After a group has had no sample out for this many seconds, its key means a new one.
    """

    def __init__(self, pause: float) -> None:
        self._pause, self._lock = pause, threading.Lock()
        self._groups: LRUCache[GroupKey, _Group] = LRUCache(_MAX_GROUPS)
        self._tasks: LRUCache[Hashable, deque[float]] = LRUCache(_MAX_TASKS)
        self._guesses: LRUCache[str, float | None] = LRUCache(_MAX_TASKS)
        self._families: LRUCache[Hashable, deque[float]] = LRUCache(_MAX_FAMILIES)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts empty, since the samples that are out will report to the original."""
        return ScoreLedger, (self._pause,)

    def begin(self, keys: Sequence[GroupKey]) -> None:
        """Note that a sample of each of these groups is out."""
        with self._lock:
            now = time.monotonic()
            for key in keys:
                group = self._groups.get(key)
                if not group or (not group.is_busy(now) and now - group.last_seen >= self._pause):
                    group = self._groups[key] = _Group(now)
                group.pending += 1
                group.last_seen = now

    def finish(self, keys: Sequence[GroupKey], scores: Sequence[float | None]) -> None:
        """Note that these samples are back."""
        with self._lock:
            for key, score in zip(keys, scores, strict=True):
                group = self._group(key)
                group.pending = max(group.pending - 1, 0)
                group.last_seen = time.monotonic()
                if score is None:
                    continue
                group.scores.append(score)
                self._tasks.setdefault(key.task, deque(maxlen=_SCORES_OF_A_TASK)).append(score)
                self._families.setdefault(key.family, deque(maxlen=_MAX_SCORES)).append(score)

    def is_busy(self, keys: Sequence[GroupKey]) -> bool:
        """Whether any of these groups has a sample out."""
        with self._lock:
            return any(self._group(key).is_busy(time.monotonic()) for key in keys)

    def mean(self, key: GroupKey, default: float | None) -> float | None:
        """The group's mean score, or else its task's recent mean, its family's, or `default`."""
        with self._lock:
            group = self._group(key)
            if group.scores:
                return fmean(group.scores)
            # It is chosen once, since GRPO scales the least difference up to a whole advantage.
            if group.estimate is None:
                recent = self._tasks.get(key.task)
                group.estimate = fmean(recent) if recent else self._guess(key, default)
            return group.estimate

    def _guess(self, key: GroupKey, default: float | None) -> float | None:
        """A task that is never scored keeps one number, however far apart its samples come."""
        if self._guesses.get(key.task) is None:
            recent = self._families.get(key.family)
            self._guesses[key.task] = fmean(recent) if recent else default
        return self._guesses[key.task]

    def _group(self, key: GroupKey) -> _Group:
        return self._groups.get(key) or self._groups.setdefault(key, _Group(time.monotonic()))
