"""The task's own model: its sizes, and the trials that it gives at each."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch

from rewardbox_envs.kernel.judges import (
    drawing,
    hollow,
    models,
    operations,
    precision,
    sizing,
    weights,
    wire,
)
from rewardbox_envs.kernel.judges.plan import Plan
from rewardbox_envs.kernel.judges.sizing import Load, Outline, Sizing, Values
from rewardbox_envs.kernel.judges.trials import Size, Trial
from rewardbox_envs.kernel.judges.work import work_of

_BYTES_FOR_A_WEIGHT = 32  # it is also held as float64, and in the plan of each trial
_MOST_TRIES = 3  # at a size that varies


class Reference:
    """Lives in a child of the judge that ends before any answer starts.

    Each public method answers one kind of request, and raises if the task cannot be used.
    """

    def __init__(self, task: dict[str, Any]) -> None:
        self._task, self._outline = task, functools.partial(outline_of, task)

    def start(self, _: list[Any]) -> dict[str, Any]:
        """The sizes that every answer is run at, and an outline of the task's if that is larger."""
        try:
            chooser = Sizing(self._task["variables"], self._outline)
        except Exception:  # it needs its data, so only the numbers in its source can be scaled
            chooser = None
        path: list[Values | None] = [*chooser.shrinking()] if chooser else [None]
        if chooser:
            self._require_memory_for(self._outline(path[-1]).load)
        for values in path[::-2][:_MOST_TRIES]:
            try:
                base, drawer = self._draw(values, self._task["trials"])
                break
            except Exception as error:
                problem = error
            outline = chooser and chooser.usable(values or ())
            if not outline or sizing.is_heavy(outline.load):
                raise problem
        else:
            raise problem
        used = precision.types_in(base.calls) | (chooser.full.types if chooser else set())
        reply = {
            "sizes": [base],
            "coarse_types": precision.coarse_types(
                drawer.tolerance, used, self._task["allow_tf32"]
            ),
            "target": self._task["target"],
        }
        if chooser and values and values != path[0]:
            if (ragged := chooser.ragged(values)) != values:
                reply["sizes"] = [base, *self.draw([], ragged)]
            reply["full"] = chooser.full.size
        return reply | {"is_heavy": bool(chooser and sizing.is_heavy(self._outline(values).load))}

    def _require_memory_for(self, load: Load) -> None:
        if (needed := _BYTES_FOR_A_WEIGHT * load.weights) > self._task["memory_bytes"]:
            raise ValueError(
                f"its weights cannot be scaled down, and need a memory_mb of {needed >> 20}"
            )

    def ladders(self, _: list[Any], base: list[int]) -> list[list[Size]]:
        return Sizing(self._task["variables"], self._outline).ladders(tuple(base))

    def draw(self, _: list[Any], values: Sequence[int]) -> list[Size]:
        """This size with one trial, or nothing if the reference fails there."""
        try:
            return [self._draw(tuple(values), 1)[0]]
        except Exception:
            return []

    def _draw(self, values: Values | None, count: int) -> tuple[Size, drawing.Drawer]:
        get_inputs, model, described = built(self._task, values)
        draw = functools.partial(drawing.inputs_of, get_inputs, self._task)
        drawer = drawing.Drawer(model, self._task, draw)
        trials = drawer.trials(count)
        if values is None:
            return Size(None, described, calls_of(trials), None, trials), drawer
        work = self._outline(values).size.work
        return Size(list(values), described, calls_of(trials), work, trials), drawer


def built(
    task: dict[str, Any], values: Values | None
) -> tuple[Callable[[], Any], Any, dict[str, Any]]:
    """Its `get_inputs`, its model, and what the tracer needs to build the answer's like it."""
    # It is built on the CPU, as the answer is, so that both draw the same weights.
    with models.surroundings(is_hollow=False):
        names, model, described = _build(task, values)
        return names["get_inputs"], model, described | {"given": weights.varied(model)}


def calls_of(trials: list[Trial]) -> list[dict[str, Any]]:
    return [{"layout": trial.layout, "sizes": [*map(len, trial.memories)]} for trial in trials]


def outline_of(task: dict[str, Any], values: Any) -> Outline:
    with models.surroundings(is_hollow=True):
        names, model, described = _build(task, values)
        drawn = list(names["get_inputs"]())
    layout, memories = wire.pack(drawn)
    call = {"layout": layout, "sizes": [*map(len, memories)]}
    memories = [hollow.memory(len(memory)) for memory in memories]
    inputs = wire.decode(layout, memories)
    plan = Plan(memories, weights.of(model), is_hollow=True)
    try:
        with models.surroundings(is_hollow=True), operations.recording(plan):
            outputs = model(*inputs)
    except operations.ReadsData as error:
        raise ValueError(*error.args) from None
    steps = plan.finished(outputs)
    work = work_of(steps, layout)
    load = Load(work.largest, sum(w.numel() for w in weights.of(model)), work.products)
    size = Size(list(values), described | {"given": None}, [call], work, [])
    elements = sum(output.numel() for output in wire.leaves(outputs))
    return Outline(size, load, precision.types_in(steps["steps"]), elements)


def _build(
    task: dict[str, Any], values: Values | None
) -> tuple[dict[str, Any], Any, dict[str, Any]]:
    names, code = dict[str, Any](__name__="reference"), task["code"]
    if values:
        code = "".join(p if isinstance(p, str) else str(values[p]) for p in task["template"])
    exec(compile(code, "<task>", "exec", dont_inherit=True), names)
    torch.default_generator.manual_seed(task["weight_seed"])
    init_inputs = list(names["get_init_inputs"]())
    model = models.build(names[task["entry_point"]], init_inputs, task["weight_seed"])
    if has_dropout := models.has_dropout(model):
        model.eval()
    return names, model, {"init_inputs": init_inputs, "is_training": not has_dropout}
