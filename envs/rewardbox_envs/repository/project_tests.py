"""One run of a project's tests, and what it reported."""

import marshal
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import get_args

from rewardbox.sandbox import Job, Outcome, Profile, Sandbox
from rewardbox.sandbox.judging import pack
from rewardbox_envs.repository import cache
from rewardbox_envs.repository.cache import Venv
from rewardbox_envs.repository.findings import UNWATCHED
from rewardbox_envs.repository.judge import LOOSE_EQUALITY, RUNNER
from rewardbox_envs.repository.protected_files import TEST_PATH
from rewardbox_envs.repository.settings import Report, Settings, TestStatus

_DISK_FACTOR = 8
_SECONDS_TO_COPY = 300.0
_WORST_FIRST = get_args(TestStatus)


@dataclass(frozen=True, kw_only=True)
class ProjectTests:
    """The tests in `files`, which `command` runs on a prepared tree. See `Settings` too."""

    tree: Path
    venv: Venv
    command: str
    files: list[str]
    tests: list[str]
    timeout: float
    run_timeout: float
    memory_mb: int
    excused: dict[str, TestStatus] = field(default_factory=dict)
    stop_at_failure: bool = False
    baseline: list[str] | None = field(default_factory=lambda: [UNWATCHED])
    helpers: dict[str, list[str]] = field(default_factory=dict)
    inspected: list[str] = field(default_factory=list)

    def run(self, sandbox: Sandbox, changes: Mapping[str, str], *, timed: bool = False) -> Outcome:
        """`changes` has each file's new text, which is empty for one that is deleted."""
        environment = cache.environment_folder(self.venv.name)
        settings = Settings(
            tree=str(self.tree),
            python=str(environment / "bin/python"),
            roots=self.venv.roots,
            command=self._arguments,
            tests=self.tests,
            excused=self.excused,
            stop_at_failure=self.stop_at_failure,
            baseline=self.baseline,
            modules=self.files,
            test_paths=TEST_PATH.pattern,
            helpers=self.helpers,
            inspected=self.inspected,
            loose_equality=LOOSE_EQUALITY,
        )
        contents = {path: self._content(path, text) for path, text in changes.items()}
        # It names this one tree, since that of a later commit holds the fix.
        readable = str(self.tree), str(environment), RUNNER, LOOSE_EQUALITY, *self.venv.readable
        job = Job(
            judge="rewardbox_envs.repository.judge:RepositoryJudge",
            task=pack(settings),
            answer=marshal.dumps(contents),
            timeout=self.timeout,
            run_timeout=max(self.run_timeout, self.timeout),
            judge_timeout=_SECONDS_TO_COPY,
            memory_mb=self.memory_mb,
            timed=timed,
            profile=Profile(
                programs=True,
                readable=readable,
                listable=tuple(self.venv.listable),
                disk_factor=_DISK_FACTOR,
                generation=max(map(_changed_at, [self.tree, environment])),
            ),
        )
        return sandbox.run(job)

    @property
    def _arguments(self) -> list[str]:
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


def reports_in(outcome: Outcome) -> dict[str, Report]:
    """Each test's report. Of several under one name, the first of the worst counts."""
    reports: dict[str, Report] = {}
    lists = (record for record in outcome.records if isinstance(record, list))
    for report in (Report(*fields) for tag, *fields in lists if tag == "test"):
        earlier = reports.setdefault(report.test, report)
        if _WORST_FIRST.index(report.status) < _WORST_FIRST.index(earlier.status):
            reports[report.test] = report
    return reports
