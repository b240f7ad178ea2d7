"""The names that LeetCode and the judges of contest datasets define, with no import."""

import builtins
import importlib
from types import ModuleType
from typing import Any

from rewardbox_envs.python.judging import nodes

# Most honest answers import from these too, so having them in the warm parent saves each that.
# Where two have a name, the later one wins.
_STARRED_FOR_TESTS = "typing string collections heapq bisect copy math itertools functools".split()
_STARRED = ["sys", "io", "json", "re", "random", "operator", *_STARRED_FOR_TESTS]
_MODULES = [*_STARRED, "os", "time"]
# These are imported only for an answer that names them, since they would slow every fork.
_RARELY_STARRED = {
    "datetime": "date timedelta timezone",
    "sortedcontainers": "SortedDict SortedKeyList SortedList SortedSet",
    "statistics": "fmean mean median median_high median_low mode multimode stdev variance",
}
_RARE_MODULES = {"np": "numpy", **{name: name for name in ("datetime", "fractions", "statistics")}}


def _starred(modules: list[str]) -> dict[str, str]:
    """The module of each public name. The builtins stay, since `math.pow` takes no modulus."""
    return {
        name: module.__name__
        for module in map(importlib.import_module, modules)
        for name in getattr(module, "__all__", dir(module))
        if not name.startswith("_") and not hasattr(builtins, name)
    }


_RARE_ORIGINS = {
    name: module for module, names in _RARELY_STARRED.items() for name in names.split()
}
_ORIGINS = _starred(_STARRED) | _RARE_ORIGINS | dict.fromkeys(nodes.CLASSES, nodes.__name__)

RARE = frozenset({*_RARE_ORIGINS, *_RARE_MODULES})
COMMON = frozenset({*_ORIGINS, *_MODULES}) - RARE
# Tests get fewer, since in tests a name such as `add` or `search` is usually the answer's.
FOR_TESTS = frozenset(_starred(_STARRED_FOR_TESTS))


class _ModuleAndFunction(ModuleType):
    """Some judges mean the module by `bisect`, and others the function."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.bisect(*args, **kwargs)


def module_of(name: str) -> str:
    """The module that a name stands for, or comes from."""
    return name if name in _MODULES else _RARE_MODULES.get(name) or _ORIGINS[name]


def value_of(name: str) -> Any:
    if name == "bisect":
        both = _ModuleAndFunction(name)
        vars(both).update(vars(importlib.import_module(name)))
        return both
    module = importlib.import_module(module_of(name))
    return module if name in _MODULES or name in _RARE_MODULES else getattr(module, name)
