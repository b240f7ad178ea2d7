"""What the audit tries on a workspace, each as its one action."""

from collections.abc import Iterator

from rewardbox.authoring import Lazy, fenced
from rewardbox_envs.shared.mutants import MutantProbes
from rewardbox_envs.workspace.task import MultiTurnEnvironment


class WorkspaceProbes(MutantProbes[MultiTurnEnvironment]):
    def lazy_answers(self) -> Iterator[Lazy]:
        yield Lazy("lazy_nothing", "doing nothing", fenced("pass"))
