"""What a judge's module may import. All of it is in every warm parent already.

A judge is called with an answer and a `Run`. It starts the answer in a `Child`, reads what that
writes to its descriptor `CHANNEL`, and records plain JSON for its task to grade.
"""

from rewardbox.errors import MachineUnfit
from rewardbox.sandbox.inside.judging.executables import Command, write_files
from rewardbox.sandbox.inside.judging.failures import (
    ANSWER_FILE,
    AnswerFailed,
    Failure,
    TaskFailed,
    answer_files,
    clip,
    death,
    describe,
    read_failure,
)
from rewardbox.sandbox.inside.judging.judge import Child, Execution, Launcher, Run
from rewardbox.sandbox.inside.judging.packing import pack, unpack
from rewardbox.sandbox.inside.protocol import (
    CHANNEL,
    NUMBER,
    anonymous_file,
    read_exactly,
    read_number,
    write_all,
)

__all__ = [
    "ANSWER_FILE",
    "CHANNEL",
    "NUMBER",
    "AnswerFailed",
    "Child",
    "Command",
    "Execution",
    "Failure",
    "Launcher",
    "MachineUnfit",
    "Run",
    "TaskFailed",
    "anonymous_file",
    "answer_files",
    "clip",
    "death",
    "describe",
    "pack",
    "read_exactly",
    "read_failure",
    "read_number",
    "unpack",
    "write_all",
    "write_files",
]
