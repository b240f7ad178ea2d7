"""The layers of confinement, put together."""

import contextlib
import errno
import os
import resource
import sys

from rewardbox.sandbox.inside import linux, seccomp
from rewardbox.sandbox.inside.landlock import Landlock
from rewardbox.sandbox.inside.mounts import MountTree
from rewardbox.sandbox.inside.protocol import MAX_OPEN_FILES, MAX_STACK_BYTES
from rewardbox.sandbox.inside.view import View, current_view, with_devices, with_programs

_IS_LINUX = sys.platform == "linux"
# Passing shortages, which say nothing about what the kernel offers.
_SHORTAGES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM}


class Unavailable(Exception):
    """This machine cannot confine as asked. The message says what each layer answered."""


class Confinement:
    """Prepared once in the parent, so that a child has only a few system calls left to make."""

    def __init__(
        self, isolation: str, scratch: str, devices: list[str], programs: bool = False
    ) -> None:
        self._files: Landlock | MountTree | None = None
        self._devices, self.has_devices = devices, bool(devices)
        self._is_lenient = programs or self.has_devices
        # Deep recursion is honest. The memory limit still covers the stack.
        hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_STACK, (MAX_STACK_BYTES, hard))
        limit(resource.RLIMIT_CORE, 0)
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # when the machine runs out of memory, spare the trainer
        if _IS_LINUX:
            linux.adopt_orphans()
        if isolation != "none":
            if devices and isolation == "mount":
                raise Unavailable("a GPU can be confined only by Landlock")
            self._view = with_programs(_view(scratch)) if programs else _view(scratch)
            self._files = _confine_files("landlock" if devices else isolation, self._view)
            try:
                linux.forbid_new_privileges()
                self._filters = {
                    judge: seccomp.child_filter(judge=judge) for judge in (True, False)
                }
                self._allowlist = seccomp.parent_filter()
                if self._is_lenient:
                    seccomp.parent_filter(programs=programs, devices=self.has_devices).load()
                else:
                    self._allowlist.load()
            except OSError as error:
                self._files.close()
                raise Unavailable(error.strerror) from None
        limit(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
        self.name = self._files.name if self._files else "none"

    def enter(self) -> None:
        """Confine the files of the calling child, and of its children."""
        if self._files:
            self._files.enter()
            if self._is_lenient:
                self._allowlist.load()

    def enter_with_devices(self, parent: int) -> None:
        """Both steps, for a child that may use the devices and start programs."""
        tie_to(parent)
        if self._files:
            Landlock(with_devices(self._view, self._devices)).enter()
            seccomp.device_filter().load()

    def enter_as_shell(self, parent: int) -> None:
        """Both steps, for a child that may start programs."""
        tie_to(parent)
        if self._files:
            self._files.enter()
            seccomp.shell_filter().load()

    def seal(self, parent: int, judge: bool = False) -> None:
        """Tie the calling process to its parent's life, and take away forking and signalling."""
        tie_to(parent)
        if self._files:
            self._filters[judge].load()

    def close(self) -> None:
        if self._files:
            self._files.close()


def tie_to(parent: int) -> None:
    if _IS_LINUX:
        linux.die_with_parent()
    if os.getppid() != parent:  # it has died already
        os._exit(1)


def limit(kind: int, value: int) -> None:
    """Lower a resource limit for good. One that is lower already stays."""
    try:  # noqa: SIM105 - this runs in every child, where each page touched is a fault
        resource.setrlimit(kind, (value, value))
    except (ValueError, OSError):
        pass


def _view(scratch: str) -> View:
    if not _IS_LINUX:
        raise Unavailable(f"confinement needs Linux, and this is {sys.platform}")
    return current_view(scratch)


def _confine_files(isolation: str, view: View) -> Landlock | MountTree:
    reasons = []
    for method in (Landlock, MountTree):
        if isolation in ("auto", method.name):
            try:
                return method(view)
            except OSError as error:
                if error.errno in _SHORTAGES:
                    raise
                reasons.append(str(error.strerror))
    raise Unavailable("; ".join(reasons))
