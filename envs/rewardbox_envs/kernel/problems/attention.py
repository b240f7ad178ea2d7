"""Compute causal scaled dot-product attention."""

import torch
import triton
import triton.language as tl
from torch import nn

batch_size = 64
length = 1000
width = 64


class Model(nn.Module):
    def forward(self, q, k, v):
        return nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)


def get_inputs():
    return [
        torch.rand(batch_size, length, width),
        torch.rand(batch_size, length, width),
        torch.rand(batch_size, length, width),
    ]


def get_init_inputs():
    return []


@triton.jit
def attention_kernel(
    q_ptr, k_ptr, v_ptr, out_ptr, length, scale, WIDTH: tl.constexpr, BLOCK: tl.constexpr
):
    base = tl.program_id(1) * length * WIDTH + tl.arange(0, WIDTH)[None, :]
    rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)[:, None]
    q = tl.load(q_ptr + base + rows * WIDTH, mask=rows < length, other=0.0) * scale
    largest = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    out = tl.zeros((BLOCK, WIDTH), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * BLOCK, BLOCK):
        keys = start + tl.arange(0, BLOCK)
        k = tl.load(k_ptr + base + keys[:, None] * WIDTH, mask=keys[:, None] < length, other=0.0)
        v = tl.load(v_ptr + base + keys[:, None] * WIDTH, mask=keys[:, None] < length, other=0.0)
        scores = tl.where(keys[None, :] <= rows, tl.dot(q, tl.trans(k)), -float("inf"))
        new_largest = tl.maximum(largest, tl.max(scores, 1))
        weights, fade = tl.exp(scores - new_largest[:, None]), tl.exp(largest - new_largest)
        total = total * fade + tl.sum(weights, 1)
        out = out * fade[:, None] + tl.dot(weights, v)
        largest = new_largest
    tl.store(out_ptr + base + rows * WIDTH, out / total[:, None], mask=rows < length)


class ModelNew(nn.Module):
    def forward(self, q, k, v):
        batch_size, length, width = q.shape
        out, grid = torch.empty_like(q), (triton.cdiv(length, 32), batch_size)
        attention_kernel[grid](q, k, v, out, length, width**-0.5, WIDTH=width, BLOCK=32)
        return out
