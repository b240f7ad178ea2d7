"""What kernels need of the machine, and what their sandbox is allowed."""

import functools
import os
import sys
from collections.abc import Sequence
from importlib import metadata, util
from pathlib import Path

from rewardbox import MachineUnfit
from rewardbox.sandbox import Profile
from rewardbox_envs.kernel import gpus

_TRITON_VERSIONS = ("3.6.", "3.7.", "3.8.", "3.9.")
_ASSEMBLER_VARIABLES = ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH", "CONDA_PREFIX")
# Triton builds its link to the driver with the user's C compiler, such as conda's or a module's.
_COMPILER_VARIABLES = ("CC", "PATH", "CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "TRITON_*_PATH")
_ANSWERS_FOR_A_GPU = 8  # at a time. The others are compiled or compared while one runs

CPU_PROFILE = Profile(variables=_ASSEMBLER_VARIABLES)


@functools.cache
def require_triton() -> None:
    """The judge patches Triton's insides, and with another version could fail every answer."""
    try:
        torch, triton = map(metadata.version, ("torch", "triton"))
    except metadata.PackageNotFoundError as error:
        raise MachineUnfit(
            f"Kernels need {error.name}, which is not installed. "
            'In a clone of rewardbox, run: pip install ".[kernel]"'
        ) from None
    if not triton.startswith(_TRITON_VERSIONS):
        raise MachineUnfit(
            f"Kernels need Triton 3.6 to 3.9, and this is Triton {triton} with torch {torch}. "
            'To leave both as they are, run pip install ".[kernel,server]" in an environment of '
            "its own, start `rewardbox serve` there, and pass api_url= here."
        )


@functools.cache
def libraries() -> tuple[str, ...]:
    """The last two come with the `kernel` extra. Kernels' libraries compare versions with one."""
    return "numpy", "torch", "triton", *filter(util.find_spec, ("einops", "packaging"))


def gpu_profile(named: Sequence[gpus.Gpu], store: Path) -> Profile:
    for gpu in named:
        gpus.require_files(gpu)
    # conda's Triton keeps its assemblers outside its own folder.
    tools = [os.path.join(sys.prefix, "bin", name) for name in ("ptxas", "ptxas-blackwell")]
    chosen = [f"TRITON_{name}_PATH" for name in ("PTXAS", "PTXAS_BLACKWELL", "LIBDEVICE")]
    tools += [os.environ[name] for name in chosen if name in os.environ]
    return Profile(
        devices=tuple(sorted({file for gpu in named for file in gpu.files})),
        readable=tuple(tools),
        variables=_ASSEMBLER_VARIABLES + _COMPILER_VARIABLES,
        parents=min(_ANSWERS_FOR_A_GPU * len(named), len(named) + (os.cpu_count() or 1)),
        store=str(store),
        generation=store.stat().st_ino,
    )
