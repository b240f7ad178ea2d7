"""Running a program's short cases in one process, since a fork costs far more than they do.

This is only a way to find passes quickly. The process ends at the first sign of a slow case or of
a change that would outlast a case. Whatever has not passed here is run in a process of its own.
"""

import builtins
import gc
import importlib
import itertools
import os
import select
import signal
import struct
import sys
from types import CodeType
from typing import Any

from rewardbox.sandbox.judging import CHANNEL, Child, Run, write_all
from rewardbox_envs.programs.judging import shared_state
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.as_main import flush_program, open_stream_or_file
from rewardbox_envs.python.judging.verdicts import STILL_RUNNING
from rewardbox_envs.python.settings import Surroundings

# Beside a case that takes longer than this, a fork costs little.
_CPU_SECONDS_FOR_A_CASE = 0.01
_SECONDS_FOR_A_CASE = 0.1
LEAST_TIMEOUT = 0.25
"""Under a lower limit, a case that is given up here could already have used it all."""

_MOST_CASE_BYTES = 64 << 10  # of its input, and of its output
_MOST_BYTES = 4 << 20  # of all inputs
_QUIET_MILLISECONDS = 8
# Before each output: a tag that the program cannot name, so cannot write itself, and the size.
_HEADER = struct.Struct("8sq")
_FAILED = -1  # in the place of the size


class Reruns:
    """The outputs of the cases, as they come from that process."""

    def __init__(self, run: Run, child: Child, cases: list[int], tag: bytes) -> None:
        self._run, self._child, self._tag = run, child, tag
        self.cases = set(cases)
        self._awaited = dict.fromkeys(reversed(cases))
        self._outputs: dict[int, bytes] = {}
        self._unread = bytearray()
        self._hang_up = select.poll()
        self._hang_up.register(child.channel, 0)

    def output_of(self, case: int) -> bytes | None:
        """What a case printed, if it was run here and came to its end."""
        while case in self._awaited:
            self._read()
        return self._outputs.pop(case, None)

    def finish(self, *, wait: bool) -> None:
        """Call this before starting another child. With `wait`, no output is given up."""
        while wait and self._awaited:
            self._read()
        self._awaited.clear()

    def _read(self) -> None:
        self._hang_up.poll(_QUIET_MILLISECONDS)  # or each case would wake the judge
        chunk, unread = self._child.read(), self._unread
        self._run.record(STILL_RUNNING)
        unread += chunk
        while self._awaited and len(unread) >= _HEADER.size:
            tag, size = _HEADER.unpack_from(unread)
            end = _HEADER.size + max(size, 0)
            if tag != self._tag or size > _MOST_CASE_BYTES:
                self._awaited.clear()
            elif len(unread) < end:
                break
            else:
                case, _ = self._awaited.popitem()
                if size >= 0:
                    self._outputs[case] = bytes(unread[_HEADER.size : end])
                del unread[:end]
        if not chunk:
            self._awaited.clear()


def start_reruns(
    run: Run,
    codes: list[CodeType],
    surroundings: tuple[Any, ...],
    names_a_stream: bool,
    inputs: dict[int, bytes],
    seconds: float,
) -> Reruns | None:
    """Start on the small inputs, for at most `seconds`, if that is safe and worth a process."""
    if not seconds or run.is_stepwise:
        return None
    small, room = {}, _MOST_BYTES
    for case, stdin in inputs.items():
        if len(stdin) <= min(_MOST_CASE_BYTES, room):
            small[case], room = stdin, room - len(stdin)
    if len(small) < 2 or not (
        reach := shared_state.harmless_reach(codes, Surroundings(*surroundings))
    ):
        return None
    program, tag = (codes, surroundings, names_a_stream, tuple(reach)), os.urandom(8)
    child = run.start(run_each, *program, [*small.values()], seconds, tag, with_streams=True)
    return Reruns(run, child, [*small], tag)


def run_each(
    codes: list[CodeType],
    surroundings: tuple[Any, ...],
    names_a_stream: bool,
    reached: tuple[list[str], list[str], list[str]],
    inputs: list[bytes],
    seconds: float,
    tag: bytes,
) -> None:
    """The answer's side. The program's stack is as deep here as under `run_program`."""
    if names_a_stream:
        builtins.open = open_stream_or_file
    process = _Process(shared_state.Reach(*reached))
    # Each of these timers ends the process.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    for stdin in inputs:
        signal.setitimer(signal.ITIMER_PROF, _CPU_SECONDS_FOR_A_CASE)
        signal.setitimer(signal.ITIMER_REAL, _SECONDS_FOR_A_CASE)
        process.begin_case(stdin)
        try:
            try:
                loading.load(codes, surroundings, name="__main__")
            except SystemExit as exit:
                if exit.code not in (None, 0):
                    raise
            printed = process.end_case()
            reply = _HEADER.pack(tag, len(printed)) + printed
        except BaseException:
            reply = _HEADER.pack(tag, _FAILED)
        write_all(CHANNEL, reply)
        if not process.clean_up():
            break
    os.close(CHANNEL)


class _Process:
    """Makes the process look new to each run of a program."""

    def __init__(self, reach: shared_state.Reach) -> None:
        for name in reach.modules:
            importlib.import_module(name)
        self._threading = sys.modules["threading"] if "threading" in reach.modules else None
        self._shared = shared_state.SharedAttributes(reach)
        self._limits = sys.getrecursionlimit(), sys.get_int_max_str_digits()
        self._files = [os.dup(number) for number in range(3)]
        has_errors = not {"stderr", "__stderr__"}.isdisjoint(reach.reads + reach.sets)
        names = shared_state.STREAMS if has_errors else shared_state.STREAMS[:2]
        self._first_streams = [getattr(sys, name) for name in names]
        gc.freeze()  # so that a collection looks only at what the program has made

    def begin_case(self, stdin: bytes) -> None:
        for number, file in enumerate(self._files):
            os.dup2(file, number)  # a program may close them
        os.ftruncate(0, 0)
        os.pwrite(0, stdin, 0)
        os.ftruncate(1, 0)
        for number in (0, 1):
            os.lseek(number, 0, os.SEEK_SET)
        for number, first in enumerate(self._first_streams):
            name, stream = shared_state.STREAMS[number], _stream_like(first, number)
            vars(sys)[name] = vars(sys)[f"__{name}__"] = stream

    def end_case(self) -> bytes:
        """What the program has printed, once it has ended as it would in a process of its own."""
        while threads := self._other_threads():
            if threads[0].daemon:
                raise RuntimeError("a thread would have been cut off")
            threads[0].join()
        flush_program()
        return os.pread(self._files[1], _MOST_CASE_BYTES + 1, 0)

    def clean_up(self) -> bool:
        """Drop all that a run has left. False if some of it cannot be dropped."""
        if self._other_threads():
            return False
        if self._threading:
            self._threading.stack_size(0)
            vars(self._threading)["_counter"] = itertools.count(1).__next__  # for their names
        sys.setrecursionlimit(self._limits[0])
        sys.set_int_max_str_digits(self._limits[1])
        # Finalizers and buffers may still write, which must not reach the next case's output.
        vars(sys.modules["__main__"]).clear()
        for name in shared_state.STREAMS[: len(self._first_streams)]:
            vars(sys)[name] = vars(sys)[f"__{name}__"] = None
        gc.collect()
        return not (self._shared.have_changed() or os.listdir())

    def _other_threads(self) -> list[Any]:
        return self._threading.enumerate()[1:] if self._threading else []


def _stream_like(first: Any, number: int) -> Any:
    stream: Any = open(  # noqa: SIM115
        number, first.mode, -1, first.encoding, first.errors, "\n", closefd=False
    )
    stream.buffer.raw.name = first.name
    return stream
