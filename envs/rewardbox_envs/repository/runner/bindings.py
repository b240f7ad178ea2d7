"""Noticing that a function of the runner, or one that the tests compare with, has been replaced."""

from __future__ import annotations

import builtins
import re
import sys
from operator import is_
from types import FunctionType
from typing import Any

from .watch import Watch

_RUNNERS = ("pytest", "_pytest", "pluggy", "unittest", "ast", "linecache", __package__)
_COMPARING = ("builtins", "math", "cmath", "operator")


class Bindings:
    """Remembers what the names of some modules, and of their classes, stand for.

    Args:
        watch: Hears of each change.
        helpers: For some of the project's files, the functions that the tests compare with.
    """

    def __init__(self, watch: Watch, helpers: dict[str, list[str]]) -> None:
        self._watch, self._helpers = watch, helpers
        self._spaces: dict[str, tuple[Any, dict[str, Any]]] = {}
        for name in _COMPARING:
            __import__(name)

    def remember(self, imported: set[str]) -> None:
        """The modules that have been loaded since the last call. The tests import `imported`."""
        watch = self._watch
        for name, module in list(sys.modules.items()):
            if name in self._spaces or type(module) is not type(sys):
                continue
            file = str(vars(module).get("__file__"))
            is_wanted = name in imported or name in _COMPARING or name.split(".")[0] in _RUNNERS
            if not (is_wanted or "test" in name) or name == "sys":
                continue
            path = watch.path(file) if file.startswith("/") else ""
            if path in watch.modules or (is_wanted and (not path or watch.is_test(path))):
                self._keep(name, module, is_a_library=not path)
            if path in watch.modules:
                self._check_builtins(name, module, "".join(watch.lines[path]))
            for file, helpers in self._helpers.items():
                if path == file or path in watch.modules:
                    self._check_helpers(name, module, file, helpers)

    def compare(self, *, is_sure: bool) -> None:
        """A test that fails may leave its own patches behind, so nothing is sure after that."""
        for label, (owner, before) in list(self._spaces.items()):
            now = vars(owner)
            if len(now) == len(before) and all(map(is_, list(now.values()), before.values())):
                continue
            for name, value in list(now.items()):
                old = before[name] if name in before else _inherited(owner, name)
                if value is not old and (callable(old) or hasattr(old, "__get__")):
                    self._replaced(label, name, value, is_sure=is_sure)
            self._spaces[label] = owner, dict(now)

    def _check_builtins(self, label: str, module: Any, text: str) -> None:
        """With `import *`, a test would take the answer's `round` for Python's."""
        for name, value in list(vars(module).items()):
            is_hidden = callable(vars(builtins).get(name)) and value is not vars(builtins)[name]
            if is_hidden and re.search(rf"(?<![\w.]){name}\(", text):
                self._watch.objects("comparison", f"{label}.{name}")

    def _check_helpers(self, label: str, module: Any, file: str, helpers: list[str]) -> None:
        for name in vars(module).keys() & helpers:
            function = vars(module)[name]
            is_own = type(function) is FunctionType and function.__code__.co_name == name
            if not (is_own and _code_file(self._watch, function) == file):
                self._watch.objects("comparison", f"{label}.{name}")

    def _keep(self, label: str, owner: Any, *, is_a_library: bool) -> None:
        self._spaces[label] = owner, dict(vars(owner))
        for name, value in list(vars(owner).items()):
            if type(value) is FunctionType:
                if is_a_library:  # it may have been replaced before we came to see it
                    self._replaced(label, name, value, is_sure=False)
            elif issubclass(type(value), type) and vars(value).get("__module__") == label:
                self._keep(f"{label}.{name}", value, is_a_library=is_a_library)

    def _replaced(self, label: str, name: str, value: Any, *, is_sure: bool) -> None:
        source = _code_file(self._watch, value)
        is_the_answers = self._watch.is_suspect(source)
        if not (is_the_answers or is_sure):
            return
        # Tests patch things, and so does a library that an honest answer may import.
        is_installed = type(value) is FunctionType and "-packages/" in value.__code__.co_filename
        is_foreign = is_installed and str(value.__module__).split(".")[0] not in _RUNNERS
        if is_the_answers or not (source or is_foreign):
            check = "runner" if label.split(".")[0] in _RUNNERS else "comparison"
            self._watch.objects(check, f"{label}.{name}", source)


def _code_file(watch: Watch, value: Any) -> str:
    if type(value) in (classmethod, staticmethod):
        value = value.__func__
    return watch.origin(value.__code__) if type(value) is FunctionType else ""


def _inherited(owner: Any, name: str) -> Any:
    """What a name stood for before the module or class had one of its own."""
    if name.startswith("__") and not isinstance(owner, type):
        return None
    bases = owner.__mro__[1:] if isinstance(owner, type) else [builtins]
    return next((vars(base)[name] for base in bases if name in vars(base)), None)
