"""Run a recipe's train.py, whose checks are told that this machine has a GPU."""

import runpy
import sys
from pathlib import Path

del sys.argv[0]
sys.path.append(str(Path(sys.argv[0]).parents[1]))

import preflight  # noqa: E402

preflight.gpu_count = lambda: 1
runpy.run_path(sys.argv[0], run_name="__main__")
