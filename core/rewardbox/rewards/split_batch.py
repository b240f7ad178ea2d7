"""A group's mean when a trainer splits the group between its processes."""

import hashlib
import json
import logging
import sys
import threading
import time
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any, Self

from rewardbox.environment import Environment
from rewardbox.once import PerProcess
from rewardbox.rewards.ledger import PATIENCE
from rewardbox.rewards.neutral import PendingRewards, Scores, fill_unscored
from rewardbox.tasks.lookup.found import Found

logger = logging.getLogger(__name__)

Scored = list[tuple[str, float]]
"""Each score, after the name of its group."""

_STILL_SCORING = b"null"
# A trainer gathers its rewards after each batch, so only the last batch's notes are ever read.
_NOTES_KEPT = 256


class SplitBatch:
    """This process's part of a batch. Open it before scoring, and leave it in a `with` block.

    Each process leaves its scores in the key-value store of `torch.distributed`, and only one with
    an unscored sample waits for the others. A collective call would hang for good if any process
    skipped the reward, or if two async rewards ended in different orders.

    >>> from rewardbox import load_environment
    >>> with SplitBatch("rewardbox") as batch:
    ...     batch.fill([Found(load_environment("two_sum"))] * 4, "aaab", [1, 0, None, None])
    [1, 0, 0.5, None]

    Args:
        name: The reward's name, which is the same in every process.
        fixed: The user's `unscored_reward`, which takes the place of any mean.
        step: The trainer's step, if it is known.
        in_every_process: Whether the trainer makes this call in all of its processes.
    """

    def __init__(
        self,
        name: str,
        fixed: float | None = None,
        *,
        step: object = None,
        in_every_process: bool = False,
    ) -> None:
        self._fixed = fixed
        is_split = in_every_process and fixed is None and _has_other_processes()
        self._notes = _Notes(name, step) if is_split else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._notes:
            self._notes.leave([])  # so that nobody waits for a call that has failed

    def fill(
        self, tasks: Sequence[Found], prompts: Sequence[object], scores: Scores
    ) -> list[float | None]:
        """Give each unscored sample the mean of those with its task and prompt, in any process.

        A group with no score keeps `None` in every process, which favours none of its samples.
        """
        if not self._notes and None not in scores:
            return list(scores)
        groups = [_group_of(found, prompt) for found, prompt in zip(tasks, prompts, strict=True)]
        elsewhere: Scored = []
        if self._notes:
            pairs = zip(groups, scores, strict=True)
            self._notes.leave([(group, score) for group, score in pairs if score is not None])
            elsewhere = self._notes.read_others() if None in scores else []
        all_groups = [*groups, *(group for group, _ in elsewhere)]
        all_scores = [*scores, *(score for _, score in elsewhere)]
        return fill_unscored(all_scores, all_groups, self._fixed)[: len(scores)]


class _Notes:
    """What the processes tell each other about one call of one reward."""

    _lock = PerProcess(threading.Lock)
    last_step: object = None
    # The count starts again at each step, so a call that one process skips spoils no later step.
    _calls: Counter[str] = Counter()  # noqa: RUF012
    _left: deque[str] = deque()  # noqa: RUF012

    def __init__(self, name: str, step: object) -> None:
        distributed = _distributed()
        self._store = distributed.distributed_c10d._get_default_store()
        with self._lock():
            if is_new_step := step != _Notes.last_step:
                _Notes.last_step = step
                self._calls.clear()
            while len(self._left) > (0 if is_new_step else _NOTES_KEPT):
                self._store.delete_key(self._left.popleft())
            self._calls[name] += 1
            call = f"rewardbox/{name}/{step}/{self._calls[name]}"
            self._others = [f"{call}/{rank}" for rank in range(distributed.get_world_size())]
            self._own = self._others.pop(distributed.get_rank())
            self._left.append(self._own)
        self._store.set(self._own, _STILL_SCORING)
        self._has_left_scores = False

    def leave(self, scored: Scored) -> None:
        """Only the first call counts."""
        if not self._has_left_scores:
            self._has_left_scores = True
            self._store.set(self._own, json.dumps(scored))

    def read_others(self) -> Scored:
        started = time.monotonic()
        return [pair for key in self._others for pair in self._read(key, started)]

    def _read(self, key: str, started: float) -> Scored:
        """The trainer waits for a process that is scoring, but one that has not begun may never."""
        while True:
            has_begun = self._store.check([key])
            if has_begun and (note := self._store.get(key)) != _STILL_SCORING:
                return [(group, score) for group, score in json.loads(note)]
            limit = self._store.timeout.total_seconds() if has_begun else PATIENCE
            if time.monotonic() - started >= limit:
                logger.warning("No scores came as %s, so a group's mean may lack some.", key)
                return []
            time.sleep(PendingRewards.poll_seconds)


def _distributed() -> Any:
    """A trainer that has several processes has imported it, and no other program needs it."""
    return sys.modules.get("torch.distributed")


def _has_other_processes() -> bool:
    distributed = _distributed()
    is_running = distributed and distributed.is_available() and distributed.is_initialized()
    return bool(is_running and distributed.get_world_size() > 1)


def _group_of(found: Found, prompt: object) -> str:
    task = found.task.digest if isinstance(found.task, Environment) else None
    return hashlib.sha256(ascii((task, prompt)).encode()).hexdigest()[:32]
