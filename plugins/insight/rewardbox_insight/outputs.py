"""What a command puts out: its progress, and files that harm nothing that is there."""

import contextlib
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

from rewardbox.commands import complain

T = TypeVar("T")

_SECONDS_BETWEEN_LINES = 10


def progress(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    """A bar on a terminal. A log gets a plain line now and then, since it cannot redraw one."""
    console = Console(stderr=True)
    if console.is_terminal and not console.is_dumb_terminal:
        return track(items, title, total, console=console)
    return _with_lines(items, title, total)


def _with_lines(items: Iterable[T], title: str, total: int | None) -> Iterator[T]:
    started = last_line = time.monotonic()
    of_total = "" if total is None else f" of {total:,}"
    if total is not None:
        complain(f"{title}: 0{of_total}")
    for done, item in enumerate(items, start=1):
        now = time.monotonic()
        if now - last_line >= _SECONDS_BETWEEN_LINES or done == total:
            complain(f"{title}: {done:,}{of_total}, after {now - started:,.0f} s")
            last_line = now
        yield item


def check_outputs(
    outputs: Sequence[Path | None], inputs: Sequence[Path | str | None], overwrite: bool
) -> None:
    """Refuse now, before the work."""
    taken = {Path(path).expanduser().resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise ValueError(f"{path} is named twice. Choose another file to write.")
        if path.is_dir():
            raise ValueError(f"{path} is a folder. Name a file to write.")
        if path.is_file() and path.stat().st_size and not overwrite:
            raise ValueError(f"{path} exists. Pass --overwrite to replace it.")
        taken.add(path.resolve())


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` only once it is whole."""
    if path.exists() and not path.is_file():  # such as /dev/null
        yield path
        return
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.getpid()}-{path.name}")
    try:
        partial.touch()
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
