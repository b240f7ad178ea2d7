"""Divide each row by its root mean square, then scale it."""

import torch
import triton
import triton.language as tl
from torch import nn

batch_size = 8192
width = 3001


class Model(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = nn.Parameter(torch.randn(width))

    def forward(self, x):
        return x * torch.rsqrt(x.square().mean(dim=1, keepdim=True) + 1e-6) * self.scale


def get_inputs():
    return [torch.rand(batch_size, width)]


def get_init_inputs():
    return [width]


@triton.jit
def rms_norm_kernel(x_ptr, scale_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=mask, other=0.0)
    normal = x * tl.rsqrt(tl.sum(x * x) / width + 1e-6)
    scale = tl.load(scale_ptr + columns, mask=mask)
    tl.store(out_ptr + row * width + columns, normal * scale, mask=mask)


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = nn.Parameter(torch.randn(width))

    def forward(self, x):
        rows, width = x.shape
        out = torch.empty_like(x)
        rms_norm_kernel[(rows,)](x, self.scale, out, width, BLOCK=triton.next_power_of_2(width))
        return out
