"""What can be learnt of a plan without running it."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any

import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.judges import devices, wire
from rewardbox_envs.kernel.judges.lowering import Lowerer, compile_failure
from rewardbox_envs.kernel.judges.replay import Launch, Replay, Variant
from rewardbox_envs.kernel.judges.simulator.launch import Launch as Simulated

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


def survey(replay: Replay, lowerer: Lowerer, is_thorough: bool) -> dict[str, Any]:
    """A thorough one takes every config, and fails if an address lies outside its tensor.

    Returns:
        `parts`: Each kernel, and each part of one that it runs once, twice, or several times.
        `seconds`: About what one run would take. `turns`: How many runs take every config.
        `reach`: For each input, a bound on the bytes that are read. `unwritten`: Whether the
        kernels cannot fill an output.
    """
    parts, seconds, reach = set(), 0.0, Counter[tuple[int, str]]()
    launches_of = Counter(launch.variants[0].kernel for launch in replay.launches)
    surveyed: Counter[Any] = Counter()
    for launch in replay.launches:
        kernel = launch.variants[0].kernel
        surveyed[kernel] += 1
        if surveyed[kernel] > _MOST_SURVEYED:
            reach.update(_any_access(launch.variants[0].arguments))
            continue
        runnable = _runnable(launch, lowerer)
        found = [each.survey(is_thorough=is_thorough) for each in _first(runnable, is_thorough)]
        parts.add(kernel.__name__)
        for part, count in found[0].counts.items():
            parts.update(f"{kernel.__name__}, {part}: {n}" for n in range(min(count, _SEVERAL)))
        seconds += found[0].seconds * max(1, launches_of[kernel] / _MOST_SURVEYED)
        reach.update({key: min(each.reach.get(key, 0) for each in found) for key in found[0].reach})
    for step in replay.steps:
        reach.update({} if isinstance(step, Launch) else _any_access(step))
    fresh = {*map(wire.storage_key, replay.buffers_of("empty"))}
    outputs = [(wire.storage_key(output), output) for output in replay.results]
    inputs = [(wire.storage_key(buffer), len(buffer)) for buffer in replay.buffers_of("input")]
    return {
        "parts": sorted(parts),
        "seconds": seconds,
        "turns": max((len(distinct(launch.variants)) for launch in replay.launches), default=1),
        "reach": [min(reach[key, "reads"], size) for key, size in inputs],
        "unwritten": any(
            key in fresh and reach[key, "writes"] < min(t.nbytes, t.untyped_storage().nbytes())
            for key, t in outputs
        ),
    }


def uses_input(replay: Replay, lowerer: Lowerer) -> bool:
    """Whether a kernel may write an output from what it read of an input."""
    from_inputs = {*map(wire.storage_key, replay.buffers_of("input"))}
    from_kernels: set[int] = set()
    for step in replay.steps:
        if isinstance(step, Launch):
            launch = next(_runnable(step, lowerer))
            read, written = (
                launch.storages(launch.flows.sources),
                launch.storages(launch.flows.written),
            )
        else:
            read = _storages([step.get("copy"), step.get("given")])
            written = _storages([step.get("into"), step.get("made")])
        if read & from_kernels or (read & from_inputs and isinstance(step, Launch)):
            from_kernels |= written
        if read & from_inputs:
            from_inputs |= written
    return bool(from_kernels & _storages(replay.results))


def compile_for(target: dict[str, Any], replay: Replay) -> None:
    """As far as PTX. The step after that is a program, and rarely refuses anything."""
    devices.use_a_new_cache()
    triton.knobs.language.fp32_default = None  # Triton's own compiles several times faster
    compiled: Counter[Any] = Counter()
    for launch in replay.launches:
        kernel = launch.variants[0].kernel
        compiled[kernel] += 1
        if compiled[kernel] > _MOST_COMPILED:
            continue
        # The autotuner passes over configs that do not fit. Small tiles are quickest to compile.
        needs = _shared_bytes(sorted(launch.variants, key=lambda each: -math.prod(each.grid)))
        if not any((last := need) <= target["shared_bytes"] for need in needs):
            raise AnswerFailed(
                "error",
                f"`{kernel.__name__}` needs {last:,} bytes of shared memory, and "
                f"{target['name']} has {target['shared_bytes']:,}",
            )


def _shared_bytes(variants: list[Variant]) -> Iterator[int]:
    for kernel, grid, arguments in variants:
        try:
            yield kernel.run(grid=grid, warmup=True, **arguments).metadata.shared
        except CompileTimeAssertionFailure:
            continue
        except Exception as error:
            raise compile_failure(kernel, error) from None


def _runnable(launch: Launch, lowerer: Lowerer) -> Iterator[Simulated]:
    """At least one. The configs that an autotuner would pass over are left out."""
    variants, has_one = distinct(launch.variants), False
    for variant in variants:
        with contextlib.suppress(OutOfResources, CompileTimeAssertionFailure):
            yield lowerer.launch_for(variant)
            has_one = True
    if not has_one:
        yield lowerer.launch_for(variants[0])


def _first(launches: Iterator[Simulated], takes_all: bool) -> list[Simulated]:
    return list(launches) if takes_all else [next(launches)]


def _storages(value: Any) -> set[int]:
    return {*map(wire.storage_key, wire.tensors_in(value))}


def _any_access(value: Any) -> dict[tuple[int, str], Any]:
    return {(key, how): math.inf for key in _storages(value) for how in ("reads", "writes")}
