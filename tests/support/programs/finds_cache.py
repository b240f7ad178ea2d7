"""Prints where a cache is. With `fork`, it dies in filling it, and a fork waits for its input."""

import os
import sys
from pathlib import Path

from rewardbox_envs.languages import caches


def fill(cache):
    if "fork" in sys.argv:
        if not os.fork():
            sys.stdin.read()
        os._exit(1)
    Path(cache, "tool").write_text("cp")


print(caches.find_or_fill("name", fill))
