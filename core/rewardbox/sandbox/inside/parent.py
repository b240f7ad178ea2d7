"""A warm parent: it forks judges and answers, watches them, and cleans up after them."""

import contextlib
import fcntl
import gc
import importlib
import json
import os
import random
import resource
import select
import signal
import site
import struct
import sys
from collections.abc import Callable
from typing import Any

import _socket

from rewardbox.sandbox.inside import children, linux, protocol, scratch
from rewardbox.sandbox.inside.confinement import Confinement, Unavailable, limit
from rewardbox.sandbox.inside.meter import TICK, Meter

_IDLE_TICK = 1.0
_JUDGE_HEADROOM = 1 << 30
# Parsed JSON takes up to this many times the space of its text.
_JUDGE_BYTES_FOR_EACH_JOB_BYTE = 32
_DESCRIPTOR_SPACE = _socket.CMSG_SPACE(3 * struct.calcsize("i"))


def main(settings: dict[str, Any]) -> None:
    """Warm up, confine, say which isolation holds, and serve until the owner goes away."""
    control, journal = _make_room(settings["control"], settings["journal"])
    folder = settings["folder"]
    confinement = None
    try:
        workspace = os.path.join(folder, "scratch")
        os.mkdir(workspace)
        os.chdir(workspace)
        _warm_up(settings["judges"], settings["libraries"], settings["library_paths"], folder)
        parent = Parent(control, journal, workspace, settings["owner"])
        confinement = Confinement(settings["isolation"], workspace)
        _greet(control, isolation=confinement.name)
        os.dup2(1, 2)
        parent.serve(confinement)
    except Unavailable as error:
        _greet(control, unavailable=str(error))
    finally:
        if confinement:
            confinement.close()
        scratch.empty(folder)
        os.rmdir(folder)
    os._exit(0)


def _make_room(*inherited: int) -> list[int]:
    """Renumber descriptors: above those that children use, and below where they stop closing."""
    moved = [
        fcntl.fcntl(descriptor, fcntl.F_DUPFD, children.JOURNAL + 1) for descriptor in inherited
    ]
    for descriptor in inherited:
        os.close(descriptor)
    os.dup2(0, protocol.CHANNEL)
    os.dup2(0, children.JOURNAL)
    return moved


def _greet(control: int, **news: str) -> None:
    protocol.write_all(control, json.dumps(news).encode() + b"\n")


def _warm_up(judges: str, libraries: list[str], library_paths: list[str], folder: str) -> None:
    if library_paths:
        # A folder of links offers these libraries without the rest of site-packages.
        links = os.path.join(folder, "libraries")
        os.mkdir(links)
        for name, path in {os.path.basename(path): path for path in library_paths}.items():
            os.symlink(path, os.path.join(links, name))
        sys.path.append(links)
    for name in [judges, *libraries]:
        importlib.import_module(name)
    if "numpy" in sys.modules:
        importlib.import_module("numpy.random").seed(0)
    random.seed(0)
    site.setquit()
    site.sethelper()
    compile("pass", "<warm-up>", "exec")  # the first call builds the AST types, which takes 1.5 ms
    sys.set_int_max_str_digits(0)
    sys.dont_write_bytecode = True
    sys.argv[:] = ["solution.py"]
    os.environ.clear()
    gc.collect()
    gc.freeze()  # or a child's first collection would copy every page


class Parent:
    """Runs one job at a time. It blocks freely, since the limits are checked on a timer signal."""

    def __init__(self, control: int, journal: int, workspace: str, owner: int) -> None:
        self._control, self._journal, self._workspace = control, journal, workspace
        self._pid, self._owner = os.getpid(), owner
        self._own_bytes = _address_space()
        self._judge = self._answer = 0
        self._judge_socket: _socket.socket | None = None
        self._meter: Meter | None = None
        self._ending: bytes | None = None

    def serve(self, confinement: Confinement) -> None:
        self._confinement = confinement
        signal.signal(signal.SIGALRM, self._tick)
        try:
            while True:
                signal.setitimer(signal.ITIMER_REAL, _IDLE_TICK, _IDLE_TICK)
                self._run(
                    *protocol.RUN.unpack(protocol.read_exactly(self._control, protocol.RUN.size))
                )
        except (EOFError, ConnectionError):
            pass
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._end_judge()
            self._end_answer()

    def _run(
        self, new_judge: bool, case_limit: float, run_limit: float, memory: int, job_bytes: int
    ) -> None:
        if new_judge:
            self._end_judge()
            self._start_judge(memory, job_bytes)
        self._ending = None
        self._meter = Meter(self._journal, job_bytes, self._workspace, case_limit, run_limit)
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        finished = self._attend_judge(memory)
        self._meter = None
        if not finished and self._judge:
            self._note_death(self._end_judge())
        elif self._ending:
            self._end_judge()
        self._kill(self._answer)
        # The owner gets its news first, and reads the journal while the answer is torn down.
        os.write(
            self._control, self._ending or (protocol.FINISHED if finished else protocol.CRASHED)
        )
        self._end_answer()
        scratch.empty(self._workspace)

    def _attend_judge(self, memory: int) -> bool:
        """Do what the judge asks until it is done. False if it died first."""
        judge = self._judge_socket
        assert judge is not None
        try:
            judge.send(protocol.JUDGE)
            while True:
                request, attached, _, _ = judge.recvmsg(1, _DESCRIPTOR_SPACE)
                if request == protocol.START:
                    self._end_answer()
                    self._start_answer(list(memoryview(attached[0][2]).cast("i")), memory)
                elif request == protocol.WAIT and self._answer:
                    code = self._reap_answer()
                    self._note_death(code)
                    scratch.empty(self._workspace)
                    judge.send(protocol.EXIT_CODE.pack(code))
                else:
                    return request == protocol.DONE
        except ConnectionError:
            return False

    def _start_judge(self, memory: int, job_bytes: int) -> None:
        ours, theirs = _socket.socketpair()
        memory += _JUDGE_HEADROOM + _JUDGE_BYTES_FOR_EACH_JOB_BYTE * job_bytes
        largest_file = 2 * job_bytes + protocol.MAX_RECORD_BYTES + protocol.MAX_FILE_BYTES
        layout = {protocol.CHANNEL: theirs.fileno(), children.JOURNAL: self._journal}
        self._judge = self._fork(children.judge_main, layout, memory, largest_file)
        self._judge_socket = ours
        theirs.close()

    def _start_answer(self, descriptors: list[int], memory: int) -> None:
        layout = dict(zip((protocol.CHANNEL, 0, 1), descriptors, strict=False))
        self._answer = self._fork(children.answer_main, layout, memory, protocol.MAX_FILE_BYTES)
        for descriptor in descriptors:
            os.close(descriptor)

    def _fork(
        self, child_main: Callable[[], None], layout: dict[int, int], memory: int, largest_file: int
    ) -> int:
        """Start a confined child that keeps only the standard streams and `layout`."""
        if pid := linux.fork():
            return pid
        try:
            try:
                self._confinement.enter(judge=child_main is children.judge_main)
                if os.getppid() != self._pid:
                    os._exit(1)  # the parent died before it could take this child with it
                limit(resource.RLIMIT_AS, self._own_bytes + memory)
                limit(resource.RLIMIT_FSIZE, largest_file)
                for target, source in layout.items():
                    os.dup2(source, target)
            except BaseException as error:
                protocol.record_fault(self._journal, error)
                raise
            os.closerange(max(layout) + 1, protocol.MAX_OPEN_FILES)
            child_main()
            os._exit(0)
        finally:
            os._exit(1)

    def _tick(self, *_: object) -> None:
        if os.getpid() != self._pid:
            return  # a child inherits this handler, and perhaps a tick that was due
        meter, pids = self._meter, [pid for pid in (self._judge, self._answer) if pid]
        # During a run the owner sends nothing, so a readable socket is a closed one.
        if os.getppid() != self._owner or (meter and select.select([self._control], [], [], 0)[0]):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise EOFError
        if meter:
            self._meter = None  # a slow reading must not be interrupted by the next
            self._ending = self._ending or meter.breach(pids)
            self._meter = meter
            for pid in pids if self._ending else []:
                self._kill(pid)

    def _note_death(self, code: int) -> None:
        # Confined code has no way to cause a SIGKILL.
        if code == -signal.SIGKILL and self._confinement.name != "none":
            self._ending = self._ending or protocol.KILLED

    def _kill(self, pid: int) -> None:
        if pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            if self._confinement.name == "none":
                with contextlib.suppress(OSError):
                    os.killpg(pid, signal.SIGKILL)

    def _end_judge(self) -> int:
        """Kill and reap the judge, and return its exit code."""
        judge, self._judge = self._judge, 0
        if self._judge_socket is None or not judge:
            return 0
        self._kill(judge)
        self._judge_socket.close()
        return os.waitstatus_to_exitcode(os.waitpid(judge, 0)[1])

    def _reap_answer(self) -> int:
        code = os.waitstatus_to_exitcode(os.waitpid(self._answer, 0)[1])
        answer, self._answer = self._answer, 0
        if self._confinement.name == "none":
            self._kill(answer)
        return code

    def _end_answer(self) -> None:
        if self._answer:
            self._kill(self._answer)
            self._reap_answer()


def _address_space() -> int:
    """What the interpreter and the preloaded libraries take, which no answer is charged for."""
    try:
        with open("/proc/self/statm") as file:
            return int(file.read().split()[0]) * resource.getpagesize()
    except OSError:
        return 0
