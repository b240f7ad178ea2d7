"""The processes on the answer's side."""

import marshal
import os
import signal
from collections.abc import Callable
from typing import Any

from rewardbox.sandbox.inside import linux, protocol
from rewardbox.sandbox.inside.confine.confinement import Confinement
from rewardbox.sandbox.inside.protocol import CHANNEL, LAUNCHER, NUMBER, read_exactly, read_number
from rewardbox.sandbox.inside.supervise import memory, tracing


def answer_main() -> None:
    function, args = _read_call(CHANNEL)
    function(*args)


def launcher_main(confinement: Confinement, ceiling: int, is_traced: bool) -> None:
    """Fork a program for each case, which is cheaper than going back to the parent each time.

    The launcher is confined, except that it may fork. So it never runs the answer itself.
    """
    function, args = _read_call(LAUNCHER)
    launcher, fork = os.getpid(), tracing.fork if is_traced else linux.fork
    while os.read(LAUNCHER, 1):
        try:
            if not (program := fork()):
                confinement.seal(launcher)
                os.close(LAUNCHER)
        except OSError:
            _die_blamelessly()
        if not program:
            function(*args)
            os._exit(0)
        status, peak = _follow(program) if is_traced else memory.wait(program)[1:]
        if peak > ceiling:
            os._exit(1)  # the parent finds that peak as it waits for the launcher
        code = os.waitstatus_to_exitcode(status)
        if code == -signal.SIGKILL:
            _die_blamelessly()
        os.write(LAUNCHER, NUMBER.pack(code))


def _follow(program: int) -> tuple[int, int]:
    """Keep a traced program's threads running. Returns its status and its peak."""
    while True:
        thread, status, peak = memory.wait(-1, tracing.ALL_TASKS)
        if os.WIFSTOPPED(status):
            tracing.resume(thread, status, [program])
        elif thread == program:
            return status, peak


def _die_blamelessly() -> None:
    """No answer can cause a SIGKILL, so the parent takes one as a reason to try again."""
    os.kill(os.getpid(), signal.SIGKILL)


def _read_call(descriptor: int) -> tuple[Callable[..., None], Any]:
    module, name, args = marshal.loads(read_exactly(descriptor, read_number(descriptor)))
    return protocol.find(module, name), args
