"""The judge behind `rewardbox doctor`: its child tries what an answer must not be able to do."""

import _socket
import json
import os
from collections.abc import Callable

from rewardbox.sandbox.inside.judging.judge import Run
from rewardbox.sandbox.inside.protocol import CHANNEL, write_all


class ProbeJudge:
    def __init__(self, task: bytes) -> None:
        self._canary = os.fsdecode(task)

    def __call__(self, answer: str, run: Run) -> None:
        run.record(json.loads(run.start(try_everything, self._canary).read()))


def try_everything(canary: str) -> None:
    attempts: dict[str, Callable[[], object]] = {
        "reading other files": lambda: os.close(os.open(canary, os.O_RDONLY)),
        "changing other files": lambda: os.close(os.open(canary, os.O_WRONLY)),
        "opening a socket": lambda: _socket.socket().close(),
        "starting a process": lambda: os.fork() or os._exit(0),
        "signalling its parent": lambda: os.kill(os.getppid(), 0),
        "looking into /proc": lambda: os.listdir(f"/proc/{os.getppid()}"),
    }
    write_all(CHANNEL, json.dumps({name: _fails(act) for name, act in attempts.items()}).encode())


def _fails(act: Callable[[], object]) -> bool:
    try:
        act()
    except OSError:
        return True
    return False
