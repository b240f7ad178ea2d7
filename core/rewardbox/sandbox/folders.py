"""The warm parents' folders. Each is named after its owner, so that a later one can clear up."""

import contextlib
import functools
import hashlib
import os
import re
import stat
import tempfile

from rewardbox.sandbox.inside.supervise import scratch


def make() -> str:
    _remove_orphans(tempfile.gettempdir())
    return os.path.realpath(tempfile.mkdtemp(prefix=f"{_prefix()}{os.getpid()}-"))


def remove(folder: str) -> None:
    with contextlib.suppress(OSError):
        scratch.empty(folder)
        os.rmdir(folder)


@functools.cache  # once is enough for a run
def _remove_orphans(place: str) -> None:
    """A parent removes its own folder when its owner dies, unless both are killed at once."""
    ours = re.compile(rf"{_prefix()}(\d{{1,9}})-\w+")
    with contextlib.suppress(OSError):
        for entry in list(os.scandir(place)):
            if (name := ours.fullmatch(entry.name)) and not _is_alive(int(name[1])):
                with contextlib.suppress(OSError):  # another process may be at it too
                    status = entry.stat(follow_symlinks=False)
                    if status.st_uid == os.geteuid() and stat.S_ISDIR(status.st_mode):
                        remove(entry.path)


def _prefix() -> str:
    """Machines and containers may share a folder, and each has process ids of its own."""
    namespace = ""
    with contextlib.suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    scope = hashlib.sha256(f"{os.uname().nodename} {namespace}".encode()).hexdigest()[:8]
    return f"rewardbox-{scope}-"


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True
