"""What the audit tries on a function that is called with data."""

from rewardbox_envs.python.function.task import FunctionTask
from rewardbox_envs.python.probing.examples import UNKNOWN, Example
from rewardbox_envs.python.probing.functions import StubProbes
from rewardbox_envs.python.probing.several_answers import several_answers


class FunctionProbes(StubProbes[FunctionTask]):
    def examples(self) -> list[Example]:
        return [
            Example(case.args, case.expected if "expected" in case.model_fields_set else UNKNOWN)
            for case in self.task.cases
        ]

    def several_answers(self) -> str:
        return several_answers(self.task)
