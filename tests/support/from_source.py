"""Runs Python on this clone, in an environment that lacks rewardbox, and leaves that as it is.

rewardbox finds its parts through entry points, so those are written to a temporary folder. The
packages that are missing go there too, from the folder that `make wheels` fills.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WHEELS = ROOT / "wheels"
NEEDED = Path(__file__).with_name("gpu_requirements.txt")


def write_metadata(project, folder):
    info = folder / f"rewardbox-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: rewardbox\nVersion: {project['version']}\n")
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


def missing_of(names):
    return [name for name in names if not any(metadata.distributions(name=name))]


def install(names, folder):
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-compile"]
    command += ["--root-user-action=ignore", "--find-links", WHEELS, "--target", folder, *names]
    if not WHEELS.is_dir() or subprocess.call(command):
        version = ".".join(map(str, sys.version_info[:2]))
        sys.exit(
            f"{sys.executable} lacks {', '.join(names)}. On a machine with a network, run "
            f"`make wheels FOR_PYTHON={version} FOR_MACHINE={os.uname().machine}`, "
            f"and copy its folder to {WHEELS}."
        )


def main():
    if missing := missing_of(["torch", "triton"]):
        sys.exit(f"{sys.executable} lacks {missing[0]}. Name a Python that has it in PYTHON=.")
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    needed = [line for line in NEEDED.read_text().splitlines() if not line.startswith("#")]
    with tempfile.TemporaryDirectory() as folder:
        if missing := missing_of(needed):
            install(missing, folder)
        write_metadata(settings["project"], Path(folder))
        paths = [folder, *(str((ROOT / package).parent) for package in packages)]
        paths += map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(":")))
        variables = os.environ | {"PYTHONPATH": ":".join(paths)}
        return subprocess.call([sys.executable, *sys.argv[1:]], cwd=ROOT, env=variables)


if __name__ == "__main__":
    sys.exit(main())
