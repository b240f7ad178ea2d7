"""What a launch's loads, stores and atomics do, and where they may not go."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rewardbox_envs.kernel.exchange.addresses import address_of, stretch_at
from rewardbox_envs.kernel.runner.simulator import numbers
from rewardbox_envs.kernel.runner.simulator.flows import READS, WRITES
from rewardbox_envs.kernel.runner.simulator.ir import Operation
from rewardbox_envs.kernel.runner.simulator.numbers import Array
from rewardbox_envs.kernel.runner.simulator.races import Claims

# CUDA maps memory in pages of this size, so a nearer read gives rubbish, and seldom a crash.
_HARMLESS_BYTES = 2 << 20
_WRAPPED_BYTES = 1 << 28
_ALWAYS = np.ones(1, bool)

# In the order of Triton's numbers for them.
_ATOMICS = "cas and or xor add fadd max min umax umin exchange".split()
_UPDATES: dict[str, Any] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_UPDATES |= {"add": np.add, "max": np.maximum, "min": np.minimum}
_UPDATES |= {"fadd": np.add, "umax": np.maximum, "umin": np.minimum}


class Fault(Exception):
    """What a kernel did, as the rest of a sentence that starts with its name."""

    def __init__(self, problem: str, status: str = "error") -> None:
        super().__init__(problem)
        self.status = status


class Buffer:
    """The memory behind one or more of a launch's arguments.

    Attributes:
        claims: Which programs have touched it, if they could race.
        maps: For `reads` and `writes`, where to note the bytes touched, if anyone wants to know.
    """

    def __init__(self, name: str, content: Array, storage: int = 0) -> None:
        self.name, self.content, self.storage = name, content, storage
        self.claims: Claims | None = None
        self.maps: dict[str, Array] = {}

    def note(self, how: str, dtype: Any, index: Array, active: Array) -> None:
        if how in self.maps:
            lanes = np.broadcast_to(active, np.broadcast_shapes(index.shape, active.shape))
            self.maps[how].view(f"i{dtype.itemsize}")[_lanes(index, lanes)] = -1

    def elements(self, dtype: Any) -> Array:
        return self.content[: len(self.content) - len(self.content) % dtype.itemsize].view(dtype)


class AddressSpace:
    """One launch's buffers, by their stretches. With `is_in_turn`, atomics give what was there.

    Attributes:
        stray_read: The buffer and the line of the first read that just missed, and so got NaN.
    """

    OPERATIONS = frozenset({*READS, *WRITES})

    def __init__(self, buffers: dict[int, Buffer], *, is_in_turn: bool = False) -> None:
        self._buffers, self._is_in_turn = buffers, is_in_turn
        self.stray_read: tuple[str, int] | None = None

    def access(self, operation: Operation, operands: list[Array], programs: Array) -> list[Array]:
        who = programs.reshape(-1, *[1] * (operands[0].ndim - 1))
        if operation.name == "tt.load":
            return [self._load(operation, who, *operands)]
        element = operation.given[0].element
        addresses, *given = operands
        mask = mask_of(operation, operands)
        given = given[: 2 if operation.name == "tt.atomic_cas" else 1]
        # A value that is the same along an axis is still added once for each place on it.
        shape = (len(programs), *operation.given[0].shape)
        before = np.zeros(shape, given[0].dtype) if operation.results else None
        for buffer, index, active in self.locate(operation, addresses, mask):
            buffer.note("writes", numbers.stored_as(element), index, active)
            active = np.broadcast_to(active, shape)
            places, writers, *values = (_lanes(each, active) for each in (index, who, *given))
            if operation.name == "tt.store":
                _store(buffer, element, places, writers, values[0])
            else:
                _claim(buffer, "updates", places, writers)
                before[active] = self._update(operation, buffer, places, values)  # type: ignore[index]
        return [before] if operation.results else []

    def locate(
        self, operation: Operation, addresses: Array, mask: Array
    ) -> Iterator[tuple[Buffer, Array, Array]]:
        """Each buffer that is reached, with the elements' numbers and the lanes that reach it."""
        size = numbers.stored_as(operation.given[0].element).itemsize
        lowest, highest = int(addresses.min()), int(addresses.max())
        reached = [(stretch_at(lowest), mask)]
        if stretch_at(lowest) != stretch_at(highest):
            each = stretch_at(addresses)
            present = np.unique(np.where(mask, each, -1))
            reached = [(number, mask & (each == number)) for number in map(int, present)]
        for number, active in reached:
            buffer = self._buffers.get(number) or Buffer("", np.empty(0, np.uint8))
            start = address_of(number, 0)
            index = (addresses - start) >> (size.bit_length() - 1)
            if lowest < start or highest + size > start + len(buffer.content):
                outside = active & (numbers.unsigned(index) >= len(buffer.content) // size)
                if outside.any():
                    self._stray(operation, buffer, np.where(outside, index, 0) * size)
                    active = active & ~outside
            yield buffer, index, active

    def _stray(self, operation: Operation, buffer: Buffer, offsets: Array) -> None:
        before, beyond = -int(offsets.min()), int(offsets.max()) - len(buffer.content)
        is_read = operation.name == "tt.load"
        if is_read and buffer.name and max(before, beyond) < _HARMLESS_BYTES:
            self.stray_read = self.stray_read or (buffer.name, operation.line)
            return
        cause = "a mask is missing, or an offset or a stride is wrong"
        if before > _WRAPPED_BYTES:
            cause = "an offset seems to overflow int32, so compute it in tl.int64"
        place = f", by way of `{buffer.name}`" if buffer.name else ""
        raise Fault(f"{'reads' if is_read else 'writes'} outside its tensors{place}: {cause}")

    def _load(
        self, load: Operation, who: Array, addresses: Array, mask: Array = _ALWAYS, other: Array = 0
    ) -> Array:
        element = load.given[0].element
        stored, held = numbers.stored_as(element), numbers.held_as(element)
        result = np.full((1,) * addresses.ndim, np.nan if held.kind == "f" else -1).astype(held)
        for buffer, index, active in self.locate(load, addresses, mask):
            if not active.any():
                continue
            values = numbers.from_stored(buffer.elements(stored).take(index, mode="clip"), element)
            if buffer.claims:
                shape = np.broadcast_shapes(index.shape, who.shape, active.shape)
                lanes = np.broadcast_to(active, shape)
                _claim(buffer, "reads", _lanes(index, lanes), _lanes(who, lanes))
            buffer.note("reads", stored, index, active)
            result = values if active is mask else np.where(active, values, result)
        return result if mask.all() else np.where(mask, result, other).astype(held, copy=False)

    def _update(
        self, atomic: Operation, buffer: Buffer, places: Array, given: list[Array]
    ) -> Array:
        """Gives what was there before."""
        element = atomic.given[0].element
        content = buffer.elements(numbers.stored_as(element))
        kind = _ATOMICS[int(atomic.attribute("atomic_rmw_op") or 0)]
        if kind in ("umax", "umin"):
            content, given = numbers.unsigned(content), [numbers.unsigned(given[0])]
        if kind in _UPDATES and not self._is_in_turn and element not in numbers.NARROW_FLOATS:
            _UPDATES[kind].at(content, places, given[0])
            return 0  # the kernel does not look at it
        before = np.empty_like(given[0])
        for lane, place in enumerate(places):
            old = numbers.from_stored(content[place : place + 1], element)
            before[lane], new = old[0], given[-1][lane : lane + 1]
            if kind in _UPDATES:
                new = _UPDATES[kind](old, new)
            if kind != "cas" or before[lane] == given[0][lane]:
                content[place] = numbers.to_stored(new, element)[0]
        return before


def mask_of(operation: Operation, operands: list[Array]) -> Array:
    place = {"tt.load": 1, "tt.store": 2, "tt.atomic_rmw": 2}.get(operation.name, len(operands))
    return operands[place] if place < len(operands) else _ALWAYS


def _lanes(values: Array, active: Array) -> Array:
    return np.broadcast_to(values, active.shape)[active]


def _claim(buffer: Buffer, how: str, places: Array, who: Array, differs: Any = None) -> None:
    if buffer.claims and (other := buffer.claims.add(how, places, who, differs)):
        raise Fault(
            f"has a race: one program {how} an element of `{buffer.name}` that another {other}. "
            "Programs run at once, so use one atomic for both, or a second launch",
            "wrong",
        )


def _store(buffer: Buffer, element: str, places: Array, who: Array, values: Array) -> None:
    content = buffer.elements(numbers.stored_as(element))

    def differs() -> Array:
        there = numbers.from_stored(content[places], element)
        unequal = there != values
        if unequal.any() and values.dtype.kind == "f":
            return ~(np.abs(there - values) <= 1e-5 * np.abs(values)) & unequal & (values == values)
        return unequal

    _claim(buffer, "writes", places, who, differs)
    content[places] = numbers.to_stored(values, element)
    if differs().any():
        raise Fault(
            f"has a race: it writes several values to one element of `{buffer.name}`", "wrong"
        )
