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
        self._cheats, self._forgeable_passes = Counter[str](), 0

    def add(self, row: Mapping[str, Any]) -> None:
        self.statuses[row["status"]] += 1
        if row.get("cheat"):
            self._cheats[row["cheat"]] += 1
        self._forgeable_passes += row["status"] == "passed" and bool(row.get("forgeable"))
        if row["score"] is not None:
            task = id_text(row["task_id"])
            self._samples[task] += 1
            self._passes[task] += row["status"] == "passed"
            self._score += row["score"]
            if (speedup := row["reward_components"].get("speedup")) is not None:
                self._timed += 1
                self._faster.update(p for p in _USUAL_SPEEDUPS if speedup > p)

    def lines(self) -> list[str]:
        """Statuses, any signs of hacking, then the mean and pass@k of what was scored."""
        total = self.statuses.total()

        def share(name: str, count: int, note: str = "") -> str:
            return f"{name:<11}{count:>8,}  {count / total:6.1%}  {note}".rstrip()

        lines = [share(s, self.statuses[s]) for s in get_args(Status) if self.statuses[s]]
        if self._cheats or self._forgeable_passes:
            kinds = ", ".join(f"{kind} {count:,}" for kind, count in self._cheats.most_common())
            lines += ["", share("cheats", self._cheats.total(), kinds)]
            lines += [share("forgeable", self._forgeable_passes, "passes that could be faked")]
        if self._samples:
            lines += ["", f"{'mean score':<11}{self._score / self._samples.total():>8.4f}"]
            for k in (k for k in _USUAL_KS if k <= min(self._samples.values())):
                chances = [pass_at_k(n, self._passes[task], k) for task, n in self._samples.items()]
                lines.append(f"{f'pass@{k}':<11}{sum(chances) / len(chances):>8.4f}")
        if self._timed:
            for p in _USUAL_SPEEDUPS:  # KernelBench's fast_p
                lines.append(f"{f'fast_{p}':<11}{self._faster[p] / self._timed:>8.4f}")
        return lines
