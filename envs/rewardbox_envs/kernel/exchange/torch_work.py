"""How much a plan leaves to torch's own operators, read from its JSON."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from rewardbox_envs.kernel.exchange import wire

# These only put values in other places.
MOVES = """cat stack flip roll repeat constant_pad_nd index index_select im2col unfold_copy
    reflection_pad1d reflection_pad2d reflection_pad3d replication_pad1d replication_pad2d
    replication_pad3d pixel_shuffle pixel_unshuffle channel_shuffle slice_scatter select_scatter
    permute_copy transpose_copy t_copy view_copy""".split()
# A GPU does about this many multiplications in the time that it takes to read one number.
_PRODUCTS_FOR_AN_ELEMENT = 40

Shape = list[int]


@wire.record
class TorchWork(NamedTuple):
    """It counts the operators that compute, and not those that only move values.

    Attributes:
        operators: How often each runs, by its name.
        elements: Those that they read and write.
        inputs: The elements of the model's inputs.
        largest: The elements of the largest tensor that is an input, or that any operator makes.
        axes: For what each operator makes, which axes are longer than 1.
        has_operators: Whether it has any, even one that only moves values.
        sources: The places of the inputs that its steps take, and -1 if they take any weight.
        products: The multiplications of their convolutions and products of matrices. A child of
            the judge counts them, with `torch_steps`.
    """

    operators: dict[str, int]
    elements: int
    inputs: int
    largest: int
    axes: list[str]
    has_operators: bool
    sources: list[int]
    products: int = 0

    @property
    def cost(self) -> float:
        return self.elements + self.products / _PRODUCTS_FOR_AN_ELEMENT


def work_of(plan: dict[str, Any], input_layout: Any) -> TorchWork:
    inputs = [*map(math.prod, shapes_in(input_layout))]
    operators, axes = Counter[str](), set[str]()
    elements, largest = 0, max(inputs, default=0)
    read: dict[str, int] = {}  # a product in chunks takes its other operand again and again
    steps = [step for step in plan["steps"] if "operator" in step]
    for step in steps:
        name = step["operator"].split(".")[1].removesuffix("_")
        made = [*shapes_in(step["made"])]
        largest = max([largest, *map(math.prod, made)])
        axes.update(f"{name} {[size > 1 for size in shape]}" for shape in made[:1])
        if name not in MOVES:
            operators[name] += 1
            elements += sum(map(math.prod, made[:1]))
            read |= {f"{name} {t}": abs(math.prod(t[3])) for t in _tensors_in(step["given"])}
    elements += sum(read.values())
    taken = (plan["buffers"][number] for number, *_ in _tensors_in(plan["steps"]))
    sources = {place if kind == "input" else -1 for kind, _, place in taken if kind != "empty"}
    return TorchWork(
        dict(operators), elements, sum(inputs), largest, sorted(axes), bool(steps), sorted(sources)
    )


def shapes_in(encoded: Any) -> Iterator[Shape]:
    for _, _, _, shape, _ in _tensors_in(encoded):
        yield [abs(size) for size in shape]


def outputs_of(plan: dict[str, Any]) -> list[str]:
    return [described(dtype, shape) for _, dtype, _, shape, _ in _tensors_in(plan["outputs"])]


def described(dtype: object, shape: Iterable[int]) -> str:
    return f"{dtype} of shape {tuple(shape)}"


def types_in(encoded: Any) -> set[str]:
    return {dtype for _, dtype, *_ in _tensors_in(encoded)}


def _tensors_in(encoded: Any) -> Iterator[list[Any]]:
    """Each as its buffer's number, type, offset, shape and strides."""
    if isinstance(encoded, dict) and isinstance(encoded.get("tensor"), list) and len(encoded) == 1:
        yield encoded["tensor"]
    elif isinstance(encoded, dict | list):
        for item in encoded.values() if isinstance(encoded, dict) else encoded:
            yield from _tensors_in(item)
