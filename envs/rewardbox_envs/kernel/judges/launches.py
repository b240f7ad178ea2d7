"""Recording launches, in the place of making them."""

import itertools
from types import SimpleNamespace
from typing import Any

from triton.runtime.autotuner import Autotuner
from triton.runtime.jit import JITFunction

from rewardbox_envs.kernel.judges.plan import Plan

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
        self.plan = Plan([], [])  # what is launched while the model is built counts for nothing
        self._tries = [dict(zip(tries, c, strict=True)) for c in itertools.product(*tries.values())]
        self._variants: list[dict[str, Any]] | None = None
        JITFunction.run = lambda *args, **kwargs: self._launch(*args, **kwargs)
        Autotuner.run = lambda *args, **kwargs: self._tune(*args, **kwargs)

    def _tune(self, tuner: Any, /, *args: Any, **kwargs: Any) -> None:
        tuner.nargs = dict(zip(tuner.arg_names, args, strict=False))
        configs = tuner.prune_configs(kwargs)[:MAX_CONFIGS]
        tuner.best_config, given = configs[0], tuner.nargs | kwargs
        tuner.pre_hook(given | configs[0].all_kwargs(), reset_only=True)
        if configs[0].pre_hook:
            configs[0].pre_hook(given | configs[0].all_kwargs())
        self._variants = []
        try:
            for config in configs:
                tuner.fn.run(*args, **kwargs, **config.all_kwargs())
            if self._variants:
                self.plan.add(launch=self._variants)
        finally:
            self._variants = None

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

    def _variant(self, kernel: Any, grid: Any, arguments: dict[str, Any]) -> dict[str, Any]:
        sizes = [*map(int, grid(_defaults(kernel) | arguments) if callable(grid) else grid)]
        encode = self.plan.encode
        return {"kernel": encode(kernel), "grid": sizes, "with": encode(arguments)}


def _defaults(kernel: Any) -> dict[str, Any]:
    return {
        parameter.name: parameter.default for parameter in kernel.params if parameter.has_default
    }
