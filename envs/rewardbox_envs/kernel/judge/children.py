"""The judge's end of its children: starting them, and asking them things."""

import contextlib
import pickle
from collections.abc import Sequence
from typing import Any, Literal

from rewardbox.sandbox.judging import AnswerFailed, Child, Run, death, read_failure
from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.replies import STILL_WORKING
from rewardbox_envs.kernel.judge.rules import Cheated
from rewardbox_envs.kernel.judge.serving import serve
from rewardbox_envs.kernel.report import Report
from rewardbox_envs.kernel.settings import Settings
from rewardbox_envs.kernel.tracer.child import trace_answer

UNREADABLE = "error", "it sent its judge something unreadable or too large"

Role = Literal["reference", "tracer", "runner"]


class Children:
    """A judge has one child at a time, and starting another ends it.

    Attributes:
        disclosed: What the tracer and the runner are told.
        is_patient: Whether a runner that is making progress gets more time than `timeout`.
        most_bytes: Those of the tensors in one reply.
    """

    def __init__(self, answer: str, run: Run, settings: Settings) -> None:
        self._answer, self.run, self.settings = answer, run, settings
        self._role: Role | None = None
        self._lowered: dict[str, str] = {}
        self.disclosed, self.most_bytes = settings.disclosed, settings.memory_bytes
        self.is_patient = False

    def start(self, role: Role) -> None:
        """Unless that is the child already."""
        if role == self._role:
            return
        if self._role == "runner":  # keep what it has compiled, for the next one
            self._lowered = self.ask("lowered")
        self.end()
        if role == "tracer":
            self._child = self.run.start(trace_answer, self._answer, pickle.dumps(self.disclosed))
        else:
            Report(starting=role).record(self.run)
            given = [self.settings] if role == "reference" else [self.disclosed, self._lowered]
            self._child = self._start_ours(role, pickle.dumps((self.disclosed, given)))
            try:
                problem = wire.receive(self._child.channel)[0]
            except EOFError:
                problem = death(self._child.wait())[1]
            if problem:  # it has not seen the answer yet, so that is our failure
                self.run.void(f"the {role} could not start: {problem}")
            Report(starting="").record(self.run)
        self._role = role

    def end(self) -> None:
        """It empties the folder too.

        The answer could copy kernels that the reference has compiled there, and our libraries look
        there for files that the answer could have left.
        """
        self.run.clear()
        self._role = None

    def ask(self, method: str, /, *memories: wire.Memory, **arguments: Any) -> Any:
        """Ask one of ours. The arguments are JSON."""
        reply, replied = self._exchange([method, arguments], memories)
        return wire.decode(reply["value"], replied)

    def ask_tracer(self, method: str, arguments: dict[str, Any]) -> tuple[Any, list[Any]]:
        """Its reply stays JSON, with the memory beside it."""
        return self._exchange(*wire.pack([method, arguments]))

    def _start_ours(self, role: Role, pickled: bytes) -> Child:
        return self.run.start(serve, role, pickled)

    def _exchange(self, request: object, memories: Sequence[Any]) -> tuple[Any, list[Any]]:
        channel, is_ours = self._child.channel, self._role != "tracer"
        try:
            with contextlib.suppress(ConnectionError):  # it may have left a reply
                wire.send(channel, request, memories)
            reply, memories = wire.receive(channel, self.most_bytes)
            while is_ours and reply == STILL_WORKING:
                if self.is_patient:
                    self.run.record({})
                reply, memories = wire.receive(channel, self.most_bytes)
            failure = reply.get("failure")
        except (EOFError, ConnectionError):
            self._role = None
            raise AnswerFailed(*death(self._child.wait())) from None
        except Exception:
            self._role = None
            raise AnswerFailed(*UNREADABLE) from None
        self.run.record({})
        if is_ours and reply.get("shortage"):
            self.run.void(reply["shortage"])
        if failure:
            kind = Cheated if reply.get("cheats") else AnswerFailed
            raise kind(*read_failure(failure))
        return reply, memories
