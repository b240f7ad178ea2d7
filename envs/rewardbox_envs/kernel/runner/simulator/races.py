"""Finding two programs of a launch that touch one element, where their order would matter."""

from collections.abc import Callable

import numpy as np

from rewardbox_envs.kernel.runner.simulator.numbers import Array

_NOBODY, _SEVERAL = -1, -2
# An update is an atomic.
_CLASHES = {
    "reads": ("writes", "updates"),
    "writes": ("reads", "writes", "updates"),
    "updates": ("reads", "writes"),
}


class Claims:
    """For each element of a buffer, the program that has read it, written it or updated it."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._programs: dict[str, Array] = {}

    def add(
        self, how: str, places: Array, who: Array, differs: Callable[[], Array] | None
    ) -> str | None:
        """Gives what another program does that clashes with this, if one does.

        `differs` says which writes would change what is there. The others are harmless.
        """
        for other in filter(self._programs.__contains__, _CLASHES[how]):
            earlier = self._programs[other][places]
            clashes = (earlier != _NOBODY) & (earlier != who)
            if clashes.any() and (differs is None or (clashes & differs()).any()):
                return other
        if how not in self._programs:
            self._programs[how] = np.full(self._size, _NOBODY, np.int32)
        programs = self._programs[how]
        earlier = programs[places]
        programs[places] = who
        is_shared = (programs[places] != who) | ((earlier != _NOBODY) & (earlier != who))
        programs[places[is_shared]] = _SEVERAL
        return None
