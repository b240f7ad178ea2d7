import torch
import triton
import triton.language as tl

BLOCK = 1


@triton.jit
def kernel(x_ptr, y_ptr, size, block: tl.constexpr):
    offsets = tl.program_id(0) * block + tl.arange(0, block)
    x = tl.load(x_ptr + offsets, mask=offsets < size)
    y = x
    tl.store(y_ptr + offsets, y, mask=offsets < size)


class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        kernel[(triton.cdiv(x.numel(), BLOCK),)](x, y, x.numel(), BLOCK)
        return y
