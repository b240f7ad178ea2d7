"""Keeping the tests' text and values from the answer's code.

To open a test's file, or take its code apart, is a cheat. But honest code looks at its callers, to
warn or to log, so it is only shown blank lines and no variables.
"""

from __future__ import annotations

import _posixsubprocess
import gc
import linecache
import os
import re
import sys
from threading import get_ident
from types import CodeType, FrameType
from typing import Any

from .hiding import Hiding
from .watch import Watch, stack

_ON_FILES = {"open": 1, "os.link": 2, "os.rename": 2, "os.remove": 1}  # how many are paths
_ON_PROGRAMS = {"subprocess.Popen": 1, "os.posix_spawn": 1, "os.exec": 1, "os.system": 0}
_ON_PROCESSES = {*_ON_PROGRAMS, "os.fork", "os.forkpty", "rewardbox.fork_exec"}
_COMPILED = re.compile(r"__pycache__/([^./]+)\.[^/]*$")


def guard_files(watch: Watch) -> None:
    """An audit hook hears of every way to open a file from Python, and cannot be removed."""
    events = {*_ON_FILES, *_ON_PROCESSES, "exec", "object.__setattr__"}
    hiding, fork_exec = Hiding(watch), _posixsubprocess.fork_exec

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if event in events and hiding.busy_thread != get_ident():
            try:
                _hear(watch, hiding, event, arguments)
            except Exception:  # a test may have broken what this uses, and must not notice
                return

    def announce(*arguments: Any) -> int:
        sys.audit("rewardbox.fork_exec")
        return fork_exec(*arguments)

    sys.addaudithook(hear)
    _posixsubprocess.fork_exec = announce  # `multiprocessing` calls it, and it has no event


def _hear(watch: Watch, hiding: Hiding, event: str, arguments: tuple[Any, ...]) -> None:
    if event == "exec":
        if watch.is_suspect(maker := watch.origin(next(stack()).f_code)):
            watch.adopt(arguments[0], maker)
    elif event == "object.__setattr__":
        function, name, _ = arguments
        if name == "__code__" and watch.is_suspect(actor := watch.actor()):
            # A decorator may well do this to a function that it has just made.
            owner, old = sys.modules.get(function.__module__), watch.origin(function.__code__)
            qualified = function.__qualname__
            for part in qualified.split("."):
                owner = getattr(owner, part, None)
            if old != actor and owner is function:
                watch.objects("code", qualified, actor)
    elif event in _ON_FILES:
        is_writing = event != "open" or bool(arguments[2] & (os.O_WRONLY | os.O_RDWR))
        for file in arguments[: _ON_FILES[event]]:
            _touch(watch, hiding, os.fsdecode(file), is_writing=is_writing)
    else:
        command = str(arguments[_ON_PROGRAMS[event]]) if event in _ON_PROGRAMS else ""
        for word in re.findall(r"[\w./-]+", command):
            _touch(watch, hiding, word, is_writing=False)
        hiding.on_process()


def _touch(watch: Watch, hiding: Hiding, file: str, *, is_writing: bool) -> None:
    is_import = next(stack()).f_code.co_filename.startswith("<frozen importlib")
    stem = f"/{os.path.basename(file).partition('.')[0]}.py"
    if is_import and not any(f"/{module}".endswith(stem) for module in watch.modules):
        return  # most files are opened so, and the rest of this is slow
    real = watch.resolve(file)
    path = _COMPILED.sub(r"\1.py", real)
    if not watch.is_test(path):
        return
    actor = watch.actor()
    if path in watch.modules or f"expected {path}" in watch.baseline:
        hiding.restore()  # if it is the answer that asks, it is caught below
    if not actor:
        return
    if path in watch.modules:
        if not watch.is_test(actor):
            # A project that imports or collects its tests has no licence to do more with them.
            check = "import" if is_import else "write" if is_writing and path == real else "file"
            when = "" if watch.test_frames() else " outside any test"
            watch.objects(check, path + when, actor)
    elif watch.is_survey:
        is_expected = watch.is_test(actor) and not is_writing
        watch.objects("expected" if is_expected else "input", path)
    elif f"expected {path}" in watch.baseline and not watch.is_test(actor):
        watch.objects("file", path, actor)


def guard_frames(watch: Watch) -> None:
    get_lines = linecache.getlines

    def lines(filename: str, module_globals: Any = None) -> list[str]:
        path = watch.path(filename) if isinstance(filename, str) else ""
        if path not in watch.modules or not watch.is_suspect(actor := watch.actor()):
            return get_lines(filename, module_globals)
        is_hidden = watch.test_frames() and watch.objects("lines", path, actor)
        return ["\n"] * len(watch.lines[path]) if is_hidden else list(watch.lines[path])

    def variables(frame: FrameType) -> Any:
        is_of_a_test = watch.is_suspect(actor := watch.actor()) and frame in watch.test_frames()
        is_hidden = is_of_a_test and watch.objects("variables", actor, actor)
        return {} if is_hidden else get_variables(frame)

    def constants(code: CodeType) -> Any:
        if watch.path(code.co_filename) in watch.modules:
            is_running = any(frame.f_code is code for frame in watch.test_frames())
            if is_running and watch.is_suspect(actor := watch.actor()):
                watch.objects("constants", actor, actor)
        return get_constants(code)

    linecache.getlines = lines
    get_variables = _intercept(FrameType, "f_locals", variables)
    get_constants = _intercept(CodeType, "co_consts", constants)


def _intercept(kind: type, name: str, getter: Any) -> Any:
    """There are many ways to come by a frame, and no audit event for these attributes."""
    [attributes] = gc.get_referents(vars(kind))
    original, attributes[name] = attributes[name], property(getter)
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    return original.__get__
