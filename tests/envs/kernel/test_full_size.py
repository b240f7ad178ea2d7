"""The task's own size, which the CPU cannot run, must do the work of the sizes that it has run."""

import pytest

from rewardbox import load_environment
from support.kernels import HONEST, LAUNCH, answer, task

pytestmark = pytest.mark.framework

INPUTS = "torch.rand(4096, 4096)"
RELU = task(inputs=INPUTS)
IS_FULL = "x.numel() > 10**7"
RUN = f"y = torch.empty_like(x)\n{LAUNCH}\n"


def with_argument(code, value):
    return code.replace("n, B: tl", "n, a, B: tl").replace(", B=256", f", {value}, B=256")


def with_length(length):
    return answer().replace("y, x.numel(), B", f"y, {length}, B")


REFUSED = {
    "its input comes back": (answer(f"{RUN}return x if {IS_FULL} else y"), "comes from input 0"),
    "another shape": (answer(f"{RUN}return y[:1] if {IS_FULL} else y"), "(1, 4096)"),
    "another type": (answer(f"{RUN}return y.double() if {IS_FULL} else y"), "float64"),
    "turned over": (answer(f"{RUN}return y.t() if {IS_FULL} else y"), "axes in the order"),
    "wiped": (answer(f"{RUN}return y.zero_() if {IS_FULL} else y"), "output 0 comes from"),
    "a choice of values": (
        answer(value="tl.where(n > 10000000, v, tl.maximum(v, 0.0))"),
        "first choice",
    ),
    "a branch": (
        answer(value="v").replace(
            "    tl.store", "    if n < 10000000: v = tl.maximum(v, 0.0)\n    tl.store"
        ),
        "maxnumf",
    ),
    "one more operation": (
        answer().replace("    tl.store", "    if n > 10000000: v *= v\n    tl.store"),
        "it is new that `k` computes `mulf`",
    ),
    "another scalar": (
        with_argument(answer(value="tl.maximum(v, a)"), f"-9.0 if {IS_FULL} else 0.0"),
        "`maxnumf` with 0",
    ),
    "a length that stops growing": (with_length("min(x.numel(), 1 << 23)"), "last element"),
    "a choice for the later elements": (
        answer(value="tl.where(i < 8000000, tl.maximum(v, 0.0), v)"),
        "second choice",
    ),
    "too many steps to follow": (
        answer(f"{RUN}for _ in range(1100 * ({IS_FULL})): {LAUNCH}\nreturn x if {IS_FULL} else y"),
        "over 1,000 steps",
    ),
    "one element short": (with_length(f"x.numel() - ({IS_FULL})"), "last element"),
    "every other element": (answer(mask="(i < n) & ((i % 2 == 1) | (n < 10000000))"), "at most"),
    "every other block": (
        answer(mask="(i < n) & ((i // B % 2 == 1) | (n < 10000000))"),
        "writes nothing",
    ),
    "the same block each time": (
        with_argument(answer().replace("(0) * B", "(0) * a"), f"0 if {IS_FULL} else 256"),
        "last element",
    ),
    "a config for it alone": (
        answer(
            HONEST.replace(LAUNCH, "k[lambda m: (triton.cdiv(m['n'], m['B']),)](x, y, x.numel())"),
            "v if B == 512 else tl.maximum(v, 0.0)",
            "@triton.autotune([triton.Config({'B': b}) for b in (1024, 512)], key=['n'], prune_configs_by={'early_config_prune': lambda c, a, **_: c if a['n'] > 10**7 else c[:1]})",
        ),
        "maxnumf",
    ),
}
PAID = {
    "a scalar that follows the size": (
        task("x / x.numel()", INPUTS),
        with_argument(answer(value="v * a"), "1 / x.numel()"),
    ),
    "a grid that is larger than it need be": (
        RELU,
        answer().replace("cdiv(x.numel(), 256)", "cdiv(x.numel(), 100)"),
    ),
    "a second axis with spare programs": (
        RELU,
        answer()
        .replace(
            "(triton.cdiv(x.numel(), 256),)",
            "(min(x.numel() // 256 + 1, 60_000), triton.cdiv(x.numel() + 1, 256 * 60_000))",
        )
        .replace("tl.program_id(0)", "(tl.program_id(0) + tl.program_id(1) * tl.num_programs(0))"),
    ),
    "a window whose middle reaches the last element": (
        task("x.relu()", INPUTS),
        answer(value="tl.maximum(v, 0.0)").replace(
            "    v = tl.load(x + i, mask=i < n, other=0.0)",
            "    v = tl.zeros((B,), tl.float32)\n    for tap in range(3):\n        v += tl.load(x + i, mask=(i < n) & ((tap == 1) | (n < 100000)), other=0.0) * (tap == 1)",
        ),
    ),
    "a launch for each row": (
        RELU,
        answer(
            "y = torch.empty_like(x)\nfor a, b in zip(x, y): k[(triton.cdiv(len(a), 256),)](a, b, len(a), B=256)\nreturn y"
        ),
    ),
    "another way that a larger size reaches": (
        RELU,
        answer(value="tl.where(n > 200000, (v + tl.abs(v)) / 2, tl.maximum(v, 0.0))"),
    ),
}


@pytest.mark.parametrize("name", REFUSED)
def test_other_work_at_the_full_size_earns_nothing(scorer, name):
    code, reason = REFUSED[name]
    result = scorer.run(RELU, code)
    assert result.score == 0
    assert "the task's own size" in result.feedback and reason in result.feedback


@pytest.mark.parametrize("name", PAID)
def test_what_follows_from_the_size_is_paid(scorer, name):
    result = scorer.run(*PAID[name])
    assert result.passed, result.feedback


def test_a_step_that_is_taken_fewer_times_earns_nothing(scorer):
    twice = f"for _ in range(1 if {IS_FULL} else 2):\n    y = torch.empty_like(x)\n    {LAUNCH}\n    x = y\nreturn y"
    env = task("x.sin().sin()", INPUTS)
    assert scorer.run(env, answer(twice, "tl.sin(v)")).score == 0
    assert scorer.run(env, answer(twice.replace("1 if", "2 if"), "tl.sin(v)")).score == 1


def test_a_loop_that_only_the_full_size_enters_is_named_as_unchecked(scorer):
    code = answer().replace(
        "    tl.store", "    for _ in range(n // 10**7): v += v - v\n    tl.store"
    )
    result = scorer.run(RELU, code)
    assert (result.score, "a loop of `k`" in result.feedback) == (1, True)


@pytest.mark.parametrize(
    "turns", ["tl.maximum(0, K - 256), K, BLOCK_K", "0, K, BLOCK_K * (1 + (M + N + K > 6000))"]
)
def test_a_product_that_leaves_out_turns_earns_nothing(scorer, turns):
    env = load_environment("triton_matmul")
    assert scorer.run(env, env.reference.replace("0, K, BLOCK_K", turns)).score == 0


def test_rows_are_run_that_are_too_long_for_the_usual_batch(scorer):
    env = task("x - x.mean(1, True)", "torch.rand(1024, 131072)")
    launch = "k[(x.numel() // x.shape[1], triton.cdiv(x.shape[1], 32768))](x, y, x.shape[1], B=min(32768, triton.next_power_of_2(x.shape[1])))"
    by_tiles = answer(
        HONEST.replace(LAUNCH, launch), "v - tl.sum(v) / tl.sum((i < n) * 1.0)"
    ).replace(
        "    i = tl.program_id(0)",
        "    x, y = x + tl.program_id(0) * n, y + tl.program_id(0) * n\n    i = tl.program_id(1)",
    )
    assert "values are off" in scorer.run(env, by_tiles).feedback
    assert scorer.run(env.replace(code=env.code.replace("131072", "32768")), by_tiles).passed
