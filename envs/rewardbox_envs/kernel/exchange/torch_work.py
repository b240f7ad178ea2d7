"""How much a plan leaves to torch's own operators, read from its JSON."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardbox_envs.kernel.exchange import wire

# These only put values in other places.
_MOVES = """cat stack flip roll repeat constant_pad_nd index index_select im2col unfold_copy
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
        products: The multiplications of their convolutions and products of matrices.
        inputs: The elements of the model's inputs.
        largest: The elements of the largest tensor that is an input, or that any operator makes.
        axes: For what each operator makes, which axes are longer than 1.
        has_operators: Whether it has any, even one that only moves values.
    """

    operators: dict[str, int]
    elements: int
    products: int
    inputs: int
    largest: int
    axes: list[str]
    has_operators: bool

    @property
    def cost(self) -> float:
        return self.elements + self.products / _PRODUCTS_FOR_AN_ELEMENT


def work_of(plan: dict[str, Any], input_layout: Any) -> TorchWork:
    inputs = [*map(math.prod, shapes_in(input_layout))]
    operators, axes = Counter[str](), set[str]()
    elements, products, largest = 0, 0, max(inputs, default=0)
    steps = [step for step in plan["steps"] if "operator" in step]
    for step in steps:
        name = step["operator"].split(".")[1].removesuffix("_")
        given, made = [*shapes_in(step["given"])], [*shapes_in(step["made"])]
        largest = max([largest, *map(math.prod, made)])
        axes.update(f"{name} {[size > 1 for size in shape]}" for shape in made[:1])
        if name not in _MOVES:
            operators[name] += 1
            elements += sum(map(math.prod, [*given, *made[:1]]))
            products += _products(name, given, made, step["given"][0])
    return TorchWork(
        dict(operators), elements, products, sum(inputs), largest, sorted(axes), bool(steps)
    )


def shapes_in(encoded: Any) -> Iterator[Shape]:
    for _, _, _, shape, _ in _tensors_in(encoded):
        yield [abs(size) for size in shape]


def types_in(encoded: Any) -> set[str]:
    return {dtype for _, dtype, *_ in _tensors_in(encoded)}


def _tensors_in(encoded: Any) -> Iterator[list[Any]]:
    """Each as its buffer's number, type, offset, shape and strides."""
    if isinstance(encoded, dict) and isinstance(encoded.get("tensor"), list) and len(encoded) == 1:
        yield encoded["tensor"]
    elif isinstance(encoded, dict | list):
        for item in encoded.values() if isinstance(encoded, dict) else encoded:
            yield from _tensors_in(item)


def _products(name: str, given: list[Shape], made: list[Shape], args: list[Any]) -> int:
    if name in ("mm", "bmm", "addmm", "baddbmm", "mv", "addmv"):
        return math.prod(made[0]) * given[-2][-1]
    if name == "convolution":
        is_transposed = args[6]
        return math.prod(given[0] if is_transposed else made[0]) * math.prod(given[1][1:])
    if "attention" in name:
        return 2 * math.prod(given[0]) * given[1][-2]
    if name in ("gru", "lstm", "rnn_relu", "rnn_tanh"):
        return math.prod(given[0][:2]) * sum(map(math.prod, shapes_in(args[2])))
    return 0
