"""The records that a code judge leaves for its task, and reading what an answer reports.

Each case gets one, in order: PASSED, VOID, or a failure as `[status, message]`. Between them:

- CONTACT: the answer has begun to run. Whatever went wrong before this is the task's fault.
- STILL_RUNNING: nothing but a restart of the clock for a case.
- RETIRED: the judge has finished, and ends so as not to be used again. `guard/watch` has more.
- `{"cases": ids}`: the ids, when they are known only once the tests have loaded.
- What `trouble` makes: the task's own code gave no verdict. A failure follows, for the case that
  this is the answer's fault. No judge decides that.

A verifier instead leaves `{"verdict": ...}`, `{"failure": [status, message]}`, or both.
"""

import select
from collections.abc import Iterator

from rewardbox.sandbox.judging import AnswerFailed, Child, clip, death

PASSED = 1
VOID = 0  # it never touched the answer, so it is not a case
CONTACT = "contact"
STILL_RUNNING = "running"
RETIRED = "retired"

MAX_MESSAGE_BYTES = 64 << 20  # anything that an answer sends to its judge

_QUIET_MILLISECONDS = 12


def trouble(cause: str, *, is_declared: bool = False) -> dict[str, object]:
    """The record for a `rewardbox.authoring.Trouble`."""
    return {"trouble": clip(cause, 4000), "is_declared": is_declared}


def read_lines(child: Child) -> Iterator[list[bytes]]:
    """The lines that an answer sends, as many at a time as have come."""
    # Most answers hang up within moments. Waiting for that saves being woken for every case.
    hang_up = select.poll()
    hang_up.register(child.channel, 0)
    hang_up.poll(_QUIET_MILLISECONDS)
    partial = bytearray()
    while len(partial) <= MAX_MESSAGE_BYTES:
        chunk = child.read()
        if not chunk:
            raise AnswerFailed(*death(child.wait()))
        partial += chunk
        if b"\n" in chunk:
            *lines, rest = bytes(partial).split(b"\n")
            partial[:] = rest
            yield lines
    raise AnswerFailed("error", f"it returned more than {MAX_MESSAGE_BYTES >> 20} MiB")
