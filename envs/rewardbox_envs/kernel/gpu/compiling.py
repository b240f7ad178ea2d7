"""Compiling and assembling an answer's kernels for a GPU that has not been opened yet."""

from typing import Any

from triton.backends.nvidia.compiler import CUDABackend
from triton.runtime.errors import OutOfResources

from rewardbox_envs.kernel.exchange import wire
from rewardbox_envs.kernel.runner import launching
from rewardbox_envs.kernel.runner.lowering import PASSED_OVER, Lowerer, compile_failure
from rewardbox_envs.kernel.runner.replay import Launch, Variant
from rewardbox_envs.kernel.targets import Target


class Compiler:
    """Triton keeps each kernel that it has compiled, and finds it again at the launch."""

    def __init__(self, target: Target, lowerer: Lowerer) -> None:
        self._target, self._lowerer = target, lowerer
        self._passed_over: dict[tuple[Any, str], Exception] = {}
        _stop_early_past(target.shared_bytes)

    def compile(self, launch: Launch) -> None:
        """Raises unless at least one variant compiles."""
        for variant in filter(self.is_usable, launch.variants):
            try:
                self._lowerer.simulation_of(variant)  # it is quick, and refuses too many threads
                launching.check(variant, self._target, self._lowerer)
            except PASSED_OVER as error:
                self._passed_over[_config_of(variant)] = error
            except Exception as error:
                raise compile_failure(variant.kernel, error) from None
        if not any(map(self.is_usable, launch.variants)):
            last = launch.variants[-1]
            raise compile_failure(last.kernel, self._passed_over[_config_of(last)])

    def is_usable(self, variant: Variant) -> bool:
        return _config_of(variant) not in self._passed_over


def _config_of(variant: Variant) -> tuple[Any, str]:
    """It is the same whether the tensors are on the host or on the device."""
    arguments = wire.leaves(variant.arguments)
    return variant.kernel, str([getattr(value, "dtype", value) for value in arguments])


def _stop_early_past(shared_bytes: int) -> None:
    """Triton would find out only at the launch, and the largest tiles take minutes to assemble."""
    make_ptx = CUDABackend.make_ptx

    def checked(backend: Any, source: str, metadata: dict[str, Any], *rest: Any) -> Any:
        if metadata["shared"] > shared_bytes:
            raise OutOfResources(metadata["shared"], shared_bytes, "shared memory")
        return make_ptx(backend, source, metadata, *rest)

    CUDABackend.make_ptx = checked
