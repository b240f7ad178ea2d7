"""Runs a command of ours, and then prints the most memory that it took, in MiB."""

import re
import sys
from pathlib import Path

from rewardbox.cli import main

status = main(sys.argv[1:])
print(int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) >> 10)
sys.exit(status)
