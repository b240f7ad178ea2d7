"""The records that a code judge leaves for its task, and reading what an answer reports.

Each case gets one, in order: PASSED, VOID, or a failure as `[status, message]`. Between them:

- CONTACT: the answer has begun to run. Whatever went wrong before this is the task's fault.
- `{"cases": ids}`: the ids, when they are known only once the tests have loaded.
- `{"fault": message}`: the task is broken.

A verifier instead leaves `{"verdict": ...}`, `{"failure": [status, message]}`, or both.
"""

import json
import select
import signal
from collections.abc import Iterator
from typing import Any

from rewardbox.sandbox.inside.judge import Child

PASSED = 1
VOID = 0  # it never touched the answer, so it is not a case
CONTACT = "contact"
# These start the message of a failure that may be the task's.
VERIFIER_CRASHED = "the verifier crashed: "
CHECKER_RAISED = "the checker raised "

ANSWER_FILE = "solution.py"
MAX_MESSAGE_BYTES = 64 << 20  # anything that an answer sends to its judge

Failure = tuple[str, str]

_MAX_TEXT = 300
_QUIET_MILLISECONDS = 5


class AnswerFailed(BaseException):
    """The answer cannot go on. It is no `Exception`, so tests that expect one do not pass."""

    def __init__(self, status: str, message: str) -> None:
        self.failure: Failure = status, clip(message)


class TaskFailed(BaseException):
    """The task's own code is broken. Like `AnswerFailed`, it passes through `except Exception`."""


def clip(text: str, limit: int = _MAX_TEXT) -> str:
    """Short text that can be encoded, whatever it came from."""
    short = text if len(text) <= limit else text[:limit] + "..."
    return short.encode(errors="backslashreplace").decode()


def describe(error: BaseException) -> Failure:
    """An exception in the answer's own process, with the line of the answer that raised it."""
    line, trace = None, error.__traceback__
    while trace:
        if trace.tb_frame.f_code.co_filename == ANSWER_FILE:
            line = trace.tb_lineno
        trace = trace.tb_next
    try:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        text = type(error).__name__
    status = "memory" if isinstance(error, MemoryError) else "error"
    return status, clip(text) + (f" (line {line})" if line else "")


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


def read_failure(report: Any) -> Failure:
    """A failure as the answer reports it, as JSON or parsed. It may say anything but a pass."""
    try:
        status, message = json.loads(report) if isinstance(report, bytes) else report
        if status in ("wrong", "error", "memory"):
            return status, clip(message, _MAX_TEXT + 30)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    return "error", "it wrote to the judge's channel"


def death(exit_code: int) -> Failure:
    if exit_code >= 0:
        return "error", f"it exited with status {exit_code}"
    return "error", f"it died of a signal: {signal.strsignal(-exit_code)}"
