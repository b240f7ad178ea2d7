"""The sandbox, as task kinds use it.

A task's `judge` method gets a `Sandbox` and hands it a `Job`. The judge that the job names runs
confined, with the `Run` of `rewardbox.sandbox.inside.judge`.
"""

from rewardbox.sandbox.job import Ending, Job, Outcome
from rewardbox.sandbox.profile import Profile
from rewardbox.sandbox.sandbox import Sandbox
from rewardbox.sandbox.self_test import SelfTest

__all__ = ["Ending", "Job", "Outcome", "Profile", "Sandbox", "SelfTest"]
