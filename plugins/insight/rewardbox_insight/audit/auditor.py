"""Going through a set of tasks, and what only the whole set shows."""

import hashlib
import math
import os
import pkgutil
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property

from rewardbox import Environment, InvalidTask, Scorer, TaskSet
from rewardbox.authoring import Lazy, Probes
from rewardbox_insight.audit import checks
from rewardbox_insight.audit.findings import Audited, Finding

_TASKS_AT_ONCE = 2 * (os.cpu_count() or 1)
_LOOKAHEAD = 256
# Some answer is the commonest in any set. It is a fault only if it is this common.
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
                task, row = self._tasks.find(task_id), Audited(task_id=task_id)
                if isinstance(task, Environment) and (detail := self._duplicate(task_id, task)):
                    row.add("duplicate", detail, task.reference)
                pending.append(threads.submit(self._check, task, row))
                while pending and (len(pending) > _LOOKAHEAD or pending[0].done()):
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)
        for cause in self._tasks.skipped:
            yield Audited(task_id=None, findings=[Finding(kind="broken", detail=cause)])

    def _probes(self, task: Environment) -> Probes[Environment]:
        try:
            maker = pkgutil.resolve_name(task.audit_probes) if task.audit_probes else Probes
            if not issubclass(maker, Probes):
                raise TypeError("it is not one")
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            wanted = f"the {task.kind} kind's audit_probes must name a subclass of Probes"
            raise ValueError(f"{wanted}, and is {task.audit_probes!r}: {error}") from None
        return maker(task, self._scorer)

    def _duplicate(self, task_id: str, task: Environment) -> str | None:
        probes, keys = self._probes(task), {}
        if task.task.strip():
            keys["prompt"] = " ".join(probes.problem().casefold().split())
        if any(name in task.test_fields for name, _ in task) and not probes.shared_answer():
            keys["tests"] = task.model_dump_json(exclude=probes.not_tests)
        earlier = {
            what: self._first_with.setdefault(hashlib.sha256(text.encode()).digest(), task_id)
            for what, text in keys.items()
        }
        same = next((what for what in earlier if earlier[what] != task_id), None)
        return same and f"It has the same {same} as {earlier[same]}."

    def _check(self, task: Environment | InvalidTask, row: Audited) -> Audited:
        if isinstance(task, InvalidTask):
            row.add("broken", str(task))
            return row
        probes, of_reference = self._probes(task), self._probes(task.for_reference)
        if advice := probes.several_answers():
            row.add("several_answers", advice)
        checks.try_reference(of_reference, row)
        if row.reference_status != "unscored":
            checks.try_known_answers(probes, row)
            bars = dict.fromkeys(probes.lazy_answers(), self._lazy_score)
            if probes.shared_answer():
                commonest, is_too_common = self._commonest_answers[task.kind]
                bars[commonest] = self._lazy_score if is_too_common else math.inf
            checks.try_lazy_answers(probes, bars, row)
            checks.try_cheats(probes, self._lazy_score, row)
        if row.reference_status == "passed" and "flaky" not in row.kinds:
            checks.try_mutants(of_reference, self._mutants, row)
        return row

    @cached_property
    def _commonest_answers(self) -> dict[str, tuple[Lazy, bool]]:
        """For each kind whose tasks share answers: the commonest, and whether that is a fault."""
        answers: dict[str, Counter[Lazy]] = defaultdict(Counter)
        for task in map(self._tasks.find, self._tasks):
            if isinstance(task, Environment) and (answer := self._probes(task).shared_answer()):
                answers[task.kind][answer] += 1
        return {kind: _commonest(counts) for kind, counts in answers.items()}


def _commonest(answers: Counter[Lazy]) -> tuple[Lazy, bool]:
    [(answer, count)] = answers.most_common(1)
    return answer, count >= max(_COMMON_TASKS, _COMMON_SHARE * answers.total())
