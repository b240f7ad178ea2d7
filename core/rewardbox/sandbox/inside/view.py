"""Which files a confined process sees."""

import os
import sys
from typing import NamedTuple

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_SYSTEM_FILES = ["/dev/urandom", "/dev/zero", "/etc/ld.so.cache", "/usr/share/zoneinfo"]


class View(NamedTuple):
    scratch: str  # read and write
    readable: list[str]  # files, and folders with all that they hold
    listable: list[str]  # folders whose names show, which `import` needs
    writable: tuple[str, ...] = ()  # files that exist already, and folders of them
    runs_programs: bool = False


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


def with_devices(view: View, devices: list[str]) -> View:
    """What the calling process needs besides, for CUDA, which reads these and names its threads."""
    readable = [*view.readable, *filter(os.path.exists, ["/proc", "/sys"])]
    return View(
        view.scratch, readable, [*view.listable, "/dev"], (*devices, "/proc/self/task"), True
    )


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
