"""Parsing Python from any thread."""

import ast
import threading
import warnings

from rewardbox.once import PerProcess

_FILE = "<task>"

# The `ast` module of early Python 3.11 fails when two threads parse at once.
_lock = PerProcess(threading.Lock)
# Datasets are full of "\d", which is no news to whoever is training on them.
warnings.filterwarnings("ignore", module=_FILE)


def parse_python(source: str) -> ast.Module:
    """The tree of a module. It raises what `ast.parse` does, and is safe to call from threads."""
    with _lock():
        try:
            return ast.parse(source, _FILE)
        except SystemError:  # a thread that does not take this lock parsed meanwhile
            return ast.parse(source, _FILE)
