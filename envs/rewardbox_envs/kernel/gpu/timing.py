"""Tuning and timing a plan that has been shown to run."""

import math
import sys
from collections.abc import Callable
from typing import Any

import torch
from triton.errors import TritonError

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange.trials import nearly_equal
from rewardbox_envs.kernel.gpu.device import Device
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant

_TUNING_RUNS = 5


class Timer:
    """Runs one plan again and again. `taken` has the variant to use for each launch."""

    def __init__(self, gpu: Device, replay: Replay, taken: dict[int, Variant]) -> None:
        self._gpu, self._replay, self._taken = gpu, replay, taken

    def tune(
        self, launch: Launch, inputs: list[Any], is_compiled: Callable[[Variant], bool]
    ) -> tuple[int, list[float | None]]:
        """Take the fastest variant that runs and keeps the outputs. Gives its place, and times."""
        outputs, times = self._outputs(inputs), list[float | None]()
        for variant in launch.variants:
            self._taken[launch.number] = variant
            times.append(self._time_if_it_gives(outputs, inputs) if is_compiled(variant) else None)
        measured = [(time, place) for place, time in enumerate(times) if time is not None]
        if not measured:
            raise AnswerFailed("wrong", "its output changes from one call to the next")
        best = min(measured)[1]
        self._taken[launch.number] = launch.variants[best]
        return best, times

    def time(
        self, inputs: list[list[Any]], earlier: list[list[Any]], runs: int
    ) -> tuple[float, dict[int, list[Any]]]:
        """The milliseconds on each of these inputs in turn. Every timed call's outputs are checked.

        Also gives, by an input's place, the outputs that were furthest from its `earlier` ones, if
        any differed.
        """
        distances, furthest = [0.0] * len(inputs), dict[int, list[Any]]()

        def prepare(number: int) -> None:
            if number > 0:
                place, outputs = (number - 1) % len(inputs), self._replay.outputs()
                if (distance := _distance(outputs, earlier[place])) > distances[place]:
                    distances[place], furthest[place] = distance, outputs
            self._replay.reset(inputs[number % len(inputs)])

        milliseconds = self._gpu.latency(prepare, self._call, runs)
        prepare(runs)
        return milliseconds, furthest

    def repeat(self, count: int) -> None:
        """Calls back to back, for the judge to time by its own clock."""
        for _ in range(count):
            self._call()
        self._gpu.synchronize()

    def _call(self) -> None:
        self._replay.run(self._launch)

    def _launch(self, step: Launch) -> None:
        if not step.is_rehearsal:
            self._gpu.launch(self._taken[step.number])

    def _outputs(self, inputs: list[Any]) -> list[Any]:
        self._replay.reset(inputs)
        self.repeat(1)
        return self._replay.outputs()

    def _time_if_it_gives(self, outputs: list[Any], inputs: list[Any]) -> float | None:
        try:
            if not all(map(nearly_equal, self._outputs(inputs), outputs)):
                return None
        except TritonError:  # such as too many threads for its registers
            return None
        return self._gpu.latency(lambda _: self._replay.reset(inputs), self._call, _TUNING_RUNS)


def _distance(outputs: list[Any], earlier: list[Any]) -> float:
    """The largest difference of a value, scaled as a tolerance is."""
    if [(a.shape, a.dtype) for a in outputs] != [(b.shape, b.dtype) for b in earlier]:
        return math.inf
    distances = [0.0]
    for a, b in zip(outputs, earlier, strict=True):
        if not torch.equal(a, b):
            scale = b.double().abs()
            shares = (a.double() - b.double()).abs() / (scale + scale.mean() + sys.float_info.min)
            distances.append(float(shares.nan_to_num(math.inf).max()) or sys.float_info.min)
    return max(distances)


def sweep_of(variants: list[Variant], times: list[float | None]) -> dict[str, Any]:
    plain = [
        {k: v for k, v in each.arguments.items() if type(v) in (int, bool, str)}
        for each in variants
    ]
    varied = [key for key in plain[0] if any(config.get(key) != plain[0][key] for config in plain)]
    configs = [{key: config.get(key) for key in varied} for config in plain]
    timings = [{"config": c, "latency": t} for c, t in zip(configs, times, strict=True)]
    return {"kernel": variants[0].kernel.src, "sweep": timings}
