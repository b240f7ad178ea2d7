"""Varying the parameters that start as all ones or all zeros, so that they cannot be ignored."""

from typing import Any

import torch


def of(model: Any) -> list[Any]:
    return [*model.parameters()] if isinstance(model, torch.nn.Module) else []


def uniform_kinds(model: Any) -> list[list[Any]]:
    return [kind for kind in map(_kind, of(model)) if kind]


def vary(model: Any, kinds: list[list[Any]]) -> None:
    """Size and value decide the new values, so two models agree whatever their names and order."""
    for parameter in of(model):
        if (kind := _kind(parameter)) in kinds:
            generator = torch.Generator().manual_seed(2 * kind[0] + int(kind[1]))
            noise = torch.rand(kind[0], generator=generator) - 0.5
            parameter.add_(noise.view(parameter.shape))


def _kind(parameter: Any) -> list[Any]:
    values = (0, 1) if parameter.is_floating_point() else ()
    return next(([parameter.numel(), value] for value in values if (parameter == value).all()), [])
