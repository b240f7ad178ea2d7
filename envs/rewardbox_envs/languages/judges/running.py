"""Running a command once."""

from rewardbox.sandbox.judging import Run, unpack
from rewardbox_envs.languages.settings import Ran

_KEPT_BYTES = 16_000


class OnceJudge:
    def __init__(self, task: bytes) -> None:
        pass

    def __call__(self, command: bytes, run: Run) -> None:
        exit_code, *streams = run.start_executable(unpack(command)).run(b"")
        output, errors = (stream[-_KEPT_BYTES:].decode(errors="replace") for stream in streams)
        run.record(Ran(exit_code, output, errors))
