"""Builds a root that shows one folder, and clears up as a parent does: `half_a_root.py FOLDER`."""

import os
import sys

from rewardbox.sandbox.inside.confine.mounts import MountTree
from rewardbox.sandbox.inside.confine.view import View
from rewardbox.sandbox.inside.supervise import scratch

shown = sys.argv[1]
own = os.path.join(os.path.dirname(shown), "parent")
os.makedirs(os.path.join(own, "scratch"))
try:
    MountTree(View(os.path.join(own, "scratch"), [shown], []))
except OSError as error:
    print(error)
scratch.empty(own)
