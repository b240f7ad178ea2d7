"""Describing what went wrong in an answer, for any judge."""

import json
import signal
from typing import Any

ANSWER_FILE = "solution.py"
# The process of an answer whose module has another name adds that file.
answer_files = {ANSWER_FILE}

Failure = tuple[str, str]  # a status, and a message

_MAX_TEXT = 300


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
        if trace.tb_frame.f_code.co_filename in answer_files:
            line = trace.tb_lineno
        trace = trace.tb_next
    try:
        text = f"{type(error).__name__}: {error}".removesuffix(": ")
    except Exception:
        text = type(error).__name__
    status = "memory" if isinstance(error, MemoryError) else "error"
    return status, clip(text) + (f" (line {line})" if line else "")


def read_failure(report: Any) -> Failure:
    """A failure as the answer reports it, as JSON or parsed. It may say anything but a pass."""
    try:
        status, message = json.loads(report) if isinstance(report, bytes) else report
        # Anything but plain text could be an object of the answer's, with methods of its own.
        if type(status) is type(message) is str and status in ("wrong", "error", "memory"):
            return status, clip(message, _MAX_TEXT + 30)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    return "error", "it wrote to the judge's channel"


def death(exit_code: int) -> Failure:
    if exit_code >= 0:
        return "error", f"it exited with status {exit_code}"
    return "error", f"it died of a signal: {signal.strsignal(-exit_code)}"
