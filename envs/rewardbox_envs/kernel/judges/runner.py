"""The judge's children that carry out plans: one runs and times them, and one compiles them."""

import contextlib
import itertools
from typing import Any

import triton
from triton.errors import TritonError

from rewardbox_envs.kernel.judges import devices, pretend
from rewardbox_envs.kernel.judges.reference import nearly_equal
from rewardbox_envs.kernel.judges.replay import Replay

_TUNING_RUNS = 5


class Runner:
    """Each public method answers one kind of request."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._device = settings, devices.open_device(settings)
        self._device.prepare_to_launch()
        self._inputs: list[list[Any]] = []
        self._chosen: dict[int, int] = {}
        self._sweeps: list[dict[str, Any]] = []

    def run(self, memories: list[Any], plan: Any, input_count: int) -> dict[str, Any]:
        """Run one trial. The first is also run without its kernels, and tunes them."""
        inputs = [memory.to(self._device.name) for memory in memories[:input_count]]
        self._replay = replay = Replay(plan, memories[input_count:], inputs, self._device.name)
        reply: dict[str, Any] = {}
        if not self._inputs:
            replay.reset(inputs)
            replay.run(lambda *_: None)
            reply["without_kernels"] = replay.outputs()
            if self._settings["timed_runs"]:
                self._tune(inputs)
        self._inputs.append(inputs)
        # With nothing to tune by, the trials take the configs in turn.
        turn = 0 if self._settings["timed_runs"] else len(self._inputs) - 1
        replay.chosen = [self._chosen.get(n, turn % len(v)) for n, v in enumerate(replay.launches)]
        reply["outputs"] = self._outputs(inputs)
        reply["changed_an_input"] = replay.changed_an_input(inputs)
        return reply | {"out_of_bounds": replay.wrote_out_of_bounds()}

    def time(self, memories: list[Any], trials: list[int]) -> dict[str, Any]:
        """Time the last plan on these trials' inputs in turn, and give each one's last outputs."""
        outputs: dict[int, Any] = {}

        def prepare(number: int) -> None:
            if number > 0:
                outputs[(number - 1) % len(trials)] = self._replay.outputs()
            self._replay.reset(self._inputs[trials[number % len(trials)]])

        runs = self._settings["timed_runs"]
        milliseconds = devices.latency(self._device, prepare, self._call, runs)
        prepare(runs)
        last = [outputs[place] for place in range(len(trials))]
        return {"milliseconds": milliseconds, "outputs": last, "sweeps": self._sweeps}

    def repeat(self, memories: list[Any], count: int) -> dict[str, Any]:
        """Calls back to back, for the judge to time by its own clock."""
        for _ in range(count):
            self._call()
        self._device.synchronize()
        return {}

    def _call(self) -> None:
        self._replay.run(self._device.launch)

    def _outputs(self, inputs: list[Any]) -> list[Any]:
        self._replay.reset(inputs)
        self._call()
        self._device.synchronize()
        return self._replay.outputs()

    def _tune(self, inputs: list[Any]) -> None:
        """Choose each launch's fastest variant, one launch at a time."""
        replay = self._replay
        numbers = itertools.count()

        def launch_the_first_that_fits(*_: object) -> None:
            number = next(numbers)
            for choice, variant in enumerate(replay.launches[number]):
                with contextlib.suppress(TritonError):
                    self._device.launch(*variant)
                    replay.chosen[number] = choice
                    return

        replay.reset(inputs)
        replay.run(launch_the_first_that_fits)
        for number, variants in enumerate(replay.launches):
            if len(variants) == 1:
                continue
            times: list[float | None] = []
            first = None
            for choice in range(len(variants)):
                replay.chosen[number] = choice
                try:
                    outputs = self._outputs(inputs)
                except TritonError:  # such as too much shared memory
                    times.append(None)
                    continue
                first = first or outputs
                agrees = all(map(nearly_equal, outputs, first))
                times.append(self._tuning_time(inputs) if agrees else None)
            replay.chosen[number] = self._chosen[number] = _fastest(times)
            self._sweeps.append(_sweep(variants, times))

    def _tuning_time(self, inputs: list[Any]) -> float:
        return devices.latency(
            self._device, lambda _: self._replay.reset(inputs), self._call, _TUNING_RUNS
        )


class Compiler:
    """Compiles as far as PTX. The step after that is a program, and rarely refuses anything."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._target = settings["target"]
        pretend.answer_questions_about(self._target)
        devices.use_a_new_cache()
        triton.knobs.language.fp32_default = None  # Triton's own compiles several times faster

    def compile(self, memories: list[Any], plan: Any, input_count: int) -> dict[str, Any]:
        replay = Replay(plan, memories[input_count:], memories[:input_count], "cpu")
        for variants in replay.launches:
            # Like Triton's autotuner, it passes over the configs that do not fit.
            needs = (k.run(grid=g, warmup=True, **a).metadata.shared for k, g, a in variants)
            if not any((last := need) <= self._target["shared_bytes"] for need in needs):
                raise ValueError(
                    f"{variants[0][0].__name__} needs {last:,} bytes of shared memory, and "
                    f"{self._target['name']} has {self._target['shared_bytes']:,}"
                )
        return {}


def _fastest(times: list[float | None]) -> int:
    measured = [(time, number) for number, time in enumerate(times) if time is not None]
    return min(measured)[1] if measured else 0


def _sweep(variants: list[Any], times: list[float | None]) -> dict[str, Any]:
    plain = [
        {k: v for k, v in args.items() if type(v) in (int, bool, str)} for *_, args in variants
    ]
    varied = [key for key in plain[0] if any(config.get(key) != plain[0][key] for config in plain)]
    configs = [{key: config.get(key) for key in varied} for config in plain]
    timings = [{"config": c, "latency": t} for c, t in zip(configs, times, strict=True)]
    return {"kernel": variants[0][0].src, "sweep": timings}
