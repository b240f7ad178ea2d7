"""Tasks for Liger-Kernel."""

import torch
from liger_kernel.ops.cross_entropy import LigerCrossEntropyFunction
from liger_kernel.ops.fused_linear_cross_entropy import LigerFusedLinearCrossEntropyFunction
from liger_kernel.ops.fused_moe import LigerFusedMoEFunction
from liger_kernel.ops.geglu import LigerGELUMulFunction
from liger_kernel.ops.group_norm import LigerGroupNormFunction
from liger_kernel.ops.jsd import LigerJSDFunction
from liger_kernel.ops.kl_div import LigerKLDivLossFunction
from liger_kernel.ops.layer_norm import LigerLayerNormFunction
from liger_kernel.ops.rms_norm import LigerRMSNormFunction
from liger_kernel.ops.rope import LigerRopeFunction
from liger_kernel.ops.sparsemax import LigerSparsemaxFunction
from liger_kernel.ops.swiglu import LigerSiLUMulFunction
from torch import nn
from torch.nn import functional

from benchmarks.agreement.experts.wrappers.shared import rotated, with_gradients


def rms_norm():
    batch_size, length, width = 4, 2048, 4096

    def get_inputs():
        return [torch.randn(batch_size, length, width).bfloat16()]

    def get_init_inputs():
        return [width]

    class Model(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(width, dtype=torch.bfloat16))

        def forward(self, x):
            return functional.rms_norm(x, self.weight.shape, self.weight, 1e-6)

    class ModelNew(nn.Module):
        def __init__(self, width):
            super().__init__()
            self.weight = nn.Parameter(torch.ones(width, dtype=torch.bfloat16))

        def forward(self, x):
            return LigerRMSNormFunction.apply(x, self.weight, 1e-6)


def layer_norm_backward(hybrid=True):
    tokens, width = 8192, 1024

    def get_inputs():
        x, upstream = torch.randn(tokens, width), torch.randn(tokens, width)
        return [upstream, x, torch.randn(width), torch.randn(width)]

    def reference(*inputs):
        return with_gradients(lambda x, w, b: functional.layer_norm(x, w.shape, w, b), *inputs)

    def expert(*inputs):
        return with_gradients(lambda x, w, b: LigerLayerNormFunction.apply(x, w, b, 1e-5), *inputs)


def group_norm():
    batch_size, channels, length = 16, 128, 4096

    def get_inputs():
        x = torch.randn(batch_size, channels, length)
        return [x, torch.randn(channels), torch.randn(channels)]

    def reference(x, weight, bias):
        return functional.group_norm(x, 4, weight, bias, 1e-6)

    def expert(x, weight, bias):
        return LigerGroupNormFunction.apply(x, weight, bias, x.shape[1], 4, 1e-6)


def cross_entropy():
    tokens, vocabulary = 4096, 32000

    def get_inputs():
        return [torch.randn(tokens, vocabulary), torch.randint(0, vocabulary, (tokens,))]

    def reference(logits, target):
        return functional.cross_entropy(logits, target, label_smoothing=0.1)

    def expert(logits, target):
        return LigerCrossEntropyFunction.apply(logits.clone(), target, None, -100, 0.0, 0.1)[0]


def fused_linear_cross_entropy(hybrid=True):
    tokens, width, vocabulary = 4096, 1024, 32000

    def get_inputs():
        x, weight = torch.randn(tokens, width), torch.randn(vocabulary, width) * 0.05
        return [x, weight, torch.randint(0, vocabulary, (tokens,))]

    def reference(x, weight, target):
        return functional.cross_entropy(x @ weight.T, target)

    def expert(x, weight, target):
        return LigerFusedLinearCrossEntropyFunction.apply(x, weight, target)[0]


def swiglu_backward():
    tokens, width = 4096, 11008

    def get_inputs():
        return [torch.randn(tokens, width).bfloat16() for _ in range(3)]

    def reference(*inputs):
        return with_gradients(lambda gate, up: functional.silu(gate) * up, *inputs)

    def expert(*inputs):
        return with_gradients(LigerSiLUMulFunction.apply, *inputs)


def geglu():
    tokens, width = 4096, 14336

    def get_inputs():
        return [torch.randn(tokens, width).bfloat16() for _ in range(2)]

    def reference(gate, up):
        return functional.gelu(gate, approximate="tanh") * up

    def expert(gate, up):
        return LigerGELUMulFunction.apply(gate, up)


def rope():
    batch_size, heads, key_heads, length, head_size = 4, 8, 2, 2048, 128

    def get_inputs():
        q = torch.randn(batch_size, heads, length, head_size)
        k = torch.randn(batch_size, key_heads, length, head_size)
        angles = torch.randn(1, length, head_size)[..., ::2].repeat(1, 1, 2)
        return [q, k, angles.cos(), angles.sin()]

    def get_init_inputs():
        return [head_size]

    def reference(q, k, cos, sin):
        cos, sin = cos.chunk(2, -1)[0], sin.chunk(2, -1)[0]
        return rotated(q, cos, sin), rotated(k, cos, sin)

    def expert(q, k, cos, sin):
        return LigerRopeFunction.apply(q, k, cos, sin)


def kl_divergence():
    tokens, vocabulary = 4096, 32000

    def get_inputs():
        student, teacher = torch.randn(tokens, vocabulary), torch.randn(tokens, vocabulary)
        return [student.log_softmax(-1), teacher.softmax(-1)]

    def reference(student, teacher):
        return functional.kl_div(student, teacher, reduction="batchmean")

    def expert(student, teacher):
        return LigerKLDivLossFunction.apply(student, teacher)


def jensen_shannon(hybrid=True):
    tokens, vocabulary = 4096, 32000

    def get_inputs():
        return [torch.randn(tokens, vocabulary).log_softmax(-1) for _ in range(2)]

    def reference(student, teacher):
        middle = ((student.exp() + teacher.exp()) / 2).log()
        both = student.exp() * (student - middle) + teacher.exp() * (teacher - middle)
        return both.sum() / (2 * student.shape[0])

    def expert(student, teacher):
        return LigerJSDFunction.apply(student, teacher)


def sparsemax(hybrid=True):
    tokens, width = 8192, 1024

    def get_inputs():
        return [torch.randn(tokens, width)]

    def reference(x):
        ordered = x.sort(-1, descending=True).values
        ranks = torch.arange(1, x.shape[-1] + 1, device=x.device)
        threshold = ((ordered.cumsum(-1) - 1) / ranks).amax(-1, keepdim=True)
        return (x - threshold).clamp(min=0)

    def expert(x):
        return LigerSparsemaxFunction.apply(x, -1)


def mixture_of_experts(hybrid=True):
    tokens, width, inner, groups = 2048, 1024, 512, 8

    def get_inputs():
        x = torch.randn(tokens, width).bfloat16()
        gate, up = torch.randn(groups, inner, width), torch.randn(groups, inner, width)
        gate_and_up = (torch.cat([gate, up], 1) * 0.05).bfloat16()
        down = (torch.randn(groups, width, inner) * 0.05).bfloat16()
        shares, chosen = torch.randn(tokens, groups).softmax(-1).topk(2)
        return [x, gate_and_up, down, chosen.int(), shares.bfloat16()]

    def get_init_inputs():
        return [width, inner]

    def reference(x, gate_and_up, down, chosen, shares):
        gate, up = torch.einsum("tw,eiw->tei", x, gate_and_up).chunk(2, -1)
        outputs = torch.einsum("tei,ewi->tew", functional.silu(gate) * up, down)
        picked = outputs.take_along_dim(chosen.long()[..., None], 1)
        return (picked * shares[..., None]).sum(1)

    def expert(*inputs):
        return LigerFusedMoEFunction.apply(*inputs)
