"""Tensors in files that several processes map, so that none is copied from one to another."""

import json
import mmap
import os
from pathlib import Path
from typing import Any

import torch

from rewardbox.sandbox.judging import NUMBER
from rewardbox_envs.kernel.exchange import wire

_ALIGNMENT = 64

Packed = list[Any]  # a value as JSON, and the offset and size of each of its memories


class Room:
    """A file in memory, which one process fills and another reads. Only what is used takes any."""

    def __init__(self, descriptor: int) -> None:
        self._map, self._used = mmap.mmap(descriptor, 0), 0
        self._start = _memory(self._map, 0, 1).data_ptr()

    def prepare(self, size: int) -> None:
        """Have the system find the pages for so many more bytes, which is most of a copy's cost."""
        _memory(self._map, self._used, min(size, len(self._map) - self._used)).zero_()

    def pack(self, value: Any) -> Packed:
        """Copy in the value's tensors, from wherever they are, unless they are here already."""
        encoded, memories = wire.pack(value)
        return [encoded, [(self._offset_of(memory), len(memory)) for memory in memories]]

    def unpack(self, packed: Packed) -> Any:
        return _unpacked(self._map, packed)

    def share(self, value: Any) -> Any:
        """The same value, with its tensors here."""
        return self.unpack(self.pack(value))

    def _offset_of(self, memory: wire.Memory) -> int:
        offset = int(memory.data_ptr() - self._start)
        if not (memory.is_cpu and 0 <= offset < self._used):
            offset = self._used
            if offset + len(memory) > len(self._map):
                raise MemoryError("its tensors do not fit in memory_mb")
            self._used += _aligned(len(memory))
            _memory(self._map, offset, len(memory)).copy_(memory)
        return offset


def save(path: Path, value: Any) -> None:
    """The memories come first, then the rest as JSON, and last the offset of that."""
    encoded, memories = wire.pack(value)
    places, offset = [], 0
    with path.open("wb") as file:
        for memory in memories:
            places.append((offset, len(memory)))
            file.write(memory.numpy().data)
            offset = file.seek(offset + _aligned(len(memory)))
        file.write(json.dumps([encoded, places]).encode() + NUMBER.pack(offset))


def load(descriptor: int) -> Any:
    """What was saved. It lasts when the file is closed or deleted."""
    mapped = mmap.mmap(descriptor, os.fstat(descriptor).st_size, access=mmap.ACCESS_COPY)
    [offset] = NUMBER.unpack(mapped[-NUMBER.size :])
    return _unpacked(mapped, json.loads(mapped[offset : -NUMBER.size]))


def _unpacked(mapped: mmap.mmap, packed: Packed) -> Any:
    encoded, places = packed
    return wire.decode(encoded, [_memory(mapped, *place) for place in places])


def _memory(mapped: mmap.mmap, offset: int, size: int) -> wire.Memory:
    if not size:
        return torch.empty(0, dtype=torch.uint8)
    return torch.frombuffer(mapped, dtype=torch.uint8, count=size, offset=offset)


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT
