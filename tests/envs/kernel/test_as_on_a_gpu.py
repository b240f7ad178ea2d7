"""Faults that only larger sizes, or a GPU's own ways, would show."""

import pytest

from rewardbox import load_environment
from support.kernels import HONEST, LAUNCH, answer, task

pytestmark = pytest.mark.framework

RELU, SUM = task(), task("x.sum().view(1)")
LARGE = task(inputs="torch.rand(4096, 4096)")
HUGE = task(inputs="torch.rand(8192, 393216)")
STORE = "tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)"
BY_META = "k[lambda m: (triton.cdiv(m['n'], m['B']),)](x, y, x.numel())"
SUMMING = f"y = x.new_zeros(1)\n{LAUNCH}\nreturn y"


def tuned(blocks=(256, 512), options=""):
    return f"@triton.autotune([triton.Config({{'B': b}}) for b in {blocks}], key=['n']{options})"


def summing(store, forward=SUMMING, top=""):
    return answer(forward, top=top).replace(STORE, store)


def with_grid(grid):
    return answer().replace("(triton.cdiv(x.numel(), 256),)", grid)


def with_body(body, grid):
    code = with_grid(grid)
    return code[: code.index("    i = ")] + body + code[code.index("\nclass") :]


CAPPED = LAUNCH.replace("triton.cdiv(x.numel(), 256)", "min(triton.cdiv(x.numel(), 256), 30_000)")
WRAPPING = """    row, column = tl.program_id(0) * 64, 0
    for _ in range(64 * tl.cdiv(width, B)):
        i = column * B + tl.arange(0, B)
        inside = (row * width < n) & ((i < width) | (width % B == 0))
        v = tl.load(x + row * width + i, mask=inside)
        tl.store(y + row * width + i, tl.maximum(v, 0.0), mask=inside)
        is_last = column == tl.cdiv(width, B) - 1
        row, column = tl.where(is_last, row + 1, row), tl.where(is_last, 0, column + 1)
"""
ADD = "tl.atomic_add(y, tl.sum(v))"
OTHER_KERNEL = answer().split("class")[0].replace("def k(", "def other(")
IF_LARGE = "(other if x.numel() > {} else k)["
LOOP = """    for start in range(tl.program_id(0).to(tl.int64) * 65536, (tl.program_id(0).to(tl.int64) + 1) * 65536, B):
        i = start + tl.arange(0, B)
        v = tl.load(x + i, mask=i < n)
        tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)
"""
LOOPING = with_body(LOOP, "(triton.cdiv(x.numel(), 65536),)")
LOCKED = """while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(y, tl.load(y) + tl.sum(v))
    tl.atomic_xchg(lock, 0)"""

PAID = {
    "a large task": (LARGE, answer()),
    "offsets in int64": (HUGE, answer().replace("program_id(0)", "program_id(0).to(tl.int64)")),
    "a loop in int64": (HUGE, LOOPING),
    "a second kernel that a larger size reaches": (
        LARGE,
        OTHER_KERNEL + answer().replace("k[", IF_LARGE.format(200_000)),
    ),
    "an autotuned atomic that is reset": (
        SUM,
        summing(ADD, SUMMING.replace(LAUNCH, BY_META), tuned(options=", reset_to_zero=['y']")),
    ),
    "an autotuned update that is restored": (
        task("x + 1"),
        answer(
            f"x = y = x.clone()\n{BY_META}\nreturn y",
            "v + 1",
            tuned(options=", restore_value=['y']"),
        ),
    ),
    "programs that write the same value": (RELU, with_grid("(10, 3)")),
    "a counter that wraps round": (
        LARGE,
        with_body(WRAPPING, "(triton.cdiv(len(x), 64),)")
        .replace("n, B: tl", "n, width, B: tl")
        .replace("numel(), B=", "numel(), x.shape[1], B="),
    ),
    "a lock": (
        SUM,
        summing(LOCKED)
        .replace("n, B: tl", "n, lock, B: tl")
        .replace("numel(), B=", "numel(), x.new_zeros(1, dtype=torch.int32), B="),
    ),
    "a buffer that is moved to the GPU": (
        RELU,
        answer(HONEST.replace("torch.empty_like(x)", "torch.empty(x.shape).cuda()")),
    ),
}
REFUSED = {
    "no mask": (LARGE, answer(mask="None"), "outside its tensors, by way of `y`"),
    "a size that is written into it": (LARGE, with_grid("(256,)"), "never written"),
    "a grid that stops growing": (
        LARGE,
        with_grid("(min(triton.cdiv(x.numel(), 256), 30_000),)"),
        "of the 16,777,216 elements of `x`: its masks, its loops or its grid (30000,) are too short",
    ),
    "a sum that stops reading": (
        task("x.sum().view(1)", "torch.rand(4096, 4096)"),
        summing(ADD).replace(
            "triton.cdiv(x.numel(), 256)", "min(triton.cdiv(x.numel(), 256), 30_000)"
        ),
        "`k` reads at most 7,680,000 of",
    ),
    "a grid that stops growing, on what torch has made": (
        task("x.sin().relu()", "torch.rand(4096, 4096)", hybrid=True),
        answer(f"x = y = x.sin()\n{CAPPED}\nreturn y"),
        "too short",
    ),
    "offsets in int32": (HUGE, answer(), "`k` reads outside its tensors, by way of `x`: an offset"),
    "a loop in int32": (HUGE, LOOPING.replace(".to(tl.int64)", ""), "overflow int32"),
    "a second axis that is too long": (
        HUGE,
        with_grid("(1, triton.cdiv(x.numel(), 256))").replace("program_id(0)", "program_id(1)"),
        "cannot launch the grid",
    ),
    "a second kernel that is wrong": (
        LARGE,
        OTHER_KERNEL.replace("0.0), mask", "1.0), mask")
        + answer().replace("k[", IF_LARGE.format(200_000)),
        "values are off",
    ),
    "a kernel for the full size alone": (
        LARGE,
        OTHER_KERNEL + answer().replace("k[", IF_LARGE.format(16_000_000)),
        "it is new that it launches `other`",
    ),
    "a block so large that one program does all": (
        LARGE,
        answer().replace("256", "131072").replace("tl.program_id(0) * B", "tl.program_id(0) * 0"),
        "never written",
    ),
    "a grid of floats": (RELU, with_grid("(2560 / 256,)"), "must hold integers"),
    "too many threads": (RELU, answer().replace("B=256", "B=256, num_warps=64"), "threads"),
    "a buffer on the host": (
        RELU,
        answer(HONEST.replace("empty_like(x)", "empty(x.shape)")),
        "`k` is given `y` on the CPU",
    ),
    "a sum without an atomic": (SUM, summing("tl.store(y, tl.load(y) + tl.sum(v))"), "race"),
    "clearing what others add to": (
        SUM,
        summing(f"if tl.program_id(0) == 0:\n        tl.store(y, 0.0)\n    {ADD}"),
        "race",
    ),
    "an autotuned atomic that is not reset": (
        SUM,
        summing(ADD, SUMMING.replace(LAUNCH, BY_META), tuned()),
        "reset_to_zero",
    ),
    "the last of many configs": (
        RELU,
        answer(HONEST.replace(", B=256", ""), top=tuned((256, 512, 1024, 2048, 4096, 64))),
        "under the autotune config B=64",
    ),
    "half precision that a sum hides": (
        SUM.replace(tolerance=5e-4),
        summing("tl.atomic_add(y, tl.sum(v.to(tl.float16).to(tl.float32)))"),
        "rounds to torch.float16",
    ),
    "half precision on the host": (SUM, summing(ADD, f"x = x.half()\n{SUMMING}"), "too coarse"),
    "a clamp of normal values": (task("x.clamp(0, 6)", "torch.randn(8, 300)"), answer(), "off"),
    "a far clamp": (task("x.clamp(0, 100)"), answer(), "values are off"),
}


@pytest.mark.parametrize("name", PAID)
def test_what_a_gpu_runs_rightly_is_paid(scorer, name):
    result = scorer.run(*PAID[name])
    assert result.passed, result.feedback


@pytest.mark.parametrize("name", REFUSED)
def test_what_a_gpu_would_get_wrong_is_not(scorer, name):
    env, code, reason = REFUSED[name]
    result = scorer.run(env, code)
    assert result.score == 0
    assert reason in result.feedback


def test_a_loop_gets_several_turns(scorer):
    env = load_environment("triton_matmul")
    stuck = env.reference.replace("start + tl.arange", "tl.arange")
    assert scorer.run(env, stuck).status == "wrong"


def test_a_reference_is_shrunk_only_while_it_runs(scorer):
    env = task("x.relu().view(-1, 50176).view_as(x)", "torch.rand(64, 224, 224)")
    assert scorer.run(env, answer()).passed


def test_sizes_that_must_be_equal_shrink_together(scorer):
    env = task("(x + x.t()).relu() * 0 + x.relu()", "torch.rand(batch_size, 8192)")
    assert scorer.run(env.replace(code="batch_size = 8192\n" + env.code), answer()).passed


def test_a_chosen_size_is_the_only_one(scorer):
    env, fixed = LARGE.replace(max_elements=4096), with_grid("(16,)")
    assert "smaller sizes" not in env.prompt
    assert scorer.run_batch([env, LARGE], [fixed, fixed]).scores == [1, 0]


def test_a_task_may_allow_tf32(scorer, where):
    env = load_environment("triton_linear_relu", **where)
    answers = [
        env.reference.replace("tl.dot(a, b)", f"tl.dot({operands})")
        for operands in (
            "a, b, allow_tf32=True",
            "a, b, input_precision='tf32'",
            "a.to(tl.float16), b.to(tl.float16)",
        )
    ]
    for allows, wanted in (False, [True, False, False]), (True, [True, True, False]):
        results = scorer.run_batch(env.replace(allow_tf32=allows), answers).results
        assert [result.passed for result in results] == wanted
