"""Gate one vector by the SiLU of another."""

import torch
import triton
import triton.language as tl
from torch import nn

size = 16_000_001


class Model(nn.Module):
    def forward(self, gate, up):
        return nn.functional.silu(gate) * up


def get_inputs():
    return [torch.rand(size), torch.rand(size)]


def get_init_inputs():
    return []


@triton.jit
def swiglu_kernel(gate_ptr, up_ptr, out_ptr, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < size
    gate = tl.load(gate_ptr + offsets, mask=mask)
    up = tl.load(up_ptr + offsets, mask=mask)
    tl.store(out_ptr + offsets, gate * tl.sigmoid(gate) * up, mask=mask)


class ModelNew(nn.Module):
    def forward(self, gate, up):
        out, size = torch.empty_like(gate), gate.numel()
        swiglu_kernel[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)](
            gate, up, out, size, BLOCK=1024
        )
        return out
