"""A reward for an unscored sample that neither favours nor punishes it."""

import functools
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from statistics import fmean
from typing import Self

from rewardbox.environment import Environment
from rewardbox.once import PerProcess
from rewardbox.rewards.ledger import PATIENCE, GroupKey, ScoreLedger
from rewardbox.tasks.lookup.found import Found

Scores = Sequence[float | None]

# A sample may fail before the others of its group have reached us at all.
_LEAST_WAIT = 1.0
# A group's rollouts end closer together than this, and two steps of training further apart.
_PAUSE_BETWEEN_GROUPS = 30.0


def fill_unscored(
    scores: Sequence[float | None], groups: Sequence[Hashable], fixed: float | None = None
) -> list[float | None]:
    """Replace each `None` with `fixed`, or else with its group's mean, which gives no advantage.

    >>> fill_unscored([1, 0, None, None], "aaab")
    [1, 0, 0.5, None]
    """
    if fixed is not None:
        return [fixed if score is None else score for score in scores]
    scored = defaultdict(list)
    for group, score in zip(groups, scores, strict=True):
        if score is not None:
            scored[group].append(score)
    means = {group: fmean(values) for group, values in scored.items()}
    pairs = zip(groups, scores, strict=True)
    return [means.get(group) if score is None else score for group, score in pairs]


class NeutralRewards:
    """Gives an unscored sample its group's mean, or else the recent mean of its task or family.

    Threads may share one, and it can be pickled.

    >>> from rewardbox import load_environment
    >>> neutral, task = NeutralRewards(), Found(load_environment("two_sum"))
    >>> first, second = neutral.expect([task], ["a prompt"]), neutral.expect([task], ["a prompt"])
    >>> first.report([None])
    >>> second.report([0.75])
    >>> first.rewards()
    [0.75]

    Args:
        fixed: The user's `unscored_reward`, which takes the place of all that.
        pause: After a group has had no sample out for this many seconds, its task and label mean a
            new group. Give 0 if all of a group's samples are expected before any is scored.
        make_ledger: Makes what keeps the scores from `pause`, for several processes to share one.
    """

    def __init__(
        self,
        fixed: float | None = None,
        *,
        pause: float = _PAUSE_BETWEEN_GROUPS,
        make_ledger: Callable[[float], ScoreLedger] = ScoreLedger,
    ) -> None:
        self._fixed, self._ledger = fixed, PerProcess(functools.partial(make_ledger, pause))

    def expect(self, tasks: Sequence[Found], labels: Sequence[Hashable]) -> "PendingRewards":
        """Announce samples as early as possible. Those of one task and label are a group."""
        return PendingRewards(self._ledger(), self._fixed, tasks, labels)


class PendingRewards:
    """Samples that are being scored. Leaving a `with` block reports any that were not, as unscored.

    Attributes:
        poll_seconds: How long to sleep between calls of `is_ready`.
    """

    poll_seconds = 0.05

    def __init__(
        self,
        ledger: ScoreLedger,
        fixed: float | None,
        tasks: Sequence[Found],
        labels: Sequence[Hashable],
    ) -> None:
        self._ledger, self._fixed, self._tasks = ledger, fixed, tasks
        # A broken task has no key: its whole group is unscored, so any one number is neutral.
        self._keys = {
            place: GroupKey(found.family, found.task.digest, label)
            for place, (found, label) in enumerate(zip(tasks, labels, strict=True))
            if fixed is None and isinstance(found.task, Environment)
        }
        self._scores: Scores = [None] * len(tasks)
        self._reported_at: float | None = None
        if self._keys:
            ledger.begin(list(self._keys.values()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.report(self._scores)

    def report(self, scores: Scores) -> None:
        """Give each sample's score, or `None`. Only the first report counts."""
        if self._reported_at is not None:
            return
        self._reported_at, self._scores = time.monotonic(), scores
        if self._keys:
            self._ledger.finish(list(self._keys.values()), [scores[place] for place in self._keys])
        if None in scores:
            groups = [self._keys.get(place, place) for place in range(len(scores))]
            self._scores = fill_unscored(scores, groups, self._fixed)

    def is_ready(self) -> bool:
        """Whether there is nothing more to wait for. A sample that has reported holds up nobody."""
        if self._reported_at is None:
            raise RuntimeError("report the scores before waiting for the rest of their groups")
        keys = [key for place, key in self._keys.items() if self._scores[place] is None]
        waited = time.monotonic() - self._reported_at
        if not keys or waited >= PATIENCE:
            return True
        return waited >= _LEAST_WAIT and not self._ledger.is_busy(keys)

    def wait(self) -> None:
        """Block until `is_ready`."""
        while not self.is_ready():
            time.sleep(self.poll_seconds)

    def rewards(self) -> list[float]:
        """As things stand. With no score to go by, an unscored sample is paid as no answer is."""
        pairs = zip(self._tasks, self._scores, strict=True)
        defaults = [_score_of_no_answer(found) if score is None else None for found, score in pairs]
        return [float(reward or 0) for reward in self.means(defaults)]

    def means(self, defaults: Scores) -> list[float | None]:
        """Each sample's score, or else the nearest mean that is known, or else its default."""
        rewards = list(self._scores)
        for place, key in self._keys.items():
            if rewards[place] is None:
                rewards[place] = self._ledger.mean(key, defaults[place])
        return rewards


def _score_of_no_answer(found: Found) -> float | None:
    return found.task.no_answer("").score if isinstance(found.task, Environment) else None
