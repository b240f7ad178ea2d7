"""Which libraries a task's code asks for, and what to say when one is missing."""

import importlib.util
import re
import sys
from collections.abc import Collection, Iterable

# These come with rewardbox, so no task depends on the machine for them.
OUR_OWN = ("numpy", "sortedcontainers")

_MODULE = r"[A-Za-z]\w*+(?:\.[A-Za-z]\w*+)*+"
_IMPORT = re.compile(rf"^[ \t]*+(?:from ({_MODULE}) import|import ([\w., ]++))", re.M | re.A)
_LISTED = re.compile(rf"(?:^|,) *+({_MODULE})", re.A)
_UNIMPORTED_USE = re.compile(r"\bnp\.|\bSorted(?:Dict|KeyList|List|Set)\b")
_MISSING = re.compile(r"No module named '([A-Za-z]\w{0,99})'|the tests need ([A-Za-z]\w{0,99})")


def imported_by(sources: Iterable[str], own_modules: Collection[str]) -> list[str]:
    """The modules of installed packages that some code imports, with their submodules."""
    names: set[str] = set()
    for source in sources:
        for origin, listed in _IMPORT.findall(source) if "import" in source else ():
            names.update([origin] if origin else _LISTED.findall(listed))
    known = {*sys.stdlib_module_names, "numpy", *own_modules}
    return [name for name in sorted(names) if _top(name) not in known and is_installed(_top(name))]


def is_installed(module: str) -> bool:
    """Whether a package provides it. A script of the user's, such as `train`, does not count.

    Libraries are imported before confinement, and a dataset must not get such a script run.
    """
    try:
        spec = importlib.util.find_spec(module)
    except ValueError:  # a module that was made in memory
        return False
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return any("site-packages" in place or "dist-packages" in place for place in places)


def are_named(code: str, has_contest_names: bool) -> bool:
    """Whether code may use one of our own."""
    if any(name in code for name in OUR_OWN):
        return True
    return has_contest_names and bool(_UNIMPORTED_USE.search(code))


def missing_in(feedback: str) -> str | None:
    """The module that a run is said to have lacked."""
    found = _MISSING.search(feedback)
    return (found[1] or found[2]) if found else None


def with_advice(feedback: str, allowed: Iterable[str]) -> str:
    """The feedback, saying so if the module that it misses is installed."""
    module = missing_in(feedback)
    if not module or module in map(_top, allowed) or not is_installed(module):
        return feedback
    advice = " (installed, but not in the task's `libraries`)"
    return _MISSING.sub(lambda found: found[0] + advice, feedback, count=1)


def _top(module: str) -> str:
    return module.partition(".")[0]
