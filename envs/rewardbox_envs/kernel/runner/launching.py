"""What a GPU would refuse to compile, or to launch."""

import math
import os
import tempfile
from collections import Counter
from typing import Any

import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources
from triton.tools.tensor_descriptor import TensorDescriptor

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.runner.lowering import PASSED_OVER, Lowerer, compile_failure
from rewardbox_envs.kernel.runner.replay import Replay, Variant
from rewardbox_envs.kernel.targets import Target

_MOST_COMPILED = 2  # of each kernel's launches
_TENSOR_MEMORY_COLUMNS = 512


def compile_for(target: Target, replay: Replay, lowerer: Lowerer) -> None:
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
        for variant in sorted(launch.variants, key=lambda each: -math.prod(each.grid)):
            try:
                check(variant, target, lowerer)
                break
            except (OutOfResources, CompileTimeAssertionFailure) as error:
                unfit = error
        else:
            if not isinstance(unfit, OutOfResources):
                raise compile_failure(kernel, unfit)
            need = f"needs {unfit.required:,} {unfit.name}, and {target.name} has {unfit.limit:,}"
            raise AnswerFailed("error", f"`{kernel.__name__}` {need}")


def check(variant: Variant, target: Target, lowerer: Lowerer) -> None:
    """Raises what Triton's autotuner would pass over, or else `AnswerFailed`."""
    kernel, name = variant.kernel, variant.kernel.__name__
    for argument, value in variant.arguments.items():
        try:
            if isinstance(value, TensorDescriptor):
                value.__post_init__()
        except (AssertionError, TypeError, ValueError) as error:
            problem = f"`{name}` is given the descriptor `{argument}`, which a GPU refuses"
            raise AnswerFailed("error", f"{problem}: {error!s:.100}") from None
    try:
        needs = kernel.run(grid=variant.grid, warmup=True, **variant.arguments).metadata
    except PASSED_OVER:
        raise
    except Exception as error:
        raise compile_failure(kernel, error) from None
    if needs.shared > target.shared_bytes:
        raise OutOfResources(needs.shared, target.shared_bytes, "bytes of shared memory")
    if (needs.tmem_size or 0) > _TENSOR_MEMORY_COLUMNS:
        raise OutOfResources(needs.tmem_size, _TENSOR_MEMORY_COLUMNS, "columns of tensor memory")
    if needs.global_scratch_size:  # that is where a kernel keeps the descriptors that it makes
        if not variant.has_allocator:
            fix = "call `triton.set_allocator` first"
            raise AnswerFailed("error", f"`{name}` needs scratch memory on {target.name}: {fix}")
        lowerer.simulation_of(variant, keeps_descriptors=True).survey("quick")
