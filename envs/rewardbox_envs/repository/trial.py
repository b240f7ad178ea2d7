"""One run of a project's tests, and what it reported."""

import marshal
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from rewardbox.sandbox import Job, Outcome, Profile, Sandbox
from rewardbox_envs.repository import cache
from rewardbox_envs.repository.cache import Setting, Status
from rewardbox_envs.repository.judges.judge import RUNNER

_DISK_FACTOR = 8
_SECONDS_TO_COPY = 300.0
_WORST_FIRST: list[Status] = ["failed", "skipped", "xfailed", "passed"]


@dataclass(frozen=True, kw_only=True)
class Trial:
    """The tests to run on a prepared tree.

    Attributes:
        command: The task's `test_command`.
        files: The files that hold the tests.
        tests: Their names. With none, all in those files are run.
        excused: How some may end, other than by passing, without stopping the run.
    """

    tree: Path
    setting: Setting
    command: str
    files: Sequence[str]
    tests: Sequence[str]
    timeout: float
    run_timeout: float
    memory_mb: int
    excused: Mapping[str, Status] = field(default_factory=dict)
    stop_at_failure: bool = False

    def run(self, sandbox: Sandbox, changes: Mapping[str, str], *, timed: bool = False) -> Outcome:
        """`changes` has each file's new text, which is empty for one that is deleted."""
        environment = cache.environment_folder(self.setting.name)
        request = {"command": self.arguments, "tests": list(self.tests)}
        options = {"excused": dict(self.excused), "stop_at_failure": self.stop_at_failure}
        task = {"tree": str(self.tree), "roots": self.setting.roots, "request": request | options}
        contents = {path: self._content(path, text) for path, text in changes.items()}
        # It names this one tree, since that of a later commit holds the fix.
        readable = str(self.tree), str(environment), RUNNER, *self.setting.readable
        job = Job(
            judge="rewardbox_envs.repository.judges.judge:RepositoryJudge",
            task=marshal.dumps(task | {"python": str(environment / "bin/python")}),
            answer=marshal.dumps(contents),
            timeout=self.timeout,
            run_timeout=max(self.run_timeout, self.timeout),
            judge_timeout=_SECONDS_TO_COPY,
            memory_mb=self.memory_mb,
            timed=timed,
            profile=Profile(
                programs=True,
                readable=readable,
                listable=tuple(self.setting.listable),
                disk_factor=_DISK_FACTOR,
                generation=max(map(_changed_at, [self.tree, environment])),
            ),
        )
        return sandbox.run(job)

    @property
    def arguments(self) -> list[str]:
        """The command, and what it is to run: files, or for a script, modules beside it."""
        program, *options = shlex.split(self.command)
        if program == "pytest":
            ours = "--rootdir=.", "--continue-on-collection-errors"
            return [program, *ours, *options, *self.files]
        start = PurePosixPath(program).parent
        paths = [PurePosixPath(path) for path in self.files]
        within = [path.relative_to(start) for path in paths if path.is_relative_to(start)]
        modules = [".".join(path.with_suffix("").parts) for path in within]
        return [program, *options, *(name.removesuffix(".__init__") for name in modules)]

    def _content(self, path: str, text: str) -> bytes | None:
        # An edit cannot tell a deleted file from an empty one, and only a package needs the latter.
        if not text and (self.tree / path).is_file() and not path.endswith("__init__.py"):
            return None
        try:
            return text.encode(errors="surrogateescape")
        except UnicodeError:
            return text.encode(errors="replace")


def _changed_at(folder: Path) -> int:
    return folder.stat().st_ctime_ns if folder.exists() else 0


def reports_in(outcome: Outcome) -> dict[str, tuple[Status, str]]:
    """Each test's status and note. Of several under one name, the worst counts.

    A file that could not be collected is reported under no name.
    """
    reports: dict[str, tuple[Status, str]] = {}
    for record in outcome.records:
        if isinstance(record, list):
            test, status, note = record
            earlier = reports.setdefault(test, (status, note))[0]
            if _WORST_FIRST.index(status) < _WORST_FIRST.index(earlier):
                reports[test] = status, note
    return reports
