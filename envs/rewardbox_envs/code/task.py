"""What all code tasks share: how an answer is found, run and scored."""

import abc
import ast
import marshal
from collections import Counter
from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field

from rewardbox import CaseResult, Environment, Result
from rewardbox.sandbox import Job, Outcome, Sandbox
from rewardbox_envs.code import syntax
from rewardbox_envs.code.blocks import find_code
from rewardbox_envs.code.judges import verdicts

Scoring = Literal["share", "all", "balanced"]

# A library is imported by the warm parent, so it may not be a program such as `pip.__main__`.
Library = Annotated[str, Field(pattern=r"^[A-Za-z]\w*(\.[A-Za-z]\w*)*$")]

_SEVERITY = ["timeout", "memory", "error", "wrong"]
_BREACHES = {
    "disk": "it wrote too much to disk",
    "threads": "it started too many threads",
    "crashed": "it made its judge crash",
}


class CodeTask(Environment):
    """The base of the kinds whose answer is Python.

    Attributes:
        scoring: `share` is the share of cases passed. `all` is all or nothing, and stops at the
            first failure. `balanced` is the share above what the best constant answer gets.
        libraries: What the answer and the tests may import, besides the standard library.
        entry_point: The function or class that is tested.
        starter: Code that the answer may continue. Its imports and helpers are defined either way.
        leetcode_names: Define what LeetCode does, such as `List` and `Counter`, without imports.
    """

    scoring: Scoring | None = None
    libraries: tuple[Library, ...] = ("numpy",)
    entry_point: str = Field(default="", pattern=r"^([^\W\d]\w*)?$")
    starter: str = Field(default="", repr=False)
    leetcode_names: bool = False

    _judge_name: ClassVar[str]

    @property
    def prompt(self) -> str:
        parts = [self.task.strip()]
        if self.starter.strip() and self.starter.strip() not in self.task:
            parts.append(f"```python\n{self.starter.strip()}\n```")
        parts.append(f"{self._request()} Give the complete code in one ```python code block.")
        return "\n\n".join(filter(None, parts))

    def extract(self, text: str) -> str | None:
        return find_code(text, self._entry_point(), continues=bool(self.starter))

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        # A parent with NumPy is slower to fork, so only code that names it gets one. Any other
        # library is always loaded: were it missing, naming it would be a way to go unscored.
        needs_libraries = self._always_needs_libraries or "numpy" in answer
        job = Job(
            judge=f"rewardbox_envs.code.judges:{self._judge_name}",
            task=self._payload,
            answer=answer,
            timeout=self.timeout,
            run_timeout=max(self.run_timeout, self.timeout),
            memory_mb=self.memory_mb,
            libraries=self.libraries if needs_libraries else (),
            reuse_judge=self._can_reuse_judge(),
        )
        return self._grade(sandbox.run(job))

    @abc.abstractmethod
    def _request(self) -> str:
        """The sentence of the prompt that says what to write."""

    @abc.abstractmethod
    def _judge_settings(self) -> dict[str, Any]:
        """What this kind's judge needs, beyond what all do."""

    @abc.abstractmethod
    def _case_ids(self) -> Sequence[str]: ...

    @abc.abstractmethod
    def _expected_values(self) -> Sequence[Hashable | None]:
        """A key for what each case expects, where that is known."""

    def _entry_point(self) -> str:
        return self.entry_point

    def _scoring(self) -> Scoring:
        return self.scoring or "share"

    def _own_code(self) -> str:
        return self.starter

    def _shares_process(self) -> bool:
        return False

    def _can_reuse_judge(self) -> bool:
        return True

    @cached_property
    def _always_needs_libraries(self) -> bool:
        return self.libraries != ("numpy",) or "numpy" in self._own_code()

    @cached_property
    def _starter(self) -> list[ast.stmt]:
        return syntax.parse_leniently(self.starter) if self.starter else []

    @cached_property
    def _payload(self) -> bytes:
        helpers = syntax.helpers(self._starter, self._entry_point())
        shared = {
            "entry_point": self._entry_point(),
            "starter": self.starter,
            "helpers": syntax.to_code(helpers, "the starter code") if helpers else None,
            "structures": None,
            "leetcode": self.leetcode_names,
            "stop_at_failure": self._scoring() == "all",
        }
        return marshal.dumps(shared | self._judge_settings())

    @cached_property
    def _passed_cases(self) -> dict[str, CaseResult]:
        return {case_id: CaseResult(id=case_id, status="passed") for case_id in self._case_ids()}

    @cached_property
    def _best_constant_passes(self) -> int:
        counts = Counter(value for value in self._expected_values() if value is not None)
        return max(counts.values(), default=0)

    def _grade(self, outcome: Outcome) -> Result:
        notes = {
            k: v for note in outcome.records if isinstance(note, dict) for k, v in note.items()
        }
        if "fault" in notes:
            return Result.unscored(notes["fault"])
        if verdicts.CONTACT not in outcome.records:
            return Result.unscored(f"the tests never reached the answer ({outcome.ending})")
        cases = self._cases(outcome, notes.get("cases") or list(self._passed_cases) or ["tests"])
        passes = sum(case.status == "passed" for case in cases)
        failed = [case for case in cases if case.status not in ("passed", "skipped")]
        # A limit says more than a crash, and a crash more than a wrong value.
        worst = min(failed, key=lambda case: _SEVERITY.index(case.status), default=None)
        status: Any = "passed" if passes == len(cases) else worst.status if worst else "wrong"
        score = self._score(passes, len(cases))
        feedback = (
            f"{passes} of {len(cases)} cases passed. {worst.id}: {worst.error}" if worst else ""
        )
        return Result(
            status=status,
            score=score,
            cases=cases,
            reward_components={"correctness": score},
            feedback=feedback,
            isolation=outcome.isolation,
            forgeable=outcome.isolation == "none" or self._shares_process(),
        )

    def _cases(self, outcome: Outcome, ids: Sequence[str]) -> tuple[CaseResult, ...]:
        found: list[Any] = [r for r in outcome.records if isinstance(r, int | list)]
        if outcome.ending == "timeout":
            limits = f"{self.timeout:g} s a case, {max(self.run_timeout, self.timeout):g} s a run"
            found.append(["timeout", f"it ran out of time ({limits})"])
        elif outcome.ending != "finished":
            found.append(["error", _BREACHES[outcome.ending]])
        # A failure after the last case, as in clean-up code, falls on that case.
        found[len(ids) - 1 :] = found[len(ids) - 1 :][-1:]
        passed = self._passed_cases
        cases = [
            passed.get(case_id) or CaseResult(id=case_id, status="passed")
            if verdict == verdicts.PASSED
            else CaseResult(id=case_id, status=verdict[0], error=verdict[1])
            for case_id, verdict in zip(ids, found, strict=False)
            if verdict != verdicts.VOID
        ]
        cases += [CaseResult(id=case_id, status="skipped") for case_id in ids[len(found) :]]
        return tuple(cases) or (CaseResult(id="tests", status="wrong", error="no test ran"),)

    def _score(self, passes: int, total: int) -> float:
        if passes == total or self._scoring() == "all":
            return float(passes == total)
        free = self._best_constant_passes if self._scoring() == "balanced" else 0
        return (passes - free) / (total - free) if passes > free else 0.0


def case_ids(ids: Sequence[str]) -> list[str]:
    """The ids given, with `test_0` onward for the blank ones."""
    if not ids:
        raise ValueError("the task has no test cases")
    filled = [case_id or f"test_{number}" for number, case_id in enumerate(ids)]
    if repeated := [case_id for case_id, count in Counter(filled).items() if count > 1]:
        raise ValueError(f"two cases have the id {repeated[0]!r}")
    return filled
