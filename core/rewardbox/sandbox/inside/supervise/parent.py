"""A warm parent at work: it starts what a judge asks for, and holds the run to its limits."""

import _socket
import os
import select
import signal
import struct
import time

from rewardbox.sandbox.inside import protocol, signals
from rewardbox.sandbox.inside.confine.confinement import Confinement
from rewardbox.sandbox.inside.supervise import procfs, scratch
from rewardbox.sandbox.inside.supervise.assistant import Assistant
from rewardbox.sandbox.inside.supervise.children import Forker
from rewardbox.sandbox.inside.supervise.clocks import ended_cpu_seconds
from rewardbox.sandbox.inside.supervise.meter import TICK, Meter
from rewardbox.sandbox.inside.supervise.process import Process, Role
from rewardbox.sandbox.inside.supervise.shell import Shell

_IDLE_TICK, _LONGEST_TICK = 1.0, 0.25
_SERIES_SECONDS = 0.15  # after these, no further answer of a job is begun
_JUDGE_HEADROOM = 1 << 30
# Parsed data takes up to this many times the space of its packed form.
_JUDGE_BYTES_FOR_EACH_JOB_BYTE = 32
_DESCRIPTOR_SPACE = _socket.CMSG_SPACE(4 * struct.calcsize("i"))
_ROLES: dict[bytes, Role] = {
    protocol.START: "answer",
    protocol.START_LAUNCHER: "launcher",
    protocol.START_RUNNER: "runner",
    protocol.START_ASSISTANT: "assistant",
    protocol.START_ON_DEVICE: "device",
    protocol.START_SHELL: "shell",
}


class Parent:
    """Runs one job at a time. It blocks freely, since the limits are checked on a timer signal."""

    def __init__(
        self, control: int, journal: int, workspace: str, owner: int, confinement: Confinement
    ) -> None:
        self._control, self._journal, self._workspace = control, journal, workspace
        self._pid, self._owner = os.getpid(), owner
        self._forker = Forker(confinement, journal)
        self._is_confined = confinement.name != "none"
        self._has_shells = confinement.profile.programs
        self._has_devices = bool(confinement.profile.devices)
        self._disk_factor = confinement.profile.disk_factor
        self._judge: Process | None = None
        self._answer: Process | None = None
        self._assistant = Assistant()
        self._meter: Meter | None = None
        self._ending: bytes | None = None
        self._is_stepwise = False

    def serve(self) -> None:
        """Run jobs until the owner goes away."""
        signal.signal(signal.SIGALRM, self._tick)
        # gVisor hangs up on the whole group if a judge ends while its answer has stopped itself.
        signal.signal(signal.SIGHUP, lambda *_: None)
        if self._is_confined:  # otherwise an answer may have children, and need to stop them
            signals.shield_forks()
        try:
            while True:
                signal.setitimer(signal.ITIMER_REAL, _IDLE_TICK, _IDLE_TICK)
                request = protocol.read_exactly(self._control, protocol.RUN.size)
                self._run(*protocol.RUN.unpack(request))
        except (EOFError, ConnectionError):
            pass
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            self._end_judge()
            self._end_answer()

    def _run(
        self,
        new_judge: bool,
        stepwise: bool,
        timed: bool,
        case_limit: float,
        run_limit: float,
        judge_limit: float,
        memory: int,
        job_bytes: int,
        answers: int,
    ) -> None:
        if new_judge:
            self._start_judge(memory, job_bytes)
        self._is_stepwise = stepwise
        before = self._ended_answers_seconds() if timed else 0.0
        limits = self._workspace, self._disk_factor, case_limit, run_limit, judge_limit
        order = protocol.JUDGE_STEPWISE if stepwise else protocol.JUDGE
        deadline, begun, start = time.monotonic() + _SERIES_SECONDS, 0, job_bytes
        while True:
            meter = Meter(self._journal, start, *limits)
            self._judge_one(order, meter, memory)
            begun += 1
            if self._ending or begun == answers or time.monotonic() > deadline:
                break
            order, start = protocol.JUDGE_NEXT, os.fstat(self._journal).st_size
            scratch.empty(self._workspace)
        os.write(self._control, protocol.ENDED.pack(self._ending or protocol.FINISHED, begun))
        if timed:
            times = self._ended_answers_seconds() - before, meter.slowest_case_seconds
            os.write(self._control, protocol.TIMES.pack(*times))
        scratch.empty(self._workspace)

    def _judge_one(self, order: bytes, meter: Meter, memory: int) -> None:
        self._ending, self._meter = None, meter
        signal.setitimer(signal.ITIMER_REAL, TICK, TICK)
        finished = self._attend_judge(order, memory)
        self._meter = None
        self._end_answer()  # its peak is known only now
        if self._judge and (self._ending or not finished):
            self._judge.end()
            self._note_death(self._judge)
            self._end_judge()
            self._ending = self._ending or protocol.CRASHED

    def _ended_answers_seconds(self) -> float:
        return ended_cpu_seconds() - self._assistant.ended_seconds

    def _attend_judge(self, order: bytes, memory: int) -> bool:
        """Do what the judge asks until it is done. False if it died, or a limit was passed."""
        judge, ceiling = self._judge_socket, 0
        try:
            judge.send(order)
            while not self._ending:
                if self._has_shells and isinstance(self._answer, Shell):
                    self._answer.attend(judge.fileno())
                request, attached, _, _ = judge.recvmsg(1, _DESCRIPTOR_SPACE)
                if request in _ROLES:
                    descriptors = list(memoryview(attached[0][2]).cast("i"))
                    self._start_child(_ROLES[request], descriptors, memory)
                    if ceiling and self._answer:
                        self._answer.ceiling = ceiling
                elif request == protocol.WAIT and self._answer:
                    code = self._answer.wait()
                    self._note_memory(self._answer)
                    self._note_death(self._answer)
                    self._answer = None
                    self._reply(code)
                elif request == protocol.WAIT_FOR_ASSISTANT and self._assistant.process:
                    ended = self._assistant.wait()
                    self._note_death(ended)
                    self._reply(ended.wait())
                elif request == protocol.MEASURE:
                    self._measure_answer()
                    self._reply(0)
                elif request == protocol.ASK:
                    self._reply(self._ask_owner(protocol.read_number(judge.fileno())))
                elif request == protocol.ALLOW and self._meter:
                    self._meter.allow(protocol.read_number(judge.fileno()))
                    self._reply(0)
                elif request == protocol.LIMIT:
                    ceiling = self._forker.resident_bytes + protocol.read_number(judge.fileno())
                    self._reply(0)
                elif request in (protocol.EMPTY, protocol.CLEAR):
                    if request == protocol.CLEAR:
                        self._end_answer()
                    scratch.empty(self._workspace)
                    self._reply(0)
                else:
                    return request == protocol.DONE
        except ConnectionError:
            pass
        return False

    def _ask_owner(self, question: int) -> int:
        """The meter is off meanwhile."""
        meter, self._meter = self._meter, None
        assert meter
        os.write(self._control, protocol.ENDED.pack(protocol.ASKED, question))
        reply = protocol.read_number(self._control)
        meter.resume()
        self._meter = meter
        return reply

    def _reply(self, number: int) -> None:
        if not self._ending:  # or the judge would go on to record what came after the limit
            self._judge_socket.send(protocol.NUMBER.pack(number))

    def _measure_answer(self) -> None:
        if answer := self._answer:
            if answer.exit_code is None and not answer.measure() and procfs.threads(answer.pid):
                answer.wait()
            self._note_memory(answer)

    def _start_judge(self, memory: int, job_bytes: int) -> None:
        self._end_judge()
        self._judge_socket, theirs = _socket.socketpair()
        memory += _JUDGE_HEADROOM + _JUDGE_BYTES_FOR_EACH_JOB_BYTE * job_bytes
        largest_file = 2 * job_bytes + protocol.MAX_RECORD_BYTES + protocol.MAX_FILE_BYTES
        if self._has_devices:  # it shares tensors with its children through files
            largest_file = max(largest_file, memory)
        descriptors = [theirs.fileno(), self._journal]
        self._judge = self._forker.fork("judge", descriptors, memory, largest_file)
        theirs.close()

    def _start_child(self, role: Role, descriptors: list[int], memory: int) -> None:
        if role == "assistant":
            self._assistant.end()
            limits = memory + _JUDGE_HEADROOM, protocol.MAX_FILE_BYTES
            self._assistant.process = self._forker.fork(role, descriptors, *limits)
        elif role == "shell":
            assert self._judge is not None
            self._end_answer()
            self._answer = self._forker.fork_shell(descriptors, memory, self._judge)
        else:
            self._end_answer()
            self._answer = self._forker.fork(role, descriptors, memory, protocol.MAX_FILE_BYTES)
        for descriptor in descriptors:
            os.close(descriptor)

    def _tick(self, *_: object) -> None:
        if os.getpid() != self._pid:
            return  # a child inherits this handler, and perhaps a tick that was due
        meter, judge, answer = self._meter, self._judge, self._answer
        # While the meter runs the owner sends nothing, so a readable socket is a closed one.
        if os.getppid() != self._owner or (meter and select.select([self._control], [], [], 0)[0]):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise EOFError
        if meter and judge:
            self._meter = None  # a slow reading must not be interrupted by the next
            began = time.monotonic()
            everyone = judge, answer, self._assistant.process
            children = [child for child in everyone if child and child.exit_code is None]
            for child in children:
                child.measure()
                self._note_memory(child)
            self._ending = self._ending or meter.breach(judge, answer, self._assistant)
            pause = meter.tick
            if isinstance(answer, Shell):  # it waits for us, so slow readings would starve it
                pause = min(max(time.monotonic() - began, pause), _LONGEST_TICK)
            if pause > TICK:
                signal.setitimer(signal.ITIMER_REAL, pause, TICK)
            self._meter = meter
            if self._ending:
                for child in children:
                    child.kill()

    def _note_memory(self, child: Process) -> None:
        """This overrules any other ending, since that is noticed later than it happened."""
        if child.peak > child.ceiling:
            # Only a plain child can go past its limit and still have its work recorded.
            is_exact = self._is_stepwise or child.role != "answer"
            self._ending = protocol.OUT_OF_MEMORY if is_exact else protocol.OUT_OF_MEMORY_SOMEWHERE

    def _note_death(self, child: Process) -> None:
        # Confined code has no way to cause a SIGKILL without our knowing.
        if child.was_killed and self._is_confined:
            self._ending = self._ending or protocol.KILLED

    def _end_judge(self) -> None:
        judge, self._judge = self._judge, None
        self._assistant.end()
        if judge:
            judge.end()
            self._judge_socket.close()

    def _end_answer(self) -> None:
        if self._answer:
            self._answer.end()
            self._note_memory(self._answer)
            self._answer = None
