"""What a forked process must put right before it can score."""

import sys
import threading
from functools import cached_property


def free_cached_properties() -> None:
    """In Python 3.11 each has one lock for all instances, which another thread may have held."""
    ours = [module for name, module in list(sys.modules.items()) if name.startswith("rewardbox")]
    classes = {kind for module in ours for kind in vars(module).values() if isinstance(kind, type)}
    for kind in classes:
        for member in vars(kind).values():
            if type(member) is cached_property and "lock" in vars(member):
                vars(member)["lock"] = threading.RLock()
