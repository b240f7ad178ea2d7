"""Auditing public datasets. It prints the counts too."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.report import show


def audit() -> None:
    _audit("humaneval", goal=120)


def audit_mbpp() -> None:
    _audit("mbpp", goal=120 * 974 // 164)


def _audit(name: str, goal: int) -> None:
    tasks = Path(os.environ.get("REWARDBOX_TEST_DATA", ""), f"{name}.jsonl.gz")
    if not tasks.is_file():
        print(f"audit of {name}: skipped, since $REWARDBOX_TEST_DATA does not hold it")
        return
    command = [Path(sys.executable).with_name("rewardbox"), "audit", tasks, "--workers=2"]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        done = subprocess.run([*command, f"--out={folder}/a"], capture_output=True, text=True)
        seconds = time.perf_counter() - started
    assert done.returncode in (0, 1), done.stderr
    print(done.stdout[done.stdout.rindex("finding  ") : done.stdout.rindex("The findings")], end="")
    show(f"audit of {name}", seconds, "s", goal, seconds <= goal)
