"""The tasks that have a name of their own, ours or another package's."""

import functools
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rewardbox import registry
from rewardbox.environment import Environment
from rewardbox.errors import InvalidTask
from rewardbox.tasks.overrides import Overrides, with_overrides


def list_environments() -> list[str]:
    """The names of the built-in tasks."""
    return registry.names("tasks")


def built_in_task(name: str, seed: Any = None) -> Environment:
    """`seed` draws fresh cases. It may be a cell of a file, such as `"7"` or `7.0`."""
    return _make(name, None if seed is None else _as_seed(seed))


def built_in_with(name: str, overrides: Overrides) -> Environment:
    """The task with those of the overrides that are for it. `seed` always is."""
    return with_overrides(built_in_task(name, overrides.get("seed")), overrides)


def _as_seed(cell: Any) -> int:
    try:
        return cell if type(cell) is int else TypeAdapter(int).validate_python(cell)
    except ValidationError:
        raise InvalidTask(f"seed must be a whole number, not {cell!r:.40}") from None


@functools.lru_cache(64)
def _make(name: str, seed: int | None) -> Environment:
    make = registry.load("tasks", name)
    try:
        env: Environment = make() if seed is None else make(seed=seed)
    except TypeError as error:
        raise InvalidTask(f"{name} cannot be made with seed={seed}: {error}") from error
    return env
