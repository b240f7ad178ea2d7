"""Running a project's tests on a private copy of its tree.

It records each `Report` and `Finding` as a list after the word `test` or `found`, and its
 `Progress` as notes.
"""

import contextlib
import hashlib
import json
import marshal
import os
import sys
from typing import Any, get_args

from rewardbox.sandbox.judging import Run, clip, unpack, write_all
from rewardbox_envs.repository.settings import Progress, Settings, TestStatus

RUNNER = os.path.join(os.path.dirname(__file__), "runner")
LOOSE_EQUALITY = os.path.normpath(f"{RUNNER}/../../python/guard/loose_equality.py")

_SIGNED = 16  # the characters at the start of a line that are its signature
_STATUSES = get_args(TestStatus)
_LONGEST_LINE, _MOST_REPORTED_BYTES, _LOG_BYTES = 1 << 16, 32 << 20, 3000
# The sandbox has put a `sitecustomize` there, which stands in for what a confined Python lacks.
_STAND_INS = sys.path[-1]


class RepositoryJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: Settings = unpack(task)

    def __call__(self, changes: bytes, run: Run) -> None:
        files = marshal.loads(changes)
        settings = self._settings._replace(changed=tuple(files), key=os.urandom(16).hex())
        try:
            copy_tree(settings.tree, "tree")
            os.mkdir("tmp")
            with open("settings.json", "w") as file:
                json.dump(settings._asdict(), file)
            log = os.open("log", os.O_RDWR | os.O_CREAT)
        except OSError as error:
            run.void(f"the repository could not be copied: {error}")
        reports = _Reports(run, settings.key)
        try:
            for path, content in files.items():
                _change(f"tree/{path}", content)
        except OSError as error:  # the answer may be the cause, so the real change decides
            os.close(log)
            reports.note(exit_code=1, log=str(error))
            return
        reports.note()  # the first test's time starts here
        child = run.start_shell(run_tests, settings.python)
        exit_code = child.follow(reports.take)
        end = os.pread(log, _LOG_BYTES, max(os.fstat(log).st_size - _LOG_BYTES, 0))
        os.close(log)
        reports.note(exit_code=exit_code, log=end.decode(errors="replace"))


class _Reports:
    """Turns the runner's lines into records. The answer can write to that channel too."""

    def __init__(self, run: Run, key: str) -> None:
        self._signature, self._is_forged = hashlib.blake2b(key=key.encode()), False
        self._run, self._partial, self._size = run, b"", 0
        self._progress = Progress()

    def note(self, **changes: Any) -> None:
        self._progress = self._progress._replace(**changes)
        self._run.record(self._progress._asdict())

    def take(self, chunk: bytes) -> None:
        self._size += len(chunk)
        if self._size > _MOST_REPORTED_BYTES:
            return
        *lines, rest = (self._partial + chunk).split(b"\n")
        self._partial = rest[:_LONGEST_LINE]
        for line in lines:
            signature = self._signature.copy()
            signature.update(line[_SIGNED:])
            if line[:_SIGNED] == signature.hexdigest()[:_SIGNED].encode():
                self._signature = signature
                with contextlib.suppress(ValueError, RecursionError):
                    self._record(json.loads(line[_SIGNED:]))
            elif not self._is_forged:
                self._is_forged = True
                self._run.record(["found", "channel", "the runner's channel", ""])

    def _record(self, report: Any) -> None:
        match report:
            case ["started" | "finished" as step]:
                self.note(**{step: True})
            case ["test", str(test), status, str(note)] if status in _STATUSES:
                self._run.record(["test", test, status, clip(note, 200)])
            case ["found", str(), str(), str()]:
                self._run.record(report)


def run_tests(python: str) -> None:
    """The tests' side."""
    home = os.getcwd()
    log = os.open("log", os.O_WRONLY | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.chdir("tree")
    variables = {"HOME": f"{home}/tmp", "TMPDIR": f"{home}/tmp", "USER": "sandbox"}
    variables["PATH"] = f"{os.path.dirname(python)}:/usr/bin:/bin"
    variables["PYTHONPATH"] = _STAND_INS
    variables |= {"LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "0", "GIT_CONFIG_NOSYSTEM": "1"}
    # Or NumPy would start a thread for each of the machine's cores.
    variables |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
    try:
        os.execve(python, [python, f"{RUNNER}/main.py", f"{home}/settings.json"], variables)
    except OSError as error:
        os.write(2, str(error).encode(errors="replace"))


def copy_tree(source: str, target: str) -> None:
    """`shutil.copytree` makes several times as many system calls."""
    os.mkdir(target)
    for entry in os.scandir(source):
        path = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry.path), path)
        elif entry.is_dir():
            copy_tree(entry.path, path)
        else:
            original = os.open(entry.path, os.O_RDONLY)
            status = os.fstat(original)
            copy = os.open(path, os.O_WRONLY | os.O_CREAT, status.st_mode | 0o200)
            write_all(copy, os.read(original, status.st_size))
            os.close(copy)
            os.close(original)


def _change(path: str, content: bytes | None) -> None:
    if content is None:
        os.unlink(path)
        return
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(path, "wb") as file:
        file.write(content)
