"""File confinement by a mount namespace, for kernels without Landlock."""

import os

from rewardbox.sandbox.inside import linux
from rewardbox.sandbox.inside.confine.view import STDIN_COPY, View

_CLONE_NEWNS, _CLONE_NEWUSER = 0x20000, 0x10000000
_READ_ONLY, _REMOUNT, _BIND, _RECURSIVE, _PRIVATE = 1, 0x20, 0x1000, 0x4000, 0x40000
_DETACH = 2
# The parts of /proc that describe the machine. The rest would show other processes.
_MACHINE_FACTS = "cpuinfo devices driver filesystems meminfo modules stat sys/kernel sys/vm version"


class MountTree:
    """A root that holds only the view. The parent builds it once and each child moves into it."""

    name = "mount"
    allows_moves = True

    def __init__(self, view: View) -> None:
        self._scratch = view.scratch
        self._root = os.path.join(os.path.dirname(view.scratch), "root")
        _unshare()
        os.mkdir(self._root)
        self._build(view)

    def enter(self) -> None:
        os.chroot(self._root)
        os.chdir(self._scratch)
        linux.drop_capabilities()

    def enter_on_device(self, view: View) -> None:
        """Enter a wider view, in a namespace of the caller's own, where /proc holds only itself."""
        facts = filter(os.path.exists, [f"/proc/{name}" for name in _MACHINE_FACTS.split()])
        writable = (*view.writable, "/proc/self", f"/proc/{os.getpid()}")
        _unshare()
        self.close()
        self._build(view._replace(readable=[*view.readable, *facts], writable=writable))
        self.enter()

    def close(self) -> None:
        linux.checked(linux.libc.umount2(os.fsencode(self._root), _DETACH), "umount")

    def _build(self, view: View) -> None:
        _mount("tmpfs", self._root, 0, kind=b"tmpfs")
        try:
            for link in filter(os.path.islink, ["/lib", "/lib64"]):
                os.symlink(os.path.relpath(os.path.realpath(link), "/"), self._root + link)
                os.makedirs(self._root + os.path.realpath(link), exist_ok=True)
            # gVisor would not open /dev/null to write on a read-only mount.
            writable = [os.devnull, *view.writable, view.scratch, *view.stores]
            for path in [*view.readable, *writable]:
                self._bind(path)
            if view.runs_programs:
                os.symlink(os.path.join(view.scratch, STDIN_COPY), self._root + "/dev/stdin")
            self._make_read_only(sparing=writable)
        except BaseException:
            self.close()  # or removing the parent's folder would reach the real files
            raise

    def _bind(self, path: str) -> None:
        target = self._root + path
        if os.path.exists(target):
            return  # part of a folder that is already bound
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.isdir(path):
            os.mkdir(target)
        else:
            os.close(os.open(target, os.O_CREAT | os.O_WRONLY))
        # A read-only mount does not stop /dev/zero from being opened to write, and then mapped
        # as shared memory. /dev/full reads the same, and cannot be mapped.
        _mount("/dev/full" if path == "/dev/zero" else path, target, _BIND | _RECURSIVE)

    def _make_read_only(self, sparing: list[str]) -> None:
        spared = {self._root + path for path in sparing}
        for point in _mount_points():
            if (point + "/").startswith(self._root + "/") and point not in spared:
                # A user namespace may not clear the flags that a mount came with.
                kept = os.statvfs(point).f_flag & (os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC)
                _mount(None, point, _REMOUNT | _BIND | _READ_ONLY | kept)


def is_offered() -> bool:
    """Tried in a child, since a process that fails half-way cannot leave its new namespaces."""
    if child := linux.fork():
        return os.waitpid(child, 0)[1] == 0
    try:
        _unshare()
        os._exit(0)
    finally:
        os._exit(1)


def _unshare() -> None:
    if linux.libc.unshare(_CLONE_NEWNS) != 0:
        user, group = os.geteuid(), os.getegid()
        linux.checked(linux.libc.unshare(_CLONE_NEWUSER | _CLONE_NEWNS), "user namespace")
        if os.path.exists("/proc/self/setgroups"):  # gVisor does without it
            _write("/proc/self/setgroups", "deny")
        _write("/proc/self/uid_map", f"{user} {user} 1")
        _write("/proc/self/gid_map", f"{group} {group} 1")
    _mount(None, "/", _RECURSIVE | _PRIVATE)


def _write(path: str, text: str) -> None:
    with open(path, "w") as file:
        file.write(text)


def _mount(source: str | None, target: str, flags: int, kind: bytes | None = None) -> None:
    encoded = source and os.fsencode(source)
    linux.checked(linux.libc.mount(encoded, os.fsencode(target), kind, flags, None), "mount")


def _mount_points() -> list[str]:
    with open("/proc/self/mountinfo", "rb") as table:
        escaped = [line.split()[4] for line in table]
    return [os.fsdecode(point.decode("unicode_escape").encode("latin-1")) for point in escaped]
