"""Printing text that may have come from a completion or a dataset."""

import logging
from collections.abc import Iterable
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")

stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def say(*lines: str) -> None:
    stdout.print("\n".join(map(printable, lines)))


def progress(items: Iterable[T], title: str, total: int | None) -> Iterable[T]:
    """The same items, with a bar while they come if there is a terminal."""
    return track(items, title, total, console=stderr, disable=not stderr.is_terminal)


def complain(message: str) -> None:
    stderr.print(printable(message))


def printable(line: str) -> str:
    """One line, with its control characters spelt out, and those that the terminal lacks."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    return shown.encode(stdout.encoding, "backslashreplace").decode(stdout.encoding)


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(f"{record.levelname.lower()}: {record.getMessage()}")
