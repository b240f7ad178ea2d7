"""Whether a text parses.

No parser is bounded in time or memory on hostile text, and one may overflow the stack. So each
runs in another process, which has limits, and is kept for the next text.
"""

import contextlib
import marshal
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

from rewardbox.authoring import PerProcess

_CHECKER = Path(__file__).with_name("syntax_checker.py")
_CAUSED_BY_A_TEXT = (-signal.SIGPROF, -signal.SIGSEGV, -signal.SIGABRT)
_BEFORE_A_DEFINITION = re.compile(r"\n\n(?=def |class |@)")
_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)


def parses(grammar: str, text: str, valid_version: str = "") -> bool:
    """A text that takes too long does not. What it shares with a valid version may be skipped."""
    if text == valid_version:
        return True
    if grammar == "python" and valid_version:
        known = set(_BEFORE_A_DEFINITION.split(valid_version))
        first, *parts = _BEFORE_A_DEFINITION.split(text)
        new = [part for part in (first, *parts) if part not in known]
        if len(new) <= len(parts) and _ask(grammar, "\n\n".join(new)):
            return True
    return _ask(grammar, text)


def _ask(grammar: str, text: str) -> bool:
    try:
        checker = _idle().pop()
    except IndexError:
        checker = _Checker()
    if checker.process.poll() is not None:
        return _ask(grammar, text)
    with contextlib.suppress(ConnectionError):
        checker.line.sendall(marshal.dumps((grammar, text)), _NO_SIGPIPE)
        if verdict := checker.line.recv(1):
            _idle().append(checker)
            return verdict == b"1"
    _, errors = checker.process.communicate()
    if checker.process.returncode in _CAUSED_BY_A_TEXT:
        return False
    cause = errors.decode(errors="replace")[-300:]
    raise RuntimeError(f"the check of syntax ended with {checker.process.returncode}: {cause}")


class _Checker:
    """It ends when its line is closed."""

    def __init__(self) -> None:
        self.line, theirs = socket.socketpair()
        self.line.setblocking(True)  # a program may have set a default timeout for all sockets
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-I", "-S", "-W", "ignore", _CHECKER, *filter(None, sys.path)],
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.PIPE,
                start_new_session=True,  # Ctrl-C is for the owner to handle
            )


_idle = PerProcess(list[_Checker])
