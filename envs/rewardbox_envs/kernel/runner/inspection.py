"""What can be learnt of a plan without running it."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.runner import traits
from rewardbox_envs.kernel.runner.lowering import Lowerer
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation

# These choose how a GPU runs a kernel, and not what it computes.
_FOR_THE_HARDWARE = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def distinct(variants: list[Variant]) -> list[Variant]:
    """The variants that can be told apart, with those of the largest tiles first."""
    found: dict[str, Variant] = {}
    for variant in variants:
        found.setdefault(work_key(variant), variant)
    return sorted(found.values(), key=lambda variant: math.prod(variant.grid))


def work_key(variant: Variant) -> str:
    """It is the same for variants of a launch that compute the same things."""
    return f"{variant.grid} {_settings_of(variant)}"


def config_of(launches: list[Launch], taken: dict[int, Variant]) -> str:
    """The settings that were taken, of those that differ between configs."""
    found: dict[str, Any] = {}
    for launch in launches:
        for name, value in _settings_of(taken[launch.number]).items():
            if any(variant.arguments.get(name) != value for variant in launch.variants):
                found.setdefault(name, value)
    return ", ".join(f"{name}={value}" for name, value in found.items())


def _settings_of(variant: Variant) -> dict[str, Any]:
    given = variant.arguments.items()
    return {k: v for k, v in given if not wire.tensors_in(v) and k not in _FOR_THE_HARDWARE}


def computes_from_input(replay: Replay, lowerer: Lowerer, counts_rescaling: bool) -> bool:
    """Whether a kernel may lead from an input to an output."""
    from_inputs = {*map(wire.storage_key, replay.buffers_of("input"))}
    from_kernels: set[int] = set()
    for step in replay.steps:
        computes = False
        if isinstance(step, Launch):
            _, launch = next(runnable(step, lowerer))
            read = launch.storages(launch.flows.sources)
            written = launch.storages(launch.flows.written)
            computes = counts_rescaling or traits.does_more_than_rescale(launch.module)
        else:
            read = wire.storages_in([step.get("copy"), step.get("given")])
            written = wire.storages_in([step.get("into"), step.get("made")])
        if read & from_kernels or (read & from_inputs and computes):
            from_kernels |= written
        if read & from_inputs:
            from_inputs |= written
    return bool(from_kernels & wire.storages_in(replay.results))


def runnable(launch: Launch, lowerer: Lowerer) -> Iterator[tuple[Variant, Simulation]]:
    """At least one. The configs that an autotuner would pass over are left out."""
    variants, has_one = distinct(launch.variants), False
    for variant in variants:
        with contextlib.suppress(OutOfResources, CompileTimeAssertionFailure):
            yield variant, lowerer.simulation_of(variant)
            has_one = True
    if not has_one:
        yield variants[0], lowerer.simulation_of(variants[0])
