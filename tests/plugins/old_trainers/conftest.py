"""These tests run only in the environments that `make test-old-trainers` builds."""

import sys
from pathlib import Path

import pytest

PREFIX = ".venv-old-"


def pytest_runtest_setup(item):
    """A test in `test_old_NAME.py` needs the environment of that trainer, and the rest any one."""
    environment = Path(sys.prefix).name
    if not environment.startswith(PREFIX):
        pytest.skip("it needs an older trainer: run `make test-old-trainers`")
    trainer = item.path.stem.removeprefix("test_old_")
    if trainer != item.path.stem and not environment.startswith(PREFIX + trainer):
        pytest.skip(f"it runs in the environment that has {trainer}")
