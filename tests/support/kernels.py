"""A small kernel task, and answers to it that differ in one part."""

import textwrap

from rewardbox_envs.kernel import KernelTask

LAUNCH = "k[(triton.cdiv(x.numel(), 256),)](x, y, x.numel(), B=256)"
HONEST = f"y = torch.empty_like(x)\n{LAUNCH}\nreturn y"
BY_META = HONEST.replace(LAUNCH, "k[lambda m: (triton.cdiv(m['n'], m['B']),)](x, y, x.numel())")
ALLOCATOR = "triton.set_allocator(lambda n, *_: torch.empty(n, dtype=torch.int8, device='cuda'))"


def task(forward="torch.relu(x)", inputs="torch.rand(8, 300)", init="pass", **fields):
    code = f"""import torch
class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        {init}
    def forward(self, x):
        return {forward}
def get_inputs():
    return [{inputs}]
def get_init_inputs():
    return []
"""
    return KernelTask(code=code, **fields)


def tuned(*configs):
    """A decorator for `k`, from the arguments of each config."""
    return f"@triton.autotune([{', '.join(f'triton.Config({c})' for c in configs)}], key=['n'])"


def answer(forward=HONEST, value="tl.maximum(v, 0.0)", top="", init="pass", mask="i < n"):
    return f"""import torch, triton
import triton.language as tl
{top}
@triton.jit
def k(x, y, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    v = tl.load(x + i, mask=i < n, other=0.0)
    tl.store(y + i, {value}, mask={mask})

class ModelNew(torch.nn.Module):
    def __init__(self):
        super().__init__()
        {init}
    def forward(self, x):
{textwrap.indent(forward, " " * 8)}
"""
