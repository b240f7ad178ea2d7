"""The layers of confinement, put together."""

import contextlib
import errno
import os
import resource
import sys

from rewardbox.sandbox.inside import linux
from rewardbox.sandbox.inside.confine import landlock, mounts, renames, seccomp, stand_ins
from rewardbox.sandbox.inside.confine.landlock import Landlock
from rewardbox.sandbox.inside.confine.mounts import MountTree
from rewardbox.sandbox.inside.confine.view import View, current_view, with_devices, with_programs
from rewardbox.sandbox.inside.protocol import MAX_OPEN_FILES, MAX_STACK_BYTES
from rewardbox.sandbox.profile import Profile

_IS_LINUX = sys.platform == "linux"
# Passing shortages, which say nothing about what the kernel offers.
_SHORTAGES = {errno.EMFILE, errno.ENFILE, errno.ENOMEM}


class Unavailable(Exception):
    """This machine cannot confine as asked. The message says what each layer answered."""


class Confinement:
    """Prepared once in the parent, so that a child has only a few system calls left to make."""

    def __init__(self, isolation: str, scratch: str, profile: Profile) -> None:
        self.profile = profile
        self._files: Landlock | MountTree | None = None
        self._is_lenient = profile.starts_programs
        # Deep recursion is honest. The memory limit still covers the stack.
        hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_STACK, (MAX_STACK_BYTES, hard))
        limit(resource.RLIMIT_CORE, 0)
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as file:
            file.write("1000")  # when the machine runs out of memory, spare the trainer
        if _IS_LINUX:
            with contextlib.suppress(OSError):  # a kernel without this cannot confine either
                linux.adopt_orphans()
            if not profile.devices:
                # With them, a peak would depend on the host's settings and on its free memory.
                with contextlib.suppress(OSError):
                    linux.forgo_huge_pages()
        if isolation != "none":
            self._prepare(isolation, scratch)
        limit(resource.RLIMIT_NOFILE, MAX_OPEN_FILES)
        self.name = self._files.name if self._files else "none"

    def enter(self, may_execute: bool = False) -> None:
        """Confine the files of the calling child, and of its children."""
        if self._files:
            self._files.enter()
            if may_execute and self.profile.programs:
                self._for_executables.load()
            elif self._is_lenient:
                self._allowlist.load()

    def enter_on_device(self, parent: int, *, is_judge: bool) -> None:
        """Both steps, for a child that may use the devices and start programs."""
        tie_to(parent)
        if self._files:
            profile = self.profile
            view = with_devices(self._view, profile.devices, profile.readable)
            if is_judge and profile.store:
                view = view._replace(stores=(profile.store,))
            self._files.enter_on_device(view)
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

    def _prepare(self, isolation: str, scratch: str) -> None:
        if not _IS_LINUX:
            raise Unavailable(f"confinement needs Linux, and this is {sys.platform}")
        profile, self._view = self.profile, current_view(scratch)
        if profile.programs:
            self._view = with_programs(self._view, profile.readable, profile.listable)
        self._files = _confine_files(isolation, self._view)
        stand_ins.install(scratch, can_fork=False)
        if not self._files.allows_moves:
            renames.fall_back_to_copying(scratch)
        try:
            linux.forbid_new_privileges()
            self._filters = {judge: seccomp.child_filter(judge=judge) for judge in (True, False)}
            self._for_executables = seccomp.executable_filter()
            self._allowlist = seccomp.parent_filter(Profile())
            (seccomp.parent_filter(profile) if self._is_lenient else self._allowlist).load()
        except OSError as error:
            self._files.close()
            raise Unavailable(error.strerror) from None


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


def _confine_files(isolation: str, view: View) -> Landlock | MountTree:
    methods: list[type[Landlock | MountTree]] = [Landlock, MountTree]
    if isolation != "auto":
        methods = [method for method in methods if method.name == isolation]
    elif landlock.offered_version() == 1 and mounts.is_offered():
        methods.reverse()  # that version refuses every rename between folders
    reasons = []
    for method in methods:
        try:
            return method(view)
        except OSError as error:
            if error.errno in _SHORTAGES:
                raise
            reasons.append(str(error.strerror))
    raise Unavailable("; ".join(reasons))
