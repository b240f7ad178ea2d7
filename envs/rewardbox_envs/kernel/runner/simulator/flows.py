"""Which of a kernel's arguments it may read and write, from its IR alone. It errs towards more."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from rewardbox_envs.kernel.runner.simulator.ir import Module, Operation, Region, entry_of, walk

ATOMICS = ("tt.atomic_rmw", "tt.atomic_cas")
READS = ("tt.load", *ATOMICS)
WRITES = ("tt.store", *ATOMICS)


class Flows(NamedTuple):
    """Arguments, by their places.

    Attributes:
        sources: Those whose content may decide what is written.
        synchronises: It uses what an atomic gives back, as a lock or a counter does.
    """

    read: set[int]
    written: set[int]
    sources: set[int]
    synchronises: bool

    def with_any_use_of(self, places: set[int]) -> "Flows":
        read, written, sources, synchronises = self
        return Flows(read | places, written | places, sources | places, synchronises)


def flows_of(module: Module) -> Flows:
    needs: defaultdict[str, set[str]] = defaultdict(set)
    deciding: set[str] = set()
    for operation in module.operations:
        regions = _regions_of(operation, module)
        blocks = [block for region in regions for block in region.values()]
        fed = [*operation.operands, *(n for b in blocks for n in b.operations[-1].operands)]
        for name in [*operation.results, *(name for block in blocks for name in block.arguments)]:
            needs[name].update(fed)
        inner = [operation, *(each for region in regions for each in walk(region))]
        if operation.successors != [""] or any(each.name in WRITES for each in inner):
            deciding.update(operation.operands)
    for block in module.kernel.values():
        for label in filter(None, block.operations[-1].successors):
            for name in module.kernel[label].arguments:
                needs[name].update(block.operations[-1].operands)

    reads = [operation for operation in module.operations if operation.name in READS]
    writes = [operation for operation in module.operations if operation.name in WRITES]
    loaded = {operation.results[0] for operation in reads}

    def arguments_behind(accesses: Iterable[Operation]) -> set[int]:
        found = _behind({access.operands[0] for access in accesses}, needs, loaded)
        return {n for n, name in enumerate(entry_of(module.kernel).arguments) if name in found}

    relevant = _behind(deciding, needs, set())
    used = {name for operation in module.operations for name in operation.operands}
    return Flows(
        read=arguments_behind(reads),
        written=arguments_behind(writes),
        sources=arguments_behind(read for read in reads if read.results[0] in relevant),
        synchronises=any(read.name in ATOMICS and read.results[0] in used for read in reads),
    )


def _regions_of(operation: Operation, module: Module) -> list[Region]:
    if operation.name == "tt.call":
        return [module.functions[operation.attribute("callee")]]
    return operation.regions


def _behind(names: set[str], needs: dict[str, set[str]], stops: set[str]) -> set[str]:
    found, pending = set(names), list(names)
    while pending:
        if (name := pending.pop()) not in stops:
            pending += needs[name] - found
            found |= needs[name]
    return found
