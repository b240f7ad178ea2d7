"""Files that a task's own code may open, and that the answer, in the same folder, cannot."""

import builtins
import io
import os
import sys
from collections.abc import Callable
from typing import Any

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
