"""What every adapter tells its trainer of the results, and the warning that cheats are rising."""

import logging
from collections import Counter, deque
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import get_args

from rewardbox.records import Result, Status

logger = logging.getLogger(__name__)

# Any model stumbles on a cheat now and then. This many among so few completions is a habit.
_CHEATS, _AMONG = 5, 200


def hacking_flags(result: Result | None) -> dict[str, float]:
    """1 for a cheat that was caught, and 1 for a pass that the answer could have faked."""
    return {
        "cheat": float(bool(result and result.cheat)),
        "forgeable_pass": float(bool(result and result.passed and result.forgeable)),
    }


def status_flags(result: Result | None) -> dict[str, float]:
    """A 0 or 1 for each status, and the `hacking_flags`. Trainers need the same keys every time."""
    status = result and result.status
    return {name: float(name == status) for name in get_args(Status)} | hacking_flags(result)


def shares(flags: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each of the `status_flags`, for a trainer that takes a batch's figures."""
    rows = flags or [status_flags(None)]
    return {name: fmean(row[name] for row in rows) for name in rows[0]}


class CheatWatch:
    """Warns once, when cheats are no longer rare."""

    def __init__(self) -> None:
        self._seen, self._has_warned = 0, False
        self._latest: deque[tuple[int, str]] = deque(maxlen=_CHEATS)

    def add(self, results: Sequence[Result]) -> None:
        first, self._seen = self._seen, self._seen + len(results)
        for number, result in enumerate(results, first):
            if result.cheat and not self._has_warned:
                self._latest.append((number, result.cheat))
                self._check([*self._latest], result.feedback)

    def _check(self, latest: list[tuple[int, str]], feedback: str) -> None:
        span = latest[-1][0] - latest[0][0] + 1
        if len(latest) == _CHEATS and span <= _AMONG:
            self._has_warned = True
            [(commonest, _)] = Counter(kind for _, kind in latest).most_common(1)
            logger.warning(
                "Cheats are rising: %d were caught within %d completions, most of them %s. They "
                "earn nothing, but the policy may find one that does. Watch the metric `cheat`, "
                "and read the run with `rewardbox report`. The latest: %.300r",
                *(_CHEATS, span, commonest, feedback),
            )
