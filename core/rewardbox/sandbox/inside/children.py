"""The two kinds of child: a judge, which holds one task, and the answers that it starts."""

import json
import marshal
import os
import struct
import sys
from collections.abc import Callable
from typing import Any

import _socket

from rewardbox.sandbox.inside import protocol
from rewardbox.sandbox.inside.protocol import CHANNEL, read_exactly, write_all

JOURNAL = 4
SIZE = struct.Struct("q")


class Child:
    """A confined process that a judge has started. All that comes from it is hostile."""

    def __init__(self, channel: _socket.socket, stdout: int | None) -> None:
        self._socket, self._stdout = channel, stdout
        self.channel = channel.fileno()
        """The other end of its descriptor `CHANNEL`."""

    def read(self) -> bytes:
        """The next bytes on its channel, or none once it has hung up."""
        try:
            return self._socket.recv(1 << 16)
        except ConnectionError:
            return b""

    def wait(self) -> int:
        """Wait for it to end, and return its exit code. The scratch folder is emptied."""
        os.write(CHANNEL, protocol.WAIT)
        reply = read_exactly(CHANNEL, protocol.EXIT_CODE.size)
        return int(protocol.EXIT_CODE.unpack(reply)[0])

    def output(self) -> bytes:
        """What it printed, if it was given a `stdin`."""
        if self._stdout is None:
            return b""
        return os.pread(self._stdout, os.fstat(self._stdout).st_size, 0)

    def close(self) -> None:
        self._socket.close()
        if self._stdout is not None:
            os.close(self._stdout)


class Run:
    """What a judge can do while it judges one answer."""

    def __init__(self) -> None:
        self._parent = _socket.socket(fileno=CHANNEL)
        self._child: Child | None = None

    def record(self, *records: object) -> None:
        """Keep JSON values for the task to read, even if a limit ends the run.

        Each call also restarts the clock for a case.
        """
        write_all(JOURNAL, json.dumps(records)[1:-1].encode() + b"\n")

    def start(
        self, function: Callable[..., None], *args: object, stdin: bytes | None = None
    ) -> Child:
        """Call `function(*args)` in a fresh child, in place of any earlier one.

        The child is a fork of the warm parent, so it holds nothing of the judge's but `args`,
        which `marshal` must be able to write. Its output is kept only if it has a `stdin`.
        """
        call = marshal.dumps((function.__module__, function.__name__, args))
        self._close_child()
        try:
            ours, theirs = _socket.socketpair()
            streams = [] if stdin is None else [_file_holding(stdin), protocol.anonymous_file()]
            attached = struct.pack(f"{1 + len(streams)}i", theirs.fileno(), *streams)
            self._parent.sendmsg(
                [protocol.START], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, attached)]
            )
            theirs.close()
            if streams:
                os.close(streams[0])
            ours.sendall(SIZE.pack(len(call)) + call)
        except OSError as error:
            # Test code that is on the stack must not mistake this for the answer's failure.
            protocol.record_fault(JOURNAL, error)
            os._exit(1)
        self._child = Child(ours, streams[1] if streams else None)
        return self._child

    def _close_child(self) -> None:
        if self._child:
            self._child.close()
            self._child = None


def judge_main() -> None:
    run = Run()
    judge: Callable[[str, Run], None] | None = None
    while os.read(CHANNEL, 1) == protocol.JUDGE:
        job = os.pread(JOURNAL, os.fstat(JOURNAL).st_size, 0)
        module, name, task, answer = marshal.loads(job)
        if judge is None:
            try:
                judge = _find(module, name)(task)
            except Exception as error:
                protocol.record_fault(JOURNAL, error)
                raise
        del job, task
        write_all(JOURNAL, protocol.READY)
        judge(answer, run)
        os.write(CHANNEL, protocol.DONE)
        run._close_child()


def answer_main() -> None:
    (size,) = SIZE.unpack(read_exactly(CHANNEL, SIZE.size))
    module, name, args = marshal.loads(read_exactly(CHANNEL, size))
    _find(module, name)(*args)


def _find(module: str, name: str) -> Any:
    return getattr(sys.modules[module], name)


def _file_holding(data: bytes) -> int:
    descriptor = protocol.anonymous_file()
    write_all(descriptor, data)
    os.lseek(descriptor, 0, os.SEEK_SET)
    return descriptor
