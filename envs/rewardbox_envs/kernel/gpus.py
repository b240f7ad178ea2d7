"""Finding the GPUs that a user names, and taking turns on them. CUDA is not started here."""

import contextlib
import fcntl
import functools
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

_SHARED_FILES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")
_SECONDS_BETWEEN_TRIES = 0.02


class Gpu(NamedTuple):
    uuid: str
    name: str
    minor: int

    @property
    def files(self) -> tuple[str, ...]:
        return (f"/dev/nvidia{self.minor}", *filter(os.path.exists, _SHARED_FILES))


def named(indices: Sequence[int]) -> list[Gpu]:
    """By their numbers in `nvidia-smi`. Raises `ValueError` if one is not there."""
    gpus = _installed() if indices else []
    if absent := [index for index in indices if not 0 <= index < len(gpus)]:
        raise ValueError(
            f"there is no GPU {absent[0]}: nvidia-smi finds {len(gpus)}. "
            "Leave out `devices` to check kernels on the CPU."
        )
    return [gpus[index] for index in indices]


@functools.cache
def _installed() -> list[Gpu]:
    try:
        report = ElementTree.fromstring(
            subprocess.check_output(["nvidia-smi", "-q", "-x"], timeout=60)
        )
    except (OSError, subprocess.SubprocessError, ElementTree.ParseError):
        return []
    return [
        Gpu(
            gpu.findtext("uuid", ""),
            gpu.findtext("product_name", ""),
            int(minor) if minor.isdecimal() else 0,
        )
        for gpu in report.findall("gpu")
        if (minor := gpu.findtext("minor_number", "0"))
    ]


@contextlib.contextmanager
def take_one(gpus: Sequence[Gpu]) -> Iterator[Gpu]:
    """Wait until one is free. The lock is the kernel's, so it spans processes and outlives none."""
    while True:
        for gpu in gpus:
            path = os.path.join(tempfile.gettempdir(), f"rewardbox-{gpu.uuid}.lock")
            # Another user may own the file, and some kernels then refuse to create it again.
            flags = os.O_RDONLY | os.O_NOFOLLOW | (0 if os.path.exists(path) else os.O_CREAT)
            lock = os.open(path, flags, 0o444)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                os.close(lock)
                continue
            try:
                yield gpu
            finally:
                fcntl.flock(lock, fcntl.LOCK_UN)  # a fork of this process may hold a copy
                os.close(lock)
            return
        time.sleep(_SECONDS_BETWEEN_TRIES)
