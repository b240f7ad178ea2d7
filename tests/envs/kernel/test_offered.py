"""What Triton and torch offer, an answer may use. What the judge lacks, the prompt names."""

import re

import pytest

from rewardbox_envs.kernel.exchange.gaps import Gap
from support.kernels import HONEST, LAUNCH, answer, task

pytestmark = pytest.mark.framework

RELU, ROWS = task(), task(inputs="torch.rand(24, 64)")
WRAPPED = HONEST.replace("\n", "\n    ")
SCALED = task("x * s", "torch.rand(8, 300), torch.rand(())")
SCALED = SCALED.replace(code=SCALED.code.replace("self, x)", "self, x, s)"))
WEIGHT = "self.w = torch.nn.Parameter(torch.randn(8, 300))"
TILES = """import torch, triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

@triton.jit
def k(x, y, m, n):
    {}
    at = [tl.program_id(0) * 16, tl.program_id(1) * 32]
    y.store(at, tl.maximum(x.load(at), 0.0))

class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = out = torch.empty_like(x)
        {}
        k[(triton.cdiv(len(out), 16), triton.cdiv(out.shape[1], 32))](x, y, *out.shape)
        return out
"""
MADE_ON_THE_HOST = TILES.format(
    "", "x, y = (TensorDescriptor.from_tensor(t, [16, 32]) for t in (x, y))"
)
MADE_IN_THE_KERNEL = TILES.format(
    "x, y = tl.make_tensor_descriptor(x, [m, n], [n, 1], [16, 32]), tl.make_tensor_descriptor(y, [m, n], [n, 1], [16, 32])",
    "triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device='cuda'))",
)


def with_top(value, top):
    return answer(value=value, top=top)


OFFERED = {
    "constexpr_function": (
        RELU,
        with_top(
            "tl.maximum(v, low(B))",
            "@triton.constexpr_function\ndef low(b): return min(b, 0) * 1.0",
        ),
    ),
    "a type's attributes": (
        RELU,
        answer(value="tl.maximum(v, 0.0) * (v.dtype.primitive_bitwidth // 32)"),
    ),
    "the decorator's options": (
        RELU,
        answer().replace("@triton.jit", "@triton.jit(do_not_specialize=['n'], noinline=False)"),
    ),
    "a named tuple": (
        RELU,
        with_top(
            "tl.maximum(v, Range(0.0, 1.0).lowest)",
            "import collections\nRange = collections.namedtuple('Range', 'lowest highest')",
        ),
    ),
    "Inductor's helpers": (
        RELU,
        with_top(
            "triton_helpers.maximum(v, 0.0)", "from torch._inductor.runtime import triton_helpers"
        ),
    ),
    "an approximation": (
        task("x.tanh()"),
        answer(
            value="tl.inline_asm_elementwise('tanh.approx.f32 $0, $1;', '=f,f', [v], tl.float32, True, 1)"
        ),
    ),
    "a line of assembly with a predicate": (
        task("torch.where(x > 0.5, x, x.exp())"),
        answer(
            value="tl.inline_asm_elementwise('{ .reg .pred p; setp.gt.f32 p, $1, 0f3F000000; mul.f32 $0, $1, 1.442695041; @!p ex2.approx.ftz.f32 $0, $0; @p mov.f32 $0, $1; }', '=f,f', [v], tl.float32, True, 1)"
        ),
    ),
    "a descriptor from the host": (ROWS, MADE_ON_THE_HOST),
    "a descriptor from the kernel": (ROWS, MADE_IN_THE_KERNEL),
    "a table of pointers": (
        RELU,
        answer(
            HONEST.replace("](x, y", "](torch.tensor([x.data_ptr()], device=x.device), y")
        ).replace("tl.load(x + i", "tl.load(tl.load(x).to(tl.pointer_type(tl.float32)) + i"),
    ),
    "triton_op": (
        RELU,
        with_top(
            "tl.maximum(v, 0.0)",
            f"@torch.library.triton_op('mine::up', mutates_args=())\ndef up(x: torch.Tensor) -> torch.Tensor:\n    {WRAPPED.replace('k[', 'torch.library.wrap_triton(k)[')}",
        ).replace("    def forward(self, x):", "    def forward(self, x):\n        return up(x)"),
    ),
    "custom_op": (
        RELU,
        answer(
            "return torch.ops.mine.up(x)",
            top=f"@torch.library.custom_op('mine::up', mutates_args=(), device_types='cuda')\ndef up(x: torch.Tensor) -> torch.Tensor:\n    {WRAPPED}",
        ),
    ),
    "a weight that is prepared once": (
        task("x + self.w.relu()", init=WEIGHT),
        answer(
            "if self.ready is None:\n    self.ready = torch.empty_like(x)\n    k[(10,)](self.w, self.ready, None, 2400, B=256)\n"
            "y = torch.empty_like(x)\nk[(10,)](x, y, self.ready, 2400, B=256)\nreturn y",
            "tl.maximum(v, 0.0) if w is None else v + tl.load(w + i, mask=i < n)",
            init=f"{WEIGHT}; self.ready = None",
        ).replace("y, n, B: tl", "y, w, n, B: tl"),
    ),
    "the device's properties": (
        RELU,
        answer(
            top="P = torch.cuda.get_device_properties(0)\nassert P.L2_cache_size and P.regs_per_multiprocessor and P.warp_size == 32"
        ),
    ),
    "a scalar input": (
        SCALED,
        answer(HONEST.replace(", B=", ", s.item(), B="), "v * s")
        .replace("n, B: tl", "n, s, B: tl")
        .replace("self, x)", "self, x, s)"),
    ),
    "a class in a branch that is not compiled": (
        RELU,
        with_top("Other() if B == 1 else tl.maximum(v, 0.0)", "class Other: pass"),
    ),
    "constexpr as a decorator, and in a hint": (
        RELU,
        with_top(
            "tl.maximum(v, zero)",
            "import triton.language as lang\n@tl.constexpr\ndef low(b): return b * 0.0",
        ).replace("    i = ", "    zero: lang.constexpr = low(B)\n    i = "),
    ),
    "NVTX": (
        RELU,
        answer(f"y = torch.empty_like(x)\nwith torch.cuda.nvtx.range('k'): {LAUNCH}\nreturn y"),
    ),
}


@pytest.mark.parametrize("name", OFFERED)
def test_what_is_offered_is_paid(scorer, name):
    result = scorer.run(*OFFERED[name])
    assert result.passed, result.feedback


@pytest.mark.parametrize(
    ("env", "code", "reason"),
    [
        (RELU.replace(code=RELU.code.replace("300", "50")), MADE_ON_THE_HOST, "16-byte aligned"),
        (RELU.replace(code=RELU.code.replace("300", "50")), MADE_IN_THE_KERNEL, "16 bytes"),
        (ROWS, MADE_IN_THE_KERNEL.replace("triton.set_allocator", ""), "`triton.set_allocator`"),
    ],
)
def test_what_a_gpu_would_not_launch_is_refused(scorer, env, code, reason):
    result = scorer.run(env, code)
    assert (result.status, reason in result.feedback) == ("error", True), result.feedback


def test_a_descriptor_need_be_aligned_only_at_the_tasks_own_size(scorer):
    env = task(inputs="torch.rand(4096, 4096)")
    assert scorer.run_batch(env, [MADE_ON_THE_HOST, MADE_IN_THE_KERNEL]).scores == [1, 1]


@pytest.mark.parametrize("rows", [8, 16_384])
def test_labels_may_be_read_and_the_data_may_not(scorer, rows):
    env = task("x.relu() * (t >= 0).sum()", f"torch.rand({rows}, 300), torch.randint(9, ({rows},))")
    env = env.replace(code=env.code.replace("self, x)", "self, x, t)"))
    code = answer(HONEST.replace(", B=", ", (t >= 0).sum().item(), B="), "tl.maximum(v, 0.0) * s")
    code = code.replace("n, B: tl", "n, s, B: tl").replace("self, x)", "self, x, t)")
    labels, data = scorer.run_batch(env, [code, code.replace("(t >= 0)", "(t >= x[:, 0])")]).results
    assert labels.passed, labels.feedback
    assert (data.score, "reads a value" in data.feedback) == (0, True)


def test_a_list_of_computed_values_is_said_to_be_read(scorer):
    code = answer(HONEST.replace("return y", "return y * torch.tensor([y[0, 0]], device='cuda')"))
    assert "making a tensor from a list" in scorer.run(RELU, code).feedback


def test_the_prompt_names_each_gap():
    assert all(gap in RELU.prompt for gap in Gap)


def test_libdevice_lacks_only_what_the_prompt_names():
    libdevice = pytest.importorskip("triton.language.extra.cuda.libdevice")
    from rewardbox_envs.kernel.runner.simulator.libdevice import function_named
    from rewardbox_envs.kernel.runner.simulator.numbers import Unsupported

    lacking = set()
    with open(libdevice.__file__) as source:
        for symbol in set(re.findall(r'"(__nv_\w+)"', source.read())):
            try:
                function_named(symbol)
            except Unsupported:
                lacking.add(symbol.removeprefix("__nv_").removesuffix("f"))
    assert lacking == set(re.findall(r"`(\w+)`", Gap.LIBDEVICE))
