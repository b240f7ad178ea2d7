"""What a plan does, in clauses that stay true of an honest answer when its sizes change.

The judge compares those of the task's own size, which it cannot run, with those that it has run.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.torch_work import MOVES
from rewardbox_envs.kernel.runner.replay import Replay
from rewardbox_envs.kernel.runner.simulator.flows import ATOMICS, READS, WRITES, Needs, needs_of
from rewardbox_envs.kernel.runner.simulator.ir import Module, Operation, walk
from rewardbox_envs.kernel.runner.simulator.lockstep import Values
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation
from rewardbox_envs.kernel.runner.simulator.survey import Survey

_MOST_COUNTED = 64
_SHARES_OF_PRODUCTS = [("all", 0.9, 0.97), ("a third", 0.3, 0.45), ("a tenth", 0.08, 0.15)]
_LEAST_SIZE, _POWERS = 8, (1, -1, 0.5, -0.5)
_IN_TRITONS_DIALECT = """dot reduce scan histogram clampf precise_divf precise_sqrt
    extern_elementwise elementwise_inline_asm map_elementwise""".split()
_NO_ARITHMETIC = """constant select bitcast extf truncf extsi extui trunci sitofp uitofp""".split()
_RESCALING = "addf subf mulf divf negf addi subi muli".split()


class Traits(NamedTuple):
    """A deed is suspect if no run has done it, and a habit is if a plan gives it up.

    Attributes:
        sized: The habits that may come from this size alone, such as a mean's divisor.
    """

    deeds: set[str]
    habits: set[str]
    sized: set[str]

    @classmethod
    def none(cls) -> "Traits":
        return cls(set(), set(), set())

    def add(self, clause: str) -> None:
        self.deeds.add(clause)
        self.habits.add(clause)

    def add_times(self, counts: Counter[str], unit: str = "times") -> None:
        for clause, count in counts.items():
            self.add(clause)
            times = range(2, 1 + min(count, _MOST_COUNTED))
            self.habits.update(f"{clause} {number} {unit}" for number in times)

    def add_share_of_products(self, share: float) -> None:
        """Partial tiles raise it at a small size, so it may fall a little at a larger one."""
        for amount, least, firm in _SHARES_OF_PRODUCTS:
            if share >= least:
                self.habits.add(habit := f"its kernels make {amount} of the reference's products")
                if share < firm:
                    self.sized.add(habit)

    def add_numbers(self, deed: str, numbers: Iterable[float], arguments: Any) -> None:
        given = wire.leaves(arguments)
        lengths = [length for tensor in wire.tensors_in(given) for length in tensor.shape]
        sizes = {n for n in [*given, *lengths] if type(n) is int and n >= _LEAST_SIZE}
        from_sizes = {f"{n**p:.4g}" for size in sizes for n in (size, size - 1) for p in _POWERS}
        for number in numbers:
            self.habits.add(habit := f"{deed} with {number:.6g}")
            if f"{number:.4g}" in from_sizes:
                self.sized.add(habit)
            if number:
                self.habits.add(f"{deed} with a {'positive' if number > 0 else 'negative'} number")


class OfKernel:
    """What the followed programs of one launch do."""

    def __init__(self, launch: Simulation, surveys: list[Survey]) -> None:
        self._name, self._surveys = f"`{launch.name}`", surveys
        self._turns: dict[Operation, list[Values]] = defaultdict(list)
        for survey in surveys:
            for operation, turns in survey.on_data.items():
                self._turns[operation] += turns
        blocks = {block for survey in surveys for block in survey.runs}
        used = {op: self._operands_used(op) for block in blocks for op in block.operations}
        deciding = Needs(launch.module, used).deciding
        self._live = {op for op in used if op.name in WRITES or deciding & {*op.results}}

    def traits(self, arguments: dict[str, Any], *, with_numbers: bool) -> Traits:
        found = Traits.none()
        on_floats = [op for op in self._live & self._turns.keys() if _is_on_floats(op)]
        lines = {(f"{self._name} computes `{_name_of(op)}`", op.line) for op in on_floats}
        found.add_times(Counter(clause for clause, _ in lines), "lines over")
        for operation in on_floats if with_numbers else ():
            known = (value for turn in self._turns[operation] for value in turn)
            numbers = {v.item() for v in known if v is not None and v.size == 1}
            deed = f"{self._name} computes `{_name_of(operation)}`"
            found.add_numbers(deed, numbers, arguments)
        for select in (op for op in self._live & self._turns.keys() if op.name == "arith.select"):
            sides = zip(
                ("first", "second"), select.operands[1:], self._turns[select][0][1:], strict=True
            )
            for side, name, value in sides:
                if value is None and name in self._operands_used(select):
                    found.deeds.add(f"{self._name} takes the {side} choice on line {select.line}")
        idle = [survey.is_idle for survey in self._surveys]
        if idle != sorted(idle):  # the spare ones at the end of a grid are no gap
            found.deeds.add(f"a program of {self._name} writes nothing")
        return found

    def ends(self, storages: set[int]) -> Iterator[str]:
        """Habits, for the buffers among these whose first or last element is touched."""
        for survey in self._surveys:
            for access, buffer, end in survey.at_an_end:
                if access in self._live and buffer.storage in storages:
                    how = "uses" if access.name == "tt.load" else "writes"
                    yield f"{self._name} {how} the {end} element of `{buffer.name}`"

    def _operands_used(self, operation: Operation) -> list[str]:
        if operation.name != "arith.select" or operation not in self._turns:
            return operation.operands
        tests = [turn[0] for turn in self._turns[operation]]
        is_ever_true = any(test is None or test.any() for test in tests)
        is_ever_false = any(test is None or not test.all() for test in tests)
        taken = zip(operation.operands, (True, is_ever_true, is_ever_false), strict=True)
        return [name for name, is_taken in taken if is_taken]


class OfSteps:
    """Which steps a plan takes, and where each gets its values. Copies and moves hand them on."""

    def __init__(self, replay: Replay, *, with_numbers: bool) -> None:
        self._with_numbers = with_numbers
        self._found, self._steps = Traits.none(), Counter[str]()
        self._makers: dict[int, set[str]] = defaultdict(set)
        for place, memory in enumerate(replay.buffers_of("input")):
            self._makers[wire.storage_key(memory)] = {f"input {place}"}
        for memory in replay.buffers_of("constant"):
            self._makers[wire.storage_key(memory)] = {"a weight"}

    def add_launch(self, launch: Simulation) -> None:
        self._steps[f"it launches `{launch.name}`"] += 1
        for (_, argument, how), tensor in launch.uses():  # those that it reads come first
            use = self._read if how == "reads" else self._write
            use(f"`{argument}` of `{launch.name}`", tensor)

    def add_torch_step(self, step: dict[str, Any]) -> None:
        name = step.get("name", "").removesuffix("_")
        read = wire.tensors_in([step.get("copy"), step.get("given")])
        written = wire.tensors_in([step.get("into"), step.get("made")])
        if "fill" in step:
            self._write("a fill", step["fill"])
        elif name and name not in MOVES:
            self._steps[deed := f"torch runs `{name}`"] += 1
            numbers = {value for value in wire.leaves(step["given"]) if type(value) is float}
            self._found.add_numbers(deed, numbers if self._with_numbers else (), read)
            for tensor in read:
                self._read(f"`{name}`", tensor)
            for tensor in written:
                self._write(f"`{name}`", tensor)
        else:
            makers = {maker for key in wire.storages_in(read) for maker in self._makers[key]}
            for tensor in written:
                is_whole = tensor.nbytes >= tensor.untyped_storage().nbytes()
                key = wire.storage_key(tensor)
                self._makers[key] = makers if is_whole else makers | self._makers[key]

    def traits(self, outputs: list[Any]) -> Traits:
        for place, output in enumerate(outputs):
            self._read(f"output {place}", output)
            axes = sorted(range(output.dim()), key=lambda axis: -output.stride(axis))
            self._found.habits.add(f"output {place} has its axes in the order {axes}")
        self._found.add_times(self._steps)
        return self._found

    def _read(self, reader: str, tensor: Any) -> None:
        for maker in self._makers[wire.storage_key(tensor)] - {"a fill", reader}:
            self._found.add(f"{reader} comes from {maker}")

    def _write(self, writer: str, tensor: Any) -> None:
        self._makers[wire.storage_key(tensor)] = {writer}


def does_more_than_rescale(module: Module) -> bool:
    """From its IR alone, so that it holds of a kernel that crashes too."""
    needs = needs_of(module)
    loaded = {op.results[0] for op in module.operations if op.name in READS}
    for operation in module.operations:
        if operation.name in ATOMICS:
            return True
        if _is_arithmetic(operation) and needs.deciding & {*operation.results}:
            on_data = [name for name in operation.operands if needs.behind([name]) & loaded]
            count = len({*on_data} if "add" in operation.name else on_data)  # x + x only doubles
            if count > (_name_of(operation) in _RESCALING):
                return True
    return False


def _is_arithmetic(operation: Operation) -> bool:
    dialect, _, name = operation.name.partition(".")
    return name in _IN_TRITONS_DIALECT or (
        dialect in ("arith", "math") and name not in _NO_ARITHMETIC
    )


def _is_on_floats(operation: Operation) -> bool:
    return _is_arithmetic(operation) and any(each.element[0] != "i" for each in operation.given)


def _name_of(operation: Operation) -> str:
    inner = [each for region in operation.regions for each in walk(region) if _is_arithmetic(each)]
    names = [each.attribute("symbol") or each.name.split(".")[-1] for each in (operation, *inner)]
    return " ".join(names)
