"""The project works when it is installed, far from its checkout."""

import shutil
import sys

import pytest

from rewardbox import load_environment
from support import ROOT, read_jsonl, run, write_jsonl

pytestmark = pytest.mark.slow


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_score_works(tmp_path, source):
    copy, pip = tmp_path / "copy", [sys.executable, "-m", "pip"]
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if source == "wheel":
        succeed(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, copy)
        [target] = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for step in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
            succeed(*git, *step)
        target = f"git+{copy.as_uri()}"
    succeed(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    succeed(*pip, "--python", tmp_path / "venv/bin/python", "install", "--no-compile", target)
    shutil.rmtree(copy)

    python = tmp_path / "venv/bin/python"
    assert "No module named 'deepgym'" in run(python, "-c", "import deepgym").stderr
    if source == "wheel":
        succeed(*pip, "--python", python, "install", "--no-compile", ROOT / "plugins/deepgym")
        succeed(python, "-c", "import deepgym.multi_turn")

    [package] = tmp_path.glob("venv/lib/*/site-packages/rewardbox_envs")
    assert (package / "py.typed").exists()
    peek = f"import numpy\nexec(open({str(package / 'builtin/dynamic.py')!r}).read())"
    answers = [load_environment("coin_change").reference, peek]
    write_jsonl(
        tmp_path / "in.jsonl", [{"task_id": "coin_change", "completion": a} for a in answers]
    )
    succeed("venv/bin/rewardbox", "score", "coin_change", "in.jsonl", "--out", "o", cwd=tmp_path)
    honest, peeking = read_jsonl(tmp_path / "o")
    assert honest["passed"]
    assert "PermissionError" in peeking["feedback"] or "FileNotFoundError" in peeking["feedback"]
