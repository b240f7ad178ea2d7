"""Choosing what to hold out."""

import hashlib
from collections.abc import Iterable


def hold_out(keys: Iterable[str], share: float, seed: int) -> set[str]:
    """That share of the distinct keys, whatever their order: at least one, but never all."""
    if not 0 <= share < 1:
        raise ValueError(f"the share to hold out must be at least 0 and below 1, not {share}")
    ranked = sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    return set(ranked[: min(max(round(share * len(ranked)), share > 0), len(ranked) - 1)])
