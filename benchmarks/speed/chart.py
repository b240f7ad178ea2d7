"""A picture of the comparisons that a run has made."""

from pathlib import Path

from matplotlib.figure import Figure


def draw(rows: dict[str, tuple[float, float]], path: Path) -> None:
    figure = Figure(figsize=(7.5, 4), layout="constrained")
    axes = figure.subplots()
    for side, (label, colour) in enumerate([("rewardbox", "#0072b2"), ("the other", "#b8bec6")]):
        places = [number + 0.4 * side - 0.2 for number in range(len(rows))]
        bars = axes.barh(places, [r[side] for r in rows.values()], 0.38, color=colour, label=label)
        axes.bar_label(bars, fmt="%.0f", padding=3)
    axes.set_yticks(range(len(rows)), [title.replace(", against", ",\nagainst") for title in rows])
    axes.set(xlabel="Completions a second, with two workers")
    axes.invert_yaxis()
    axes.margins(x=0.08)
    axes.legend(frameon=False, loc="lower right")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)
