"""The folders that a language's `prepare` fills, once on a machine.

A cache holds compilers, and answers may read it. So it is used only if nobody could have changed
it but this user, root, and the owner of the folder that this user keeps caches in.
"""

import contextlib
import errno
import fcntl
import json
import os
import shutil
import stat
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

from rewardbox import MachineUnfit
from rewardbox.authoring import Once

_CONTENTS = ".contents.json"
_FORBIDDEN = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENOENT)
_POLL_SECONDS = 0.05

_threads_turns = Once[threading.Lock]()


def find_or_fill(name: str, fill: Callable[[str], None]) -> Path:
    """A whole cache. The first process to miss one fills it, while the others wait.

    If the usual one can be neither used nor mended, there is one in the temporary folder.
    """
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve()
    trusted = {os.geteuid(), 0}
    try:
        return _in(home, Path("rewardbox/toolchains", name), trusted | _owner_of(home), fill)
    except OSError as error:
        if error.errno not in _FORBIDDEN:
            raise  # such as a full disk, which may pass
        refusal = error
    try:
        place = Path(f"rewardbox-toolchains-{os.geteuid()}", name)
        return _in(Path(tempfile.gettempdir()).resolve(), place, trusted, fill)
    except OSError as error:
        if error.errno not in _FORBIDDEN:
            raise
        raise MachineUnfit(
            f"the cache {name} cannot be written ({refusal}; {error}): "
            "set XDG_CACHE_HOME to a folder that can."
        ) from None


def files_in(cache: str) -> list[str]:
    """Without what tools keep for themselves in their home, which may change."""
    paths = []
    for folder, folders, files in os.walk(cache):
        if folder == cache:
            folders[:] = [name for name in folders if name not in (".cache", ".config")]
        paths += [os.path.join(folder, name) for name in folders + files if name != _CONTENTS]
    return sorted(paths)


def _in(top: Path, below: Path, trusted: set[int], fill: Callable[[str], None]) -> Path:
    top.mkdir(parents=True, exist_ok=True)
    place = top
    for part in below.parts:
        (place := place / part).mkdir(0o755, exist_ok=True)
        _require_trust(place, trusted)
    place = place.resolve()
    if cache := _whole(place, trusted):
        return cache
    _require_trust(place, {os.geteuid()})  # or root would write wherever its links lead
    with _locked(place):
        return _whole(place, trusted) or _fill(place, fill)


def _owner_of(folder: Path) -> set[int]:
    return {folder.stat().st_uid} if folder.exists() else set()


def _require_trust(path: Path, trusted: set[int]) -> None:
    for found in (path.lstat(), path.stat()):
        is_open = found.st_mode & stat.S_IWOTH and not stat.S_ISLNK(found.st_mode)
        if is_open or found.st_uid not in trusted:
            raise PermissionError(errno.EPERM, "Another user can change it", str(path))


def _whole(place: Path, trusted: set[int]) -> Path | None:
    try:
        cache = place / Path(os.readlink(place / "ready")).name
        paths = [cache, cache / _CONTENTS, *map(Path, files_in(str(cache)))]
        for path in paths:
            if not path.is_symlink():
                _require_trust(path, trusted)
        is_whole = json.loads((cache / _CONTENTS).read_bytes()) == _contents(cache)
    except ValueError:
        return None
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE, errno.ENOMEM):
            raise  # this says nothing about the cache, which others may be using
        return None
    return cache if is_whole and not cache.is_symlink() else None


def _contents(cache: Path) -> dict[str, int | str]:
    """By whole paths, since a cache may name its own files, and so cannot be moved."""
    return {path: _digest(path) for path in files_in(str(cache))}


def _digest(path: str) -> int | str:
    if os.path.islink(path):
        return os.readlink(path)
    mode = os.stat(path).st_mode
    checksum = mode & stat.S_IXUSR
    if stat.S_ISREG(mode):
        with open(path, "rb") as file:
            while piece := file.read(1 << 20):
                checksum = zlib.crc32(piece, checksum)
    return checksum


def _fill(place: Path, fill: Callable[[str], None]) -> Path:
    (place / "ready").unlink(missing_ok=True)
    for old in place.glob("cache-*"):
        shutil.rmtree(old, ignore_errors=True)
    # A new name each time, since a parent's right to read a folder ends with that folder.
    cache = Path(tempfile.mkdtemp(prefix="cache-", dir=place))
    fill(str(cache))
    for path in map(Path, files_in(str(cache))):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
    (cache / _CONTENTS).write_text(json.dumps(_contents(cache)))
    (cache / _CONTENTS).chmod(0o644)
    cache.chmod(0o755)
    (place / "ready").symlink_to(cache.name)
    return cache


@contextlib.contextmanager
def _locked(place: Path) -> Iterator[None]:
    """A fork would inherit a `flock`. This kind of lock is the process's own, for all its threads.

    It is polled, since the kernel sees a deadlock where two processes wait for each other's caches.
    """
    with _threads_turns.get(place, threading.Lock), open(place / "lock", "w") as file:
        while True:
            try:
                fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except (BlockingIOError, PermissionError):
                time.sleep(_POLL_SECONDS)
        yield
