"""From rewards to advantages."""

import math
from collections.abc import Sequence


def group_advantages(
    rewards: Sequence[float | None], group_size: int | None = None, *, normalize: bool = True
) -> list[float]:
    """Each reward less its group's mean, over the group's standard deviation, as in GRPO.

    An unscored completion gets 0, and does not count towards either.

    >>> group_advantages([1.0, 0.0, None, 0.7, 0.7, 0.7], group_size=3)
    [1.0, -1.0, 0.0, 0.0, 0.0, 0.0]

    Args:
        rewards: Group after group.
        group_size: By default, they are all one group.
        normalize: Whether to divide by the standard deviation.
    """
    size = max(len(rewards), 1) if group_size is None else group_size
    if size < 1 or len(rewards) % size:
        raise ValueError(f"{len(rewards)} rewards do not make whole groups of {size}")
    advantages = []
    for start in range(0, len(rewards), size):
        group = rewards[start : start + size]
        scored = [float(reward) for reward in group if reward is not None] or [0.0]
        centre = scored[0] + sum(reward - scored[0] for reward in scored) / len(scored)
        variance = sum((reward - centre) ** 2 for reward in scored) / len(scored)
        # Rewards that differ only by rounding must not be scaled up to a full advantage.
        spread = max(math.sqrt(variance), 1e-8) if normalize else 1.0
        advantages += [0.0 if r is None else (float(r) - centre) / spread for r in group]
    return advantages
