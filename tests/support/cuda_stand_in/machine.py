"""Making this machine look as if it had one GPU."""

import functools
import importlib.util
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from rewardbox_envs.kernel import gpus


def write_nvidia_smi(folder, *gpus):
    """Each GPU is the elements of its report that differ from those of a whole, usable one."""
    reports = []
    for number, own in enumerate(gpus):
        elements = {
            "product_name": f"Stand-in {folder.name}-{os.getpid()}",  # so it shares no baseline
            "mig_mode": "<current_mig>Disabled</current_mig><pending_mig>Disabled</pending_mig>",
            "uuid": f"GPU-{folder.name}-{os.getpid()}-{number}",
            "minor_number": number,
            "compute_mode": "Default",
            **own,
        }
        reports.append("".join(f"<{tag}>{text}</{tag}>" for tag, text in elements.items()))
    log = "".join(f"<gpu>{report}</gpu>" for report in reports)
    program = folder / "nvidia-smi"
    program.write_text(f"#!/bin/sh\necho '<nvidia_smi_log>{log}</nvidia_smi_log>'")
    program.chmod(0o755)


def install(folder, monkeypatch):
    """Put the driver, `nvidia-smi` and the device files in `folder`, and have them found there."""
    build(folder)
    use(folder, monkeypatch)


def build(folder):
    if not (compiler := shutil.which("cc")):
        pytest.skip("the stand-in driver needs a C compiler")
    triton = Path(importlib.util.find_spec("triton").origin).parent
    options = ["-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", f'-DDEVICES="{folder}"']
    options += ["-I", triton / "backends/nvidia/include", "-o", folder / "libcuda.so.1"]
    subprocess.run([compiler, Path(__file__).with_name("libcuda.c"), *options], check=True)
    for name in ("nvidia0", "nvidiactl", "nvidia-uvm"):
        (folder / name).touch()
    write_nvidia_smi(folder, {})


def use(folder, monkeypatch):
    monkeypatch.setattr(gpus, "_installed", functools.cache(gpus._installed.__wrapped__))
    monkeypatch.setenv("PATH", str(folder), prepend=":")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(folder), prepend=":")
    monkeypatch.setenv("TRITON_LIBCUDA_PATH", str(folder))  # a real driver must not come first
    monkeypatch.setattr("rewardbox_envs.kernel.gpus._DEVICE_FOLDER", str(folder))
    monkeypatch.setattr(
        "rewardbox_envs.kernel.jobs._GPU_JUDGE", "support.cuda_stand_in.judge:GpuJudge"
    )
