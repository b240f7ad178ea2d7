"""The owner's hold on one warm parent process."""

import atexit
import contextlib
import fcntl
import fnmatch
import importlib
import json
import marshal
import os
import re
import signal
import socket
import struct
import subprocess
import sys
import time
import weakref
from collections.abc import Callable, Sequence
from typing import NamedTuple

from rewardbox.errors import IsolationUnavailable, MachineUnfit, SandboxError
from rewardbox.records import Isolation
from rewardbox.sandbox import folders
from rewardbox.sandbox.advice import how_to_confine
from rewardbox.sandbox.inside import boot, protocol
from rewardbox.sandbox.job import Ending, Job, Outcome
from rewardbox.sandbox.libraries import library_paths
from rewardbox.sandbox.profile import Profile

_ENDINGS: dict[bytes, Ending] = {
    protocol.FINISHED: "finished",
    protocol.TIMEOUT: "timeout",
    protocol.OUT_OF_MEMORY: "memory",
    protocol.OUT_OF_MEMORY_SOMEWHERE: "memory",
    protocol.DISK_FULL: "disk",
    protocol.TOO_MANY_THREADS: "threads",
    protocol.CRASHED: "crashed",
}
# These are read at start-up. The parent then clears its environment.
_INHERITED_VARIABLES = ("LD_LIBRARY_PATH", "PYTHONHOME", "OPENBLAS_CORETYPE")
_VARIABLES = {
    "PYTHONHASHSEED": "0",
    "PYTHONCOERCECLOCALE": "0",
    "LD_BIND_NOW": "1",  # or every child would look up the same symbols again
    "MALLOC_ARENA_MAX": "1",  # or a peak would depend on which threads happened to meet
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}
# Only a parent that is stopped or wedged takes this long, in seconds and in run budgets.
_PATIENCE_SECONDS, _PATIENCE_RUNS = 300, 50
_GLANCE_SECONDS = 0.25  # how often a waiting owner asks whether a run is still wanted
_QUICK_SECONDS = 0.04
_CLEAN_UP_SECONDS = 5.0
_START_OF_A_RUN = re.compile(b"^" + protocol.READY, re.M)

IsWanted = Callable[[], bool]


class Unwanted(Exception):
    """Nobody waits for this run any more."""


class RunVoided(SandboxError):
    """A judge has given its run up. Its parent can go on."""


class Preload(NamedTuple):
    """What a parent is started with. It serves every job that needs the same."""

    judges: str
    libraries: tuple[str, ...]
    profile: Profile
    isolation: str


class WarmParent:
    """Starts a parent by `exec`, so that it inherits nothing of the trainer, and gives it jobs."""

    def __init__(self, preload: Preload) -> None:
        settings = {
            **preload._asdict(),
            "packages": _packages(boot.__name__) | _packages(preload.judges),
            "library_paths": library_paths(preload.libraries),
            "owner": os.getpid(),
        }
        self.has_served = False
        self._has_programs = preload.profile.starts_programs
        self._loaded: tuple[str, bytes, int] | None = None
        self._process: subprocess.Popen[bytes] | None = None
        self._folder: str | None = None
        self._isolation_asked = preload.isolation
        self._journal = open(_past_the_streams(protocol.anonymous_file()), "r+b", 0)  # noqa: SIM115
        ends = [_past_the_streams(end.detach()) for end in socket.socketpair()]
        self._socket, theirs = (socket.socket(fileno=end) for end in ends)
        _live.add(self)
        try:
            with theirs:
                self._spawn(settings, preload.profile, theirs.fileno())
            self.isolation = self._await_greeting()
            # The kernel's timeout: Python's adds a poll, and a wait for the GIL, to each call.
            self._socket.setblocking(True)
            glance = struct.pack("ll", 0, int(_GLANCE_SECONDS * 1e6))
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, glance)
        except BaseException:
            self.close()
            raise

    def run(self, job: Job, is_wanted: IsWanted, *, stepwise: bool = False) -> Outcome:
        """Run one job. After any error but `RunVoided`, this parent must be closed."""
        limits = job.timeout, job.run_timeout, job.judge_timeout or 0.0
        ending, _, written = self._exchange(job, [job.answer], limits, is_wanted, stepwise)
        times = self._read_times() if job.timed else (0.0, 0.0)
        if ending == protocol.OUT_OF_MEMORY_SOMEWHERE:
            return self.run(job, is_wanted, stepwise=True)
        records = _parse_records(written)
        self._note_judge(job, ending)
        return Outcome(records, _ENDINGS[ending], self.isolation, *times, limits[:2])

    def run_series(self, job: Job, answers: Sequence[str | bytes]) -> list[Outcome]:
        """The outcomes of a job with each answer in turn, up to the first that is not quick."""
        seconds = min(_QUICK_SECONDS, job.timeout, job.run_timeout)
        ending, begun, written = self._exchange(job, answers, (seconds,) * 3, lambda: True, False)
        before, *runs = _START_OF_A_RUN.split(written)
        finished = runs if ending == protocol.FINISHED else runs[:-1]
        # Answers that pass leave the same records, though not always as many to a line.
        keys = [run.replace(b", ", b"\n") for run in finished]
        distinct = dict(zip(keys, finished, strict=True))
        if before or len(runs) != begun:
            return []
        outcomes = {
            key: Outcome(_parse_records(protocol.READY + run), "finished", self.isolation)
            for key, run in distinct.items()
        }
        self._note_judge(job, ending)
        return [outcomes[key] for key in keys]

    def _exchange(
        self,
        job: Job,
        answers: Sequence[str | bytes],
        seconds: tuple[float, ...],
        is_wanted: IsWanted,
        stepwise: bool,
    ) -> tuple[bytes, int, bytes]:
        """How the last run ended, how many were begun, and what they added to the journal."""
        self.has_served = True
        _between_runs.discard(self._folder)
        new_judge, self._loaded = _judge_of(job) != self._loaded, None
        task = job.task if new_judge else b""
        packed = marshal.dumps((*job.judge.split(":"), task, list(reversed(answers))))
        journal = self._journal.fileno()
        os.ftruncate(journal, 0)
        protocol.write_all(journal, packed)
        sizes = job.memory_mb << 20, len(packed), len(answers)
        request = protocol.RUN.pack(new_judge, stepwise, job.timed, *seconds, *sizes)
        self._socket.sendall(request, _NO_SIGPIPE)
        patience = _PATIENCE_SECONDS + _PATIENCE_RUNS * job.run_timeout
        reply = self._receive(protocol.ENDED.size, patience, is_wanted)
        while reply[:1] == protocol.ASKED and job.on_question:
            self._socket.sendall(protocol.NUMBER.pack(job.on_question(reply[1])), _NO_SIGPIPE)
            reply = self._receive(protocol.ENDED.size, patience, is_wanted)
        _between_runs.add(self._folder)
        if reply[:1] not in _ENDINGS:
            raise SandboxError("a sandbox process was killed" if reply else "a worker died")
        ending, begun = protocol.ENDED.unpack(reply)
        size = min(os.fstat(journal).st_size - len(packed), protocol.MAX_RECORD_BYTES)
        return ending, begun, os.pread(journal, max(size, 0), len(packed))

    def _receive(self, size: int, patience: float, is_wanted: IsWanted) -> bytes:
        for _ in range(int(patience / _GLANCE_SECONDS)):
            try:
                return self._socket.recv(size)
            except BlockingIOError:
                if not is_wanted():
                    raise Unwanted from None
        raise TimeoutError("a worker has stopped answering")

    def _note_judge(self, job: Job, ending: bytes) -> None:
        if ending == protocol.FINISHED and job.reuse_judge:
            self._loaded = _judge_of(job)

    def close(self) -> None:
        """End the parent and its children, and remove its folder."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        if process := self._process:
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            if process.returncode and self._has_programs:
                _end_session(process.pid)
            if process.stderr:
                process.stderr.close()
        if self._folder:  # a parent removes its own, unless it was killed
            folders.remove(self._folder)
        self._release()

    def _read_times(self) -> tuple[float, float]:
        packed = self._receive(protocol.TIMES.size, _PATIENCE_SECONDS, lambda: True)
        if len(packed) != protocol.TIMES.size:
            raise SandboxError("a worker died")
        return protocol.TIMES.unpack(packed)

    def _spawn(self, settings: dict[str, object], profile: Profile, control: int) -> None:
        journal = self._journal.fileno()
        fcntl.fcntl(journal, fcntl.F_SETFL, os.O_APPEND)
        self._folder = folders.make()
        settings |= {"control": control, "journal": journal, "folder": self._folder}
        inherited = {
            name: os.environ[name]
            for pattern in (*_INHERITED_VARIABLES, *profile.variables)
            for name in fnmatch.filter(os.environ, pattern)
        }
        if places := inherited.get("LD_LIBRARY_PATH"):
            # A relative or empty entry would come to mean the folder that answers write to.
            inherited["LD_LIBRARY_PATH"] = ":".join(map(os.path.abspath, places.split(":")))
        self._process = subprocess.Popen(
            [sys.executable, "-S", "-s", "-P", "-X", "utf8", boot.__file__, json.dumps(settings)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=(control, journal),
            env=inherited | _VARIABLES,
            start_new_session=True,  # Ctrl-C is for the owner to handle
        )

    def _await_greeting(self) -> Isolation:
        assert self._process is not None and self._process.stderr is not None
        self._socket.settimeout(_PATIENCE_SECONDS)
        with self._socket.makefile("rb") as lines:
            line = lines.readline()
        if not line:
            complaint = self._process.stderr.read().decode(errors="replace").strip()
            cause = complaint.rpartition("\n")[2] or f"status {self._process.wait()}"
            raise SandboxError(f"a worker failed to start: {cause}")
        self._process.stderr.close()
        greeting = json.loads(line)
        if reason := greeting.get("unavailable"):
            message = (
                f"Code cannot be confined here ({reason}). {how_to_confine(self._isolation_asked)}"
            )
            raise IsolationUnavailable(message, reason)
        if reason := greeting.get("unfit"):
            raise MachineUnfit(reason)
        isolation: Isolation = greeting["isolation"]
        return isolation

    def _release(self) -> None:
        self._socket.close()
        self._journal.close()
        _live.discard(self)
        _between_runs.discard(self._folder)


def await_clean_up() -> None:
    """Wait until the runs that have ended take up no disk. A parent reports before it clears up."""
    deadline = time.monotonic() + _CLEAN_UP_SECONDS
    for folder in list(_between_runs):
        with contextlib.suppress(OSError):
            while folder in _between_runs and os.listdir(f"{folder}/scratch"):
                if time.monotonic() > deadline:
                    return
                time.sleep(0.002)


def _judge_of(job: Job) -> tuple[str, bytes, int]:
    """A judge is kept for the next job only if this is the same."""
    return job.judge, job.task, job.memory_mb


def _past_the_streams(descriptor: int) -> int:
    """If the caller has closed a standard stream, its number is free, and is not for us."""
    if descriptor > 2:
        return descriptor
    try:
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, 3)
    finally:
        os.close(descriptor)


def _end_session(leader: int) -> None:
    """What a shell started outlives a parent that was killed. None of it can leave the session."""
    if sys.platform != "linux":
        return
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.getsid(int(name)) == leader:
                os.killpg(os.getpgid(int(name)), signal.SIGKILL)


def _packages(module: str) -> dict[str, str]:
    """The folder of each package that leads to `module`."""
    parts = module.split(".")
    names = [".".join(parts[:depth]) for depth in range(1, len(parts))]
    return {name: next(iter(importlib.import_module(name).__path__)) for name in names}


def _parse_records(journal: bytes) -> list[object]:
    *lines, _torn = journal.split(b"\n")
    for line in lines:
        if line.startswith(protocol.FAULT):
            raise SandboxError("the sandbox failed: " + line[1:].decode(errors="replace"))
        if line.startswith(protocol.VOID):
            raise RunVoided("the sandbox failed: " + json.loads(line[1:]))
    if not journal.startswith(protocol.READY):
        raise SandboxError("the judge could not load its task")
    records: list[object] = json.loads(b"[" + b",".join(lines[1:]) + b"]")
    return records


def _close_all() -> None:
    for parent in list(_live):
        parent.close()


def _disown_all() -> None:
    """A forked copy of the owner must neither use its parents nor keep them alive."""
    _between_runs.clear()
    for parent in list(_live):
        if parent._process:
            parent._process.returncode = 0
        parent._process = parent._folder = None
        parent._release()


_NO_SIGPIPE = getattr(socket, "MSG_NOSIGNAL", 0)
_live: weakref.WeakSet[WarmParent] = weakref.WeakSet()
_between_runs: set[str | None] = set()  # the folders of those parents
atexit.register(_close_all)
os.register_at_fork(after_in_child=_disown_all)
