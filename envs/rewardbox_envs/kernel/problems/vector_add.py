"""Add two vectors."""

import torch
import triton
import triton.language as tl
from torch import nn

size = 16_000_001


class Model(nn.Module):
    def forward(self, x, y):
        return x + y


def get_inputs():
    return [torch.rand(size), torch.rand(size)]


def get_init_inputs():
    return []


@triton.jit
def vector_add_kernel(x_ptr, y_ptr, out_ptr, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < size
    x = tl.load(x_ptr + offsets, mask=mask)
    y = tl.load(y_ptr + offsets, mask=mask)
    tl.store(out_ptr + offsets, x + y, mask=mask)


class ModelNew(nn.Module):
    def forward(self, x, y):
        out, size = torch.empty_like(x), x.numel()
        vector_add_kernel[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)](
            x, y, out, size, BLOCK=1024
        )
        return out
