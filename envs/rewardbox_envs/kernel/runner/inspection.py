"""What can be learnt of a plan without running it."""

import contextlib
import itertools
import math
import os
import tempfile
from collections import Counter
from collections.abc import Iterator
from typing import Any

import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.exchange.replies import Part, Surveyed, Use
from rewardbox_envs.kernel.runner.lowering import Lowerer, compile_failure
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.runner.simulator.simulation import Simulation
from rewardbox_envs.kernel.targets import Target

# These choose how a GPU runs a kernel, and not what it computes.
_FOR_THE_HARDWARE = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_SEVERAL = 3
_MOST_SURVEYED, _MOST_COMPILED = 12, 2  # of each kernel's launches


def distinct(variants: list[Variant]) -> list[Variant]:
    """The variants that can be told apart, with those of the largest tiles first."""
    found: dict[str, Variant] = {}
    for variant in variants:
        found.setdefault(f"{variant.grid} {_settings_of(variant)}", variant)
    return sorted(found.values(), key=lambda variant: math.prod(variant.grid))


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


def survey(replay: Replay, lowerer: Lowerer, is_thorough: bool) -> Surveyed:
    """A thorough one takes every config, and fails if an address lies outside its tensor."""
    parts, seconds = set[Part](), 0.0
    reach: Counter[tuple[int, str]] = Counter()
    uses: list[tuple[Use, Any, str]] = []
    launches_of = Counter(launch.variants[0].kernel for launch in replay.launches)
    surveyed: Counter[Any] = Counter()
    for launch in replay.launches:
        kernel = launch.variants[0].kernel
        surveyed[kernel] += 1
        if surveyed[kernel] > _MOST_SURVEYED:
            reach.update(_any_access(launch.variants[0]))
            continue
        taken = [*itertools.islice(_runnable(launch, lowerer), None if is_thorough else 1)]
        found = [simulation.survey(is_thorough=is_thorough) for _, simulation in taken]
        parts.add((kernel.__name__, "", 0))
        for part, count in found[0].counts.items():
            parts.update((kernel.__name__, part, n) for n in range(min(count, _SEVERAL)))
        seconds += found[0].seconds * max(1, launches_of[kernel] / _MOST_SURVEYED)
        for use, tensor in taken[0][1].uses():
            bounds = [each.reach.get((wire.storage_key(tensor), use[2]), 0) for each in found]
            reach[wire.storage_key(tensor), use[2]] += min(bounds)  # type: ignore[assignment]
            weakest = taken[bounds.index(min(bounds))][0]
            config = config_of([launch], {launch.number: weakest})
            uses.append((use, tensor, f"{weakest.grid}" + (f" under {config}" if config else "")))
    configs = max((len(distinct(launch.variants)) for launch in replay.launches), default=1)
    return Surveyed(sorted(parts), seconds, configs, [*_shortfalls(uses, reach)])


def _shortfalls(
    uses: list[tuple[Use, Any, str]], reach: Counter[tuple[int, str]]
) -> Iterator[tuple[Use, str]]:
    for use, tensor, grid in uses:
        (kernel, name, how), width = use, tensor.element_size()
        most, size = reach[wire.storage_key(tensor), how], tensor.untyped_storage().nbytes()
        if most < size:
            amount = f"at most {int(most) // width:,} of the {size // width:,} elements of `{name}`"
            yield use, f"`{kernel}` {how} {amount}: its loops or its grid {grid} are too short"


def uses_input(replay: Replay, lowerer: Lowerer) -> bool:
    """Whether a kernel may write an output from what it read of an input."""
    from_inputs = {*map(wire.storage_key, replay.buffers_of("input"))}
    from_kernels: set[int] = set()
    for step in replay.steps:
        if isinstance(step, Launch):
            _, launch = next(_runnable(step, lowerer))
            read = launch.storages(launch.flows.sources)
            written = launch.storages(launch.flows.written)
        else:
            read = wire.storages_in([step.get("copy"), step.get("given")])
            written = wire.storages_in([step.get("into"), step.get("made")])
        if read & from_kernels or (read & from_inputs and isinstance(step, Launch)):
            from_kernels |= written
        if read & from_inputs:
            from_inputs |= written
    return bool(from_kernels & wire.storages_in(replay.results))


def compile_for(target: Target, replay: Replay) -> None:
    """As far as PTX. The step after that is a program, and rarely refuses anything."""
    triton.knobs.cache.dir = tempfile.mkdtemp(dir=os.getcwd())
    triton.knobs.language.fp32_default = None  # Triton's own compiles several times faster
    compiled: Counter[Any] = Counter()
    for launch in replay.launches:
        kernel = launch.variants[0].kernel
        compiled[kernel] += 1
        if compiled[kernel] > _MOST_COMPILED:
            continue
        # The autotuner passes over configs that do not fit. Small tiles are quickest to compile.
        needs = _shared_bytes(sorted(launch.variants, key=lambda each: -math.prod(each.grid)))
        if not any((last := need) <= target.shared_bytes for need in needs):
            raise AnswerFailed(
                "error",
                f"`{kernel.__name__}` needs {last:,} bytes of shared memory, and "
                f"{target.name} has {target.shared_bytes:,}",
            )


def _shared_bytes(variants: list[Variant]) -> Iterator[int]:
    for kernel, grid, arguments, *_ in variants:
        try:
            yield kernel.run(grid=grid, warmup=True, **arguments).metadata.shared
        except CompileTimeAssertionFailure:
            continue
        except Exception as error:
            raise compile_failure(kernel, error) from None


def _runnable(launch: Launch, lowerer: Lowerer) -> Iterator[tuple[Variant, Simulation]]:
    """At least one. The configs that an autotuner would pass over are left out."""
    variants, has_one = distinct(launch.variants), False
    for variant in variants:
        with contextlib.suppress(OutOfResources, CompileTimeAssertionFailure):
            yield variant, lowerer.simulation_of(variant)
            has_one = True
    if not has_one:
        yield variants[0], lowerer.simulation_of(variants[0])


def _any_access(value: Any) -> dict[tuple[int, str], Any]:
    return dict.fromkeys(itertools.product(wire.storages_in(value), ("reads", "writes")), math.inf)
