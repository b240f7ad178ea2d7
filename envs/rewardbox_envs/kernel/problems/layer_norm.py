"""Normalise each row, then scale and shift it."""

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
        self.shift = nn.Parameter(torch.randn(width))

    def forward(self, x):
        return nn.functional.layer_norm(x, self.scale.shape, self.scale, self.shift)


def get_inputs():
    return [torch.rand(batch_size, width)]


def get_init_inputs():
    return [width]


@triton.jit
def layer_norm_kernel(x_ptr, scale_ptr, shift_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=mask, other=0.0)
    centred = tl.where(mask, x - tl.sum(x) / width, 0.0)
    normal = centred * tl.rsqrt(tl.sum(centred * centred) / width + 1e-5)
    scale, shift = tl.load(scale_ptr + columns, mask=mask), tl.load(shift_ptr + columns, mask=mask)
    tl.store(out_ptr + row * width + columns, normal * scale + shift, mask=mask)


class ModelNew(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.scale = nn.Parameter(torch.randn(width))
        self.shift = nn.Parameter(torch.randn(width))

    def forward(self, x):
        rows, width = x.shape
        out = torch.empty_like(x)
        layer_norm_kernel[(rows,)](
            x, self.scale, self.shift, out, width, BLOCK=triton.next_power_of_2(width)
        )
        return out
