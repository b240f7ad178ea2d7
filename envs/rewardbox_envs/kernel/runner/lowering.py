"""From a kernel and its arguments to Triton IR, by Triton's own compiler."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any

import triton
from triton._C.libtriton import ir
from triton.compiler import ASTSource
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure
from triton.runtime.errors import OutOfResources, PTXASError
from triton.tools.tensor_descriptor import TensorDescriptor

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.exchange import language
from rewardbox_envs.kernel.runner.replay import Variant
from rewardbox_envs.kernel.runner.simulator.flows import Flows, flows_of
from rewardbox_envs.kernel.runner.simulator.ir import Module
from rewardbox_envs.kernel.runner.simulator.simulation import Argument, Simulation

# Like Triton's autotuner, we go on to the next config after one of these.
PASSED_OVER = (OutOfResources, CompileTimeAssertionFailure, PTXASError)

_MOST_THREADS = 1024
# For this one, the compiler turns tensor descriptors into plain loads and stores.
_CAPABILITY_WITHOUT_DESCRIPTORS = 80


class Lowerer:
    """Compiles each kernel once for each signature.

    Attributes:
        texts: The IR so far, by kernel and signature. A later process can start from these.
    """

    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = texts
        self._read: dict[str, tuple[Module, Flows]] = {}

    def simulation_of(self, variant: Variant, *, keeps_descriptors: bool = False) -> Simulation:
        """Raises what Triton's autotuner would pass over, or else `AnswerFailed`.

        One that keeps its descriptors, as the target does, can only be surveyed.
        """
        kernel, grid, arguments, pointed, _ = variant
        try:
            unchecked = arguments | {"sanitize_overflow": False}
            key, given = self._lower(kernel, unchecked, keeps_descriptors)
        except (OutOfResources, CompileTimeAssertionFailure):
            raise
        except Exception as error:
            raise compile_failure(kernel, error) from None
        if key not in self._read:
            module = Module(self.texts[key])
            self._read[key] = module, flows_of(module)
        return Simulation(kernel.__name__, *self._read[key], grid, given, pointed)

    def _lower(
        self, kernel: Any, arguments: dict[str, Any], keeps_descriptors: bool
    ) -> tuple[str, list[Argument]]:
        device = triton.runtime.driver.active.get_current_device()
        *_, target, backend, bind = kernel.device_caches[device]
        bound, kinds, rest = bind(**arguments)
        options, signature, constants, _ = kernel._pack_args(backend, arguments, bound, kinds, rest)
        if (threads := 32 * options.num_warps) > _MOST_THREADS:
            raise OutOfResources(threads, _MOST_THREADS, f"threads in `{kernel.__name__}`")
        key = f"{kernel.cache_key} {signature} {constants} {keeps_descriptors}"
        if key not in self.texts:
            source = ASTSource(kernel, signature, constants)
            self.texts[key] = _text(source, target, backend, options, keeps_descriptors)
        given = (_flat(name, signature[name], bound[name], keeps_descriptors) for name in signature)
        return key, [*itertools.chain(*given)]


def starting_at(place: int, variants: list[Variant]) -> list[Variant]:
    place %= len(variants)
    return variants[place:] + variants[:place]


def first_that_fits(variants: list[Variant], launch: Callable[[Variant], None]) -> Variant:
    """Launch each until one is not passed over. The last one's failure is raised."""
    *earlier, last = variants
    for variant in earlier:
        with contextlib.suppress(*PASSED_OVER):
            launch(variant)
            return variant
    launch(last)
    return last


def compile_failure(kernel: Any, error: BaseException) -> AnswerFailed:
    place = ""
    while isinstance(error, CompilationError):
        lines = (error.src or "").split("\n")
        if not place and 0 < getattr(error.node, "lineno", 0) <= len(lines):
            number = kernel.starting_line_number + error.node.lineno - 1
            place = f" (line {number})"
        if not error.__cause__:
            break
        error = error.__cause__
    cause = getattr(error, "error_message", None) or f"{type(error).__name__}: {error}"
    if barred := re.search(rf"(\w+){language.DISGUISE}", cause):
        cause = f"`.{barred[1]}` is no part of Triton's language there"
    if undefined := re.search(r"(\w+)'? is not defined", cause):
        cause = getattr(kernel, "refused", {}).get(undefined[1], cause)
    return AnswerFailed("error", f"`{kernel.__name__}` does not compile: {cause:.220}{place}")


def _text(
    source: Any, target: Any, backend: Any, options: Any, keeps_descriptors: bool = False
) -> str:
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    functions = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, functions, backend.get_module_map(), context)
    capability = target.arch if keeps_descriptors else _CAPABILITY_WITHOUT_DESCRIPTORS
    module = backend.make_ttir(module, {}, options, capability)
    # MLIR prints a module in its generic form if it is invalid, as this attribute makes it.
    module.set_attr("generic", ir.builder(context).get_unit_attr())
    return str(module.str())


def _flat(name: str, kind: Any, value: Any, keeps_descriptors: bool) -> Iterator[Argument]:
    if isinstance(kind, tuple):
        for each in zip(kind, value, strict=True):
            yield from _flat(name, *each, keeps_descriptors)
    elif isinstance(value, TensorDescriptor):  # in the parts that the compiler turns it into
        flags = [value.padding == "nan"]
        flags += [value.round_f32_to_tf32] if hasattr(value, "round_f32_to_tf32") else []
        numbers = [("i64", value.shape), ("i64", value.strides), ("i1", flags)]
        numbers = [] if keeps_descriptors else numbers
        numbers += [("i32", value.shape), ("i64", value.strides)]
        yield Argument(name, kind, None if keeps_descriptors else value.base)
        yield from (Argument(name, part, each) for part, values in numbers for each in values)
    elif kind != "constexpr":
        yield Argument(name, kind, value)
