"""Other ways for the parts of the standard library that would reach outside the sandbox.

None of this confines anything. A module is changed only when it is imported, so most answers pay
nothing. In a shell this file is Python's `sitecustomize`, so it imports nothing of ours, and
keeps to Python 3.8, which a repository may have.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import BuiltinImporter, ModuleSpec, PathFinder

TYPE_CHECKING = False  # `typing` would double the time that a shell's Python takes to start
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_USER = "sandbox"
_SEMAPHORE_BYTES = 64  # room for a `sem_t`


def install(home: str, *, can_fork: bool) -> None:
    """Change the standard library in this process and its forks."""
    changes: dict[str, Callable[[Any], None]] = {
        "os": _change_file_calls,
        "pwd": lambda pwd: _know_one_user(pwd, home),
        "grp": _know_one_group,
        "_multiprocessing": _use_nameless_semaphores,
        "multiprocessing.heap": lambda heap: heap.Arena._dir_candidates.clear(),  # /dev/shm
    }
    if not can_fork:
        changes["mmap"] = _map_memory_privately
    for name, change in changes.items():
        if name in sys.modules:
            change(sys.modules[name])
    sys.meta_path.insert(0, _Finder(changes))


class _Finder:
    def __init__(self, changes: dict[str, Callable[[Any], None]]) -> None:
        self._changes = changes

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._changes:
            return None
        spec: Any = BuiltinImporter.find_spec(name) or PathFinder.find_spec(name, path)
        if spec is None:
            return None
        spec.loader = _Loader(spec.loader, self._changes[name])
        return spec  # type: ignore[no-any-return]


class _Loader:
    def __init__(self, loader: Any, change: Callable[[Any], None]) -> None:
        self._loader, self._change = loader, change

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        if os.path.dirname(getattr(module, "__file__", "")) != os.getcwd():  # or it is a namesake
            self._change(module)


def _change_file_calls(module: Any) -> None:
    changed: dict[str, Any] = {
        name: _OnlyIfPresent(getattr(os, name)) for name in ("chmod", "chown", "utime")
    }
    abilities = os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks
    for name, function in {**changed, "truncate": _truncate}.items():
        for able in abilities:
            if getattr(os, name) in able:
                able.add(function)
        setattr(module, name, function)
        setattr(sys.modules["posix"], name, function)


class _OnlyIfPresent:
    """These calls always succeed, but `Path.touch` creates a file only if `utime` fails.

    A function would become a method in the classes where the `pathlib` of Python 3.9 keeps it.
    """

    def __init__(self, ignored: Callable[..., None]) -> None:
        self._ignored = ignored
        self.__name__ = self.__qualname__ = ignored.__name__

    def __call__(self, path: Any, *args: Any, **options: Any) -> None:
        where = {name: options[name] for name in ("dir_fd", "follow_symlinks") if name in options}
        self._ignored(path, *args, **options)
        os.stat(path, **where)


def _truncate(path: Any, length: int) -> None:
    """Before Linux 6.2, Landlock governs opening a file to write, but not truncating a path."""
    if isinstance(path, int):
        return os.ftruncate(path, length)
    descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
    try:
        return os.ftruncate(descriptor, length)
    finally:
        os.close(descriptor)


def _know_one_user(pwd: Any, home: str) -> None:
    """The machine's own list of users is not for an answer to read."""
    user = pwd.struct_passwd((_USER, "x", os.getuid(), os.getgid(), "", home, "/bin/sh"))
    pwd.getpwuid = _look_up("getpwuid(): uid", user.pw_uid, user)
    pwd.getpwnam = _look_up("getpwnam(): name", _USER, user)
    pwd.getpwall = lambda: [user]


def _know_one_group(grp: Any) -> None:
    group = grp.struct_group((_USER, "x", os.getgid(), []))
    grp.getgrgid = _look_up("getgrgid(): gid", group.gr_gid, group)
    grp.getgrnam = _look_up("getgrnam(): name", _USER, group)
    grp.getgrall = lambda: [group]


def _look_up(what: str, known: object, entry: object) -> Callable[[object], object]:
    def look_up(key: object) -> object:
        if not isinstance(key, type(known)):
            raise TypeError(f"{what} must be {type(known).__name__}, not {type(key).__name__}")
        if key != known:
            raise KeyError(f"{what} not found: {key!r}")
        return entry

    return look_up


def _use_nameless_semaphores(module: Any) -> None:
    """A named one is a file in /dev/shm, which the whole machine shares."""
    import ctypes
    import mmap

    class SemLock(module.SemLock):  # type: ignore[misc]
        def __new__(cls, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> Any:
            memory = mmap.mmap(-1, _SEMAPHORE_BYTES)
            address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
            if ctypes.CDLL(None, use_errno=True).sem_init(ctypes.c_void_p(address), 1, value):
                raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
            lock = cls._rebuild(address, kind, maxvalue, None)
            lock.memory = memory  # it must live as long as the lock
            return lock

    module.SemLock = SemLock


def _map_memory_privately(module: Any) -> None:
    """Shared memory is denied, since it can be held without being resident.

    With no other process to share it with, private memory behaves the same.
    """

    class mmap(module.mmap):  # type: ignore[misc]
        def __new__(
            cls,
            fileno: int,
            length: int,
            flags: int = module.MAP_SHARED,
            prot: int = module.PROT_READ | module.PROT_WRITE,
            access: int = module.ACCESS_DEFAULT,
            *args: Any,
            **kwargs: Any,
        ) -> Any:
            if fileno == -1 and access != module.ACCESS_COPY:
                if access == module.ACCESS_READ:
                    prot = module.PROT_READ
                flags = flags & ~module.MAP_SHARED | module.MAP_PRIVATE
                access = module.ACCESS_DEFAULT
            return super().__new__(cls, fileno, length, flags, prot, access, *args, **kwargs)

    mmap.__module__ = mmap.__qualname__ = "mmap"
    module.mmap = mmap


if __name__ == "sitecustomize":
    # Installed packages can be listed but not read, and should look absent. A virtual
    # environment is a repository's own, and can be read.
    if sys.prefix == sys.base_prefix:
        sys.path[:] = [path for path in sys.path if not path.endswith("-packages")]
    install(os.environ.get("HOME", os.curdir), can_fork=True)
