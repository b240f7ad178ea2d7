"""Whether a text parses, and whether it reads a name that nothing defines.

No parser is bounded in time or memory on hostile text, and one may overflow the stack. So each
runs in another process, which has limits, and is kept for the next text.
"""

import builtins
import contextlib
import functools
import marshal
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from rewardbox.authoring import PerProcess

_CHECKER = Path(__file__).with_name("syntax_checker.py")
_CAUSED_BY_A_TEXT = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)
_BEFORE_A_DEFINITION = re.compile(r"\n\n(?=def |class |@)")
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_VERSIONS_KEPT = 128


class Names(NamedTuple):
    """A file's global names. Only Python's are known."""

    read: set[str]
    bound: set[str]


def parses(grammar: str, text: str) -> bool:
    """For a text of the task's own, which is kept. One that takes too long does not parse."""
    return _names_in_a_task(grammar, text) is not None


def is_broken(grammar: str, text: str, before: str, true: str) -> bool:
    """Whether a version of `before` has a fault that the real version, `true`, does not."""
    if text == before or not (old := _names_in_a_task(grammar, before)):
        return False
    part = _new_definitions(grammar, text, before)
    names = _names(grammar, part)
    if _undefined(names, old) == set() or not (real := _names_in_a_task(grammar, true)):
        return False
    # A part may read otherwise within its file, so only the whole file can be found broken.
    unknown = _undefined(names if part == text else _names(grammar, text), old, real)
    return unknown is None or (bool(unknown) and "import *" not in before + true)


def _new_definitions(grammar: str, text: str, before: str) -> str:
    """To parse these takes a fraction of the time that the file would."""
    if grammar != "python":
        return text
    known = set(_BEFORE_A_DEFINITION.split(before))
    return "\n\n".join(part for part in _BEFORE_A_DEFINITION.split(text) if part not in known)


def _undefined(names: Names | None, *others: Names) -> set[str] | None:
    if names is None:
        return None
    unknown = names.read.difference(names.bound, vars(builtins), *(x for o in others for x in o))
    return {name for name in unknown if not name.endswith("__")}  # as `__file__` is


def _names(grammar: str, text: str) -> Names | None:
    try:
        checker = _idle().pop()
    except IndexError:
        checker = _Checker()
    if checker.process.poll() is not None:
        return _names(grammar, text)
    with contextlib.suppress(ConnectionError, EOFError):
        checker.line.sendall(marshal.dumps((grammar, text)), _NO_SIGPIPE)
        found = marshal.load(checker.replies)
        _idle().append(checker)
        return Names(*found) if found else None
    _, errors = checker.process.communicate()
    if checker.process.returncode in _CAUSED_BY_A_TEXT:
        return None
    cause = errors.decode(errors="replace")[-300:]
    raise RuntimeError(f"the check of syntax ended with {checker.process.returncode}: {cause}")


class _Checker:
    """It ends when its line is closed."""

    def __init__(self) -> None:
        self.line, theirs = socket.socketpair()
        self.line.setblocking(True)  # a program may have set a default timeout for all sockets
        self.replies = self.line.makefile("rb")
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-W", "ignore", _CHECKER, *filter(None, sys.path)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the owner to handle
            )


_idle = PerProcess(list[_Checker])
_names_in_a_task = functools.lru_cache(_VERSIONS_KEPT)(_names)
