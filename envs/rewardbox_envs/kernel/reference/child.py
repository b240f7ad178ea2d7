"""The task's own model: its sizes, and the trials that it gives at each."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import torch

from rewardbox_envs.kernel.exchange import dataless_tensors, torch_steps, wire
from rewardbox_envs.kernel.exchange.replies import Drawn
from rewardbox_envs.kernel.exchange.torch_work import outputs_of, types_in, work_of
from rewardbox_envs.kernel.exchange.trials import Size, Trial
from rewardbox_envs.kernel.reference import drawing, sizing
from rewardbox_envs.kernel.reference.sizing import Load, Outline, Sizing, Values
from rewardbox_envs.kernel.settings import Settings
from rewardbox_envs.kernel.targets import LAUNCH_SECONDS
from rewardbox_envs.kernel.tracer import models, operations, weights
from rewardbox_envs.kernel.tracer.plan import Plan, blank_inputs

_BYTES_FOR_A_WEIGHT = 32  # it is also held as float64, and in the plan of each trial
_SHARE_OF_LABELS, _MOST_LABELS = 1 / 8, 1 << 17
_MOST_TRIES = 3  # at a size that varies


class Reference:
    """Lives in a child of the judge that ends before any answer starts.

    Each public method answers one kind of request, and raises if the task cannot be used.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings, self._outline = settings, functools.partial(outline_of, settings)

    def start(self) -> Drawn:
        """The sizes that every answer is run at, and an outline of the task's if that is larger."""
        try:
            chooser = Sizing(self._settings.variables, self._outline)
        except Exception:  # it needs its data, so only the numbers in its source can be scaled
            chooser = None
        path: list[Values | None] = [*chooser.shrinking()] if chooser else [None]
        if chooser:
            self._require_memory_for(self._outline(path[-1]).load)
        for values in path[::-2][:_MOST_TRIES]:
            try:
                base, drawer = self._draw(values, self._settings.trials)
                break
            except Exception as error:
                problem = error
            outline = chooser and chooser.usable(values or ())
            if not outline or sizing.is_heavy(outline.load):
                raise problem
        else:
            raise problem
        coarse = drawer.coarse_types(base, chooser.full if chooser else None)
        sizes, full = [base], None
        if chooser and values and values != path[0]:
            if (ragged := chooser.ragged(values)) != values:
                sizes += self.draw(ragged)
            full = chooser.full.size
        is_heavy = bool(chooser and sizing.is_heavy(self._outline(values).load))
        first, target = base.trials[0], self._settings.disclosed.target
        learnt = drawer.rescalings(first), drawer.needed_bytes(first)
        times = (
            self._estimate(chooser.full) if chooser and self._settings.disclosed.estimates else ()
        )
        return Drawn(sizes, coarse, target, *learnt, full, is_heavy, *times)

    def _estimate(self, outline: Outline) -> tuple[float, float]:
        """The milliseconds of the reference, and of the traffic that no answer can avoid."""
        target, allows_tf32 = self._settings.disclosed.target, self._settings.disclosed.allow_tf32
        steps = [*torch_steps.steps_in(outline.plan)]
        seconds = torch_steps.seconds_of(outline.plan, target, allows_tf32=allows_tf32)
        made, given = wire.storages_in([step.written for step in steps]), Counter[int]()
        for tensor in wire.tensors_in([step.read for step in steps]):
            if (key := wire.storage_key(tensor)) not in made:
                given[key] = max(given[key], torch_steps.bytes_of(tensor))
        outputs = sum(output.nbytes for output in wire.outlined(outline.plan["outputs"]))
        least = LAUNCH_SECONDS + target.seconds_to_move(given.total() + outputs)
        return 1000 * max(seconds, least), 1000 * least

    def _require_memory_for(self, load: Load) -> None:
        if (needed := _BYTES_FOR_A_WEIGHT * load.weights) > self._settings.memory_bytes:
            raise ValueError(
                f"its weights cannot be scaled down, and need a memory_mb of {needed >> 20}"
            )

    def ladders(self, base: list[int]) -> list[list[Size]]:
        return Sizing(self._settings.variables, self._outline).ladders(tuple(base))

    def draw(self, values: Sequence[int]) -> list[Size]:
        """This size with one trial, or nothing if the reference fails there."""
        try:
            return [self._draw(tuple(values), 1)[0]]
        except Exception:
            return []

    def _draw(self, values: Values | None, count: int) -> tuple[Size, drawing.Drawer]:
        get_inputs, model, described = built(self._settings, values)
        draw = functools.partial(drawing.inputs_of, get_inputs, self._settings)
        drawer = drawing.Drawer(model, self._settings, draw)
        trials = drawer.trials(count)
        work = None if values is None else self._outline(values).size.work
        return Size(values, described, calls_of(trials), work, trials), drawer


def built(
    settings: Settings, values: Values | None
) -> tuple[Callable[[], Any], Any, dict[str, Any]]:
    """Its `get_inputs`, its model, and what the tracer needs to build the answer's like it."""
    # It is built on the CPU, as the answer is, so that both draw the same weights.
    with models.surroundings(is_dataless=False):
        names, model, described = _build(settings, values)
        return names["get_inputs"], model, described | {"given": weights.varied(model)}


def calls_of(trials: list[Trial]) -> list[dict[str, Any]]:
    return [_call_of(trial.layout, trial.memories) for trial in trials]


def _call_of(layout: Any, memories: list[Any], *, is_dataless: bool = False) -> dict[str, Any]:
    """An answer is told a scalar, and integers that are too few to be the task, such as labels."""
    tensors = wire.tensors_in(wire.decode(layout, memories))
    most = _SHARE_OF_LABELS * sum(t.numel() for t in tensors if t.is_floating_point())
    most = most if is_dataless else min(most, _MOST_LABELS)
    told = {
        wire.storage_key(t)
        for t in tensors
        if t.untyped_storage().nbytes()
        <= t.itemsize * (1 if t.is_floating_point() else max(1, most))
    }

    def content_of(memory: Any) -> str:
        is_blank = is_dataless and dataless_tensors.is_large(memory)
        return "" if is_blank else memory.cpu().numpy().tobytes().hex()

    contents = {
        str(n): content_of(m) for n, m in enumerate(memories) if wire.storage_key(m) in told
    }
    return {"layout": layout, "sizes": [*map(len, memories)], "told": contents}


def outline_of(settings: Settings, values: Any) -> Outline:
    with models.surroundings(is_dataless=True):
        names, model, described = _build(settings, values)
        drawn = list(names["get_inputs"]())
    layout, memories = wire.pack(drawn)
    call = _call_of(layout, memories, is_dataless=True)
    memories = blank_inputs(call["sizes"], call["told"], is_dataless=True)
    inputs = wire.decode(layout, memories)
    plan = Plan(memories, weights.of(model), is_dataless=True, told=[*map(int, call["told"])])
    try:
        with models.surroundings(is_dataless=True), operations.recording(plan):
            outputs = model(*inputs)
    except operations.ReadsData as error:
        raise ValueError(*error.args) from None
    steps = plan.finished(outputs)
    work = work_of(steps, layout)._replace(products=torch_steps.products_in(steps))
    if not weights.of(model):  # a constant such as a causal mask is no weight
        work = work._replace(sources=[place for place in work.sources if place >= 0])
    load = Load(work.largest, sum(w.numel() for w in weights.of(model)), work.products)
    size = Size(values, described | {"given": None}, [call], work, [], outputs_of(steps))
    elements = sum(output.numel() for output in wire.leaves(outputs))
    return Outline(size, load, types_in(steps["steps"]), elements, steps)


def _build(settings: Settings, values: Values | None) -> tuple[dict[str, Any], Any, dict[str, Any]]:
    names, code = dict[str, Any](__name__="reference"), settings.code
    if values:
        code = "".join(p if isinstance(p, str) else str(values[p]) for p in settings.template)
    exec(compile(code, "<task>", "exec", dont_inherit=True), names)
    seed = settings.disclosed.weight_seed
    torch.default_generator.manual_seed(seed)
    init_inputs = list(names["get_init_inputs"]())
    model = models.build(names[settings.disclosed.entry_point], init_inputs, seed)
    if has_dropout := models.has_dropout(model):
        model.eval()
    return names, model, {"init_inputs": init_inputs, "is_training": not has_dropout}
