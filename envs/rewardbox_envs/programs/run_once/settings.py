"""What the judge of a single run is told."""

from typing import NamedTuple

from rewardbox.sandbox.judging import Command

# Callers send a `solution.py` or a `main.py` for their program to import.
SCRIPT_FILE = "__main__.py"


class RunRequest(NamedTuple):
    runnable: Command | dict[str, bytes]  # or the files of a Python script
    stdin: bytes
    fetch_files: tuple[str, ...]
