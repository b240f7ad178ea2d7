"""What a lookup gives."""

from typing import NamedTuple

from rewardbox.environment import Environment, TaskOrError


class Found(NamedTuple):
    """A task, with the way to it. `RewardFunction.run_batch` takes these, and logs all three.

    Attributes:
        task: The task, or the reason why there is none.
        task_id: The id by which it was looked up, if there was one.
        member: The member of an `EnvGroup` in which it was sought, or the route of its row.
        is_absent: Nothing has that id, as against a task that is there and broken.
    """

    task: TaskOrError
    task_id: str | None = None
    member: str | None = None
    is_absent: bool = False

    @property
    def family(self) -> str | None:
        """What a mix's figures are split by: the member or the route, or else the task's own."""
        if self.member or not isinstance(self.task, Environment):
            return self.member
        return self.task.task_family or self.task.kind

    @property
    def shaped(self) -> "Found":
        """With its task set to measure the components that take extra work."""
        if not isinstance(self.task, Environment):
            return self
        return self._replace(task=self.task.shaped)
