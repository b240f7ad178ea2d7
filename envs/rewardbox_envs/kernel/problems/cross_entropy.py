"""Give each row's cross-entropy loss, from its logits and its label."""

import torch
import triton
import triton.language as tl
from torch import nn

batch_size = 8192
width = 3001


class Model(nn.Module):
    def forward(self, x, labels):
        return nn.functional.cross_entropy(x, labels, reduction="none")


def get_inputs():
    return [torch.rand(batch_size, width), torch.randint(0, width, (batch_size,))]


def get_init_inputs():
    return []


@triton.jit
def cross_entropy_kernel(x_ptr, labels_ptr, out_ptr, width, BLOCK: tl.constexpr):
    row, columns = tl.program_id(0), tl.arange(0, BLOCK)
    mask = columns < width
    x = tl.load(x_ptr + row * width + columns, mask=mask, other=-float("inf"))
    largest = tl.max(x)
    chosen = tl.load(x_ptr + row * width + tl.load(labels_ptr + row))
    tl.store(out_ptr + row, largest + tl.log(tl.sum(tl.exp(x - largest))) - chosen)


class ModelNew(nn.Module):
    def forward(self, x, labels):
        rows, width = x.shape
        out = x.new_empty(rows)
        cross_entropy_kernel[(rows,)](x, labels, out, width, BLOCK=triton.next_power_of_2(width))
        return out
