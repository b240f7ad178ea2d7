"""The processes on the answer's side."""

import marshal
import os
import signal
from collections.abc import Callable
from typing import Any

from rewardbox.sandbox.inside import linux, protocol
from rewardbox.sandbox.inside.confine.confinement import Confinement
from rewardbox.sandbox.inside.protocol import CHANNEL, LAUNCHER, NUMBER, read_exactly, read_number
from rewardbox.sandbox.inside.supervise import memory


def answer_main() -> None:
    function, args = _read_call(CHANNEL)
    function(*args)


def launcher_main(confinement: Confinement, ceiling: int) -> None:
    """Fork a program for each case, which is cheaper than going back to the parent each time.

    The launcher is confined, except that it may fork. So it never runs the answer itself.
    """
    function, args = _read_call(LAUNCHER)
    launcher = os.getpid()
    while os.read(LAUNCHER, 1):
        try:
            if not (program := linux.fork()):
                confinement.seal(launcher)
                os.close(LAUNCHER)
        except OSError:
            _die_blamelessly()
        if not program:
            function(*args)
            os._exit(0)
        _, status, peak = memory.wait(program)
        if peak > ceiling:
            os._exit(1)  # the parent finds that peak as it waits for the launcher
        code = os.waitstatus_to_exitcode(status)
        if code == -signal.SIGKILL:
            _die_blamelessly()
        os.write(LAUNCHER, NUMBER.pack(code))


def _die_blamelessly() -> None:
    """No answer can cause a SIGKILL, so the parent takes one as a reason to try again."""
    os.kill(os.getpid(), signal.SIGKILL)


def _read_call(descriptor: int) -> tuple[Callable[..., None], Any]:
    module, name, args = marshal.loads(read_exactly(descriptor, read_number(descriptor)))
    return protocol.find(module, name), args
