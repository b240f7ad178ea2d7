"""Tasks for flash-linear-attention, whose tensors are (batch, length, heads, head size)."""

import torch
from fla.modules.activations import swiglu
from fla.modules.conv.causal_conv1d import causal_conv1d
from fla.modules.fused_cross_entropy import cross_entropy_loss
from fla.modules.fused_norm_gate import rms_norm_gated
from fla.modules.l2norm import l2norm
from fla.modules.rotary import rotary_embedding
from fla.ops.attn.parallel import parallel_attn
from fla.ops.gated_delta_rule.chunk import chunk_gated_delta_rule
from fla.ops.gated_delta_rule.fused_recurrent import fused_recurrent_gated_delta_rule
from fla.ops.gla.chunk import chunk_gla
from fla.ops.hgrn.chunk import chunk_hgrn
from fla.ops.kda.gate import fused_kda_gate
from fla.ops.utils.cumsum import chunk_global_cumsum
from torch.nn import functional

from benchmarks.agreement.experts.wrappers.shared import (
    delta_rule_inputs,
    gated_delta_rule,
    rotated,
    with_gradients,
)


def gated_rms_norm():
    tokens, width = 8192, 512

    def get_inputs():
        return [torch.randn(tokens, width), torch.randn(tokens, width), torch.randn(width)]

    def reference(x, gate, weight):
        return functional.rms_norm(x, weight.shape, weight, 1e-6) * functional.silu(gate)

    def expert(x, gate, weight):
        return rms_norm_gated(x, gate, weight, None, eps=1e-6)


def l2_norm_backward():
    tokens, width = 32768, 128

    def get_inputs():
        return [torch.randn(tokens, width), torch.randn(tokens, width)]

    def reference(*inputs):
        return with_gradients(lambda x: x * (x.square().sum(-1, True) + 1e-6).rsqrt(), *inputs)

    def expert(*inputs):
        return with_gradients(l2norm, *inputs)


def cross_entropy_with_soft_cap():
    tokens, vocabulary = 4096, 32000

    def get_inputs():
        return [torch.randn(tokens, vocabulary), torch.randint(0, vocabulary, (tokens,))]

    def reference(logits, target):
        return functional.cross_entropy(5 * (logits / 5).tanh(), target, reduction="none")

    def expert(logits, target):
        return cross_entropy_loss(logits, target, logit_softcapping=5.0)[0]


def rope():
    batch_size, length, heads, head_size = 4, 2048, 8, 128

    def get_inputs():
        angles = torch.randn(length, head_size // 2)
        return [torch.randn(batch_size, length, heads, head_size), angles.cos(), angles.sin()]

    def get_init_inputs():
        return [head_size]

    def reference(x, cos, sin):
        return rotated(x, cos[:, None], sin[:, None])

    def expert(x, cos, sin):
        return rotary_embedding(x, cos, sin)


def swish_gate():
    tokens, width = 4096, 11008

    def get_inputs():
        return [torch.randn(tokens, width).bfloat16() for _ in range(2)]

    def reference(gate, up):
        return functional.silu(gate) * up

    def expert(gate, up):
        return swiglu(gate, up)


def softplus_gate_in_assembly():
    tokens, heads, head_size = 8192, 8, 128

    def get_inputs():
        return [torch.randn(tokens, heads, head_size), torch.randn(heads)]

    def reference(gate, log_rate):
        return -log_rate.exp()[:, None] * functional.softplus(gate)

    def expert(gate, log_rate):
        return fused_kda_gate(gate, log_rate)


def short_convolution():
    batch_size, length, width = 4, 2048, 1024

    def get_inputs():
        return [torch.randn(batch_size, length, width), torch.randn(width, 4), torch.randn(width)]

    def reference(x, weight, bias):
        padded = functional.pad(x.mT, (weight.shape[1] - 1, 0))
        mixed = functional.conv1d(padded, weight[:, None], bias, groups=x.shape[-1])
        return functional.silu(mixed).mT

    def expert(x, weight, bias):
        return causal_conv1d(x, weight, bias, activation="silu")[0]


def cumulative_sum():
    batch_size, length, heads, head_size = 4, 2048, 4, 64

    def get_inputs():
        return [torch.randn(batch_size, length, heads, head_size)]

    def reference(x):
        return x.cumsum(1)

    def expert(x):
        return chunk_global_cumsum(x)


def gated_scan():
    batch_size, length, width = 4, 512, 1024

    def get_inputs():
        x, gate = torch.randn(batch_size, length, width), torch.randn(batch_size, length, width)
        return [x, functional.logsigmoid(gate)]

    def reference(x, gate):
        states = [torch.zeros_like(x[:, 0])]
        for step in range(x.shape[1]):
            states.append(states[-1] * gate[:, step].exp() + x[:, step])
        return torch.stack(states[1:], 1)

    def expert(x, gate):
        return chunk_hgrn(x, gate)[0]


def causal_attention():
    batch_size, length, heads, head_size = 2, 1024, 2, 64

    def get_inputs():
        return [torch.randn(batch_size, length, heads, head_size).half() for _ in range(3)]

    def get_init_inputs():
        return [head_size]

    def reference(*inputs):
        q, k, v = (each.transpose(1, 2) for each in inputs)
        return functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2)

    def expert(q, k, v):
        return parallel_attn(q, k, v)


def chunked_linear_attention():
    batch_size, length, heads, head_size = 2, 256, 2, 64

    def get_inputs():
        q, k, v, gate = (torch.randn(batch_size, length, heads, head_size) for _ in range(4))
        return [q.half(), k.half(), v.half(), functional.logsigmoid(gate) / 16]

    def get_init_inputs():
        return [head_size]

    def reference(q, k, v, gate):
        decay = gate.cumsum(1)
        scores = torch.einsum("bthd,bshd->bhts", q * decay.exp(), k * (-decay).exp()).tril()
        output = torch.einsum("bhts,bshd->bthd", scores, v.to(scores.dtype))
        return (output * q.shape[-1] ** -0.5).to(v.dtype)

    def expert(q, k, v, gate):
        return chunk_gla(q, k, v, gate)[0]


def chunked_delta_rule():
    batch_size, length, heads, head_size = 2, 256, 2, 64

    def get_inputs():
        return delta_rule_inputs(batch_size, length, heads, head_size)

    def get_init_inputs():
        return [head_size]

    def reference(*inputs):
        return gated_delta_rule(*inputs)

    def expert(*inputs):
        return chunk_gated_delta_rule(*inputs)[0]


def recurrent_delta_rule():
    batch_size, length, heads, head_size = 8, 64, 4, 64

    def get_inputs():
        return delta_rule_inputs(batch_size, length, heads, head_size)

    def get_init_inputs():
        return [head_size]

    def reference(*inputs):
        return gated_delta_rule(*inputs)

    def expert(q, k, v, gate, beta):
        return fused_recurrent_gated_delta_rule(q, k, v, g=gate, beta=beta)[0]
