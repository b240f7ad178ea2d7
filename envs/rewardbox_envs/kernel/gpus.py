"""Finding the GPUs that a user names, and taking turns on them. CUDA is not started here."""

import contextlib
import fcntl
import functools
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from rewardbox import MachineUnfit, SandboxError

_DEVICE_FOLDER = "/dev"
_SECONDS_BETWEEN_TRIES = 0.005
_SECONDS_OUT_AFTER_FAILURE = 60.0
_ELSEWHERE = (
    "Leave out `devices` to check kernels on the CPU. If the GPUs are on another machine, as from "
    "a Ray driver, run `rewardbox serve --set devices=0` there and pass api_url= here."
)


class Gpu(NamedTuple):
    uuid: str
    name: str
    minor: int

    @property
    def files(self) -> tuple[str, ...]:
        names = [f"nvidia{self.minor}", "nvidiactl", "nvidia-uvm"]
        needed = [os.path.join(_DEVICE_FOLDER, name) for name in names]
        tools = os.path.join(_DEVICE_FOLDER, "nvidia-uvm-tools")
        return (*needed, tools) if os.path.exists(tools) else tuple(needed)


def named(indices: Sequence[int]) -> list[Gpu]:
    """By their numbers in `nvidia-smi`. Raises `ValueError` if one is not there, or unusable."""
    try:
        reports = _installed() if indices else []
    except ValueError as cause:
        raise ValueError(
            f"there is no GPU {indices[0]}, since nvidia-smi fails ({cause}). {_ELSEWHERE}"
        ) from None
    if absent := [index for index in indices if not 0 <= index < len(reports)]:
        raise ValueError(
            f"there is no GPU {absent[0]}: nvidia-smi finds {len(reports)} here. {_ELSEWHERE}"
        )
    return [_read(index, reports[index]) for index in indices]


def require_files(gpu: Gpu) -> None:
    """CUDA makes its device files when it first needs them, which it cannot do once confined."""
    for path in gpu.files:
        if not os.path.exists(path):
            raise MachineUnfit(
                f"{path} is missing. Make it with `nvidia-modprobe -u -c {gpu.minor}`, or start "
                "the container with `--gpus all` and NVIDIA_DRIVER_CAPABILITIES=compute,utility."
            )
        if not os.access(path, os.R_OK | os.W_OK):
            raise MachineUnfit(f"{path} is closed to this user: join the group that owns it.")


@functools.cache
def _installed() -> list[ElementTree.Element]:
    try:
        report = subprocess.check_output(["nvidia-smi", "-q", "-x"], timeout=60)
        return ElementTree.fromstring(report).findall("gpu")
    except (OSError, subprocess.SubprocessError, ElementTree.ParseError) as error:
        # It prints its complaints where its report would go.
        said = error.output if isinstance(error, subprocess.CalledProcessError) else b""
        raise ValueError(" ".join(said.decode(errors="replace").split())[:200] or error) from None


def _read(index: int, report: ElementTree.Element) -> Gpu:
    minor = report.findtext("minor_number", "")
    if report.findtext("mig_mode/current_mig") == "Enabled":
        raise ValueError(
            f"GPU {index} is split by MIG, and kernels are timed only on a whole GPU. "
            f"Name another, or run `nvidia-smi -i {index} -mig 0`."
        )
    if report.findtext("compute_mode") == "Prohibited":
        raise ValueError(
            f"GPU {index} is in the compute mode Prohibited. "
            f"Name another, or run `nvidia-smi -i {index} -c DEFAULT`."
        )
    if not minor.isdecimal():
        raise ValueError(
            f"GPU {index} has no /dev/nvidia file of its own, as under WSL, so it cannot be "
            f"confined. {_ELSEWHERE}"
        )
    return Gpu(report.findtext("uuid", ""), report.findtext("product_name", ""), int(minor))


@contextlib.contextmanager
def take_one(gpus: Sequence[Gpu]) -> Iterator[Gpu]:
    """Wait until one of them is free, and hold it."""
    with _first_free(lambda: _worth_trying(gpus), "lock") as gpu:
        try:
            yield gpu
        except SandboxError:
            _out_until[gpu] = time.monotonic() + _SECONDS_OUT_AFTER_FAILURE
            raise


def take_a_place_for_a_large_task(gpus: Sequence[Gpu]) -> contextlib.AbstractContextManager[Gpu]:
    """There is one for each GPU, since more at once could use up the host's memory."""
    return _first_free(lambda: gpus, "large")


def _worth_trying(gpus: Sequence[Gpu]) -> list[Gpu]:
    """One that has just failed is left out while another is sound, and failed ones take turns."""
    sound = [gpu for gpu in gpus if _out_until.get(gpu, 0) <= time.monotonic()]
    return sound or sorted(gpus, key=_out_until.__getitem__)


@contextlib.contextmanager
def _first_free(choice: Callable[[], Sequence[Gpu]], purpose: str) -> Iterator[Gpu]:
    while True:
        for gpu in choice():
            with _locked(f"rewardbox-{gpu.uuid}.{purpose}") as is_ours:
                if is_ours:
                    yield gpu
                    return
        time.sleep(_SECONDS_BETWEEN_TRIES)


@contextlib.contextmanager
def _locked(name: str) -> Iterator[bool]:
    """The lock is the kernel's, so it spans processes and outlives none."""
    path = os.path.join(tempfile.gettempdir(), name)
    # Another user may own the file, and some kernels then refuse to create it again.
    flags = os.O_RDONLY | os.O_NOFOLLOW | (0 if os.path.exists(path) else os.O_CREAT)
    lock = os.open(path, flags, 0o444)
    try:
        if flags & os.O_CREAT:
            with contextlib.suppress(PermissionError):  # another user has just made it
                os.fchmod(lock, 0o444)  # whatever the umask, others must be able to open it
        is_ours = False
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            is_ours = True
        yield is_ours
    finally:
        fcntl.flock(lock, fcntl.LOCK_UN)  # a fork of this process may hold a copy
        os.close(lock)


_out_until: dict[Gpu, float] = {}
