"""The judge's children that use a GPU: starting them, and giving them their turn on it."""

import contextlib
import os
import pickle
import socket
from collections.abc import Iterator

from rewardbox.sandbox.judging import CHANNEL, AnswerFailed, Child, anonymous_file
from rewardbox_envs.kernel.gpu import device
from rewardbox_envs.kernel.gpu.reference import GpuReference
from rewardbox_envs.kernel.gpu.runner import GpuRunner
from rewardbox_envs.kernel.gpu.shared_tensors import Room
from rewardbox_envs.kernel.judge import serving
from rewardbox_envs.kernel.judge.children import Children, Role
from rewardbox_envs.kernel.judge.rules import Cheated
from rewardbox_envs.kernel.report import Question, Report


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
        uuid = self.settings.uuids[self.run.ask(Question.TAKE_GPU)]
        try:
            self._open(uuid)
            yield
        finally:
            self.end()
            self.run.ask(Question.LEAVE_GPU)

    def _open(self, uuid: str) -> None:
        """A runner has read the answer's plans, so a fresh one shows whose fault a failure is."""
        role = self._role
        failure = self._failure_to_open(uuid)
        if failure and role == "runner":
            self.end()
            self.start(role)
            if not (control := self._failure_to_open(uuid)):
                Report(is_in_doubt=True).record(self.run)
                raise Cheated("error", f"its process could not open the GPU: {failure}")
            failure = control
        if failure:
            self.run.void(f"the {role} could not start: {failure}")

    def _failure_to_open(self, uuid: str) -> str | None:
        Report(starting=self._role).record(self.run)
        try:
            self.ask("open", uuid=uuid)
        except AnswerFailed as failed:
            return failed.failure[1]
        finally:
            Report(starting="").record(self.run)
        return None

    def _start_ours(self, role: Role, pickled: bytes) -> Child:
        child = self.run.start(serve, role, pickled, on_device=True)
        with open(anonymous_file(), "r+b") as room, _socket_of(child.channel) as channel:
            room.truncate(self.settings.memory_bytes)
            self.room = Room(room.fileno())
            files = [room.fileno(), self.inputs] if role == "runner" else [room.fileno()]
            with contextlib.suppress(ConnectionError):  # its death is found out like any other
                socket.send_fds(channel, [b"."], files)
        return child


def serve(role: Role, pickled: bytes) -> None:
    """The child's side."""
    with _socket_of(CHANNEL) as channel:
        files = socket.recv_fds(channel, 1, 2)[1]
    for file in files:
        os.set_inheritable(file, False)  # an answer chooses some of the assembler's options
    device.wait_for_a_turn()
    disclosed, given = pickle.loads(pickled)
    serving.answer_requests(
        lambda: (GpuReference if role == "reference" else GpuRunner)(*given, *files),
        lambda error: device.explain(disclosed.gpu_bytes, error),
    )


def _socket_of(descriptor: int) -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_STREAM, 0, os.dup(descriptor))
