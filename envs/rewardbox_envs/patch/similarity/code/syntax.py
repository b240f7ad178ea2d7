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
from rewardbox_envs.patch.similarity.code import literals

_CHECKER = Path(__file__).with_name("syntax_checker.py")
_CAUSED_BY_A_TEXT = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)
_BEFORE_A_DEFINITION = re.compile(r"\n\n(?=def |class |@)")
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_VERSIONS_KEPT = 128
_ALWAYS_DEFINED = {*vars(builtins), "__annotations__", "__builtins__", "__file__", "__path__"}
_ALWAYS_DEFINED |= {"__class__", "__module__", "__qualname__"}


class Names(NamedTuple):
    """A file's global names. Only Python's are known."""

    read: set[str]
    bound: set[str]

    @property
    def undefined(self) -> set[str]:
        return self.read - self.bound - _ALWAYS_DEFINED


def parses(grammar: str, text: str) -> bool:
    """For a text of the task's own, which is kept. One that takes too long does not parse."""
    return _kept_names(grammar, text) is not None


def is_broken(grammar: str, text: str, before: str, true: str) -> bool:
    """Whether a version of `before` has a fault that the real version, `true`, does not."""
    old = _kept_names(grammar, before)
    if text == before or old is None:
        return False
    if grammar == "python" and _has_sound_new_parts(text, before, true, old):
        return False
    real = _kept_names(grammar, true)
    if real is None:
        return False
    ours = _names(grammar, text)
    if ours is None:
        return True
    # Half of a change may lack a definition that the other half adds, or the use of one it removes.
    excused = old.undefined | real.undefined | (old.bound ^ real.bound)
    return "import *" not in before + true and not ours.undefined <= excused


def _has_sound_new_parts(text: str, before: str, true: str, old: Names) -> bool:
    """To parse the definitions that changed takes a fraction of the time that the file would.

    Those that the real version has too are the task's own text, so other replies share the work.
    """
    old_parts, parts, real_parts = (
        dict.fromkeys(_BEFORE_A_DEFINITION.split(version)) for version in (before, text, true)
    )
    added = [part for part in parts if part not in old_parts]
    own = _names("python", "\n\n".join(part for part in added if part not in real_parts))
    real = _kept_names("python", "\n\n".join(part for part in added if part in real_parts))
    gone = _kept_names("python", "\n\n".join(part for part in old_parts if part not in parts))
    if not (own and real and gone):
        return False
    new = Names(own.read | real.read, own.bound | real.bound)
    return gone.bound <= new.bound and new.undefined <= old.bound


def _names(grammar: str, text: str) -> Names | None:
    if grammar in ("c", "cpp", "cuda"):  # their parsers fail on a comment within a directive
        text = literals.without_c_comments(text)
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
_kept_names = functools.lru_cache(_VERSIONS_KEPT)(_names)
