"""The tasks that have a name of their own, ours or another package's."""

import functools
import numbers
from typing import Any

from rewardbox import registry
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.tasks.rows.overrides import Overrides, with_overrides


def list_environments() -> list[str]:
    """The names of the built-in tasks."""
    return registry.names("tasks")


def built_in_task(name: str, seed: Any = None) -> Environment:
    """`seed` draws fresh cases. It may be any cell of a file."""
    is_usable = isinstance(seed, numbers.Real | str | None)
    if not is_usable:
        raise InvalidTask(f"seed must be a number or text, not {seed!r:.40}")
    return _make(name, seed)


def built_in_with(name: str, overrides: Overrides) -> Environment:
    """The task with those of the overrides that are for it. `seed` always is."""
    return with_overrides(built_in_task(name, overrides.get("seed")), overrides)


@functools.lru_cache(64)
def _make(name: str, seed: Any) -> Environment:
    make = registry.load("tasks", name)
    try:
        env: Environment = make() if seed is None else make(seed=seed)
    except (TypeError, OverflowError) as error:
        raise InvalidTask(f"{name} cannot be made with seed={seed}: {error}") from error
    return env
