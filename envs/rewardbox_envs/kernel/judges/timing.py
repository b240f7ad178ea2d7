"""Tuning and timing a plan that has been shown to run."""

from typing import Any

from triton.errors import TritonError

from rewardbox_envs.kernel.judges import devices
from rewardbox_envs.kernel.judges.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.judges.trials import nearly_equal

_TUNING_RUNS = 5


class Timer:
    """Keeps the trials that have been run, and times the last one's plan.

    Attributes:
        chosen: By a launch's number, the place of its fastest variant.
    """

    def __init__(self, device: devices.Device, runs: int) -> None:
        self._device, self._runs = device, runs
        self._inputs: list[list[Any]] = []
        self._sweeps: list[dict[str, Any]] = []
        self.chosen: dict[int, int] = {}

    def add_trial(self, replay: Replay, inputs: list[Any], taken: dict[int, Variant]) -> None:
        """The first is used to tune, and the last one's plan is timed."""
        self._replay, self._taken = replay, taken
        self._inputs.append(inputs)
        for launch in replay.launches:
            if len(self._inputs) == 1 and len(launch.variants) > 1:
                self._tune(launch, inputs)

    def time(self, trials: list[int]) -> dict[str, Any]:
        """Time the plan on these trials' inputs in turn, and give each one's last outputs."""
        outputs: dict[int, Any] = {}

        def prepare(number: int) -> None:
            if number > 0:
                outputs[(number - 1) % len(trials)] = self._replay.outputs()
            self._replay.reset(self._inputs[trials[number % len(trials)]])

        milliseconds = devices.latency(self._device, prepare, self._call, self._runs)
        prepare(self._runs)
        last = [outputs[place] for place in range(len(trials))]
        return {"milliseconds": milliseconds, "outputs": last, "sweeps": self._sweeps}

    def repeat(self, count: int) -> None:
        """Calls back to back, for the judge to time by its own clock."""
        for _ in range(count):
            self._call()
        self._device.synchronize()

    def _call(self) -> None:
        self._replay.run(self._launch)

    def _launch(self, step: Launch) -> None:
        if not step.is_rehearsal:
            self._device.launch(self._taken[step.number])

    def _tune(self, launch: Launch, inputs: list[Any]) -> None:
        times: list[float | None] = []
        first = None
        for variant in launch.variants:
            self._taken[launch.number] = variant
            self._replay.reset(inputs)
            try:
                self.repeat(1)
            except TritonError:  # such as too much shared memory
                times.append(None)
                continue
            outputs = self._replay.outputs()
            first = first or outputs
            agrees = all(map(nearly_equal, outputs, first))
            times.append(self._tuning_time(inputs) if agrees else None)
        self.chosen[launch.number] = _fastest(times)
        self._taken[launch.number] = launch.variants[_fastest(times)]
        self._sweeps.append(_sweep(launch.variants, times))

    def _tuning_time(self, inputs: list[Any]) -> float:
        return devices.latency(
            self._device, lambda _: self._replay.reset(inputs), self._call, _TUNING_RUNS
        )


def _fastest(times: list[float | None]) -> int:
    measured = [(time, number) for number, time in enumerate(times) if time is not None]
    return min(measured)[1] if measured else 0


def _sweep(variants: list[Variant], times: list[float | None]) -> dict[str, Any]:
    plain = [
        {k: v for k, v in args.items() if type(v) in (int, bool, str)} for *_, args in variants
    ]
    varied = [key for key in plain[0] if any(config.get(key) != plain[0][key] for config in plain)]
    configs = [{key: config.get(key) for key in varied} for config in plain]
    timings = [{"config": c, "latency": t} for c, t in zip(configs, times, strict=True)]
    return {"kernel": variants[0].kernel.src, "sweep": timings}
