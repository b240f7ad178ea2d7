"""Which files a confined process sees."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple

STDIN_COPY = ".stdin"  # in the scratch folder: where /dev/stdin leads if there is no /proc

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_SYSTEM_FILES = ["/dev/urandom", "/dev/zero", "/etc/ld.so.cache", "/usr/share/zoneinfo"]
_SYSTEM_FILES += ["/dev/random", "/usr/lib/locale", "/etc/protocols", "/etc/services"]
# `mimetypes` reads each of these that exists, and Landlock does not hide that a file exists.
_SYSTEM_FILES += [
    f"{folder}/mime.types"
    for folder in (
        *("/etc", "/etc/httpd", "/etc/httpd/conf", "/etc/apache", "/etc/apache2"),
        *("/usr/local/etc", "/usr/local/etc/httpd/conf", "/usr/local/lib/netscape"),
    )
]
_PROGRAM_FOLDERS = ["/bin", "/usr/bin", "/usr/lib/git-core", "/usr/libexec/git-core"]
_PROGRAM_FOLDERS += ["/etc/alternatives", "/usr/share/git-core"]
_HARDWARE_FOLDERS = ["/sys/bus", "/sys/class", "/sys/devices", "/sys/kernel/mm", "/sys/module"]


class View(NamedTuple):
    scratch: str  # read and write
    readable: list[str]  # files, and folders with all that they hold
    listable: list[str]  # folders whose names show, which `import` needs
    writable: tuple[str, ...] = ()  # files that exist already, and folders of them
    runs_programs: bool = False
    stores: tuple[str, ...] = ()  # further folders like `scratch`


def current_view(scratch: str) -> View:
    """The interpreter, what is on `sys.path`, and the shared objects that they may load."""
    listable = [folder for folder in sys.path if os.path.isdir(folder)]
    readable = [
        os.path.join(folder, name)
        for folder in listable
        if os.path.dirname(folder) not in listable
        for name in os.listdir(folder)
        # The standard library's folder often holds the installed packages, answer keys included.
        if name not in _PACKAGE_FOLDERS
    ]
    covered = tuple(os.path.realpath(path) + os.sep for path in readable)
    for folder in _shared_object_folders():
        if not (folder + os.sep).startswith(covered):
            readable += _shared_objects(folder)
    return View(scratch, list(filter(os.path.exists, readable + _SYSTEM_FILES)), listable)


def with_programs(view: View, readable: Sequence[str], listable: Sequence[str]) -> View:
    """What a shell needs besides: the system's programs, and this Python's."""
    python = os.path.dirname(os.path.realpath(sys.executable))
    view = view._replace(listable=[*view.listable, *filter(os.path.isdir, listable)])
    return _able_to_run(view, [python, *_PROGRAM_FOLDERS, *readable])


def with_devices(view: View, devices: Sequence[str], readable: Sequence[str]) -> View:
    """What a process on a device needs besides, apart from /proc, which each method adds."""
    view = _able_to_run(view, [*_HARDWARE_FOLDERS, *readable])
    return view._replace(listable=[*view.listable, "/dev"], writable=tuple(devices))


def _able_to_run(view: View, paths: list[str]) -> View:
    loaders = [
        os.path.join(os.path.realpath(folder), name)
        for folder in filter(os.path.isdir, ["/lib", "/lib64"])
        for name in os.listdir(folder)
        if name.startswith("ld-")
    ]
    present = filter(os.path.exists, [*paths, *loaders])
    return view._replace(readable=[*view.readable, *present], runs_programs=True)


def _shared_object_folders() -> set[str]:
    with open("/proc/self/maps") as maps:
        paths = [line[line.index("/") :].rstrip("\n") for line in maps if ".so" in line]
    folders = {os.path.join(sys.base_prefix, "lib"), *map(os.path.dirname, paths)}
    return set(filter(os.path.isdir, folders))


def _shared_objects(folder: str) -> list[str]:
    names = os.listdir(folder)
    holds_python = any(name.startswith(("python", "pypy")) for name in names)
    if folder.startswith(("/usr/lib", "/lib")) and not holds_python:
        return [folder]  # one rule in place of thousands
    return [os.path.join(folder, name) for name in names if name.endswith(".so") or ".so." in name]
