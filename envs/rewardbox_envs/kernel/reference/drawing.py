"""Drawing inputs for a reference, and working out what it should give for them."""

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch

from rewardbox_envs.kernel.exchange import precision, wire
from rewardbox_envs.kernel.exchange.rescalings import Rescaling
from rewardbox_envs.kernel.exchange.torch_steps import bytes_of
from rewardbox_envs.kernel.exchange.torch_work import types_in
from rewardbox_envs.kernel.exchange.trials import Expected, Size, Trial, nearly_equal
from rewardbox_envs.kernel.reference import tolerances, watching
from rewardbox_envs.kernel.reference.sizing import Outline
from rewardbox_envs.kernel.settings import Settings
from rewardbox_envs.kernel.tracer import fake_cuda

# How far from 0 each trial's `torch.rand` reaches, on both sides. 0 leaves it as it is.
_SIGNED, _WIDE = 1, 8
_SPREADS = (_SIGNED, _WIDE, 0)
_WIDE_SPREADS = (_WIDE, 32, 128, 512)
_LARGE_REDUCTION = 64  # input elements for each of the output's


class Drawer:
    """Makes one model's trials, from the inputs that `draw` gives for a number and a spread."""

    def __init__(self, model: Any, settings: Settings, draw: Callable[[int, int], Trial]) -> None:
        self._model, self._settings, self._drawn = model, settings, draw
        # That of its coarsest output so far, before any allowance for TF32.
        self._tolerance = settings.tolerance or tolerances.USUAL[torch.float32]

    def trials(self, count: int) -> list[Trial]:
        """Raises an `Exception` if the reference cannot be used at this size."""
        trials = [self._trial(number) for number in range(count)]
        outputs = [[e.exact.to(e.dtype) for e in trial.expected] for trial in trials]
        if count > 1 and not any(map(trials[0].mismatch, outputs[1:])):
            raise ValueError("its output hardly depends on its input, so a constant would pass")
        zeros = ([*map(torch.zeros_like, each)] for each in outputs)
        is_ours = count > 1 and not self._settings.tolerance  # the audit reports a loose one
        if is_ours and not any(map(Trial.mismatch, trials, zeros)):
            raise ValueError("its own rounding errors are so large that zeros would pass")
        return trials

    def coarse_types(self, size: Size, outline: Outline | None) -> tuple[str, ...]:
        """Once the trials of `size` are drawn."""
        used = types_in(size.calls) | (outline.types if outline else set())
        return precision.coarse_types(self._tolerance, used, self._settings.disclosed.allow_tf32)

    def rescalings(self, trial: Trial) -> list[Rescaling]:
        """Only a hybrid task needs them, since only there could torch do all but a rescaling."""
        if not self._settings.hybrid:
            return []
        inputs = self._inputs(trial)
        with watching.Rescalings(inputs) as watch:
            self._call(self._model, inputs)
        return [*watch.found]

    def needed_bytes(self, trial: Trial) -> list[int]:
        """Of each input's memory, if the outputs are so few that a sample could pass for all."""
        needed, inputs = [0] * len(trial.memories), list[tuple[int, Any]]()
        wire.decode(trial.layout, trial.memories, note=lambda t, n, _: inputs.append((n, t)))
        outputs = min((each.exact.numel() for each in trial.expected), default=0)
        if max((tensor.numel() for _, tensor in inputs), default=0) < _LARGE_REDUCTION * outputs:
            return needed

        def call(given: list[Any]) -> list[Any]:
            copies = [x.clone() if _is_float(x) else x for x in given]  # it may work in place
            return wire.leaves(self._forward(self._in_float64, copies))

        with contextlib.suppress(RuntimeError):  # it has no gradient, or none in float64
            counts = watching.elements_needed(call, self._doubled(trial))
            for (place, tensor), count in zip(inputs, counts, strict=True):
                if count > 1:  # a scalar may be read by the host
                    needed[place] = max(
                        needed[place], min(count * tensor.itemsize, bytes_of(tensor))
                    )
        return needed

    def _trial(self, number: int) -> Trial:
        """With signed values if the reference takes them, or else x would pass as ReLU."""
        wanted = _SPREADS[number % len(_SPREADS)]
        if wanted == _WIDE:
            with contextlib.suppress(Exception):
                return self._draw(number, self._reaching_clamps(number))
        if wanted:
            with contextlib.suppress(Exception):
                return self._draw(number, _SIGNED)
        return self._draw(number, 0)

    def _reaching_clamps(self, number: int) -> int:
        """The least spread at which the reference's values pass as many bounds as they ever do."""
        unreached: dict[int, int] = {}
        for spread in _WIDE_SPREADS:
            with watching.Bounds() as watch:
                self._call(self._model, self._inputs(self._drawn(number, spread)))
            unreached[spread] = watch.unreached
            if not watch.unreached:
                break
        return min(unreached, key=unreached.__getitem__)

    def _draw(self, number: int, spread: int) -> Trial:
        trial = self._drawn(number, spread)
        inputs = self._inputs(trial)
        with watching.Bounds() as watch:
            outputs = self._call(self._model, inputs)
        try:
            exact = self._call(self._in_float64, self._doubled(trial))
        except RuntimeError:  # it names its own types, or does not fit
            exact = outputs
        expected = [*map(self._expect, outputs, exact, self._after_tf32(trial, outputs))]
        again = outputs if number else self._call(self._model, self._inputs(trial))
        if watch.drops_out or not all(map(nearly_equal, outputs, again)):
            raise ValueError("its output is random")
        is_unchanged = all(map(torch.equal, wire.pack(inputs)[1], trial.memories))
        return trial._replace(expected=expected, changes_its_inputs=not is_unchanged)

    @functools.cached_property
    def _in_float64(self) -> Any:
        return copy.deepcopy(self._model).double()

    def _after_tf32(self, trial: Trial, outputs: list[Any]) -> list[Any]:
        if self._settings.tolerance or not self._settings.disclosed.allow_tf32:
            return [None] * len(outputs)
        return tolerances.touched_by_products(
            outputs, lambda: self._call(self._model, self._inputs(trial))
        )

    def _expect(self, output: Any, exact: Any, after_tf32: Any) -> Expected:
        if not output.is_floating_point():
            return Expected(output.long(), output.dtype)
        tolerance = self._settings.tolerance or tolerances.USUAL[output.dtype]
        self._tolerance = max(self._tolerance, tolerance)
        return tolerances.expected(output, exact, tolerance, after_tf32)

    def _doubled(self, trial: Trial) -> list[Any]:
        return [x.double() if _is_float(x) else x for x in self._inputs(trial)]

    def _inputs(self, trial: Trial) -> list[Any]:
        return list(wire.decode(trial.layout, [memory.clone() for memory in trial.memories]))

    def _call(self, model: Any, inputs: list[Any]) -> list[Any]:
        torch.default_generator.manual_seed(
            self._settings.disclosed.weight_seed
        )  # as for the answer
        outputs = wire.leaves(self._forward(model, inputs))
        return [output.detach().clone(memory_format=torch.contiguous_format) for output in outputs]

    def _forward(self, model: Any, inputs: list[Any]) -> Any:
        with fake_cuda.AsIfOnCuda():
            return model(*inputs)


def spreads_for(number: int) -> list[int]:
    """All that a trial may be drawn with. Most references need only the first."""
    fallbacks = {_WIDE: [*_WIDE_SPREADS, _SIGNED], _SIGNED: [_SIGNED], 0: []}
    return [*fallbacks[_SPREADS[number % len(_SPREADS)]], 0]


def inputs_of(get_inputs: Callable[[], Any], settings: Settings, number: int, spread: int) -> Trial:
    """A trial that expects nothing yet."""
    torch.default_generator.manual_seed(settings.input_seed + number)
    with fake_cuda.AsIfOnCuda(), _spread_out(spread):
        drawn = list(get_inputs())
    return Trial(*wire.pack(drawn), [], False)


@contextlib.contextmanager
def _spread_out(spread: int) -> Iterator[None]:
    """It is done from within, so that what is built on a draw keeps its structure."""
    rand, randn = torch.rand, torch.randn
    if spread:
        torch.rand = lambda *args, **kwargs: (2 * rand(*args, **kwargs) - 1) * spread
        torch.randn = lambda *args, **kwargs: randn(*args, **kwargs) * max(1, spread / 3)
    try:
        yield
    finally:
        torch.rand, torch.randn = rand, randn


def _is_float(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point()
