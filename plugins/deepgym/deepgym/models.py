"""DeepGym's records, and their translation from and to ours."""

from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, PrivateAttr, model_validator

import rewardbox
from rewardbox import Action, Observation, Trajectory
from rewardbox_envs.code import MultiTurnEnvironment, VerifierTask

__all__ = [
    "Action",
    "BatchResult",
    "CaseResult",
    "Environment",
    "EvalResult",
    "MultiTurnEnvironment",
    "Observation",
    "RunResult",
    "Trajectory",
]

_ERROR_TYPES = {"timeout": "timeout", "error": "runtime_error", "memory": "runtime_error"}


class Environment(BaseModel):
    """A task with a verifier of its own, or a built-in one."""

    task: str
    verifier_code: str = ""
    verifier_path: Path | None = None
    name: str | None = None
    type: str = "coding"
    language: str = "python"
    timeout: float = 30
    difficulty: str = "medium"
    domain: str = "coding"
    tags: list[str] = []
    test_cases: list[Any] | None = None
    snapshot: str | None = None
    env_vars: dict[str, str] | None = None
    reference_solution: str | None = None
    shared_process: bool = False
    """Ours: let the verifier run the answer in its own process, where the answer could fool it."""

    _wrapped: rewardbox.Environment | None = PrivateAttr(default=None)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.language != "python" or self.snapshot or self.env_vars:
            raise ValueError("rewardbox runs Python alone, with no snapshot and no env_vars")
        if self.verifier_path and not self.verifier_code:
            self.verifier_code = self.verifier_path.read_text("utf-8-sig")
        if not self.verifier_code and self._wrapped is None:
            raise ValueError("an Environment needs verifier_code or verifier_path")
        return self

    @classmethod
    def from_rewardbox(cls, env: rewardbox.Environment) -> Self:
        fields = {"task": env.prompt, "name": env.name, "reference_solution": env.reference}
        if isinstance(env, VerifierTask):
            fields |= {"task": env.task, "verifier_code": env.verifier}
            fields |= {"test_cases": env.cases and list(env.cases)}  # type: ignore[dict-item]
        wrapper = cls.model_construct(**fields, timeout=env.run_timeout)  # type: ignore[arg-type]
        wrapper._wrapped = env
        return wrapper

    def to_rewardbox(self) -> rewardbox.Environment:
        wrapped = self._wrapped
        original = wrapped.verifier if isinstance(wrapped, VerifierTask) else ""
        if wrapped and self.verifier_code == original:
            if self.test_cases and not isinstance(wrapped, VerifierTask):
                raise ValueError(f"{self.name} has its own cases: test_cases need a verifier_code")
            unchanged = self.timeout == wrapped.run_timeout
            return wrapped if unchanged else wrapped.replace(run_timeout=self.timeout)
        return VerifierTask(
            name=self.name or "",
            task=self.task,
            verifier=self.verifier_code,
            cases=None if self.test_cases is None else tuple(self.test_cases),
            reference=self.reference_solution,
            timeout=self.timeout,
            run_timeout=self.timeout,
            shared_process=self.shared_process,
            show_details=True,  # DeepGym's feedback is the verifier's details
        )


def native(env: Environment | rewardbox.Environment) -> rewardbox.Environment:
    if not isinstance(env, Environment | rewardbox.Environment):
        raise TypeError(f"expected an Environment, such as load_environment gives, not {env!r:.60}")
    return env.to_rewardbox() if isinstance(env, Environment) else env


class CaseResult(BaseModel):
    passed: bool
    id: str = ""
    score: float = 1.0
    input_summary: str = ""
    expected_summary: str = ""
    actual_summary: str = ""
    error: str | None = None
    execution_time_ms: float = 0.0


class RunResult(BaseModel):
    score: float
    passed: bool
    output: str = ""
    stderr: str = ""
    exit_code: int = 0
    execution_time_ms: float = 0.0
    sandbox_id: str = ""
    truncated: bool = False
    reward_components: dict[str, float] | None = None
    metrics: dict[str, Any] | None = None
    seed: int | None = None
    error_type: str | None = None
    cases: list[CaseResult] | None = None
    isolation: str | None = None

    @property
    def has_verdict(self) -> bool:
        return self.error_type not in ("verifier_error", "sandbox_error")

    @classmethod
    def from_rewardbox(cls, result: rewardbox.Result, milliseconds: float = 0.0) -> Self:
        error_type = _ERROR_TYPES.get(result.status)
        if result.score is None:
            error_type = "sandbox_error" if result.machine_failed else "verifier_error"
        cases = [
            CaseResult(passed=case.passed, id=case.id, score=case.score, error=case.error)
            for case in result.cases
        ]
        return cls(
            score=result.score or 0.0,
            passed=result.passed,
            output=result.feedback,
            stderr=result.feedback if error_type else "",
            exit_code=2 if result.score is None else int(not result.passed),
            execution_time_ms=milliseconds,
            truncated=result.truncated,
            reward_components=result.reward_components or None,
            metrics={"cheat": result.cheat} if result.cheat else None,
            error_type=error_type,
            cases=cases or None,
            isolation=result.isolation,
        )


class BatchResult(BaseModel):
    results: list[RunResult]
    total: int
    passed: int
    failed: int
    avg_score: float
    execution_time_ms: float = 0.0

    @classmethod
    def from_rewardbox(cls, batch: rewardbox.BatchResult, milliseconds: float = 0.0) -> Self:
        each = milliseconds / max(batch.total, 1)
        return cls(
            results=[RunResult.from_rewardbox(result, each) for result in batch.results],
            total=batch.total,
            passed=batch.passed,
            failed=batch.total - batch.passed,
            avg_score=batch.avg_score or 0.0,
            execution_time_ms=milliseconds,
        )


class EvalResult(BaseModel):
    suite: str
    model_name: str = ""
    pass_rate: float
    results: list[RunResult]
    total: int
    passed: int
    avg_score: float
