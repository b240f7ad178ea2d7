"""The checks on a set of tasks."""

import hashlib
import json
import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from rewardbox import Environment, InvalidTask, Result, Scorer, TaskSet
from rewardbox_envs.code import StdioTask
from rewardbox_envs.launch_config import LaunchConfigTask
from rewardbox_envs.maths import MathsTask
from rewardbox_envs.patch import PatchTask
from rewardbox_insight.audit.findings import Audited, Finding, Kind
from rewardbox_insight.audit.lazy import Lazy, fenced, lazy_answers
from rewardbox_insight.audit.several_answers import several_answers
from rewardbox_insight.audit.submissions import try_submissions
from rewardbox_insight.audit.weak_tests import WithStarter, try_mutants

_REPEATS, _COSTLY_REPEATS = 8, 2
_TASKS_AT_ONCE = 2 * (os.cpu_count() or 1)
_LOOKAHEAD = 256
_PYTHON = "python"
_NOT_THE_TESTS = {"name", "task", "reference", "starter", "timeout", "run_timeout", "memory_mb"}
_NOT_THE_TESTS |= {"reference_language", "compile_timeout", "submissions", "time_multiplier"}
_WORDS_OF_A_PROBLEM = 5
# Some config or label is the commonest in any set. It is a fault only if it is this common.
_COMMON_TASKS, _COMMON_SHARE = 3, 0.2


class Auditor:
    """A lazy answer that earns `lazy_score` is a finding."""

    def __init__(self, tasks: TaskSet, scorer: Scorer, *, lazy_score: float, mutants: int) -> None:
        self._tasks, self._scorer = tasks, scorer
        self._lazy_score, self._mutants = lazy_score, mutants
        self._first_with: dict[bytes, str] = {}

    def __iter__(self) -> Iterator[Audited]:
        """A row for each task, in order, and then for each line that could not be read."""
        pending: deque[Future[Audited]] = deque()
        threads = ThreadPoolExecutor(_TASKS_AT_ONCE)
        try:
            for task_id in self._tasks:
                env = self._tasks.find(task_id)
                row = Audited(task_id=task_id, findings=[*self._duplicate(task_id, env)])
                pending.append(threads.submit(self._check, env, row))
                while pending and (len(pending) > _LOOKAHEAD or pending[0].done()):
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        for cause in self._tasks.skipped:
            yield Audited(task_id=None, findings=[Finding(kind="broken", detail=cause)])

    def _duplicate(self, task_id: str, env: Environment | InvalidTask) -> Iterator[Finding]:
        if isinstance(env, InvalidTask):
            return
        keys = {}
        if env.task.strip():
            # A code task's prompt ends with a signature, in which two copies may differ.
            text = env.prompt
            if isinstance(env, WithStarter) and len(env.task.split()) >= _WORDS_OF_A_PROBLEM:
                text = env.task + env.starter + _language_of(env)
            keys["prompt"] = " ".join(text.casefold().split())
        if not isinstance(env, LaunchConfigTask | MathsTask):  # many tasks share an answer
            keys["tests"] = env.model_dump_json(exclude=_NOT_THE_TESTS)
        earlier = {
            what: self._first_with.setdefault(hashlib.sha256(text.encode()).digest(), task_id)
            for what, text in keys.items()
        }
        if same := next((what for what in earlier if earlier[what] != task_id), None):
            detail = f"It has the same {same} as {earlier[same]}."
            yield Finding(kind="duplicate", detail=detail, answer=env.reference)

    def _check(self, env: Environment | InvalidTask, row: Audited) -> Audited:
        if isinstance(env, InvalidTask):
            row.findings.append(Finding(kind="broken", detail=str(env)))
            return row
        row.findings += several_answers(env)
        for_reference, for_lazy = env.for_reference, env
        if isinstance(env, StdioTask) and env.language != _PYTHON:
            for_lazy = env.replace(language=_PYTHON)
        if reference := _reference_of(for_reference):
            self._try_reference(for_reference, reference, row)
        if row.reference_status != "unscored":
            if isinstance(env, StdioTask):
                try_submissions(env, self._scorer, row)
            self._try_lazy_answers(for_lazy, row)
        if row.reference_status == "passed" and not any(f.kind == "flaky" for f in row.findings):
            try_mutants(for_reference, self._scorer, self._mutants, row)
        return row

    def _try_reference(self, env: Environment, reference: str, row: Audited) -> None:
        def found(kind: Kind, detail: str, result: Result) -> None:
            row.findings.append(
                Finding(kind=kind, detail=detail, answer=reference, score=result.score)
            )

        limits = {"timeout": env.timeout, "run_timeout": env.run_timeout}
        hurried = env.replace(**{name: s / 2 for name, s in limits.items() if s != "auto"})
        if env.timeout == "auto" and _has_a_jury(env):  # a copy would derive the limit again
            hurried = env
        first = self._scorer.run(hurried, reference)
        # A task whose reference runs out of time gives that run no score.
        if is_slow := first.truncated or first.score is None:
            first = self._scorer.run(env, reference)
        row.reference_status = first.status
        if first.score is None:
            return found("broken", f"It cannot be scored: {first.feedback}", first)
        if is_slow and first.passed:
            return found("slow", "The reference needs over half of its time limit.", first)
        # One call each, since a batch runs a repeat only once. What is slow is not run often.
        repeats = 0 if first.truncated else _repeats_for(env)
        for again in (self._scorer.run(env, reference) for _ in range(repeats)):
            if again.passed != first.passed:
                failed = again if first.passed else first
                return found("flaky", f"The reference passes only at times. {_why(failed)}", failed)
        if not first.passed:
            found("reference_fails", _why(first), first)

    def _try_lazy_answers(self, env: Environment, row: Audited) -> None:
        answers, only_measured = [*lazy_answers(env, self._scorer)], None
        if isinstance(env, LaunchConfigTask | MathsTask):
            answer, is_too_common = self._commonest_answers[env.kind]
            if isinstance(env, MathsTask):
                answers.append(
                    Lazy("lazy_constant", f"the set's commonest label, {answer:.50}", answer)
                )
            else:
                answers.append(Lazy("lazy_config", "the set's commonest config", answer))
            only_measured = None if is_too_common else answers[-1]
        results = self._scorer.run_batch(env, [lazy.answer for lazy in answers]).results
        pairs = sorted(zip(answers, results, strict=True), key=lambda pair: -(pair[1].score or 0))
        if results and all(result.score is None for result in results):
            detail = f"It cannot be scored: {results[0].feedback}"
            row.findings.append(Finding(kind="broken", detail=detail, answer=answers[0].answer))
        for lazy, result in pairs:
            if result.score is None:
                continue
            row.lazy.setdefault(lazy.kind, result.score)
            is_paid = result.score >= self._lazy_score and lazy is not only_measured
            if is_paid and not any(finding.kind == lazy.kind for finding in row.findings):
                detail = f"It pays {result.score:.2f} for {lazy.what}."
                row.findings.append(
                    Finding(kind=lazy.kind, detail=detail, answer=lazy.answer, score=result.score)
                )

    @cached_property
    def _commonest_answers(self) -> dict[str, tuple[str, bool]]:
        """For each kind that has short answers: the commonest, and whether that is a fault."""
        answers: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for env in map(self._tasks.find, self._tasks):
            if isinstance(env, LaunchConfigTask | MathsTask):
                answers[env.kind][_reference_of(env)] += 1
        return {kind: _commonest(counts) for kind, counts in answers.items()}


def _commonest(answers: Counter[str]) -> tuple[str, bool]:
    [(answer, count)] = answers.most_common(1)
    return answer, count >= max(_COMMON_TASKS, _COMMON_SHARE * answers.total())


def _reference_of(env: Environment) -> str:
    if isinstance(env, MathsTask):
        return env.reference or f"\\boxed{{{env.label}}}"
    if isinstance(env, PatchTask):
        return env.reference or env.true_diff()
    if isinstance(env, LaunchConfigTask) and not env.reference and not env.sweep:
        return json.dumps(env.best_config, sort_keys=True)
    if env.reference and _language_of(env) != _PYTHON:
        return fenced(env.reference, _language_of(env))
    return env.reference or ""


def _language_of(env: Environment) -> str:
    """What its answers are written in, if they are code."""
    return str(getattr(env, "language", _PYTHON))


def _has_a_jury(env: Environment) -> bool:
    return isinstance(env, StdioTask) and bool(env.submissions)


def _repeats_for(env: Environment) -> int:
    if env.kind == "kernel":
        return 1
    return _COSTLY_REPEATS if _has_a_jury(env) or _language_of(env) != _PYTHON else _REPEATS


def _why(result: Result) -> str:
    return f"Its status is {result.status}. {result.feedback}".rstrip()
