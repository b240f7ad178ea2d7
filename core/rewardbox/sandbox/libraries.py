"""Finding the files of the libraries that a task allows, without importing them."""

import contextlib
import functools
import importlib.util
import os
import re
import sys
from importlib import metadata

from rewardbox.errors import InvalidTask


@functools.cache
def library_paths(modules: tuple[str, ...]) -> list[str]:
    """The top-level files and folders of `modules` and of everything that they require."""
    paths: list[str] = []
    seen: set[str] = set()
    for name in sorted({module.partition(".")[0] for module in modules} - sys.stdlib_module_names):
        spec = importlib.util.find_spec(name)
        if spec is None:
            raise InvalidTask(f"the task allows {name!r}, which is not installed: install it")
        paths += spec.submodule_search_locations or [spec.origin or ""]
        paths += _installed_paths(name, seen) or [
            path
            for distribution in metadata.packages_distributions().get(name, [])
            for path in _installed_paths(distribution, seen)
        ]
    return sorted(filter(os.path.exists, set(paths)))


def _installed_paths(name: str, seen: set[str]) -> list[str]:
    if name in seen:
        return []
    seen.add(name)
    try:
        distribution = metadata.distribution(name)
    except metadata.PackageNotFoundError:
        return []
    record = distribution.read_text("RECORD") or ""
    tops = set(re.findall(r"^[^/,\n]+", record, re.MULTILINE)) - {"..", "__pycache__"}
    paths = [str(distribution.locate_file(top)) for top in tops]
    for required in required_by(distribution):
        paths += _installed_paths(required, seen)
    return paths


def required_by(distribution: metadata.Distribution) -> list[str]:
    """The packages that one needs on this machine, leaving out those of its extras."""
    # Here, since it takes 20 ms to import, and most runs need no library.
    from packaging.requirements import InvalidRequirement, Requirement

    names = []
    for line in distribution.requires or []:
        with contextlib.suppress(InvalidRequirement):
            requirement = Requirement(line)
            if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
                names.append(requirement.name)
    return names
