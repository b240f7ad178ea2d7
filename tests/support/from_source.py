"""Runs pytest on this clone, with a Python that lacks rewardbox. It installs nothing.

rewardbox finds its parts through entry points, so those are written to a temporary folder.
"""

import importlib.util
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
NEEDED = "cachetools hypothesis numpy packaging pydantic pytest rapidfuzz rich torch triton".split()


def write_metadata(project, folder):
    info = folder / f"rewardbox-{project['version']}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Name: rewardbox\nVersion: {project['version']}\n")
    lines = []
    for group, points in project["entry-points"].items():
        lines += [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))


def main():
    if missing := [name for name in NEEDED if not importlib.util.find_spec(name)]:
        names = " ".join(missing)
        return (
            f"{sys.executable} lacks {names}. On a machine with the same Python, run "
            f"`pip install --target extra {names}`. Copy it here, and name it in PYTHONPATH."
        )
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    with tempfile.TemporaryDirectory() as folder:
        write_metadata(settings["project"], Path(folder))
        paths = [folder, *(str((ROOT / package).parent) for package in packages)]
        paths += map(os.path.abspath, filter(None, os.environ.get("PYTHONPATH", "").split(":")))
        command = [sys.executable, "-m", "pytest", *sys.argv[1:]]
        return subprocess.call(command, cwd=ROOT, env=os.environ | {"PYTHONPATH": ":".join(paths)})


if __name__ == "__main__":
    sys.exit(main())
