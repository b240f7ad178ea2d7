"""What the audit tries on a function that is compared with the reference."""

from rewardbox_envs.python.oracle.task import OracleTask
from rewardbox_envs.python.probing.examples import UNKNOWN, Example, value_of
from rewardbox_envs.python.probing.functions import StubProbes


class OracleProbes(StubProbes[OracleTask]):
    def examples(self) -> list[Example]:
        pairs = [(value_of(case.args), value_of(case.expected or "")) for case in self.task.cases]
        return [Example(tuple(args), wanted) for args, wanted in pairs if args is not UNKNOWN]
