"""What is installed. All that extends core, ours or a stranger's, comes through entry points."""

import functools
import warnings
from importlib import metadata
from typing import Any, Literal, get_args

from packaging.version import Version

from rewardbox.errors import BrokenEntryPoint

Group = Literal[
    "kinds",
    "tasks",
    "formats",
    "folders",
    "sources",
    "backends",
    "commands",
    "exporters",
    "kept_rows",
    "carried_columns",
    "languages",
]

_OURS = ("rewardbox.", "rewardbox_envs.")


def names(group: Group) -> list[str]:
    """Ours come first, so that they win a tie, and no other package changes what a row means."""
    return sorted(_entry_points()[group], key=lambda name: (not is_ours(group, name), name))


def is_ours(group: Group, name: str) -> bool:
    """False only for what another package has registered."""
    point = _entry_points()[group].get(name)
    return point is None or point.value.startswith(_OURS)


@functools.cache
def load(group: Group, name: str) -> Any:
    """What is registered under a name. Raises `BrokenEntryPoint` if it cannot be imported."""
    point = _entry_points()[group][name]
    try:
        return point.load()
    except Exception as error:
        raise BrokenEntryPoint(describe_failure(group, name, error)) from error


@functools.cache
def load_all(group: Group, expected: type = object) -> dict[str, Any]:
    """All that is registered in a group. What cannot be imported is left out, with a warning."""
    loaded = {}
    for name in names(group):
        try:
            if not isinstance(found := load(group, name), expected):
                mistake = TypeError(f"it is not a {expected.__name__}")
                raise BrokenEntryPoint(describe_failure(group, name, mistake))
            loaded[name] = found
        except BrokenEntryPoint as error:
            warnings.warn(f"{error} It is left out.", stacklevel=2)
    return loaded


def describe_failure(group: Group, name: str, error: Exception) -> str:
    point = _entry_points()[group][name]
    package = point.dist.name if point.dist else point.value
    return (
        f"The entry point {name!r} in {point.group} is broken ({error!r}): "
        f"reinstall or remove {package}."
    )


def installed_if_older(package: str, release: str) -> str | None:
    """A package's version if it is installed and older than `release`. Nothing is imported."""
    try:
        installed = metadata.version(package)
    except metadata.PackageNotFoundError:
        return None
    is_older = Version(Version(installed).base_version) < Version(release)
    return installed if is_older else None


@functools.cache
def _entry_points() -> dict[str, dict[str, metadata.EntryPoint]]:
    installed = metadata.entry_points()
    return {
        group: {point.name: point for point in installed.select(group=f"rewardbox.{group}")}
        for group in get_args(Group)
    }
