"""Which of the values that a loop carries move in even steps, from its IR alone."""

import functools

from rewardbox_envs.kernel.runner.simulator.ir import Operation, entry_of

_STEPS = ("arith.addi", "arith.subi", "tt.addptr")


@functools.cache
def move_evenly(loop: Operation) -> list[bool]:
    """For each, whether every turn adds the same to it. A `for` carries its own counter first."""
    blocks = [*map(entry_of, loop.regions)]
    # For each value that changes from turn to turn: the carried one of which it is an offset.
    origins: dict[str, int | None] = {}
    carried: list[int | None] = [*range(len(blocks[0].arguments))]
    for block in blocks:
        origins |= dict(zip(block.arguments, carried, strict=True))
        for operation in block.operations[:-1]:
            varying = [name for name in operation.operands if name in origins]
            if varying or operation.regions:
                origins |= dict.fromkeys(operation.results, _origin(operation, varying, origins))
            else:  # a region before this one may have used the same names
                for name in operation.results:
                    origins.pop(name, None)
        last = block.operations[-1]
        passed_on = last.operands[1:] if last.name == "scf.condition" else last.operands
        carried = [origins.get(name) for name in passed_on]
    if loop.name == "scf.for":
        carried.insert(0, 0)
    return [origin == place for place, origin in enumerate(carried)]


def _origin(operation: Operation, varying: list[str], origins: dict[str, int | None]) -> int | None:
    if operation.name not in _STEPS or len(varying) != 1:
        return None
    is_added_to = varying[0] == operation.operands[0] or operation.name == "arith.addi"
    return origins[varying[0]] if is_added_to else None
