"""Whether a task's own code runs apart from the answer, or in the answer's process."""

import abc
import functools
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from rewardbox import Result
from rewardbox.sandbox import Outcome, Sandbox
from rewardbox_envs.python.task import CodeTask

Sharing = bool | Literal["auto"]


class MayShareItsProcess(CodeTask):
    """The base of the kinds that have `shared_process`. The task alone decides, never an answer."""

    if TYPE_CHECKING:  # each kind declares it, since that fixes its place in the stored form
        shared_process: Sharing

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if self.shared_process == "auto" and self._must_move(sandbox):
            return self._in_one_process.judge(answer, sandbox)
        result = super().judge(answer, sandbox)
        if result.passed or self.shared_process or not self._is_failed_by_the_boundary(sandbox):
            return result
        return Result.unscored(
            f"the task's reference passes only in the process of {self._tests_name}, so failures "
            'here mean nothing: set shared_process="auto" on the task, or change its tests'
        )

    @property
    def runs_ahead(self) -> bool:
        has_moved = self.shared_process == "auto" and "_in_one_process" in vars(self)
        return not has_moved and super().runs_ahead

    @property
    @abc.abstractmethod
    def _seems_to_need_one_process(self) -> bool:
        """What the text of the task's code shows, for when there is no reference to ask."""

    @property
    def _shares_its_process(self) -> bool:
        return self.shared_process is True

    def _must_move(self, sandbox: Sandbox) -> bool:
        """Whether the task's code is apart from the answer now, and cannot work there."""
        if self._shares_its_process or self._reference_passes(sandbox):
            return False
        return self._is_failed_by_the_boundary(sandbox) or self._seems_to_need_one_process

    def _is_failed_by_the_boundary(self, sandbox: Sandbox) -> bool:
        if not self.reference or self._reference_passes(sandbox):
            return False
        return self._in_one_process._reference_passes(sandbox)

    def _reference_passes(self, sandbox: Sandbox) -> bool:
        """It is run once, and the result is remembered."""
        run = functools.partial(self._attempt, sandbox)
        return bool(self.reference) and self._referee.reference_attempt(run).result.passed

    @cached_property
    def _in_one_process(self) -> Self:
        return self.replace(shared_process=True)

    def _is_forgeable(self, outcome: Outcome) -> bool:
        return self._shares_its_process or super()._is_forgeable(outcome)
