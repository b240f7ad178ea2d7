"""What the launches of one run have touched."""

import numpy as np

from rewardbox_envs.kernel.exchange.replies import Use
from rewardbox_envs.kernel.runner.simulator.numbers import Array

_WIDEST_ELEMENT = 8


class Footprints:
    """Only a detailed one keeps track of tensors, which doubles the cost of a load.

    Attributes:
        hint: A sentence on something that they did and that may spoil the result.
        products: Their multiplications.
    """

    def __init__(self, *, is_detailed: bool = False) -> None:
        self.is_detailed, self.hint, self.products = is_detailed, "", 0
        self._maps: dict[tuple[int, str], Array] = {}
        self._uses: dict[tuple[Use, int], int] = {}

    def map_for(self, use: Use, storage: int, size: int) -> Array:
        """A byte for each of the storage's, which an access of that kind sets."""
        self._uses[use, storage] = size
        if (key := (storage, use[2])) not in self._maps:
            self._maps[key] = np.zeros(size + -size % _WIDEST_ELEMENT, np.uint8)
        return self._maps[key]

    def bytes_read(self, storage: int) -> int:
        return int(np.count_nonzero(self._maps.get((storage, "reads"), ())))

    def uses(self) -> list[tuple[Use, bool]]:
        return [
            (use, bool(self._maps[storage, use[2]][:size].all()))
            for (use, storage), size in self._uses.items()
        ]
