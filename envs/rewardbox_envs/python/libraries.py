"""Which libraries a task's code asks for, and what to say when one is missing."""

import functools
import importlib.util
import re
import sys
from collections.abc import Collection, Iterable
from importlib import metadata

# These come with rewardbox, so no task depends on the machine for them.
OUR_OWN = ("numpy", "sortedcontainers")

_MODULE = r"[A-Za-z]\w*+(?>\.[A-Za-z]\w*+)*+"
_IMPORT = re.compile(rf"^[ \t]*+(?:from ({_MODULE}) import|import ([\w., ]++))", re.M | re.A)
_LISTED = re.compile(rf"(?:^|,) *+({_MODULE})", re.A)
_UNIMPORTED_USE = re.compile(r"\bnp\.|\bSorted(?:Dict|KeyList|List|Set)\b")
_MISSING = re.compile(r"No module named '([A-Za-z]\w{0,99})'|the tests need ([A-Za-z]\w{0,99})")


def imported_by(sources: Collection[str], own_modules: Collection[str]) -> list[str]:
    """The modules of installed packages that some code imports, with their submodules."""
    names: set[str] = set()
    for source in sources:
        if "import" in source:
            for origin, listed in _IMPORT.findall(source):
                names.update([origin] if origin else _LISTED.findall(listed))
    known = {*sys.stdlib_module_names, "numpy", *own_modules}
    found = {name for name in names if _top(name) not in known and is_installed(_top(name))}
    # A package may import one for the code, as `BeautifulSoup(text, "lxml")` does.
    optional = {extra for name in found for extra in _extras_of(_top(name))} - known
    quoted = {name for name in optional if any(_is_quoted(name, source) for source in sources)}
    return sorted(found | set(filter(is_installed, quoted)))


@functools.cache
def _extras_of(module: str) -> set[str]:
    providers = _providers().get(module, [])
    lines = [line for provider in providers for line in metadata.requires(provider) or []]
    return {found[0] for line in lines if "extra" in line and (found := re.match(r"\w+", line))}


_providers = functools.cache(metadata.packages_distributions)


def _is_quoted(word: str, source: str) -> bool:
    return f'"{word}"' in source or f"'{word}'" in source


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
    if any(map(code.__contains__, OUR_OWN)):
        return True
    return has_contest_names and bool(_UNIMPORTED_USE.search(code))


def with_advice(feedback: str, allowed: Iterable[str]) -> str:
    """The feedback, saying so if the module that it misses is installed."""
    named = _MISSING.search(feedback)
    module = (named[1] or named[2]) if named else None
    if not module or module in map(_top, allowed) or not is_installed(module):
        return feedback
    advice = " (installed, but not in the task's `libraries`)"
    return _MISSING.sub(lambda found: found[0] + advice, feedback, count=1)


def _top(module: str) -> str:
    return module.partition(".")[0]
