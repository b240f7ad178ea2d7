"""Printing a figure beside its goal."""

from collections.abc import Callable

ROUNDS = 3


def compare(
    title: str,
    goal: float,
    ours: Callable[[], float],
    theirs: Callable[[], float],
    rounds: int = ROUNDS,
) -> None:
    """Take turns, so that the machine's noise falls on both, and show the median round."""
    pairs = sorted(((ours(), theirs()) for _ in range(rounds)), key=lambda pair: pair[0] / pair[1])
    our, their = pairs[rounds // 2]
    verdict = "met" if our / their >= goal else "MISSED"
    print(
        f"{title:<44}{our:>7.1f}/s {their:>7.1f}/s {our / their:>7.2f}x  goal {goal:.3g}x {verdict}"
    )


def show(title: str, value: float, unit: str, goal: float, met: bool) -> None:
    print(f"{title:<44}{value:>7.2f} {unit:<22}goal {goal:g} {'met' if met else 'MISSED'}")
