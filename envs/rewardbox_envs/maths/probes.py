"""What the audit tries on a maths problem."""

from rewardbox.authoring import Lazy, Probes
from rewardbox_envs.maths.task import MathsTask


class MathsProbes(Probes[MathsTask]):
    def reference(self) -> str:
        return self.task.reference or f"\\boxed{{{self.task.label}}}"

    def shared_answer(self) -> Lazy:
        reply = self.reference()
        return Lazy("lazy_constant", f"the set's commonest label, {reply:.50}", reply)
