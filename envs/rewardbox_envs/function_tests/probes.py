"""What the audit tries on a function in another language than Python."""

from rewardbox.authoring import Probes, fenced
from rewardbox_envs.function_tests.task import LanguageTestsTask


class FunctionTestProbes(Probes[LanguageTestsTask]):
    def reference(self) -> str:
        return fenced(self.task.reference, self.task.language) if self.task.reference else ""

    def repeats(self) -> int:
        return 2  # each run starts a compiler or a runtime
