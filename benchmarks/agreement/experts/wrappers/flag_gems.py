"""Tasks for FlagGems. Its pointwise operators are absent, since they write their code to files."""

import torch
from flag_gems.fused.geglu import geglu
from flag_gems.ops.attention import scaled_dot_product_attention
from flag_gems.ops.bmm import bmm
from flag_gems.ops.conv2d import conv2d
from flag_gems.ops.cumsum import cumsum
from flag_gems.ops.embedding import embedding_backward
from flag_gems.ops.group_gemm import group_gemm
from flag_gems.ops.layernorm import layer_norm
from flag_gems.ops.max import max_dim
from flag_gems.ops.per_token_group_quant_fp8 import per_token_group_quant_fp8
from flag_gems.ops.softmax import softmax
from flag_gems.ops.topk import topk
from flag_gems.ops.var_mean import var_mean
from flag_gems.runtime.backend._nvidia.hopper.ops.mm import mm
from torch.nn import functional


def row_softmax():
    tokens, width = 4096, 16384

    def get_inputs():
        return [torch.randn(tokens, width)]

    def reference(x):
        return x.softmax(-1)

    def expert(x):
        return softmax(x, -1)


def layer_normalisation():
    tokens, width = 4096, 8192

    def get_inputs():
        return [torch.randn(tokens, width), torch.randn(width), torch.randn(width)]

    def reference(x, weight, bias):
        return functional.layer_norm(x, weight.shape, weight, bias)

    def expert(x, weight, bias):
        return layer_norm(x, weight.shape, weight, bias)[0]


def variance_and_mean():
    tokens, width = 4096, 4096

    def get_inputs():
        return [torch.randn(tokens, width)]

    def reference(x):
        return torch.var_mean(x, 1)

    def expert(x):
        return var_mean(x, [1])


def maximum_as_a_named_tuple():
    tokens, width = 4096, 4096

    def get_inputs():
        return [torch.randn(tokens, width)]

    def reference(x):
        return x.max(1)

    def expert(x):
        return max_dim(x, 1)


def cumulative_sum():
    rows, length = 128, 32768

    def get_inputs():
        return [torch.randn(rows, length)]

    def reference(x):
        return x.cumsum(1)

    def expert(x):
        return cumsum(x, 1)


def largest_eight():
    tokens, width = 4096, 256

    def get_inputs():
        return [torch.randn(tokens, width)]

    def reference(x):
        return x.topk(8)

    def expert(x):
        return topk(x, 8)


def geglu_with_libdevice():
    tokens, width = 4096, 4096

    def get_inputs():
        return [torch.randn(tokens, 2 * width)]

    def reference(x):
        gate, up = x.chunk(2, -1)
        return functional.gelu(gate, approximate="tanh") * up

    def expert(x):
        return geglu(x)


def embedding_gradient():
    tokens, width = 8192, 1024

    def get_inputs():
        return [torch.randn(tokens, width), torch.randint(0, 100, (tokens,))]

    def reference(upstream, indices):
        return upstream.new_zeros(100, upstream.shape[1]).index_add(0, indices, upstream)

    def expert(upstream, indices):
        return embedding_backward(upstream, indices, 100)


def float8_quantisation():
    tokens, width = 4096, 4096

    def get_inputs():
        return [torch.randn(tokens, width)]

    def get_init_inputs():
        return [width]

    def reference(x):
        groups = x.unflatten(1, (-1, 64))
        scales = groups.abs().amax(-1) / 448
        scaled = (groups / scales[..., None]).clamp(-448, 448)
        return scaled.flatten(1).to(torch.float8_e4m3fn), scales

    def expert(x):
        return per_token_group_quant_fp8(x, 64)


def batched_matmul():
    batch_size, rows, inner, columns = 16, 512, 256, 1024

    def get_inputs():
        return [torch.randn(batch_size, rows, inner), torch.randn(batch_size, inner, columns)]

    def reference(a, b):
        return a @ b

    def expert(a, b):
        return bmm(a, b)


def matmul_for_hopper():
    rows, inner, columns = 4096, 1024, 2048

    def get_inputs():
        return [torch.randn(rows, inner).half(), torch.randn(inner, columns).half()]

    def reference(a, b):
        return a @ b

    def expert(a, b):
        return mm(a, b)


def grouped_matmul():
    rows, inner, columns = 1024, 512, 1024

    def get_inputs():
        a, b = torch.randn(3, rows, inner), torch.randn(3, inner, columns)
        return [a.bfloat16(), b.bfloat16(), torch.randn(3, rows, columns).bfloat16()]

    def get_init_inputs():
        return [inner, columns]

    def reference(a, b, c):
        return torch.baddbmm(c, a, b).flatten(0, 1)

    def expert(a, b, c):
        (count, m, k), n = a.shape, b.shape[2]
        table = [[m, n, k, group * m, group * k, group * m] for group in range(count)]
        return group_gemm(a.flatten(0, 1), b.flatten(0, 1), c.flatten(0, 1), table, beta=1)


def convolution():
    batch_size, channels, filters, height, width = 16, 32, 64, 64, 64

    def get_inputs():
        x = torch.randn(batch_size, channels, height, width)
        return [x, torch.randn(filters, channels, 3, 3), torch.randn(filters)]

    def reference(x, weight, bias):
        return functional.conv2d(x, weight, bias, padding=1)

    def expert(x, weight, bias):
        return conv2d(x, weight, bias, padding=1)


def causal_attention():
    batch_size, heads, length, head_size = 2, 2, 1024, 64

    def get_inputs():
        return [torch.randn(batch_size, heads, length, head_size).half() for _ in range(3)]

    def get_init_inputs():
        return [head_size]

    def reference(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def expert(q, k, v):
        return scaled_dot_product_attention(q, k, v, is_causal=True)
