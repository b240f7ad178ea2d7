"""File confinement by Landlock (Linux 5.13 and later)."""

import os
import stat
import struct

from rewardbox.sandbox.inside import linux
from rewardbox.sandbox.inside.confine.view import View

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_EXECUTE, _WRITE_FILE, _READ_FILE, _READ_DIR, _TRUNCATE = 1, 1 << 1, 1 << 2, 1 << 3, 1 << 14
_FILE_RIGHTS = _WRITE_FILE | _READ_FILE | _TRUNCATE
# How many file rights each version of the interface has. Later ones add none that matter here.
_RIGHT_COUNTS = {1: 13, 2: 14}


class Landlock:
    """A ruleset that is built once, in the parent, and entered by each child."""

    name = "landlock"

    def __init__(self, view: View) -> None:
        version = linux.checked(offered_version(), "Landlock")
        self.allows_moves = version >= 2
        self._handled = (1 << _RIGHT_COUNTS.get(version, 15)) - 1
        ruleset = linux.libc.syscall(_CREATE_RULESET, struct.pack("Q", self._handled), 8, 0)
        self._ruleset = linux.checked(ruleset, "Landlock")
        reading = _READ_FILE | _READ_DIR | (_EXECUTE if view.runs_programs else 0)
        for path in view.readable:
            self._allow(path, reading)
        for path in view.listable:
            self._allow(path, _READ_DIR)
        for path in (os.devnull, *view.writable):
            self._allow(path, _FILE_RIGHTS)
        for path in (view.scratch, *view.stores):
            self._allow(path, self._handled)
        linux.drop_capabilities(keep=linux.CAP_DAC_READ_SEARCH if _root_is_a_guest(view) else 0)

    def enter(self) -> None:
        linux.checked(linux.libc.syscall(_RESTRICT_SELF, self._ruleset, 0), "Landlock")

    def enter_on_device(self, view: View) -> None:
        """Enter a wider view. Landlock itself keeps other processes' secrets in /proc."""
        readable, writable = [*view.readable, "/proc"], (*view.writable, "/proc/self/task")
        Landlock(view._replace(readable=readable, writable=writable)).enter()

    def close(self) -> None:
        os.close(self._ruleset)

    def _allow(self, path: str, rights: int) -> None:
        target = os.open(path, os.O_PATH)
        try:
            if not stat.S_ISDIR(os.fstat(target).st_mode):
                rights &= _FILE_RIGHTS | _EXECUTE
            rule = struct.pack("=Qi", rights & self._handled, target)
            linux.checked(linux.libc.syscall(_ADD_RULE, self._ruleset, 1, rule, 0), "Landlock")
        finally:
            os.close(target)


def offered_version() -> int:
    """The version of this kernel's interface, or -1 if it has none."""
    return int(linux.libc.syscall(_CREATE_RULESET, None, 0, 1))


def _root_is_a_guest(view: View) -> bool:
    """Whether root reaches its libraries through another user's private folder, as under sudo."""
    if os.geteuid() != 0:
        return False
    folders = {os.path.dirname(os.path.realpath(path)) for path in [*view.readable, view.scratch]}
    for folder in folders:
        while folder != os.sep:
            status = os.stat(folder)
            if status.st_uid != 0 and not status.st_mode & stat.S_IXOTH:
                return True
            folder = os.path.dirname(folder)
    return False
