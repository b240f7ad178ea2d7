"""Printing text that may have come from a completion or a dataset."""

import logging

from rich.console import Console

stdout = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
stderr = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def complain(message: str) -> None:
    """Print one line on standard error, with control characters spelt out."""
    stderr.print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in message))


class ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(f"{record.levelname.lower()}: {record.getMessage()}")
