"""Running many programs of a kernel in step. Where they take different ways, they are split."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange.gaps import Gap
from rewardbox_envs.kernel.runner.simulator import blocks, folding
from rewardbox_envs.kernel.runner.simulator.ir import Block, Module, Operation, Region, entry_of
from rewardbox_envs.kernel.runner.simulator.memory import AddressSpace, Fault
from rewardbox_envs.kernel.runner.simulator.numbers import Array, Unsupported

# These tell the compiler or a person something, and change no value.
_NOTICES = ("tt.assert", "tt.print", "llvm.intr.assume", "gpu.barrier", "ttg.barrier")

Values = list[Array]


class Frame(dict[str, Array]):
    """The values of some programs. Those that it lacks are taken from a frame of more programs."""

    def __init__(self, programs: Array, outer: "Frame | None" = None, picked: Array = None) -> None:
        self.programs, self._outer, self._picked = programs, outer, picked

    def __missing__(self, name: str) -> Array:
        assert self._outer is not None, f"{name} is used before it has a value"
        return self.setdefault(name, _of(self._picked, self._outer[name]))

    def of(self, picked: Array) -> "Frame":
        return Frame(self.programs[picked], self, picked)


Way = Callable[[Frame], Values]
# Given what a loop carries: whether each program goes on, and what the turn is then given.
Test = Callable[[Frame, Values], tuple[Array, Values]]
Turn = Callable[[Frame, Values], Values]


class Lockstep:
    """One launch.

    Attributes:
        products: The multiplications so far.
    """

    def __init__(
        self, name: str, module: Module, grid: tuple[int, ...], memory: AddressSpace
    ) -> None:
        self._name, self._module, self._memory = name, module, memory
        self._grid, self.products = (*grid, 1, 1)[:3], 0
        self._handlers: dict[str, Callable[[Frame, Operation, Values], Values]] = {
            **dict.fromkeys(_NOTICES, lambda *_: []),
            **dict.fromkeys(memory.OPERATIONS, self._access),
            "tt.get_program_id": self._program_id,
            "tt.get_num_programs": self._program_count,
            "tt.split": lambda _, __, given: [given[0][..., 0], given[0][..., -1]],
            "tt.reduce": self._fold,
            "tt.scan": self._fold,
            "tt.map_elementwise": self._map,
            "tt.call": self._call,
            "scf.if": self._if,
            "scf.for": self._for,
            "scf.while": self._while,
        }

    def run(self, programs: Array, arguments: Values) -> None:
        """Raises `AnswerFailed`, with the kernel's name and the line."""
        with np.errstate(all="ignore"):
            self._region(Frame(programs), self._module.kernel, arguments)

    def _region(self, frame: Frame, region: Region, given: Values, label: str = "") -> Values:
        block = region[label] if label else entry_of(region)
        leaving, last = self._block(frame, block, given), block.operations[-1]
        if last.name == "cf.br":
            return self._region(frame, region, leaving, last.successors[0])
        if last.name != "cf.cond_br":
            return leaving
        first_count = last.numbers("operandSegmentSizes")[1]
        names = last.operands[1 : 1 + first_count], last.operands[1 + first_count :]

        def way(number: int) -> Way:
            return lambda part: self._region(
                part, region, [part[name] for name in names[number]], last.successors[number]
            )

        return self._branch(frame, leaving[0], way(0), way(1))

    def _block(self, frame: Frame, block: Block, given: Values) -> Values:
        frame.update(zip(block.arguments, given, strict=True))
        self.products += block.products * len(frame.programs)
        for operation in block.operations[:-1]:
            operands = [frame[name] for name in operation.operands]
            try:
                results = self._evaluate(frame, operation, operands)
            except Fault as fault:
                raise AnswerFailed(fault.status, self._about(operation, str(fault))) from None
            except Unsupported as lack:
                problem = f"uses {lack}, which cannot be checked on a CPU"
                raise AnswerFailed("error", self._about(operation, problem)) from None
            frame.update(zip(operation.results, results, strict=True))
            for name in operation.frees:
                del frame[name]
        return [frame[name] for name in block.operations[-1].operands]

    def _about(self, operation: Operation, problem: str) -> str:
        return f"the kernel `{self._name}` {problem} (line {operation.line})"

    def _evaluate(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        if operation.compute is None:
            if handler := self._handlers.get(operation.name):
                return handler(frame, operation, operands)
            operation.compute = blocks.function_for(operation)
        return [operation.compute(*operands)]

    def _access(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        return self._memory.access(operation, operands, frame.programs)

    def _program_id(self, frame: Frame, operation: Operation, _: Values) -> Values:
        axis = int(operation.attribute("axis"))
        ids = frame.programs // math.prod(self._grid[:axis]) % self._grid[axis]
        return [(ids[:1] if ids.min() == ids.max() else ids).astype(np.int32)]

    def _program_count(self, frame: Frame, operation: Operation, _: Values) -> Values:
        return [np.array([self._grid[int(operation.attribute("axis"))]], np.int32)]

    def _fold(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        fold = folding.reduce if operation.name == "tt.reduce" else folding.scan
        return fold(operation, operands, lambda flat: self._for_elements(frame, operation, flat))

    def _map(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        if operation.attribute("pack") != "1":
            raise Unsupported(Gap.PACKS)
        filled = np.broadcast_arrays(*operands)
        results = self._for_elements(frame, operation, [values.ravel() for values in filled])
        return [np.broadcast_to(r, filled[0].size).reshape(filled[0].shape) for r in results]

    def _for_elements(self, frame: Frame, operation: Operation, flat: Values) -> Values:
        """Each element takes the place of a program, so that the region may branch."""
        elements = frame.of(np.zeros(len(flat[0]), int))
        return self._region(elements, operation.regions[0], flat)

    def _call(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        function = self._module.functions[operation.attribute("callee")]
        return self._region(Frame(frame.programs), function, operands)

    def _if(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        def way(region: Region) -> Way:
            return lambda part: self._region(part, region, []) if region else []

        return self._branch(frame, operands[0], *map(way, operation.regions))

    def _branch(self, frame: Frame, test: Array, if_true: Way, if_false: Way) -> Values:
        if test.all() or not test.any():
            return if_true(frame) if test[0] else if_false(frame)
        ways = (np.flatnonzero(test), if_true), (np.flatnonzero(~test), if_false)
        return _merged([(picked, way(frame.of(picked))) for picked, way in ways], len(test))

    def _for(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        _, end, step = operation.operands[:3]

        def test(part: Frame, carried: Values) -> tuple[Array, Values]:
            return _unless_unknown(np.less, carried[0], part[end]), carried

        def turn(part: Frame, carried: Values) -> Values:
            results = self._region(part, operation.regions[0], carried)
            return [_unless_unknown(np.add, carried[0], part[step]), *results]

        return self._loop(frame, operation, [operands[0], *operands[3:]], test, turn)[1:]

    def _while(self, frame: Frame, operation: Operation, operands: Values) -> Values:
        def test(part: Frame, carried: Values) -> tuple[Array, Values]:
            goes_on, *given = self._region(part, operation.regions[0], carried)
            return goes_on, given

        def turn(part: Frame, given: Values) -> Values:
            return self._region(part, operation.regions[1], given)

        return self._loop(frame, operation, operands, test, turn)

    def _loop(self, frame: Frame, _: Operation, carried: Values, test: Test, turn: Turn) -> Values:
        part, active = frame, np.arange(len(frame.programs))
        finished: list[tuple[Array, Values]] = []
        while True:
            goes_on, given = test(part, carried)
            if not goes_on.any():
                return _merged([*finished, (active, given)], len(frame.programs))
            if not goes_on.all():
                finished.append((active[~goes_on], [_of(~goes_on, value) for value in given]))
                active, given = active[goes_on], [_of(goes_on, value) for value in given]
                part = frame.of(active)
            carried = turn(part, given)


def _unless_unknown(function: Any, a: Array, b: Array) -> Array:
    return None if a is None or b is None else function(a, b)


def _of(picked: Array, values: Array) -> Array:
    return values if values is None or len(values) == 1 else values[picked]


def _merged(parts: list[tuple[Array, Values]], count: int) -> Values:
    """The values of all programs, from those of several sets of them."""
    if len(parts) == 1:
        return parts[0][1]
    places = [picked for picked, _ in parts]
    columns: Iterable[tuple[Array, ...]] = zip(*(values for _, values in parts), strict=True)
    merged: Values = []
    for column in columns:
        if any(values is None for values in column):
            merged.append(None)
            continue
        shape = np.broadcast_shapes(*(values.shape[1:] for values in column))
        merged.append(np.empty((count, *shape), column[0].dtype))
        for picked, values in zip(places, column, strict=True):
            merged[-1][picked] = values
    return merged
