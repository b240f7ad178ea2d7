"""The launch-config task, and the same reward as plain functions."""

import json
import math
import numbers
import statistics
from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from rewardbox import Completion, Environment, Result
from rewardbox.authoring import answer_of
from rewardbox.sandbox import Sandbox
from rewardbox_envs.launch_config.closeness import (
    DEFAULT_WEIGHTS,
    closeness,
    default_weight,
    refusal,
)
from rewardbox_envs.launch_config.parsing import find_config
from rewardbox_envs.shared import columns

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Timing(BaseModel):
    """One config of a sweep. `latency` is in any unit, or `None` if the config failed."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    config: dict[str, int | bool | str]
    latency: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None


class LaunchConfigTask(Environment):
    """Scores a config by its distance from the tuned one, or by its latency in a sweep.

    Attributes:
        best_config: The tuned config. With a sweep, the fastest of that stands in its place.
        key_weights: Changes to the default weights. 0 leaves a key out, and a new key adds it.
        sweep: Measured configs. The score is then the best latency over the chosen one's.
    """

    kind: Literal["launch_config"] = "launch_config"
    best_config: dict[str, JsonValue] = Field(default={}, repr=False)
    key_weights: dict[str, Weight] = Field(default={})
    sweep: tuple[Timing, ...] = Field(default=(), repr=False)

    audit_probes = "rewardbox_envs.launch_config.probes:LaunchConfigProbes"
    lists_all_components = True

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.sweep and not any(timing.latency for timing in self.sweep):
            raise ValueError("sweep: no config has a latency")
        if len({frozenset(timing.config) for timing in self.sweep}) > 1:
            raise ValueError("sweep: every config must have the same keys")
        if not self._weights:
            known = ", ".join(DEFAULT_WEIGHTS | self.key_weights)
            raise ValueError(f"best_config has none of {known}. Name its keys in key_weights.")
        if self.sweep:
            return self
        for key in self._weights:
            if type(value := self.best[key]) is not int or value < 0:
                raise ValueError(f"best_config: {key} must be a whole number, not {value!r:.40}")
        return self

    @property
    def prompt(self) -> str:
        request = f"Answer with one JSON object that has the keys {', '.join(self._weights)}."
        return f"{self.task.strip().removesuffix(request).strip()}\n\n{request}".strip()

    @property
    def inferred(self) -> dict[str, str]:
        by_name = {k: w for k, w in self._weights.items() if k not in self.key_weights}
        return (
            {"key_weights": f"by the keys' names, {by_name}"} if by_name and not self.sweep else {}
        )

    @property
    def components(self) -> tuple[str, ...]:
        return tuple(self._weights)

    def extract(self, text: str) -> str | None:
        return find_config(text, self._weights)

    def judge(self, answer: str, sandbox: Sandbox | None = None) -> Result:
        config = self.extract(answer)  # an extractor of the user's may have left it as text
        return self._grade(json.loads(config)) if config else self.no_answer("It holds no config.")

    def _grade(self, config: Mapping[str, Any]) -> Result:
        best, measured = self.best, self._latencies
        # What a sweep never varied may be left out, but not changed.
        keys = self.sweep[0].config if measured else self._weights
        config = {**{key: best[key] for key in keys if key not in self._weights}, **config}
        choice = _as_key(config, keys)
        problem = None if choice in measured else refusal(config, best, keys)
        if problem or (choice in measured and not measured[choice]):
            zeros = dict.fromkeys(self.components, 0.0)
            reason = f"It cannot be launched: {problem or 'it failed in the sweep'}."
            return Result(status="error", score=0.0, reward_components=zeros, feedback=reason)
        near = {key: closeness(config[key], best[key]) for key in self._weights}
        if not measured:
            score = math.prod(near[key] ** weight for key, weight in self._weights.items())
            feedback = (
                f"It is not the tuned config, in {', '.join(k for k in near if near[k] < 1)}."
            )
        else:
            fastest, slowest = self._latency_range
            score = fastest / (measured.get(choice) or 2 * slowest)
            feedback = "It is not the fastest." if choice in measured else "It was not measured."
        return Result(
            status="passed" if score == 1 else "wrong",
            score=score,
            reward_components=near,
            feedback="" if score == 1 else feedback,
        )

    @cached_property
    def best(self) -> Mapping[str, Any]:
        """The config that scores 1."""
        if not self.sweep:
            tiles = self.best_config.get("kwargs")  # as `triton.Config` holds them
            return self.best_config | (tiles if isinstance(tiles, dict) else {})
        keys, latencies = self.sweep[0].config, self._latencies
        return min(self.sweep, key=lambda t: latencies[_as_key(t.config, keys)] or math.inf).config

    @cached_property
    def _weights(self) -> dict[str, float]:
        """The keys that an answer must give."""
        if self.sweep:
            varied = [k for k, v in self.best.items() if any(t.config[k] != v for t in self.sweep)]
            return dict.fromkeys(varied or self.best, 1.0)
        keys = [key for key in {**DEFAULT_WEIGHTS, **self.best} if key in self.best]
        weights = {key: self.key_weights.get(key, default_weight(key)) for key in keys}
        return {key: weight for key, weight in weights.items() if weight}

    @cached_property
    def _latencies(self) -> dict[str, float | None]:
        timings: dict[str, list[float]] = defaultdict(list)
        for timing in self.sweep:
            timings[_as_key(timing.config, self.sweep[0].config)] += filter(None, [timing.latency])
        return {key: statistics.median(runs) if runs else None for key, runs in timings.items()}

    @cached_property
    def _latency_range(self) -> tuple[float, float]:
        latencies = [latency for latency in self._latencies.values() if latency]
        return min(latencies), max(latencies)


def config_reward(
    pred: Mapping[str, Any] | None,
    best: str | Mapping[str, Any],
    *,
    weights: Mapping[str, float] | None = None,
) -> float:
    """1 for the best config, less with log distance from it, and 0 for one that Triton refuses.

    >>> config_reward({"BLOCK_SIZE_M": 32, "num_warps": 1}, {"BLOCK_SIZE_M": 16, "num_warps": 4})
    0.25

    Raises:
        InvalidTask: `best` has no key with a weight.
    """
    given = pred if isinstance(pred, Mapping) else {}
    config = {key: int(value) if _is_integer(value) else value for key, value in given.items()}
    return _task(best, weights)._grade(config).score or 0.0


def reward(
    completion: Completion,
    best_config: str | Mapping[str, Any],
    *,
    weights: Mapping[str, float] | None = None,
    starts_in_reasoning: bool = False,
) -> float:
    """`config_reward` of the config in a completion. `best_config` may be JSON."""
    task = _task(best_config, weights)
    answer = answer_of(completion, task.extract, starts_in_reasoning=starts_in_reasoning)
    return (task.judge(answer).score or 0.0) if answer else 0.0


def _task(best: object, weights: Mapping[str, float] | None) -> LaunchConfigTask:
    parsed = columns.nested({"best_config": best}, "best_config")
    return LaunchConfigTask(best_config=parsed, key_weights=dict(weights or {}))


def _is_integer(value: object) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool)


def _as_key(config: Mapping[str, Any], keys: Mapping[str, Any]) -> str:
    """As text, since `True` and `1.0` are not the integer 1."""
    values = (config.get(key) for key in keys)
    return repr([None if type(v) is int and v.bit_length() > 64 else v for v in values])
