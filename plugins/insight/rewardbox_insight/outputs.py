"""Writing a command's files without harm to what is there."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path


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
    partial = path.with_name(f"{path.name}.{os.getpid()}.partial")
    try:
        partial.touch()
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
