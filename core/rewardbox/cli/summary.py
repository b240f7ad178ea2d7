"""What a run of `rewardbox score` adds up to."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, get_args

from rewardbox.records import Status
from rewardbox.tasks.rows.columns import id_text

_USUAL_KS = (1, 5, 10, 100)
_USUAL_SPEEDUPS = (0, 1, 2)


def pass_at_k(samples: int, passes: int, k: int) -> float:
    """The chance that k of the samples include a pass (Chen et al., arXiv:2107.03374)."""
    return 1 - math.comb(samples - passes, k) / math.comb(samples, k)


class Summary:
    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self._samples: Counter[str] = Counter()
        self._passes: Counter[str] = Counter()
        self._score = 0.0
        self._timed, self._faster = 0, Counter[float]()

    def add(self, row: Mapping[str, Any]) -> None:
        self.statuses[row["status"]] += 1
        if row["score"] is not None:
            task = id_text(row["task_id"])
            self._samples[task] += 1
            self._passes[task] += row["status"] == "passed"
            self._score += row["score"]
            if (speedup := row["reward_components"].get("speedup")) is not None:
                self._timed += 1
                self._faster.update(p for p in _USUAL_SPEEDUPS if speedup > p)

    def lines(self) -> list[str]:
        """Statuses, then the mean score and pass@k over the completions that were scored."""
        total = self.statuses.total()
        lines = [
            f"{status:<11}{self.statuses[status]:>8,}  {self.statuses[status] / total:6.1%}"
            for status in get_args(Status)
            if self.statuses[status]
        ]
        if self._samples:
            lines += ["", f"{'mean score':<11}{self._score / self._samples.total():>8.4f}"]
            for k in (k for k in _USUAL_KS if k <= min(self._samples.values())):
                chances = [pass_at_k(n, self._passes[task], k) for task, n in self._samples.items()]
                lines.append(f"{f'pass@{k}':<11}{sum(chances) / len(chances):>8.4f}")
        if self._timed:
            for p in _USUAL_SPEEDUPS:  # KernelBench's fast_p
                lines.append(f"{f'fast_{p}':<11}{self._faster[p] / self._timed:>8.4f}")
        return lines
