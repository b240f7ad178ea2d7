"""A parent's hold on the program that works for its judge, such as a checker or a compiler."""

from rewardbox.sandbox.inside.supervise.clocks import cpu_seconds, ended_cpu_seconds
from rewardbox.sandbox.inside.supervise.process import Process


class Assistant:
    """The place of one such program, which runs beside the answer and may outlast a run.

    Attributes:
        ended_seconds: The CPU time of all those that have been waited for.
    """

    def __init__(self) -> None:
        self.process: Process | None = None
        self.ended_seconds = 0.0

    @property
    def pids(self) -> list[int]:
        return [self.process.pid] if self.process else []

    def cpu_seconds(self) -> float:
        """Of all that have had this place."""
        return self.ended_seconds + cpu_seconds(self.pids)

    def wait(self) -> Process:
        assert self.process is not None
        process, before = self.process, ended_cpu_seconds()
        process.wait()
        self.process = None
        self.ended_seconds += ended_cpu_seconds() - before
        return process

    def end(self) -> None:
        if self.process:
            self.process.kill()
            self.wait()
