"""Halve the sum of each row. No model is asked this: it shows whether a machine can judge."""

import torch
import triton
import triton.language as tl
from torch import nn


class Model(nn.Module):
    def forward(self, x):
        return x.sum(dim=1) / 2


def get_inputs():
    return [torch.rand(3, 100)]


def get_init_inputs():
    return []


@triton.jit
def scaled_sum_kernel(x_ptr, out_ptr, width, scale, BLOCK: tl.constexpr):
    row, total = tl.program_id(0), tl.zeros([BLOCK], tl.float32)
    for start in range(0, width, BLOCK):
        columns = start + tl.arange(0, BLOCK)
        total += tl.load(x_ptr + row * width + columns, mask=columns < width, other=0.0)
    tl.store(out_ptr + row, tl.sum(total) * scale)


class ModelNew(nn.Module):
    def forward(self, x):
        rows, width = x.shape
        out = x.new_empty(rows)
        scaled_sum_kernel[(rows,)](x, out, width, 0.5, BLOCK=64)
        return out
