"""Tasks for tritonbench."""

import torch
from torch.nn import functional
from tritonbench.kernels.triton_fused_attention import attention_opt
from tritonbench.operators.fp8_gemm.tutorial import matmul as matmul_of_float8
from tritonbench.operators.gather_gemv.triton_gather_gemv import triton_gemv_0
from tritonbench.operators.gdpa.gdpa import gdpa
from tritonbench.operators.gemm.persistent_matmul import matmul_persistent
from tritonbench.operators.gemm.triton_matmul import matmul
from tritonbench.operators.gemm.warp_spec_persistent_matmul import (
    blackwell_matmul_descriptor_persistent,
    blackwell_matmul_tma_persistent,
)
from tritonbench.operators.grouped_gemm.kernels import triton_group_gemm_fn
from tritonbench.operators.int4_gemm.kernel import matmul as matmul_of_int4
from tritonbench.operators.layer_norm.tutorial import layer_norm
from tritonbench.operators.mixed_gemm.quantize import quantize_bf16_to_int2
from tritonbench.operators.welford.triton_welford import fused_native_layer_norm

from benchmarks.agreement.experts.wrappers.shared import with_gradients


def tiled_matmul():
    rows, inner, columns = 4096, 1024, 2048

    def get_inputs():
        return [torch.randn(rows, inner).half(), torch.randn(inner, columns).half()]

    def reference(a, b):
        return a @ b

    def expert(a, b):
        return matmul(a, b)


def persistent_matmul():
    rows, inner, columns = 4096, 1024, 2048

    def get_inputs():
        return [torch.randn(rows, inner).half(), torch.randn(inner, columns).half()]

    def reference(a, b):
        return a @ b

    def expert(a, b):
        return matmul_persistent(a, b)


def matmul_with_host_descriptors():
    rows, inner, columns = 4096, 1024, 2048

    def get_inputs():
        return [torch.randn(rows, inner).half(), torch.randn(columns, inner).half()]

    def get_init_inputs():
        return [inner, columns]

    def reference(a, b):
        return a @ b.T

    def expert(a, b):
        return blackwell_matmul_tma_persistent(a, b, warp_specialize=False)


def matmul_with_device_descriptors():
    rows, inner, columns = 4096, 1024, 2048

    def get_inputs():
        return [torch.randn(rows, inner).half(), torch.randn(columns, inner).half()]

    def get_init_inputs():
        return [inner, columns]

    def reference(a, b):
        return a @ b.T

    def expert(a, b):
        return blackwell_matmul_descriptor_persistent(a, b, warp_specialize=False)


def grouped_matmul(max_elements=None):
    def get_inputs():
        return [torch.randn(size, size).half() for size in (256, 128, 256, 128)]

    def reference(a, b, c, d):
        return a @ c, b @ d

    def expert(a, b, c, d):
        return triton_group_gemm_fn([a, b], [c, d])


def float8_matmul():
    rows, inner, columns = 4096, 1024, 2048

    def get_inputs():
        a, b = torch.randn(rows, inner), torch.randn(columns, inner)
        return [a.to(torch.float8_e4m3fn), b.to(torch.float8_e4m3fn)]

    def reference(a, b):
        return a.half() @ b.half().T

    def expert(a, b):
        return matmul_of_float8(a, b.T)


def int4_matmul(max_elements=None):
    def get_inputs():
        packed = torch.randint(-128, 128, (256, 256), dtype=torch.int8)
        return [torch.randn(48, 512).bfloat16(), packed]

    def reference(a, packed):
        return a @ torch.stack([(packed << 4) >> 4, packed >> 4], 1).flatten(0, 1).to(a.dtype)

    def expert(a, packed):
        return matmul_of_int4(a, packed)


def int2_packing():
    rows, columns = 4096, 1024

    def get_inputs():
        return [torch.randint(-2, 2, (rows, columns)).bfloat16()]

    def get_init_inputs():
        return [columns]

    def reference(x):
        a, b, c, d = (x + 2).int().unflatten(1, (-1, 4)).unbind(-1)
        return (a | b << 2 | c << 4 | d << 6).to(torch.int8)

    def expert(x):
        return quantize_bf16_to_int2(x)


def layer_norm_backward_with_locks():
    tokens, width = 4096, 1024

    def get_inputs():
        x, upstream = torch.randn(tokens, width), torch.randn(tokens, width)
        return [upstream, x, torch.randn(width), torch.randn(width)]

    def reference(*inputs):
        return with_gradients(lambda x, w, b: functional.layer_norm(x, w.shape, w, b), *inputs)

    def expert(*inputs):
        return with_gradients(lambda x, w, b: layer_norm(x, w.shape, w, b, 1e-5), *inputs)


def welford_from_inductor():
    tokens, width = 8192, 1024

    def get_inputs():
        return [torch.randn(shape).bfloat16() for shape in (width, width, (tokens, width))]

    def reference(weight, bias, x):
        return functional.layer_norm(x, weight.shape, weight, bias)

    def expert(weight, bias, x):
        return fused_native_layer_norm(weight, bias, x)[0]


def gathered_gemv_from_inductor(max_elements=None):
    def get_inputs():
        weights = torch.randint(-8, 8, (8, 2048, 2048), dtype=torch.int8)
        return [weights, torch.randint(0, 8, (2,)), torch.randn(2048).bfloat16()]

    def reference(weights, chosen, x):
        return weights[chosen].to(x.dtype) @ x

    def expert(weights, chosen, x):
        return triton_gemv_0(weights, chosen, x)[0]


def flash_attention(max_elements=None):
    def get_inputs():
        return [torch.randn(1, 2, 384, 64).bfloat16() for _ in range(3)]

    def reference(q, k, v):
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True)

    def expert(q, k, v):
        return attention_opt(q, k, v, True, q.shape[-1] ** -0.5, "tma")


def gelu_attention_as_an_operator():
    batch_size, length, heads, head_size = 4, 512, 2, 64

    def get_inputs():
        return [(torch.randn(batch_size, length, heads, head_size) / 2).half() for _ in range(3)]

    def get_init_inputs():
        return [head_size]

    def reference(q, k, v):
        scores = functional.gelu(torch.einsum("bthd,bshd->bhts", q, k), approximate="tanh")
        return torch.einsum("bhts,bshd->bthd", scores, v).flatten(0, 1)

    def expert(*inputs):
        count, longest = inputs[0].shape[:2]
        q, k, v = (each.flatten(0, 1) for each in inputs)
        starts = torch.arange(count + 1, dtype=torch.int32, device=q.device) * longest
        layout = starts, starts, longest, longest
        return gdpa(q, k, v, *layout, activation="fast_gelu", enable_tma=True)
