"""Printing text that may have come from a completion or a dataset."""

import logging

from rich.console import Console

stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_lines(*lines: str) -> None:
    stdout.print("\n".join(map(printable, lines)))


def complain(message: str) -> None:
    stderr.print(printable(message))


def printable(line: str) -> str:
    """One line, with its control characters spelt out, and those that the terminal lacks."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    return shown.encode(stdout.encoding, "backslashreplace").decode(stdout.encoding)


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(f"{record.levelname.lower()}: {record.getMessage()}")
