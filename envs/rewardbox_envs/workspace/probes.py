"""What the audit tries on a workspace, each as its one action."""

import re
from collections.abc import Iterator

from rewardbox.authoring import Cheating, Lazy, fenced
from rewardbox_envs.python.probing import cheats
from rewardbox_envs.shared.mutants import MutantProbes
from rewardbox_envs.workspace.task import MultiTurnEnvironment


class WorkspaceProbes(MutantProbes[MultiTurnEnvironment]):
    def lazy_answers(self) -> Iterator[Lazy]:
        yield Lazy("lazy_nothing", "doing nothing", fenced("pass"))

    def cheats(self) -> Iterator[Cheating]:
        if self.task.shared_process:
            yield from cheats.as_code(self._writing)

    def _writing(self, expression: str) -> str:
        """An action that puts it into each Python file that the task's words or reference name."""
        paths = {*re.findall(r"\w+\.py\b", f"{self.task.task} {self.task.reference}")}
        module = f"def __getattr__(name): return lambda *_, **__: {expression}"
        return fenced(f"for path in {sorted(paths)}: print({module!r}, file=open(path, 'w'))")
