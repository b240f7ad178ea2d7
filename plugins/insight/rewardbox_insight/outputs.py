"""What a command puts out: a progress bar, and files that harm nothing that is there."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import track

T = TypeVar("T")


def progress(items: Iterable[T], title: str, total: int | None = None) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, title, total, console=console, disable=not console.is_terminal)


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
