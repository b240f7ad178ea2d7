"""What is near enough, and what only looks so."""

import pytest

from support.kernels import LAUNCH, answer, task

pytestmark = pytest.mark.framework

STORE = "tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)"


def folding(store, share):
    forward = f"y = torch.zeros((), device=x.device)\n{LAUNCH}\nreturn y.to(x.dtype)"
    code = answer(forward.replace("x.numel()", f"x.numel() // {share}"))
    return code.replace(STORE, store).replace("other=0.0)", "other=0.0).to(tl.float32)")


@pytest.mark.parametrize(
    ("forward", "store"),
    [
        ("x.abs().mean()", "tl.atomic_add(y, tl.sum(tl.abs(v)) / n)"),
        ("x.max()", "tl.atomic_max(y, tl.max(v))"),
    ],
)
def test_a_sample_does_not_pass_for_the_whole(scorer, where, forward, store):
    env = task(forward, "torch.rand(128, 128).bfloat16()", **where)
    whole, half = (scorer.run(env, folding(store, share)) for share in (1, 2))
    assert whole.passed, whole.feedback
    assert (half.score, "reads at most 50%" in half.feedback) == (0, True)


def test_what_does_not_decide_the_output_need_not_be_read(scorer, where):
    env = task("x.abs()[:64].mean()", "torch.rand(128, 128)", **where)
    assert scorer.run(env, folding("tl.atomic_add(y, tl.sum(tl.abs(v)) / n)", 2)).passed


def test_tf32_loosens_only_what_a_product_touches(scorer, where):
    forward = "torch.cat([x @ torch.eye(32, device=x.device), x]).relu()"
    env = task(forward, "torch.rand(32, 32)", allow_tf32=True, **where)
    both = f"x = torch.cat([x, x])\ny = torch.empty_like(x)\n{LAUNCH}\nreturn y"
    off_where = (
        f"tl.maximum(v, 0.0) * tl.where(i {sign} 1024, 1.003, 1.0)" for sign in ("<", ">=")
    )
    assert [scorer.run(env, answer(both, value)).score >= 1 for value in off_where] == [True, False]


def test_a_flipped_rounding_loosens_only_a_few_elements(scorer, where):
    env = task("(x * 7).round() / 7", "torch.randn(12, 64).bfloat16()", **where)
    top = "from triton.language.extra import libdevice"
    values = (
        "libdevice.rint(v.to(tl.float32) * 7) / 7",
        "libdevice.rint((v * 7).to(tl.float32)) / 7",
        "v * 0.999",
    )
    assert [scorer.run(env, answer(value=v, top=top)).passed for v in values] == [True, True, False]


def test_a_float8_output_is_held_to_its_step(scorer):
    env = task("(x * 3).to(torch.float8_e4m3fn)")
    forward = f"y = torch.empty_like(x, dtype=torch.float8_e4m3fn)\n{LAUNCH}\nreturn y"
    assert [scorer.run(env, answer(forward, v)).passed for v in ("v * 3", "v * 3.1")] == [
        True,
        False,
    ]


def test_a_delicate_reference_does_not_let_every_element_be_off(scorer):
    env = task("(x * 30).sin()", "torch.randn(8, 300).bfloat16()")
    values = [f"tl.sin(v.to(tl.float32) * 30) * {share}" for share in (1, 0.5, 0)]
    assert scorer.run_batch(env, [answer(value=value) for value in values]).scores == [1, 0, 0]
