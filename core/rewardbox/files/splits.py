"""Choosing what to hold out."""

import hashlib
from collections.abc import Iterable


def hold_out(keys: Iterable[str], share: float, seed: int) -> set[str]:
    """That share of the distinct keys, whatever their order: at least one, but never all."""
    if not 0 <= share < 1:
        raise ValueError(f"the share to hold out must be at least 0 and below 1, not {share}")
    ranked = sorted(set(keys), key=lambda key: hashlib.sha256(f"{seed} {key}".encode()).digest())
    wanted = max(round(share * len(ranked)), 1) if share else 0
    return set(ranked[: min(wanted, len(ranked) - 1)])


class Groups:
    """Keys that are joined, directly or through others. It is a union-find structure."""

    def __init__(self) -> None:
        self._parents: dict[str, str] = {}

    def join(self, one: str, other: str) -> None:
        least, most = sorted((self.leader(one), self.leader(other)))
        if least != most:
            self._parents[most] = least

    def leader(self, key: str) -> str:
        """The least key of its group, which does not depend on the order of the joins."""
        path = []
        while key in self._parents:
            path.append(key)
            key = self._parents[key]
        for passed in path:  # so that a long chain is walked only once
            self._parents[passed] = key
        return key
