"""The repository task."""

import contextlib
import hashlib
import json
import re
import shlex
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from rewardbox import Environment, InvalidTask, Result
from rewardbox.authoring import Scoring, Seconds, in_helper
from rewardbox.sandbox import Sandbox
from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.edits.parsing import BadEdit, if_it_holds_edits
from rewardbox_envs.patch.similarity.metrics import METRICS, MetricName
from rewardbox_envs.patch.task import PatchTask, apply_edits
from rewardbox_envs.repository import cache, protected_files
from rewardbox_envs.repository.cache import Entry, Venv
from rewardbox_envs.repository.changes import edits_to_code
from rewardbox_envs.repository.prepared import Prepared
from rewardbox_envs.repository.project_tests import ProjectTests

_CHANGED_FILE = re.compile(r"^\+\+\+ b/([^\t\n]+)", re.M)


class RepositoryTask(Environment):
    """Judges edits to a Python project by its own tests. `rewardbox prepare` must have seen it.

    Attributes:
        repo: The project, as `owner/name` on GitHub, or as the name of a local clone.
        base_commit: The commit that the edits are to.
        release: Tasks of one repository and release share an environment.
        environment_commit: The commit whose requirements that has. By default it is `base_commit`.
        setup_patch: A diff that is applied first, such as one that puts a bug in.
        test_patch: A diff that adds the tests.
        reference: The real change, as a diff.
        fail_to_pass: The tests that the change must mend. With none, `prepare` finds both lists.
        pass_to_pass: Those that it must not break.
        test_command: `pytest`, `unittest` or a script of the project's, with any options.
        reward: `similarity` runs nothing, and scores as a `PatchTask` does.
        metric: That similarity, which is also a component beside the tests.
        before_code: The files that the prompt shows. By default they come from the cache.
        timeout: For one test. `auto` is ten times the slowest with the real change, or 10 s.
    """

    kind: Literal["repository"] = "repository"
    repo: str = Field(pattern=r"^(\w[\w.-]*/)?\w[\w.-]*$", max_length=200)
    base_commit: str = Field(pattern=r"^[0-9a-f]{7,64}$")
    release: str = Field(default="", max_length=100)
    environment_commit: str = Field(default="", pattern=r"^([0-9a-f]{7,64})?$")
    setup_patch: str = Field(default="", repr=False)
    test_patch: str = Field(default="", repr=False)
    fail_to_pass: tuple[str, ...] = Field(default=(), repr=False)
    pass_to_pass: tuple[str, ...] = Field(default=(), repr=False)
    test_command: str = "pytest"
    reward: Literal["tests", "similarity"] = "tests"
    metric: MetricName = "blend"
    scoring: Scoring | None = None
    before_code: str | dict[str, str] = Field(default={}, repr=False)
    timeout: Seconds | Literal["auto"] = "auto"
    run_timeout: Seconds = 1800.0
    memory_mb: int = Field(default=4096, ge=16, le=1 << 24)

    task_family = "repository"
    audit_probes = "rewardbox_envs.repository.probes:RepositoryProbes"
    lists_all_components = True
    test_fields = ("base_commit", "setup_patch", "test_patch")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not if_it_holds_edits(self.reference or ""):
            raise ValueError("the task needs the real change, as a diff, to be proved by")
        if isinstance(self.before_code, str):
            raise ValueError("before_code must map paths to their text")
        if not re.fullmatch(r"pytest|unittest|.+\.py", "".join(shlex.split(self.test_command)[:1])):
            raise ValueError("test_command must start with pytest, unittest or a script's path")
        if self.pass_to_pass and not self.fail_to_pass:
            raise ValueError("no test must go from failing to passing, so any edit would be paid")
        if self.reward == "tests" and not self.test_files:
            raise ValueError(
                "test_patch changes no Python file, so the tests' names must give their files, "
                "as in tests/test_urls.py::test_valid"
            )
        return self

    @property
    def prompt(self) -> str:
        """The problem, and the files that the real change edits. They must have been prepared."""
        return self.as_similarity.prompt

    @property
    def lacks_problem(self) -> bool:
        return not self.task.strip()

    @property
    def inferred(self) -> dict[str, str]:
        if self.reward != "tests" or any(".py::" in name for name in self.fail_to_pass):
            return {}
        return {"fail_to_pass": f"the tests are sought in {', '.join(self.test_files)}"}

    @property
    def components(self) -> tuple[str, ...]:
        shared = "applies", "similarity"
        return ("correctness", *shared) if self.reward == "tests" else shared

    @cached_property
    def shown_files(self) -> dict[str, str]:
        """The files that the real change edits, as they are before it."""
        assert isinstance(self.before_code, dict)
        return self.before_code or self._entry().before_code

    @cached_property
    def as_similarity(self) -> PatchTask:
        """The same change, as a task that runs nothing and needs no cache."""
        before = self.shown_files
        if (after := apply_edits(before, self.reference)) is None:
            raise InvalidTask("the real change cannot be applied to the files of the task")
        fields: dict[str, Any] = {"name": self.name, "task": self.task, "reference": self.reference}
        return PatchTask(before_code=before, after_code=after, metric=self.metric, **fields)

    @cached_property
    def cache_key(self) -> str:
        """It follows from all that preparing depends on, and from nothing else."""
        project = self.repo, self.base_commit, self.release, self.environment_commit
        tests = self.test_patch, self.fail_to_pass, self.pass_to_pass, self.test_command
        recipe = json.dumps([project, tests, self.setup_patch, self.reference])
        return hashlib.sha256(recipe.encode()).hexdigest()[:24]

    @cached_property
    def test_files(self) -> list[str]:
        """Those that the tests' names give, or else the test modules that `test_patch` changes."""
        names = (*self.fail_to_pass, *self.pass_to_pass)
        named = [name.partition("::")[0] for name in names if ".py::" in name]
        changed = [path for path in _CHANGED_FILE.findall(self.test_patch) if path.endswith(".py")]
        modules = [path for path in changed if protected_files.is_a_test_module(path)]
        others = [path for path in changed if not path.endswith("conftest.py")]
        return list(dict.fromkeys(named or modules or others))

    def extract(self, text: str) -> str | None:
        return if_it_holds_edits(text)

    def no_answer(self, reason: str) -> Result:
        refusal = super().no_answer(reason)
        return refusal if self.reward == "tests" else refusal.model_copy(update={"score": -1.0})

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        if self.reward == "similarity":
            read = partial(edits_to_code, shown=self.shown_files)
            return in_helper(self.as_similarity.judge_read_by, read, answer)
        prepared = self.prepared()
        try:
            before, after = prepared.tree.apply(answer, prepared.entry.before_code)
        except (BadEdit, OSError) as error:
            prepared.check_tree()
            if isinstance(error, OSError):
                raise
            zeros = dict.fromkeys(self.components, 0.0)
            feedback = f"The edits cannot be applied: {error}."
            return Result(status="error", score=0.0, reward_components=zeros, feedback=feedback)
        kept = prepared.without_tests(after)
        result = prepared.judge(kept, sandbox, self.scoring or "all")
        if result.score is None:
            return result
        more = {"applies": 1.0, "similarity": self._similarity(prepared, before, kept)}
        feedback = result.feedback
        if feedback and (dropped := after.keys() - kept.keys()):
            feedback += (
                f" (The edits to {min(dropped)!r:.200} were dropped: it belongs to the tests.)"
            )
        components = result.reward_components | more
        return result.model_copy(update={"reward_components": components, "feedback": feedback})

    def prepared(self) -> Prepared:
        """What the cache holds now, so a task that is mended during a run scores again."""
        stamp = None
        with contextlib.suppress(OSError):
            stamp = (cache.task_folder(self.cache_key) / "entry.json").stat().st_ctime_ns
        if not (prepared := self._prepared.get(stamp)):
            prepared = self.prepared_as(self._proved(), cache.task_folder(self.cache_key) / "tree")
            prepared.check_tree()
            self._prepared.clear()
            self._prepared[stamp] = prepared
        return prepared

    def prepared_as(self, entry: Entry, tree: Path) -> Prepared:
        assert entry.setting
        usual = cache.limit_for_a_test(entry.proof.slowest_seconds if entry.proof else 0)
        suite = self.tests_on(tree, entry.setting, auto_timeout=usual)
        own = {*self.test_files, *_CHANGED_FILE.findall(self.test_patch)}
        own.add(shlex.split(self.test_command)[0])
        return Prepared(entry, suite, self.reference or "", own)

    def tests_on(self, tree: Path, venv: Venv, *, auto_timeout: float) -> ProjectTests:
        """A run of all the tests that the task lists, on a tree that has been prepared for it."""
        return ProjectTests(
            tree=tree,
            venv=venv,
            command=self.test_command,
            files=[path for path in self.test_files if (tree / path).is_file()],
            tests=[*self.fail_to_pass, *self.pass_to_pass],
            timeout=auto_timeout if self.timeout == "auto" else self.timeout,
            run_timeout=self.run_timeout,
            memory_mb=self.memory_mb,
        )

    def _similarity(
        self, prepared: Prepared, before: dict[str, str], kept: dict[str, str]
    ) -> float:
        """Of the edits that stand, so that writing a test as well costs nothing."""
        real_before, real_after = prepared.real_change
        files = {path: before[path] for path in kept} | real_before
        return METRICS[self.metric](files, files | kept, files | real_after, Budget())

    def _entry(self) -> Entry:
        if entry := cache.read_entry(self.cache_key):
            return entry
        raise self._unprepared()

    def _unprepared(self) -> InvalidTask:
        return InvalidTask(
            f"this task of {self.repo} is not prepared in {cache.root()}: run `rewardbox prepare "
            "TASKS` on the machine that scores it, with the same --set, or point "
            f"${cache.VARIABLE} at a shared cache"
        )

    def _proved(self) -> Entry:
        entry = self._entry()
        if entry.problem:
            raise InvalidTask(f"`rewardbox prepare` could not use this task: {entry.problem}")
        if not entry.proof:
            raise self._unprepared()
        return entry

    @cached_property
    def _prepared(self) -> dict[int | None, Prepared]:
        return {}
