"""What kernels compute in the simulator is held to what torch computes."""

import textwrap
from importlib import metadata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from support.kernels import ALLOCATOR, task

pytestmark = pytest.mark.framework

ROWS = "torch.rand(12, 64)"
# Each program has a row `v`, of its columns `i`, and leaves its result in `r`.
ANSWER = """import torch, triton
import triton.language as tl
from triton.language.extra import libdevice

@triton.jit
def affine(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2

@triton.jit
def larger(a, b):
    if a > b:
        r = a
    else:
        r = b
    return r

@triton.jit
def doubled_if_odd(v, p):
    if p % 2 == 0:
        return v
    return v * 2

@triton.jit
def k(x, y):
    p, i = tl.program_id(0), tl.arange(0, 64)
    v = tl.load(x + p * 64 + i)
{body}
    tl.store(y + p * 64 + i, r)

class ModelNew(torch.nn.Module):
    def forward(self, x):
        y = torch.empty_like(x)
        k[(12,)](x, y)
        return y
"""
ROW, COLUMN = "torch.arange(12, device=x.device)[:, None]", "torch.arange(64, device=x.device)"
PAIRS = {
    "a loop that each program runs for longer": (
        f"x * ({ROW} + 1)",
        "r = v\nfor _ in range(p):\n    r += v",
    ),
    "a loop backwards": ("x * 30", "r = v * 0\nfor n in range(10, 0, -2):\n    r += v * n"),
    "while": (
        f"x * (({ROW} + 2) // 3)",
        "r, n = v * 0, p\nwhile n > 0:\n    r += v\n    n -= 3",
    ),
    "if": (f"torch.where({ROW} % 3 == 0, x, -x)", "r = v\nif p % 3 != 0:\n    r = -v"),
    "an early return": (
        f"torch.where({ROW} < 5, x * 2, x)",
        "r = v\nif p < 5:\n    tl.store(y + p * 64 + i, v * 2)\n    return",
    ),
    "a helper that returns early, in a loop": (
        f"x * (1 + {ROW} % 2) ** 2",
        "r = v\nfor _ in range(2):\n    r = doubled_if_odd(r, p)",
    ),
    "division towards zero": (
        f"x + torch.div({COLUMN} - 30, 7, rounding_mode='trunc') + torch.fmod({COLUMN} - 30, 7)",
        "r = v + (i - 30) // 7 + (i - 30) % 7",
    ),
    "unsigned numbers": (
        f"x + (({COLUMN} - 9) % 2**32 >> 28) + ({COLUMN} < 9)",
        "u = (i - 9).to(tl.uint32)\nr = v + (u >> 28) + (u > 1000)",
    ),
    "bits": ("-x", "r = (v.to(tl.int32, bitcast=True) ^ (-(2**31))).to(tl.float32, bitcast=True)"),
    "argmax": ("x + x.argmax(1, True)", "r = v + tl.argmax(v, 0)"),
    "a reduction that branches": ("x - x.amax(1, True)", "r = v - tl.reduce(v, 0, larger)"),
    "a sum along an axis that does not vary": (
        "x * 4",
        "r = tl.sum(tl.broadcast_to(v[None, :], (4, 64)), 0)",
    ),
    "cumsum backwards": ("x.flip(1).cumsum(1).flip(1)", "r = tl.cumsum(v, 0, reverse=True)"),
    "a scan whose order matters": (
        f"x @ (0.5 ** ({COLUMN} - {COLUMN}[:, None]).clamp(min=0)).triu().to(x.dtype)",
        "_, r = tl.associative_scan((v * 0 + 0.5, v), 0, affine)",
    ),
    "sort": ("x.sort(1).values", "r = tl.sort(v)"),
    "flip": ("x.flip(1) + 1", "r = tl.flip(v, 0) + 1"),
    "transposing": (
        "x.view(12, 4, 16).mT.reshape(12, 64) + 1",
        "r = tl.reshape(tl.trans(tl.reshape(v, (4, 16))), (64,)) + 1",
    ),
    "split and join": (
        "x.view(12, 32, 2).flip(2).reshape(12, 64) + 1",
        "a, b = tl.split(tl.reshape(v, (32, 2)))\nr = tl.reshape(tl.join(b, a), (64,)) + 1",
    ),
    "gather": (f"x[:, {COLUMN} * 5 % 64] + 1", "r = tl.gather(v, i * 5 % 64, 0) + 1"),
    "histogram": (
        "x + torch.nn.functional.one_hot((x > 0.5).long(), 64).sum(1)",
        "r = v + tl.histogram((v > 0.5).to(tl.int32), 64)",
    ),
    "a choice of buffers": ("x + 1", "r = tl.load(tl.where(i >= 0, x, y) + p * 64 + i) + 1"),
    "a tensor descriptor": (
        "x + 1",
        "d = tl.make_tensor_descriptor(x, [12, 64], [64, 1], [1, 64])\n"
        "r = tl.reshape(d.load([p, 0]), (64,)) + 1",
    ),
    "maths": (
        "x.erf() + x.sigmoid() + x.cos() + (x * x + 1).rsqrt() + x.clamp(0.2, 0.7) + x.floor()",
        "r = tl.erf(v) + tl.sigmoid(v) + tl.cos(v) + tl.rsqrt(tl.fma(v, v, 1.0))"
        " + tl.clamp(v, 0.2, 0.7) + tl.floor(v)",
    ),
    "libdevice": (
        "x.atan() + x.expm1() / 1000 + x.abs().log1p()",
        "r = libdevice.atan(v) + libdevice.expm1(v) / 1000 + libdevice.log1p(libdevice.abs(v))",
    ),
    "NaN": ("x + 1", "n = v * float('nan')\nr = tl.maximum(v, n) + (n != n) + (n < v) + (n >= v)"),
    "random numbers": ("x + 1", "u = tl.rand(7, i)\nr = v + ((u >= 0) & (u < 1))"),
    "a counter": (
        "x + 1",
        "tl.store(y + p * 64 + i, v)\nr = tl.atomic_add(y + p * 64 + i, 5.0) + 1",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_kernel_computes_what_torch_does(scorer, where, name):
    forward, body = PAIRS[name]
    if "helper" in name and metadata.version("triton").startswith("3.6."):
        pytest.skip("this Triton cannot compile it")
    env, code = task(forward, ROWS, **where), ANSWER.format(body=textwrap.indent(body, "    "))
    code = f"{code}\n{ALLOCATOR}"
    right, wrong = scorer.run_batch(env, [code, code.replace("+ i, r)", "+ i, r + 1)")]).results
    assert right.passed, right.feedback
    assert wrong.status == "wrong"


NAMES = st.from_regex(r"%[a-z][a-z0-9_.]{0,6}", fullmatch=True)
TEXT = st.text(st.characters(min_codepoint=32, max_codepoint=126, exclude_characters='"\\'))
SHAPES = st.lists(st.sampled_from([1, 2, 64]), max_size=3)


@given(NAMES, st.lists(NAMES, max_size=3), TEXT, SHAPES, st.integers(1, 9999))
def test_an_operation_is_read_whatever_its_text_holds(result, operands, text, shape, line):
    from rewardbox_envs.kernel.runner.simulator.ir import Module, Type

    kind = f"tensor<{'x'.join(map(str, shape))}x!tt.ptr<f16>>" if shape else "!tt.ptr<f16>"
    given_types = ", ".join(["i32"] * len(operands))
    lines = [
        '"builtin.module"() ({',
        '"tt.func"() <{sym_name = "k", sym_visibility = "public"}> ({',
        f'{result}:2 = "a.b"({", ".join(operands)}) <{{note = "{text}"}}>'
        f" : ({given_types}) -> ({kind}, i1) loc(#loc2)",
        "}) : () -> () loc(#loc)",
        "}) : () -> () loc(#loc)",
        "#loc = loc(unknown)",
        f'#loc1 = loc("solution.py#0":{line}:3)',
        "#loc2 = loc(callsite(#loc at #loc1))",
    ]
    [read] = Module("\n".join(lines)).operations
    assert (read.results, read.operands, read.line) == (
        [f"{result}#0", f"{result}#1"],
        operands,
        line,
    )
    assert read.made == [Type("f16", tuple(shape), True), Type("i1", (), False)]


INT32 = st.integers(-(2**31) + 1, 2**31 - 1)


@given(INT32, INT32.filter(bool))
def test_integers_divide_as_in_c(a, b):
    import numpy as np

    from rewardbox_envs.kernel.runner.simulator.arithmetic import PLAIN

    operands = np.array([a], np.int32), np.array([b], np.int32)
    quotient, remainder = (int(PLAIN[f"arith.{name}"](*operands)[0]) for name in ("divsi", "remsi"))
    assert quotient * b + remainder == a
    assert abs(remainder) < abs(b)
    assert remainder * a >= 0
