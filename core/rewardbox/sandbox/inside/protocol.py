"""What the owner, a warm parent and its judge say to each other, and the fixed limits.

A job and its records travel in the journal, a file that the parent holds but never reads.
The sockets carry only the short messages below, so nothing secret enters the parent's memory.
"""

import os
import struct
import sys
from typing import Any

from rewardbox.sandbox.inside import linux

MAX_FILE_BYTES = 64 << 20  # each file, and the output of a program
MAX_DISK_BYTES = 256 << 20
MAX_DISK_ENTRIES = 10_000
MAX_OPEN_FILES = 256
MAX_THREADS = 256
MAX_PROCESSES = 32  # of a shell
MAX_STACK_BYTES = 512 << 20
MAX_RECORD_BYTES = 64 << 20  # all that a judge records in one run

# Owner to parent: whether it needs a new judge, whether it is stepwise, whether it is timed, the
# seconds for a case, for the run and for the judge's own work (or 0), the bytes of memory, the
# job's size in the journal, and how many answers it has.
RUN = struct.Struct("???dddqqB")

# Parent to owner: how the last run ended, and how many it began. It goes on to a job's next answer
# only if the one before has FINISHED. After anything else the judge is gone.
ENDED = struct.Struct("cB")
FINISHED = b"f"
TIMEOUT = b"t"
DISK_FULL = b"d"
TOO_MANY_THREADS = b"h"
OUT_OF_MEMORY = b"m"
OUT_OF_MEMORY_SOMEWHERE = b"w"  # only a stepwise run can tell which records came before that
CRASHED = b"c"
KILLED = b"k"  # from outside, so through no fault of the answer
TIMES = struct.Struct("dd")  # what follows for a timed job, as in `Outcome`
ASKED = b"q"  # no ending: the judge's question is in the count's place, and a NUMBER answers it

# Parent to judge.
JUDGE = b"j"
JUDGE_STEPWISE = b"s"  # MEASURE before each record
JUDGE_NEXT = b"n"  # of the same job's answers

# Judge to parent. Each START carries descriptors. A NUMBER answers the others, but for DONE.
START = b"s"
START_LAUNCHER = b"p"
START_RUNNER = b"x"
START_ASSISTANT = b"a"
START_ON_DEVICE = b"g"
START_SHELL = b"b"
WAIT = b"w"
WAIT_FOR_ASSISTANT = b"v"
EMPTY = b"e"
CLEAR = b"c"  # end the child, and then EMPTY
MEASURE = b"m"  # end the run here if the child has passed its memory limit
ASK = b"q"  # the owner. A NUMBER follows
ALLOW = b"t"  # the next step a limit of its own. A NUMBER of seconds follows
LIMIT = b"l"  # the memory of the children that follow. A NUMBER of bytes follows
DONE = b"d"

# Judge to launcher, answered by a NUMBER.
LAUNCH = b"l"

NUMBER = struct.Struct("q")  # an exit code, or the size of what follows

# The first record of every run, and the starts of those that void it: for a fault in the
# sandbox, and by a judge's own choice, which leaves the parent sound.
READY = b'"ready"\n'
FAULT = b"!"
VOID = b"?"

# Descriptors. On CHANNEL an answer talks to its judge, and a judge to the parent.
CHANNEL = 3
JOURNAL = 4  # in a judge
LAUNCHER = 4  # in a launcher: its own line to the judge
OWN_THREADS = 5  # on a device: its folder in /proc, held open


def anonymous_file() -> int:
    """A file with no name, in memory where the system allows."""
    if sys.platform == "linux":
        return linux.memfd_create()
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


def read_exactly(descriptor: int, size: int) -> bytes:
    """Read `size` bytes, or raise `EOFError` if the other side goes away first."""
    parts = []
    while size:
        try:
            part = os.read(descriptor, min(size, 1 << 20))
        except ConnectionError:
            part = b""
        if not part:
            raise EOFError
        parts.append(part)
        size -= len(part)
    return b"".join(parts)


def read_number(descriptor: int) -> int:
    return int(NUMBER.unpack(read_exactly(descriptor, NUMBER.size))[0])


def find(module: str, name: str) -> Any:
    """Something that the parent has preloaded."""
    return getattr(sys.modules[module], name)


def record_fault(journal: int, error: BaseException) -> None:
    """Void this run: the sandbox failed, not the answer."""
    write_all(journal, FAULT + ascii(error).encode() + b"\n")
