"""Giving an answer's model the reference's weights."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from rewardbox_envs.kernel.exchange import wire


@wire.record
class Weight(NamedTuple):
    """`fill` is 0 or 1 for a parameter that was made as all zeros or all ones, or else -1."""

    name: str
    tensor: Any
    fill: int
    is_parameter: bool

    @property
    def kind(self) -> tuple[int, int]:
        return self.tensor.numel(), self.fill

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(size for size in self.tensor.shape if size != 1)


def of(model: Any) -> list[Any]:
    return [*model.parameters()] if isinstance(model, torch.nn.Module) else []


def varied(model: Any) -> list[Weight]:
    """The reference's weights. Those of one value get others, so that they cannot be ignored."""
    found = _named(model)
    _vary([weight for weight in found if weight.fill >= 0])
    return found


class Descent(TorchDispatchMode):  # type: ignore[misc]
    """Watches a model being built, for what it works out from the same values as their weights.

    Attributes:
        sources: By a storage, the fingerprints of those that its content was made from.
    """

    def __init__(self, theirs: list[Weight]) -> None:
        super().__init__()
        self._prints = {_fingerprint(weight.tensor) for weight in theirs if weight.fill < 0}
        self._sizes = {size for size, _ in self._prints}
        self._held: list[Any] = []  # or a new storage could take the key of one that has gone
        self.sources: dict[int, set[tuple[int, int]]] = {}

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        made = op(*args, **kwargs or {})
        if self._prints and not op.is_view:
            given = () if torch.Tag.nondeterministic_seeded in op.tags else wire.storages_in(args)
            inherited = {each for key in given for each in self.sources.get(key, ())}
            for tensor in wire.tensors_in(made):
                own = {_fingerprint(tensor)} if tensor.numel() in self._sizes else set()
                self.sources[wire.storage_key(tensor)] = found = inherited | own & self._prints
                self._held += [tensor] if found else []
        return made


def adopt(model: Any, theirs: list[Weight], descent: Descent) -> None:
    """A weight that was made from one of theirs, or holds it in any arrangement, is left alone."""
    mine = _named(model)
    kinds = {weight.kind for weight in theirs}
    _vary([weight for weight in mine if weight.fill >= 0 and weight.kind in kinds])
    sources = {w.name: descent.sources.get(wire.storage_key(w.tensor), set()) for w in mine}
    own_prints = {_fingerprint(w.tensor) for w in mine if w.fill < 0}.union(*sources.values())
    their_prints = {_fingerprint(weight.tensor) for weight in theirs if weight.fill < 0}
    theirs = [w for w in theirs if w.fill >= 0 or _fingerprint(w.tensor) not in own_prints]
    mine = [
        weight
        for weight in mine
        if weight.fill >= 0
        or not (sources[weight.name] or _fingerprint(weight.tensor) in their_prints)
    ]

    by_name = {weight.name: weight for weight in theirs}
    unnamed = []
    for weight in mine:
        if weight.name in by_name and _copy(by_name[weight.name], weight):
            del by_name[weight.name]
        else:
            unnamed.append(weight)
    unused = _by_shape([*by_name.values()])
    for shape, targets in _by_shape(unnamed).items():
        for source, target in _in_pairs(unused[shape], targets):
            _copy(source, target)


def _named(model: Any) -> list[Weight]:
    if not isinstance(model, torch.nn.Module):
        return []
    found = [Weight(name, tensor, _fill(tensor), True) for name, tensor in model.named_parameters()]
    found += [Weight(name, tensor, -1, False) for name, tensor in model.named_buffers()]
    return [weight for weight in found if weight.tensor.is_floating_point()]


def _fill(tensor: Any) -> int:
    first = float(tensor.flatten()[0]) if tensor.numel() else -1
    return int(first) if first in (0, 1) and (tensor == first).all() else -1


def _vary(weights: list[Weight]) -> None:
    """Size and value decide the new values, so two models agree whatever their names and order."""
    for weight in weights:
        size, fill = weight.kind
        noise = torch.rand(size, generator=torch.Generator().manual_seed(2 * size + fill)) - 0.5
        weight.tensor.add_(noise.view(weight.tensor.shape))


def _fingerprint(tensor: Any) -> tuple[int, int]:
    bits = tensor.detach().float().contiguous().view(-1).view(torch.int32)
    return bits.numel(), int(bits.sum(dtype=torch.int32))


def _by_shape(weights: list[Weight]) -> dict[tuple[int, ...], list[Weight]]:
    groups = defaultdict(list)
    for weight in weights:
        if weight.is_parameter:
            is_matrix = len(weight.shape) == 2  # it may be kept transposed
            groups[tuple(sorted(weight.shape)) if is_matrix else weight.shape].append(weight)
    return groups


def _in_pairs(sources: list[Weight], targets: list[Weight]) -> list[tuple[Weight, Weight]]:
    if len(sources) != len(targets):  # one of the answer's may stand for several
        return []
    by_fill = [sorted(side, key=lambda weight: weight.fill) for side in (sources, targets)]
    if all(a.fill == b.fill for a, b in zip(*by_fill, strict=True)):
        sources, targets = by_fill
    return [*zip(sources, targets, strict=True)]


def _copy(source: Weight, target: Weight) -> bool:
    values = source.tensor.reshape(source.shape)
    if source.shape != target.shape and len(source.shape) == 2:
        values = values.t()
    if values.shape != target.shape or not math.prod(values.shape):
        return False
    target.tensor.copy_(values.reshape(target.tensor.shape))
    return True
