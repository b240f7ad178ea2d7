"""Running a command once."""

import marshal

from rewardbox.sandbox.judging import Command, Run

_KEPT_BYTES = 16_000


class OnceJudge:
    """It records how the command ended, and the last of what it printed."""

    def __init__(self, task: bytes) -> None:
        pass

    def __call__(self, command: bytes, run: Run) -> None:
        exit_code, *streams = run.start_executable(Command(*marshal.loads(command))).run(b"")
        output, errors = (stream[-_KEPT_BYTES:].decode(errors="replace") for stream in streams)
        run.record({"exit_code": exit_code, "output": output, "errors": errors})
