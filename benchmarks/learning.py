"""Draw the held-out curves of runs of examples/learning/train.py: `learning.py PICTURE RUN...`."""

import json
import math
import sys
from pathlib import Path

from matplotlib.figure import Figure


def draw(picture: Path, *runs: Path) -> None:
    figure = Figure(figsize=(5.2 * len(runs), 2.5), layout="constrained")
    for axes, run in zip(figure.subplots(1, len(runs), squeeze=False)[0], runs, strict=True):
        summary = json.loads((run / "summary.json").read_text())
        curve = summary["held_out"]
        name, score = max(summary["lazy"].items(), key=lambda policy: policy[1])
        axes.plot([*map(int, curve)], [*curve.values()], "o-", color="#0072b2", clip_on=False)
        axes.axhline(score, color="#616e7c", linestyle="--", linewidth=0.8)
        place = (0.98, score), (0, -11), ("axes fraction", "data"), "offset points"
        axes.annotate(f"the best lazy policy: {name}", *place, ha="right")
        axes.set(
            xlabel="GRPO step", ylabel="Held-out reward", ylim=(0, math.ceil(max(curve.values())))
        )
        axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    draw(*map(Path, sys.argv[1:]))
