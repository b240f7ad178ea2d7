"""The judge's children that use a GPU: starting them, and giving them their turn on it."""

import contextlib
import os
import socket
from collections.abc import Iterator
from typing import Any

from rewardbox.sandbox.judging import CHANNEL, AnswerFailed, Child, Run, anonymous_file
from rewardbox_envs.kernel.judges import devices, serving
from rewardbox_envs.kernel.judges.children import Children
from rewardbox_envs.kernel.judges.gpu.questions import Question
from rewardbox_envs.kernel.judges.gpu.reference import Reference
from rewardbox_envs.kernel.judges.gpu.runner import Runner
from rewardbox_envs.kernel.judges.gpu.shared_tensors import Room
from rewardbox_envs.kernel.judges.rules import Cheated

_WORKERS = {"reference": Reference, "runner": Runner}


class GpuChildren(Children):
    """Each of ours is given a new room, and the runner also the file of inputs.

    Attributes:
        room: That of the child which was started last.
        inputs: The descriptor of that file.
    """

    room: Room
    inputs: int

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        """Wait for a GPU, and have the child open it. The child ends with the turn."""
        uuid = self._task["uuids"][self._run.ask(Question.TAKE_GPU)]
        try:
            self._open(uuid)
            yield
        finally:
            self.end()
            self._run.ask(Question.LEAVE_GPU)

    def _open(self, uuid: str) -> None:
        """A runner has read the answer's plans, so a fresh one shows whose fault a failure is."""
        role = self.role
        failure = self._failure_to_open(uuid)
        if failure and role == "runner":
            self.start(role, self._settings)
            if not (control := self._failure_to_open(uuid)):
                self._run.record({"may_be_a_passing_fault": True})
                raise Cheated("error", f"its process could not open the GPU: {failure}")
            failure = control
        if failure:
            self._run.void(f"the {role} could not start: {failure}")

    def _failure_to_open(self, uuid: str) -> str | None:
        self._run.record({"starting": self.role})
        try:
            self.ask("open", uuid=uuid)
        except AnswerFailed as failed:
            return failed.failure[1]
        finally:
            self._run.record({"starting": None})
        return None

    def _start_ours(self, role: str, settings: dict[str, Any]) -> Child:
        self._settings = settings
        child = self._run.start(serve, role, settings, on_device=True)
        with open(anonymous_file(), "r+b") as room, _socket_of(child.channel) as channel:
            room.truncate(self._task["memory_bytes"])
            self.room = Room(room.fileno())
            files = [room.fileno(), self.inputs] if role == "runner" else [room.fileno()]
            with contextlib.suppress(ConnectionError):  # its death is found out like any other
                socket.send_fds(channel, [b"."], files)
        return child


@contextlib.contextmanager
def holding_what_is_stored(run: Run) -> Iterator[None]:
    run.ask(Question.TAKE_STORED)
    try:
        yield
    finally:
        run.ask(Question.LEAVE_STORED)


def serve(role: str, settings: dict[str, Any]) -> None:
    """The child's side."""
    with _socket_of(CHANNEL) as channel:
        files = socket.recv_fds(channel, 1, 2)[1]
    for file in files:
        os.set_inheritable(file, False)  # an answer chooses some of the assembler's options
    devices.wait_for_a_turn()
    serving.answer_requests(lambda: _WORKERS[role](settings, *files), settings)


def _socket_of(descriptor: int) -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, os.dup(descriptor))
