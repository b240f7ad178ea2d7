"""Recording launches, in the place of making them."""

import copy
import itertools
from types import SimpleNamespace
from typing import Any

from triton.runtime import _allocation
from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction
from triton.tools.tensor_descriptor import TensorDescriptor

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.tracer import fake_cuda
from rewardbox_envs.kernel.tracer.plan import Plan

MAX_CONFIGS = 64

_DEFAULT_OPTIONS = {"num_warps": 4, "num_stages": 3}


class Compiled:
    """What `warmup` gives, for code that works out its occupancy before it launches."""

    n_regs, n_spills, metadata = 32, 0, SimpleNamespace(shared=1024)

    def __init__(self, kernel: Any, options: dict[str, Any]) -> None:
        self._kernel, self._options = kernel, options

    def _init_handles(self) -> None:
        pass

    def __getitem__(self, grid: Any) -> Any:
        def launch(*args: Any) -> Any:
            given = self._kernel.arg_names[: len(args)]
            rest = {name: value for name, value in self._options.items() if name not in given}
            return self._kernel[grid](*args, **rest)

        return launch


class Launches:
    """Stands in for Triton's launcher and autotuner. A launch has a variant for each config."""

    def __init__(self, tries: dict[str, list[Any]]) -> None:
        self.plan = Plan([], [])
        self._tries = [dict(zip(tries, c, strict=True)) for c in itertools.product(*tries.values())]
        self._variants: list[list[Any]] | None = None
        JITFunction.run = lambda *args, **kwargs: self._launch(*args, **kwargs)
        Autotuner.run = lambda *args, **kwargs: self._tune(*args, **kwargs)
        TensorDescriptor.__post_init__ = lambda _: None  # the runner asks, at the task's own size

    def _tune(self, tuner: Any, /, *args: Any, **kwargs: Any) -> None:
        """As Triton's own does, it times the configs only for a key that it has not seen."""
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = tuner.prune_configs(kwargs)[:MAX_CONFIGS]
        variants: list[list[Any]] = []
        self._variants = variants
        try:
            for config in configs:
                if twice := kwargs.keys() & config.all_kwargs().keys():
                    raise ValueError(f"`{min(twice)}` is set by both the launch and the autotuner")
                given = tuner.nargs | kwargs | config.all_kwargs()
                if config.pre_hook and any(isinstance(v, TensorDescriptor) for v in given.values()):
                    config.pre_hook(given)  # that is how a config sets a descriptor's block
                tuner.fn.run(*args, **kwargs, **config.all_kwargs())
        finally:
            self._variants = None
        if not variants:
            return
        tuner.best_config, given = configs[0], tuner.nargs | kwargs | configs[0].all_kwargs()
        prepare = configs[0].pre_hook or (lambda given: None)
        key = str([given.get(name) for name in tuner.keys])
        if len(configs) > 1 and key not in tuner.cache:
            tuner.cache[key] = configs[0]
            prepare(given)
            tuner.pre_hook(given)
            self.plan.add(launch=variants, is_rehearsal=True)
            tuner.post_hook(given, exception=None)
            tuner.pre_hook(given, reset_only=True)
        prepare(given)
        self.plan.add(launch=variants)

    def _launch(self, kernel: Any, /, *args: Any, grid: Any, warmup: bool, **kwargs: Any) -> Any:
        given = dict(zip(kernel.arg_names, args, strict=False)) | kwargs
        if len(given) != len(args) + len(kwargs):
            raise TypeError(f"{kernel.__name__} got too many arguments")
        if not warmup:
            variants = [
                self._variant(kernel, grid, given | c) for c in self._changes(kernel, given)
            ]
            if self._variants is None:
                self.plan.add(launch=variants)
            else:
                self._variants += variants
        return Compiled(kernel, kwargs)

    def _changes(self, kernel: Any, given: dict[str, Any]) -> list[dict[str, Any]]:
        """The configs to try. The kernel's own comes first, since the others are held to it."""
        own = _DEFAULT_OPTIONS | _defaults(kernel) | given
        if self._variants is not None or not self._tries[0].keys() <= own.keys():
            return [{}]
        first = {key: own[key] for key in self._tries[0]}
        return [first, *(changes for changes in self._tries if changes != first)]

    def _variant(self, kernel: Any, grid: Any, arguments: dict[str, Any]) -> list[Any]:
        """The fields of a `Variant`."""
        sizes = grid(_defaults(kernel) | arguments) if callable(grid) else grid
        if not all(hasattr(size, "__index__") for size in sizes):
            raise TypeError(f"the grid of `{kernel.__name__}` must hold integers, not {sizes}")
        for name, value in arguments.items():
            if any(map(fake_cuda.is_on_host, wire.tensors_in(value))):
                fix = "make it with `device=`, or as a parameter or a buffer"
                raise ValueError(f"`{kernel.__name__}` is given `{name}` on the CPU: {fix}")
        as_of_now = {
            name: copy.copy(value) if isinstance(value, TensorDescriptor) else value
            for name, value in arguments.items()
        }
        has_allocator = not isinstance(_allocation._allocator.get(), _allocation.NullAllocator)
        pointed = fake_cuda.pointed_at_by(arguments)
        return [kernel, [*map(int, sizes)][:3], as_of_now, pointed, has_allocator]


def _defaults(kernel: Any) -> dict[str, Any]:
    return {
        parameter.name: parameter.default for parameter in kernel.params if parameter.has_default
    }
