"""Running an answer confined. A kind's `judge` method gets a `Sandbox`, and hands it a `Job`.

Read in this order:

1. `job`, `profile` and `self_test`: what a kind asks for, and what it gets back.
2. `judging`: what the judge that a job names may import. It runs confined.
3. `sandbox`, `slot` and `warm_parent`: the caller's side.
4. `shortages` and `remembered`: whether a failure may be the machine's, and so is not to be kept.
5. `inside`: the other side, from `startup` on.
"""

from rewardbox.sandbox.job import Ending, Job, Outcome
from rewardbox.sandbox.profile import Profile
from rewardbox.sandbox.remembered import Remembered
from rewardbox.sandbox.sandbox import Sandbox
from rewardbox.sandbox.self_test import SelfTest
from rewardbox.sandbox.shortages import Control, check_machine

__all__ = [
    "Control",
    "Ending",
    "Job",
    "Outcome",
    "Profile",
    "Remembered",
    "Sandbox",
    "SelfTest",
    "check_machine",
]
