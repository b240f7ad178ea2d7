"""Which of a kernel's arguments it may read and write, from its IR alone. It errs towards more."""

import functools
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping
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


class Needs(defaultdict[str, set[str]]):
    """For each value, those that it may be made from.

    Attributes:
        deciding: The values that may decide what is written.
    """

    def __init__(self, module: Module, used: Mapping[Operation, list[str]]) -> None:
        """`used` has the operations that run, each with those of its operands that matter."""
        super().__init__(set)
        written: set[str] = set()
        for operation, operands in used.items():
            regions = _regions_of(operation, module)
            blocks = [block for region in regions for block in region.values()]
            fed = [*operands, *(n for b in blocks for n in used.get(b.operations[-1], ()))]
            for name in [*operation.results, *(n for block in blocks for n in block.arguments)]:
                self[name].update(fed)
            inner = [operation, *(each for region in regions for each in walk(region))]
            if operation.successors != [""] or any(each.name in WRITES for each in inner):
                written.update(operands)
        for block in module.kernel.values():
            for label in filter(None, block.operations[-1].successors):
                for name in module.kernel[label].arguments:
                    self[name].update(block.operations[-1].operands)
        self.deciding = self.behind(written)

    def behind(self, names: Iterable[str], stops: Container[str] = ()) -> set[str]:
        pending = list(names)
        found = set(pending)
        while pending:
            if (name := pending.pop()) not in stops:
                pending += self[name] - found
                found |= self[name]
        return found


@functools.cache
def needs_of(module: Module) -> Needs:
    return Needs(module, {operation: operation.operands for operation in module.operations})


def flows_of(module: Module) -> Flows:
    needs = needs_of(module)
    reads = [operation for operation in module.operations if operation.name in READS]
    writes = [operation for operation in module.operations if operation.name in WRITES]
    loaded = {operation.results[0] for operation in reads}

    def arguments_behind(accesses: Iterable[Operation]) -> set[int]:
        found = needs.behind((access.operands[0] for access in accesses), loaded)
        return {n for n, name in enumerate(entry_of(module.kernel).arguments) if name in found}

    used = {name for operation in module.operations for name in operation.operands}
    return Flows(
        read=arguments_behind(reads),
        written=arguments_behind(writes),
        sources=arguments_behind(read for read in reads if read.results[0] in needs.deciding),
        synchronises=any(read.name in ATOMICS and read.results[0] in used for read in reads),
    )


def _regions_of(operation: Operation, module: Module) -> list[Region]:
    if operation.name == "tt.call":
        return [module.functions[operation.attribute("callee")]]
    return operation.regions
