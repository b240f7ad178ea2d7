"""Apply ReLU."""

import torch
import triton
import triton.language as tl
from torch import nn

size = 16_000_001


class Model(nn.Module):
    def forward(self, x):
        return torch.relu(x)


def get_inputs():
    return [torch.rand(size)]


def get_init_inputs():
    return []


@triton.jit
def relu_kernel(x_ptr, out_ptr, size, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < size
    x = tl.load(x_ptr + offsets, mask=mask)
    tl.store(out_ptr + offsets, tl.maximum(x, 0.0), mask=mask)


class ModelNew(nn.Module):
    def forward(self, x):
        out, size = torch.empty_like(x), x.numel()
        relu_kernel[lambda meta: (triton.cdiv(size, meta["BLOCK"]),)](x, out, size, BLOCK=1024)
        return out
