"""Everything that extends core, ours or a stranger's, arrives through these entry points."""

import functools
from importlib import metadata
from typing import Any, Literal, get_args

Group = Literal["kinds", "tasks", "formats", "backends", "commands", "exporters"]

_OURS = ("rewardbox.", "rewardbox_envs.")


def names(group: Group) -> list[str]:
    """Ours come first, so that they win a tie, and no other package changes what a row means."""
    points = _entry_points()[group]
    return sorted(points, key=lambda name: (not points[name].module.startswith(_OURS), name))


@functools.cache
def load(group: Group, name: str) -> Any:
    return _entry_points()[group][name].load()


@functools.cache
def _entry_points() -> dict[str, dict[str, metadata.EntryPoint]]:
    installed = metadata.entry_points()
    return {
        group: {point.name: point for point in installed.select(group=f"rewardbox.{group}")}
        for group in get_args(Group)
    }
