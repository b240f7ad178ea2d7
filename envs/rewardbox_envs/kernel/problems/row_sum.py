"""Sum each row."""

import torch
import triton
import triton.language as tl
from torch import nn

batch_size = 8192
width = 3001


class Model(nn.Module):
    def forward(self, x):
        return x.sum(dim=1)


def get_inputs():
    return [torch.rand(batch_size, width)]


def get_init_inputs():
    return []


@triton.jit
def row_sum_kernel(x_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=mask, other=0.0)
    tl.store(out_ptr + row, tl.sum(x))


class ModelNew(nn.Module):
    def forward(self, x):
        rows, width = x.shape
        out = x.new_empty(rows)
        row_sum_kernel[(rows,)](x, out, width, BLOCK=triton.next_power_of_2(width))
        return out
