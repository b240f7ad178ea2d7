import sys
import tempfile
from pathlib import Path

import pytest

# These take minutes each, and need the environment that `make test-trainers` sets up.
if Path(sys.prefix).name != ".venv-trainers":
    collect_ignore_glob = ["test_*"]


@pytest.fixture
def ray_folder():
    """Ray's sockets need a short path."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder:
        yield Path(folder)
