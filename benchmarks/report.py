"""Printing a figure beside its goal."""

from collections.abc import Callable

ROUNDS = 3
COMPARED: dict[str, tuple[float, float]] = {}


def compare(
    title: str,
    goal: float,
    ours: Callable[[], float],
    theirs: Callable[[], float],
    rounds: int = ROUNDS,
) -> None:
    """Take turns, so that the machine's noise falls on both, and show the median round."""
    show_median(title, goal, [(ours(), theirs()) for _ in range(rounds)])


def show_median(title: str, goal: float, pairs: list[tuple[float, float]]) -> None:
    our, their = COMPARED[title] = sorted(pairs, key=lambda p: p[0] / p[1])[len(pairs) // 2]
    verdict = "met" if our / their >= goal else "MISSED"
    print(
        f"{title:<44}{our:>7.1f}/s {their:>7.1f}/s {our / their:>7.2f}x  goal {goal:.3g}x {verdict}"
    )


def show(title: str, value: float, unit: str, goal: float, met: bool) -> None:
    print(f"{title:<44}{value:>7.2f} {unit:<22}goal {goal:g} {'met' if met else 'MISSED'}")
