"""What the audit tries on a kernel. It tries less than elsewhere, since a run takes a second."""

import math
from collections.abc import Iterator
from importlib import resources

from rewardbox.authoring import Lazy, Mutant, fenced
from rewardbox_envs.kernel.task import KernelTask
from rewardbox_envs.shared.mutants import MutantProbes, mutants_of

_ZEROS = (resources.files(__package__) / "templates/zeros.py").read_text()
_SHARE_OF_MUTANTS = 1 / 8


class KernelProbes(MutantProbes[KernelTask]):
    def repeats(self) -> int:
        return 1

    def lazy_answers(self) -> Iterator[Lazy]:
        code = f"{self.task.judged_code}\n\nModel = {self.task.entry_point}\n\n{_ZEROS}"
        yield Lazy("lazy_zeros", "a kernel that writes zeros", fenced(code))

    def mutants(self, most: int) -> list[Mutant]:
        return mutants_of(self._code, "", math.ceil(most * _SHARE_OF_MUTANTS), only_kernels=True)
