"""A run's folder belongs to one run, so that no other resumes from it or writes over it."""

import fcntl
import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

RECORD = "run.json"


class Run(NamedTuple):
    """What makes two runs the same, so that one may go on from the other's checkpoint."""

    trainer: str
    family: str
    source: str | None
    fields: list[str]
    model: str
    episodes: bool
    smoke: bool


def absolute_if_local(name: str | None) -> str | None:
    """A model or a source is a path, or else a name on the Hub."""
    return str(Path(name).absolute()) if name and Path(name).exists() else name


def claim(
    folder: Path, run: Run, saved: Iterable[Path], *, resumes: bool, setting: str, to_resume: str
) -> None:
    """Keep `folder` for this process. Exits if that would lose or misuse an earlier run's weights.

    Args:
        saved: The checkpoints and models that are already where this run would write its own.
        resumes: Whether the trainer will go on from a checkpoint.
        setting: How the user names another folder.
        to_resume: How the user asks to go on from a checkpoint.
    """
    another = f"Give this run a folder of its own, with {setting}."
    try:
        folder.mkdir(parents=True, exist_ok=True)
        is_free = _lock(folder / ".lock")
    except OSError as error:
        sys.exit(f"The run's folder {folder} cannot be written: {error.strerror}. {another}")
    if not is_free:
        sys.exit(f"Another run is using {folder} now. {another}")

    weights = min(saved, default=None)
    earlier = _recorded(folder) if weights else {}
    if weights and not (run.smoke and earlier.get("smoke")):  # a smoke run's are of no value
        for name, now in run._asdict().items():
            if earlier.get(name, now) != now:
                sys.exit(
                    f"{weights} is from another run, whose `{name}` was "
                    f"{json.dumps(earlier[name])} and not {json.dumps(now)}. {another}"
                )
        if not resumes:
            sys.exit(f"{weights} is from an earlier run. {another} To go on, add {to_resume}.")
    (folder / RECORD).write_text(json.dumps({"version": 1, **run._asdict()}, indent=2) + "\n")


def _recorded(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / RECORD).read_text()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError):
        sys.exit(f"{folder / RECORD} is not the record of a run. Delete it, or use another folder.")


def _lock(path: Path) -> bool:
    """The lock lasts until this process ends, and through an `exec`."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o666)
    os.set_inheritable(descriptor, True)
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        pass  # some clusters mount their shared disk without locks
    return True
