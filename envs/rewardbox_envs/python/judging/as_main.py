"""Running an answer as a program, in its own process."""

import atexit
import builtins
import json
import os
import sys
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rewardbox.sandbox.judging import CHANNEL, describe, write_all
from rewardbox_envs.python.judging import loading

_STREAMS = {"/dev/stdin": 0, "/dev/stdout": 1, "/dev/stderr": 2}
# Definitions, which finalizers may need, and plain data, which only costs time to free.
_LEFT_AT_EXIT = {ModuleType, FunctionType, type, type(None), int, float, str, list, set, dict}
_open = builtins.open


def run_program(
    codes: Iterable[CodeType],
    surroundings: tuple[Any, ...],
    names_a_stream: bool,
    arguments: list[str],
) -> None:
    if arguments:
        sys.argv += arguments
    if names_a_stream:
        builtins.open = open_stream_or_file
    try:
        try:
            loading.load(codes, surroundings, name="__main__")
        except SystemExit as exit:
            if exit.code not in (None, 0):
                raise
        finish_program()
    except BaseException as error:
        write_all(CHANNEL, json.dumps(describe(error)).encode())
        os._exit(1)


def open_stream_or_file(file: Any, *args: Any, **kwargs: Any) -> Any:
    """The real `/dev/stdin` leads through `/proc`, which the answer cannot see."""
    return _open(os.dup(_STREAMS[file]) if file in _STREAMS else file, *args, **kwargs)


def finish_program() -> None:
    """The parts of interpreter shutdown that a program's output depends on. The rest is slow."""
    if threading := sys.modules.get("threading"):
        threading._shutdown()
    atexit._run_exitfuncs()
    flush_program()


def flush_program() -> None:
    _flush()
    # Dropping the program's data closes the files that it left open, which flushes them.
    names = vars(sys.modules["__main__"])
    for name in list(names)[::-1]:
        if type(names.get(name)) not in _LEFT_AT_EXIT:
            del names[name]
            _flush()


def _flush() -> None:
    for stream in (sys.stdout, sys.__stdout__):
        try:  # noqa: SIM105 - this runs in every child, where each page touched is a fault
            stream.flush()  # type: ignore[union-attr]
        except (ValueError, AttributeError):
            pass  # the program has closed or replaced it
