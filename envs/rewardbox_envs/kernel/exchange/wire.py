"""Messages between a judge and its children: JSON, and then tensors' memory as raw bytes."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import torch
from triton.tools.tensor_descriptor import TensorDescriptor

from rewardbox.sandbox.judging import NUMBER, read_exactly, read_number, write_all

MAX_JSON_BYTES = 64 << 20

_CONSTANT_TYPES = (torch.dtype, torch.layout, torch.memory_format)
_CONSTANTS = {str(each): each for each in vars(torch).values() if type(each) in _CONSTANT_TYPES}

_RECORDS: dict[str, type] = {}

Memory = Any  # a tensor of bytes
T = TypeVar("T")


def record(named_tuple: type[T]) -> type[T]:
    """Have it keep its type as it crosses, except in a plan, where `other` is given."""
    _RECORDS[named_tuple.__name__] = named_tuple
    return named_tuple


def send(channel: int, message: object, memories: Sequence[Memory] = ()) -> None:
    text = json.dumps([message, [len(memory) for memory in memories]]).encode()
    write_all(channel, NUMBER.pack(len(text)) + text)
    for memory in memories:
        write_all(channel, memory.numpy().data)


def receive(channel: int, max_bytes: int = 1 << 62) -> tuple[Any, list[Memory]]:
    """Raises `EOFError` if the sender has gone, and `ValueError` or the like if it is lying."""
    if not 0 < (size := read_number(channel)) <= MAX_JSON_BYTES:
        raise ValueError("the message is too long")
    message, sizes = json.loads(read_exactly(channel, size))
    if len(sizes) > 100_000 or min(sizes, default=0) < 0 or sum(sizes) > max_bytes:
        raise ValueError("the tensors are too large")
    memories = [torch.empty(size, dtype=torch.uint8) for size in sizes]
    for memory in memories:
        unfilled = memory.numpy().data
        while unfilled:
            if not (count := os.readv(channel, [unfilled])):
                raise EOFError
            unfilled = unfilled[count:]
    return message, memories


def memory_of(tensor: Any) -> Memory:
    storage = tensor.untyped_storage()
    return torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)


def encode(value: Any, number_of: Callable[[Any], int], other: Any = None) -> Any:
    """A value as JSON. A tensor is a view of the buffer that `number_of` gives it.

    For a value of any other type, `other` gives a tag and something to encode in its place.
    """
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, torch.Tensor):
        layout = [str(value.dtype), value.storage_offset(), [*value.shape], [*value.stride()]]
        return {"tensor": [number_of(value), *layout]}
    if isinstance(value, _CONSTANT_TYPES):
        return {"constant": str(value)}
    if isinstance(value, list | tuple) and not (other and hasattr(value, "_fields")):
        items = [encode(item, number_of, other) for item in value]
        tag = type(value).__name__ if type(value) in _RECORDS.values() else "tuple"
        return items if isinstance(value, list) else {tag: items}
    if isinstance(value, dict):
        return {"dict": {key: encode(item, number_of, other) for key, item in value.items()}}
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        return value.item()
    if other is None:
        raise TypeError(f"a {type(value).__name__} is neither a tensor nor plain data")
    tag, content = other(value)
    return {tag: encode(content, number_of, other)}


def decode(data: Any, buffers: Sequence[Memory], other: Any = None, note: Any = None) -> Any:
    """`note` is told of each tensor, with its buffer's number and its offset there."""
    if isinstance(data, list):
        return [decode(item, buffers, other, note) for item in data]
    if not isinstance(data, dict):
        return data
    [(tag, content)] = data.items()
    if tag == "tuple":
        return tuple(decode(content, buffers, other, note))
    if tag == "dict":
        return {key: decode(item, buffers, other, note) for key, item in content.items()}
    if tag == "constant":
        return _CONSTANTS[content]
    if tag != "tensor":
        content = decode(content, buffers, other, note)
        return other(tag, content) if other else _RECORDS[tag](*content)
    number, dtype, offset, shape, stride = content
    view = torch.empty(0, dtype=_CONSTANTS[dtype], device=buffers[number].device)
    start = buffers[number].storage_offset() // view.element_size()
    view = view.set_(buffers[number].untyped_storage()).as_strided(shape, stride, start + offset)
    if note:
        note(view, number, offset)
    return view


def outlined(tensors: list[Any]) -> list[Any]:
    """Encoded tensors, with only their types and shapes."""
    layouts = (encoded["tensor"] for encoded in tensors)
    return [torch.empty(shape, dtype=_CONSTANTS[t], device="meta") for _, t, _, shape, _ in layouts]


def pack(value: Any) -> tuple[Any, list[Memory]]:
    """A value with the memory of its tensors, for `send`."""
    numbers: dict[int, int] = {}
    memories: list[Memory] = []

    def number_of(tensor: Any) -> int:
        if (key := storage_key(tensor)) not in numbers:
            numbers[key] = len(memories)
            memories.append(memory_of(tensor))
        return numbers[key]

    return encode(value, number_of), memories


def storage_key(tensor: Any) -> int:
    return int(tensor.untyped_storage()._cdata)


def tensors_in(value: Any) -> list[Any]:
    return [leaf for leaf in leaves(value) if isinstance(leaf, torch.Tensor)]


def storages_in(value: Any) -> set[int]:
    return {*map(storage_key, tensors_in(value))}


def leaves(value: Any) -> list[Any]:
    if isinstance(value, TensorDescriptor):
        return leaves(vars(value))
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        return [leaf for item in items for leaf in leaves(item)]
    return [value]
