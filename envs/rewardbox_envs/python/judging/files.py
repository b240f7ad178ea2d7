"""A task's files. Its own code takes them from memory, since the answer shares its folder."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast

from rewardbox.sandbox.judging import anonymous_file, write_all

_open = builtins.open


def offer(files: dict[str, bytes], on_open: Callable[[str], None] = lambda name: None) -> None:
    """Have `open` in this process give these contents for these names in the scratch folder."""
    paths = {os.path.abspath(name): name for name in files}

    def open_offered(file: Any, *args: Any, **kwargs: Any) -> Any:
        name = paths.get(os.path.abspath(file)) if isinstance(file, str | os.PathLike) else None
        if name is None:
            return _open(file, *args, **kwargs)
        on_open(name)
        descriptor = anonymous_file()
        write_all(descriptor, files[name])
        os.lseek(descriptor, 0, os.SEEK_SET)
        return _open(descriptor, *args, **kwargs)

    builtins.open = io.open = open_offered


def write(files: dict[str, bytes]) -> None:
    """Put those files into the scratch folder that are not there."""
    for name, content in files.items():
        if not os.path.lexists(name):
            os.makedirs(os.path.dirname(name) or os.curdir, exist_ok=True)
            with _open(name, "wb") as file:
                file.write(content)


def offer_modules(files: dict[str, bytes]) -> None:
    """Have `import` in this process find the Python files among these."""
    sys.meta_path.insert(0, _Modules(files))


class _Modules:
    def __init__(self, files: dict[str, bytes]) -> None:
        self._files = {name: text for name, text in files.items() if name.endswith(".py")}

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        path, loader = name.replace(".", "/"), cast(Any, self)
        if f"{path}.py" in self._files:
            return ModuleSpec(name, loader, origin=f"{path}.py")
        if any(file.startswith(f"{path}/") for file in self._files):
            return ModuleSpec(name, loader, origin=f"{path}/__init__.py", is_package=True)
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path = vars(module)["__spec__"].origin
        module.__file__ = os.path.abspath(path)
        exec(compile(self._files.get(path, b""), path, "exec", dont_inherit=True), vars(module))


class _NoModules:
    def find_spec(self, *_: object) -> None:
        return None


def never_import_from_scratch() -> None:
    """Tests often put their folder on `sys.path`, where the answer could leave a `json.py`."""
    scratch = os.getcwd()

    def hook(entry: str) -> Any:
        is_inside = (os.path.realpath(entry) + os.sep).startswith(scratch + os.sep)
        if not is_inside or entry.endswith(".py"):  # `runpy` asks about the file that it runs
            raise ImportError
        return _NoModules()

    sys.path_hooks.insert(0, hook)
