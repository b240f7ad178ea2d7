"""A judge's process, which holds one task, and what a judge can do in it."""

import _socket
import contextlib
import json
import marshal
import os
import struct
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from rewardbox.sandbox.inside import protocol
from rewardbox.sandbox.inside.judging.executables import Command, become_assistant, become_program
from rewardbox.sandbox.inside.protocol import CHANNEL, JOURNAL, NUMBER, read_number, write_all


class Child:
    """A confined process that a judge has started. All that comes from it is hostile.

    Attributes:
        channel: The other end of its descriptor `CHANNEL`.
    """

    def __init__(self, channel: _socket.socket, wait: bytes = protocol.WAIT) -> None:
        self._socket, self.channel, self._wait = channel, channel.fileno(), wait

    def read(self) -> bytes:
        """The next bytes on its channel, or none once it has hung up."""
        try:
            return self._socket.recv(1 << 16)
        except ConnectionError:
            return b""

    def wait(self) -> int:
        """Wait for it to end, and return its exit code."""
        return _request(self._wait)

    def finish(self, limit: int) -> tuple[int, bytes]:
        """Its exit code, and all that it sends: past `limit` bytes, only the start and the end."""
        kept, size, half = b"", 0, limit // 2

        def keep(chunk: bytes) -> None:
            nonlocal kept, size
            kept, size = kept + chunk, size + len(chunk)
            if size > limit:
                kept = kept[:half] + kept[-half:]

        exit_code = self.follow(keep)
        if size > limit:
            kept = kept[:half] + b"\n[%d bytes left out]\n" % (size - limit) + kept[half:]
        return exit_code, kept

    def follow(self, take: Callable[[bytes], None]) -> int:
        """Hand all that it sends to `take`, as it comes, and then return its exit code."""
        os.write(CHANNEL, self._wait)  # first, since that also ends what it left running
        while chunk := self.read():
            take(chunk)
        return read_number(CHANNEL)


class Execution(NamedTuple):
    exit_code: int
    output: bytes
    report: bytes  # what it wrote to its descriptor `CHANNEL`


class Launcher:
    """A function that can be run many times, each in a fresh process and an empty folder."""

    def __init__(self, child: Child, files: list[int]) -> None:
        self._child, self._files = child, files
        self._exit_code: int | None = None

    def run(self, stdin: bytes, *, keep_files: bool = False) -> Execution:
        source, output, report = self._files
        try:
            for file in self._files:
                os.ftruncate(file, 0)
                os.lseek(file, 0, os.SEEK_SET)
            write_all(source, stdin)
            os.lseek(source, 0, os.SEEK_SET)
            if not keep_files:
                _empty_folder()
        except OSError as error:
            _void_run(error)
        try:
            os.write(self._child.channel, protocol.LAUNCH)
            code = read_number(self._child.channel)
        except (EOFError, ConnectionError):
            if self._exit_code is None:  # the launcher has died, and can be waited for only once
                self._exit_code = self._child.wait() or 1
            code = self._exit_code
        return Execution(code, _contents(output), _contents(report))


class Run:
    """What a judge can do while it judges one answer.

    A child is a fork of the warm parent, so it holds nothing of the judge's but the `args` that it
    is given, which `marshal` must be able to write. Starting one ends the one before.

    Attributes:
        is_stepwise: The answer has passed its memory limit, and is being run again to find where.
            The run will end at the first `record` after that point. So a child that would work
            ahead of its judge should wait for each case to be recorded.
    """

    def __init__(self) -> None:
        self.is_stepwise = False
        self._parent = _socket.socket(fileno=CHANNEL)
        self._channel: _socket.socket | None = None
        self._assistant: _socket.socket | None = None
        self._files: list[int] = []

    def record(self, *records: object) -> None:
        """Keep JSON values for the task to read, even if a limit ends the run.

        Each call also restarts the clock for a case.
        """
        if self.is_stepwise:
            _request(protocol.MEASURE)
        write_all(JOURNAL, json.dumps(records)[1:-1].encode() + b"\n")

    def void(self, cause: str) -> NoReturn:
        """End the run as a failure of ours, which is tried again."""
        write_all(JOURNAL, protocol.VOID + json.dumps(cause).encode() + b"\n")
        os._exit(1)

    def ask(self, question: int) -> int:
        """Have the job's `on_question` answer a number from 0 to 255. The wait is not charged.

        No limit is checked meanwhile, so the child must be one that waits for its judge.
        """
        return _request(protocol.ASK + NUMBER.pack(question))

    def allow(self, seconds: int) -> None:
        """Until the next record, this limit takes the place of the job's two."""
        _request(protocol.ALLOW + NUMBER.pack(seconds))

    def limit_memory(self, size: int) -> None:
        """Hold the run's further children to this many bytes, even those on a device."""
        _request(protocol.LIMIT + NUMBER.pack(size))

    def clear(self) -> None:
        """End the child, if there is one, and remove all that is in the folder."""
        _request(protocol.CLEAR)

    def start(
        self,
        function: Callable[..., None],
        *args: object,
        on_device: bool = False,
        with_streams: bool = False,
    ) -> Child:
        """Call `function(*args)` in a child. What it prints is dropped.

        With `on_device` it gets the job's devices and a looser confinement, which is not for an
        answer's Python. With `with_streams`, its standard input and output are empty files that it
        can both write and read.
        """
        request = protocol.START_ON_DEVICE if on_device else protocol.START
        return self._start(function, args, 2 if with_streams else 0, request)

    def start_shell(self, function: Callable[..., None], *args: object) -> Child:
        """Like `start`, for a child that may run the system's programs. The job must ask for it."""
        return self._start(function, args, 0, protocol.START_SHELL)

    def start_program(self, function: Callable[..., None], *args: object) -> Launcher:
        """Get ready to call `function(*args)` on real standard streams, once for each input."""
        return Launcher(self._start(function, args, 3, protocol.START_LAUNCHER), self._files)

    def start_executable(self, command: Command) -> Launcher:
        """Like `start_program`, for a command. The job must ask for programs.

        The command can start no process. Its `report` is what it wrote to standard error.
        """
        runner = self._start(become_program, tuple(command), 3, protocol.START_RUNNER)
        return Launcher(runner, self._files)

    def start_assistant(self, command: Command, *, stdin: str | None = None) -> Child:
        """Run a command of the task's own in an emptied folder, as part of the judge's work.

        It is confined as an executable is, and ends no child but the assistant before it. It lasts
        from run to run, for as long as the judge does, and must not run beside a shell. Its streams
        are its channel, unless `stdin` names one of its files.
        """
        if self._assistant:
            self._assistant.close()
        _empty_folder()
        args = stdin, *command
        self._assistant = self._ask_for(protocol.START_ASSISTANT, become_assistant, args, [])
        return Child(self._assistant, protocol.WAIT_FOR_ASSISTANT)

    def _start(self, function: Callable[..., None], args: Any, files: int, request: bytes) -> Child:
        self._let_go()
        try:
            self._files = [protocol.anonymous_file() for _ in range(files)]
        except OSError as error:
            _void_run(error)
        self._channel = self._ask_for(request, function, args, self._files)
        return Child(self._channel)

    def _ask_for(
        self, request: bytes, function: Callable[..., None], args: Any, files: list[int]
    ) -> _socket.socket:
        """Have the parent fork a child that makes this call. Returns the channel to it."""
        call = marshal.dumps((function.__module__, function.__name__, args))
        try:
            channel, theirs = _socket.socketpair()
            attached = struct.pack(f"{1 + len(files)}i", theirs.fileno(), *files)
            rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, attached)]
            self._parent.sendmsg([request], rights)
            theirs.close()
        except OSError as error:
            _void_run(error)
        with contextlib.suppress(ConnectionError):  # its death is found out like any other
            channel.sendall(NUMBER.pack(len(call)) + call)
        return channel

    def _let_go(self) -> None:
        if self._channel:
            self._channel.close()
        for file in self._files:
            os.close(file)
        self._channel, self._files = None, []


def judge_main() -> None:
    run = Run()
    judge: Callable[[str, Run], None] | None = None
    answers: list[str] = []  # the next is last
    while order := os.read(CHANNEL, 1):
        run.is_stepwise = order == protocol.JUDGE_STEPWISE
        if order != protocol.JUDGE_NEXT:
            module, name, task, answers = marshal.loads(_contents(JOURNAL))
            if judge is None:
                try:
                    judge = protocol.find(module, name)(task)
                except Exception as error:
                    _void_run(error)
            del task
        assert judge is not None
        write_all(JOURNAL, protocol.READY)
        judge(answers.pop(), run)
        os.write(CHANNEL, protocol.DONE)
        run._let_go()


def _request(message: bytes) -> int:
    os.write(CHANNEL, message)
    return read_number(CHANNEL)


def _empty_folder() -> None:
    if os.listdir():
        _request(protocol.EMPTY)


def _void_run(error: Exception) -> NoReturn:
    # Exiting, not raising: test code on the stack would take this for the answer's failure.
    protocol.record_fault(JOURNAL, error)
    os._exit(1)


def _contents(file: int) -> bytes:
    return os.pread(file, os.fstat(file).st_size, 0)
