"""How near one config is to another, and which ones Triton refuses."""

import math
from collections.abc import Collection, Mapping
from typing import Any

# A halving or a doubling of a key multiplies the reward by 2 to the minus this.
DEFAULT_WEIGHTS = {
    "BLOCK_SIZE_M": 1.0,
    "BLOCK_SIZE_N": 1.0,
    "BLOCK_SIZE_K": 0.5,
    "GROUP_SIZE_M": 0.1,
    "num_warps": 0.5,
    "num_stages": 0.5,
}

_MAX_WARPS = 32  # 1,024 threads
_MAX_TILE = 1 << 20  # Triton's limit on the elements of a tensor
_MAX_VALUE = (1 << 31) - 1


def default_weight(key: str) -> float:
    """Other kernels name their tiles `BLOCK_M`, `BLOCK_SIZE` and so on."""
    like = "BLOCK_SIZE_K" if key.endswith("_K") else "BLOCK_SIZE_M"
    return DEFAULT_WEIGHTS.get(like if key.startswith("BLOCK") else key, 0.0)


def refusal(
    config: Mapping[str, Any], best: Mapping[str, Any], keys: Collection[str]
) -> str | None:
    """Why a config cannot be launched. Whatever the best config has is known to work."""
    for key in keys:
        value = config.get(key)
        if type(value) is not type(best[key]):
            return f"{key} is missing" if key not in config else f"{key} is of the wrong type"
        if value == best[key] or type(value) is not int:
            continue
        is_size = key.startswith("BLOCK") or key == "num_warps"
        least = 1 if is_size or key in DEFAULT_WEIGHTS else 0
        most = _MAX_WARPS if key == "num_warps" else _MAX_VALUE
        if not least <= value <= most:
            return f"{key} must be from {least} to {most:,}"
        if is_size and value & (value - 1):
            return f"{key} must be a power of two"
    sides = sorted(config[k] for k in keys if k.startswith("BLOCK") and type(config[k]) is int)
    is_best = all(config[key] == best[key] for key in keys)
    if math.prod(sides[-2:]) > _MAX_TILE and not is_best:
        return f"a tile has over {_MAX_TILE:,} elements"
    return None


def closeness(value: Any, best: Any) -> float:
    """The smaller over the larger: 2 to the minus their log distance. 0 counts as a half."""
    if value == best or type(best) is not int:
        return float(value == best)
    low, high = sorted(max(number, 0.5) for number in (value, best))
    return float(low / high)
