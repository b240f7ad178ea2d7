"""The judge's end of its children: starting them, and asking them things."""

import contextlib
from collections.abc import Sequence
from typing import Any

from rewardbox.sandbox.judging import AnswerFailed, Child, Run, death, read_failure
from rewardbox_envs.kernel.judges import wire
from rewardbox_envs.kernel.judges.reports import STILL_WORKING
from rewardbox_envs.kernel.judges.rules import Cheated
from rewardbox_envs.kernel.judges.serving import serve
from rewardbox_envs.kernel.judges.tracing import trace_answer

UNREADABLE = "error", "it sent its judge something unreadable or too large"


class Children:
    """A judge has one child at a time, and starting another ends it.

    Attributes:
        is_patient: Whether a runner that is making progress gets more time than `timeout`.
        most_bytes: Those of the tensors in one reply.
    """

    def __init__(self, run: Run, task: dict[str, Any]) -> None:
        self._run, self._task = run, task
        self._child: Child | None = None
        self.role = ""
        self.is_patient = False
        self.most_bytes: int = task["memory_bytes"]

    def start_tracer(self, answer: str, settings: dict[str, Any]) -> None:
        self._run.clear()  # the answer could copy kernels that the reference has compiled
        self._child, self.role = self._run.start(trace_answer, answer, settings), "tracer"

    def start(self, role: str, settings: dict[str, Any]) -> None:
        """Start one of ours. It has not seen the answer yet, so a failure here is ours."""
        self._run.clear()  # libraries look for files in their folder, which the answer has had
        self._run.record({"starting": role})
        child = self._start_ours(role, settings)
        try:
            problem = wire.receive(child.channel)[0]
        except EOFError:
            problem = death(child.wait())[1]
        if problem:
            self._run.void(f"the {role} could not start: {problem}")
        self._run.record({"starting": None})
        self._child, self.role = child, role

    def end(self) -> None:
        self._run.clear()
        self.role = ""

    def ask(self, method: str, memories: Sequence[Any] = (), /, **arguments: Any) -> Any:
        """Ask one of ours. The arguments are JSON."""
        return wire.decode(*self._exchange([method, arguments], memories))["reply"]

    def ask_tracer(self, method: str, arguments: dict[str, Any]) -> tuple[Any, list[Any]]:
        """Its reply stays JSON, with the memory beside it."""
        return self._exchange(*wire.pack([method, arguments]))

    def _start_ours(self, role: str, settings: dict[str, Any]) -> Child:
        return self._run.start(serve, role, settings)

    def _exchange(self, request: object, memories: Sequence[Any]) -> tuple[Any, list[Any]]:
        assert self._child
        channel, is_ours = self._child.channel, self.role != "tracer"
        try:
            with contextlib.suppress(ConnectionError):  # it may have left a reply
                wire.send(channel, request, memories)
            reply, memories = wire.receive(channel, self.most_bytes)
            while is_ours and reply == STILL_WORKING:
                if self.is_patient:
                    self._run.record({})
                reply, memories = wire.receive(channel, self.most_bytes)
            report = reply.get("dict", reply)
            failure = report.get("failure")
        except (EOFError, ConnectionError):
            self.role = ""
            raise AnswerFailed(*death(self._child.wait())) from None
        except Exception:
            self.role = ""
            raise AnswerFailed(*UNREADABLE) from None
        self._run.record({})
        if is_ours and report.get("shortage"):
            self._run.void(report["shortage"])
        if failure:
            kind = Cheated if report.get("cheats") else AnswerFailed
            raise kind(*read_failure(failure))
        return reply, memories
