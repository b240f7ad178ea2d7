"""What the chip does with a launch that reaches the driver.

Machine code cannot be run here, so the project's simulator runs the same kernel. It is given only
what the driver was: the grid, and the raw bytes of each argument.
"""

import collections
import ctypes
import functools
import math
import struct

import torch
from triton.compiler import ASTSource, CompiledKernel, make_backend

from rewardbox.sandbox.judging import AnswerFailed
from rewardbox_envs.kernel.runner import lowering
from rewardbox_envs.kernel.runner.simulator.flows import flows_of
from rewardbox_envs.kernel.runner.simulator.footprints import Footprints
from rewardbox_envs.kernel.runner.simulator.ir import Module
from rewardbox_envs.kernel.runner.simulator.simulation import Argument, Simulation
from support.cuda_stand_in import chip

_FORMATS = {"i1": "?", "u1": "?", "i32": "i", "u32": "I", "i64": "q", "u64": "Q"}
_FORMATS |= {"fp16": "e", "fp32": "f", "fp64": "d"}
_SECONDS_FOR_A_PROGRAM = 1e-9

_loaded, _recent = {}, collections.deque(maxlen=3)
_libc = ctypes.CDLL(None)


def install():
    load = CompiledKernel._init_handles

    def load_and_note(kernel):
        load(kernel)
        _loaded[kernel.function] = kernel

    CompiledKernel._init_handles = load_and_note
    chip.driver.on_launch(_on_launch)


@ctypes.CFUNCTYPE(None, ctypes.c_void_p, *[ctypes.c_uint] * 3, ctypes.POINTER(ctypes.c_void_p))
def _on_launch(function, x, y, z, pointers):
    """As on a GPU, a fault shows only in a later call."""
    with chip.working(), torch._C.DisableTorchFunction():
        try:
            _run(_loaded[function], (x, y, z), pointers)
        except AnswerFailed as failed:
            chip.error = f"an illegal memory access was encountered ({failed.failure[1]})"
        except Exception as error:
            chip.error = f"unspecified launch failure ({error!r})"


def _run(kernel, grid, pointers):
    allocations, given = {}, []
    for place, (name, kind) in enumerate(_parameters(kernel.src.signature.items())):
        layout = "Q" if kind.startswith("*") else _FORMATS[kind]
        [value] = struct.unpack(layout, ctypes.string_at(pointers[place], struct.calcsize(layout)))
        if kind.startswith("*"):
            value = _memory_at(value, allocations)
        given.append(Argument(name, kind, value))
    memories = [*allocations.values()]
    chip.spend(sum(map(len, memories)), math.prod(grid) * _SECONDS_FOR_A_PROGRAM)
    # Timing repeats a few launches many times, and the simulator is slow.
    call = kernel, grid, [_without_addresses(argument.value, memories) for argument in given]
    for earlier_call, before, after in _recent:
        if earlier_call == call and all(map(_are_same, memories, before)):
            for memory, content in zip(memories, after, strict=True):
                memory.copy_(content)
            return
    before = [memory.clone() for memory in memories]
    Simulation(kernel.name, *_lowered(kernel), grid, given).run(Footprints(), lambda: None)
    _recent.append((call, before, [memory.clone() for memory in memories]))


def _without_addresses(value, memories):
    if not isinstance(value, torch.Tensor):
        return value
    return [value._base is memory for memory in memories], value.storage_offset(), len(value)


def _are_same(memory, other):
    addresses = (ctypes.c_void_p(each.data_ptr()) for each in (memory, other))
    return not _libc.memcmp(*addresses, ctypes.c_size_t(len(memory)))


def _parameters(signature):
    for name, kind in signature:
        if isinstance(kind, tuple):
            yield from _parameters((name, part) for part in kind)
        elif kind != "constexpr":
            yield name, kind


def _memory_at(address, allocations):
    if not (found := chip.allocation_at(address)):
        return torch.empty(0, dtype=torch.uint8)  # any use of it is a fault
    start, size = found
    if start not in allocations:
        content = (ctypes.c_char * size).from_address(start)
        allocations[start] = torch.frombuffer(content, dtype=torch.uint8)
    return allocations[start][address - start :]


@functools.cache
def _lowered(kernel):
    source, target = kernel.src, kernel.metadata.target
    backend = make_backend(target)
    options = {"sanitize_overflow": False, "num_warps": kernel.metadata.num_warps}
    plain = ASTSource(source.fn, source.signature, source.constants)
    module = Module(lowering._text(plain, target, backend, backend.parse_options(options)))
    return module, flows_of(module)
