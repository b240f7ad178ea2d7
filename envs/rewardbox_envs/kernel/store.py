"""The folder in which a user's processes keep each task's trials and baseline for a GPU.

Whichever needs a task first runs its reference, and the others wait for that. The judge reads and
writes the files. This module names them, locks them, and clears them away.
"""

import atexit
import contextlib
import fcntl
import functools
import hashlib
import os
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from rewardbox import MachineUnfit
from rewardbox.authoring import PerProcess
from rewardbox_envs.kernel.settings import Settings

_MOST_BYTES, _SHARE_OF_THE_ROOM = 32 << 30, 1 / 4
_SECONDS_FOR_AN_UNUSED_BASELINE = 24 * 3600

_made_here = PerProcess[set["Entry"]](set)


class Entry(NamedTuple):
    """One task's place. The file of its baseline is also its lock, and is empty at first."""

    folder: Path
    key: str

    @property
    def trials(self) -> Path:
        return self.folder / "trials" / self.key

    @property
    def baseline(self) -> Path:
        return self.folder / "baselines" / self.key

    @property
    def paths(self) -> tuple[str, str]:
        return str(self.trials), str(self.baseline)

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with self._locked(fcntl.LOCK_EX):
            self.baseline.touch()
            if self.trials.is_dir():
                os.utime(self.trials)
            else:
                _make_room(self.folder)
                _made_here().add(self)
            yield

    def drop_trials(self) -> None:
        """Unless they are being made or opened. Judges that have them open keep them."""
        partial = self.trials.with_suffix(".partial")
        with contextlib.suppress(OSError), self._locked(fcntl.LOCK_EX | fcntl.LOCK_NB):
            shutil.rmtree(partial, ignore_errors=True)
            shutil.rmtree(self.trials.rename(partial))
        _made_here().discard(self)

    @contextlib.contextmanager
    def _locked(self, how: int) -> Iterator[None]:
        with self.baseline.open("a") as file:
            fcntl.flock(file, how)
            try:
                yield
            finally:
                fcntl.flock(file, fcntl.LOCK_UN)  # a fork of this process may hold a copy


def folder() -> Path:
    path = Path(tempfile.gettempdir()).resolve() / f"rewardbox.kernels.{os.geteuid()}"
    path.mkdir(mode=0o700, exist_ok=True)
    status = path.lstat()
    if status.st_uid != os.geteuid() or not stat.S_ISDIR(status.st_mode) or status.st_mode & 0o77:
        raise MachineUnfit(f"{path} is not a private folder of yours. Remove it, or set TMPDIR.")
    for name in ("trials", "baselines"):
        (path / name).mkdir(exist_ok=True)
    return path


def entry_for(gpu_name: str, settings: Settings) -> Entry:
    """Its key holds all that decides a task's trials or its baseline."""
    model = settings.code, settings.disclosed.entry_point, settings.disclosed.weight_seed
    trials = settings.input_seed, settings.trials, settings.tolerance
    timing = gpu_name, settings.baseline, settings.disclosed.allow_tf32
    key = hashlib.sha256(repr((model, trials, timing, _machine_and_code())).encode()).hexdigest()
    return Entry(folder(), key[:32])


@functools.cache
def _machine_and_code() -> list[object]:
    """A new driver comes with a new boot. The folder may outlast that, or serve several nodes."""
    boot = Path("/proc/sys/kernel/random/boot_id")
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    code = hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()
    return [boot.exists() and boot.read_text(), code, *map(metadata.version, ("torch", "triton"))]


def _make_room(folder: Path) -> None:
    """Drop the trials that were used longest ago, until the rest are within bounds."""
    _drop_old_baselines(folder)
    kept = []
    for path in (folder / "trials").iterdir():
        with contextlib.suppress(FileNotFoundError):  # another process is at it too
            size = sum(file.stat().st_size for file in path.iterdir())
            kept.append((path.stat().st_mtime, size, path.stem))
    total = sum(size for _, size, _ in kept)
    most = min(_MOST_BYTES, _SHARE_OF_THE_ROOM * (total + shutil.disk_usage(folder).free))
    for _, size, key in sorted(kept):
        if total > most:
            Entry(folder, key).drop_trials()
            total -= size


@functools.cache  # once is enough for a run
def _drop_old_baselines(folder: Path) -> None:
    for path in (folder / "baselines").iterdir():
        with contextlib.suppress(FileNotFoundError):
            if path.stat().st_mtime < time.time() - _SECONDS_FOR_AN_UNUSED_BASELINE:
                Entry(folder, path.name).drop_trials()
                path.unlink()


@atexit.register
def _drop_what_was_made_here() -> None:
    for entry in list(_made_here()):
        entry.drop_trials()
