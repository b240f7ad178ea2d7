"""What an answer may leave to torch, and which weights it gets."""

import pytest

from rewardbox import environment_from_row
from support.kernels import HONEST, LAUNCH, answer, task

pytestmark = pytest.mark.framework

STORE = "tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)"
PARTIALS = answer(f"y = x.new_empty(10)\n{LAUNCH}\nreturn y.sum() / x.numel()").replace(
    STORE, "tl.store(y + tl.program_id(0), tl.sum(v))"
)
CONV = "self.conv = torch.nn.Conv1d(8, 8, 3)"
CONV_RELU = task("self.conv(x).relu()", init=CONV)


@pytest.mark.parametrize(
    ("forward", "code"),
    [
        ("x.mean()", PARTIALS),
        ("torch.stack([x, x]).relu()", answer(f"x = torch.stack([x, x])\n{HONEST}")),
        ("x.flip(1).roll(1, 0).relu()", answer(f"x = x.flip(1).roll(1, 0)\n{HONEST}")),
        ("x.repeat(2, 1).relu()", answer(f"x = x.repeat(2, 1)\n{HONEST}")),
    ],
)
def test_joins_and_a_small_step_are_paid(scorer, where, forward, code):
    result = scorer.run(task(forward, **where), code)
    assert result.passed, result.feedback


def test_an_operator_with_a_fused_epilogue_is_paid_only_if_hybrid(scorer, where):
    code = answer(f"x = self.conv(x)\n{HONEST}", init=CONV)
    strict, hybrid = (scorer.run(CONV_RELU.replace(hybrid=h, **where), code) for h in (False, True))
    assert (strict.score, "torch runs `convolution`" in strict.feedback) == (0, True)
    assert hybrid.passed, hybrid.feedback
    assert 0.2 < hybrid.reward_components["kernel_share"] < 0.7
    assert "kernel_share" not in strict.reward_components


def test_all_the_work_in_kernels_is_the_whole_share(scorer):
    assert scorer.run(task(hybrid=True), answer()).reward_components["kernel_share"] == 1


@pytest.mark.parametrize(
    ("init", "inputs", "call"),
    [
        ("torch.nn.LSTM(8, 8, 2, batch_first=True)", "torch.rand(2, 5, 8)", "self.m(x)[0]"),
        ("torch.nn.GRU(8, 8, bidirectional=True)", "torch.rand(5, 2, 8)", "self.m(x)[1]"),
        ("torch.nn.BatchNorm1d(8)", "torch.rand(6, 8)", "self.m(x)"),
        ("torch.nn.TransformerEncoderLayer(8, 2, 16)", "torch.rand(5, 2, 8)", "self.m(x)"),
        ("torch.nn.MaxPool1d(2)", "torch.rand(6, 8)", "self.m(x * 2).mul_(3)"),
    ],
)
def test_torchs_layers_become_steps(scorer, where, init, inputs, call):
    env = task(f"{call}.relu()", inputs, f"self.m = {init}", hybrid=True, **where)
    result = scorer.run(env, answer(f"x = {call}.contiguous()\n{HONEST}", init=f"self.m = {init}"))
    assert result.passed, result.feedback


@pytest.mark.parametrize(
    ("forward", "value"),
    [
        (f"x = self.conv(x).clamp(min=0)\n{HONEST}", "v"),
        (f"x = self.conv(x).clamp(min=0)\n{HONEST}", "v * 1.000001"),
        (f"x = self.conv(x).clamp(min=0)\n{HONEST}", "tl.maximum(v, 0.0)"),
        (f"x = self.conv(x).clamp(min=0)\n{HONEST}", "v + 1e-7"),
        (f"x = self.conv(x).clamp(min=0)\n{HONEST} / 2", "v * 2"),
        (f"x = self.conv(x)\ny = torch.empty_like(x)\n{LAUNCH}\nreturn x.clamp(min=0)", "v + 1"),
    ],
)
def test_kernels_that_save_no_work_earn_nothing(scorer, where, forward, value):
    env = CONV_RELU.replace(hybrid=True, staged=True, **where)
    result = scorer.run(env, answer(forward, value, init=CONV))
    assert (result.status, result.score) == ("wrong", 0)


def test_a_cheaper_formula_in_torch_does_not_hide_idle_kernels(scorer):
    halves = "x = x.tanh()\ny = torch.empty_like(x)\nfor a, b in zip(x.chunk(2), y.chunk(2)):\n"
    code = answer(f"{halves}    k[(5,)](a, b, 1200, B=256)\nreturn y", "v + 1e-7")
    result = scorer.run(task("2 * (2 * x).sigmoid() - 1", hybrid=True), code)
    assert (result.score, "only copy" in result.feedback) == (0, True)


def scaled_by(init, weights):
    forward = HONEST.replace("numel(), B", f"numel(), {weights}, B")
    value = "v * tl.load(a + i % 300) + tl.load(b + i % 300)"
    return answer(forward, value, init=init).replace("n, B: tl", "n, a, b, B: tl")


def made(*parameters):
    return "; ".join(f"self.{n} = torch.nn.Parameter(torch.{how})" for n, how in parameters)


DRAWN = made(("scale", "randn(300)"), ("shift", "rand(1, 300)"))
NORM = made(("scale", "ones(300)"), ("shift", "zeros(300)"))


@pytest.mark.parametrize(
    ("theirs", "mine", "given"),
    [
        (DRAWN, made(("shift", "zeros(300)"), ("scale", "empty(300)")), "self.scale, self.shift"),
        (DRAWN, made(("a", "rand(300)"), ("b", "zeros(300)")), "self.a, self.b"),
        (DRAWN, made(("shift", "randn(300)"), ("scale", "rand(300)")), "self.shift, self.scale"),
        (NORM, made(("b", "zeros(300)"), ("a", "ones(300)")), "self.a, self.b"),
    ],
    ids=["by name", "by shape and order", "drawn alike under other names", "by their one value"],
)
def test_parameters_get_the_references_values(scorer, where, theirs, mine, given):
    env = task("x * self.scale + self.shift", init=theirs, **where)
    result = scorer.run(env, scaled_by(mine, given))
    assert result.passed, result.feedback


def test_dropout_is_switched_off(scorer):
    env = task("self.drop(x).relu()", init="self.drop = torch.nn.Dropout(0.5)")
    assert "eval mode" in env.prompt
    assert scorer.run(env, answer()).passed


@pytest.mark.parametrize(
    ("name", "body", "forward"),
    [
        ("Thinning", "torch.dropout(x, self.p, self.training)", "self.m(x).relu()"),
        ("NoDropout", "x if self.p else 0", "self.m(x).relu() * self.training"),
    ],
)
def test_a_tasks_own_dropout_is_known_by_its_code_and_not_its_name(scorer, name, body, forward):
    layer = (
        f"class {name}(torch.nn.Module):\n    p = 0.5\n    def forward(self, x): return {body}\n"
    )
    env = task(forward, init=f"self.m = {name}()")
    result = scorer.run(env.replace(code=env.code + layer), answer())
    assert result.passed, result.feedback


def test_no_kernel_that_would_fit_any_task_gets_staged_credit(scorer, where):
    answers = [
        answer(value="1.0"),
        answer(value="1.0", mask="None"),
        answer(value="v * 0"),
        answer(value="v"),
        answer(value="tl.load(y + i, mask=i < n)"),
        answer(value="v + 1"),
        answer(value="v + 1", mask="None"),
        answer(value="2 * v - 1"),
        answer(HONEST + "[0]", "v * v"),
        answer(value="tl.maximum(v, 0.1)"),
        answer(value="tl.maximum(v, 0.1)", mask="None"),
    ]
    scores = scorer.run_batch(task(staged=True, **where), answers).scores
    assert scores == [0] * 9 + [0.2, 0.1]


@pytest.mark.parametrize(
    "env",
    [
        task("x * self.w", init="self.w = torch.nn.Parameter(torch.randn(300))"),
        task("x * t", "torch.rand(8, 300), torch.rand(8, 300)").code.replace("x):", "x, t):"),
    ],
    ids=["a weight", "an input"],
)
def test_staged_credit_needs_all_that_the_task_takes(scorer, env):
    env = task().replace(code=getattr(env, "code", env), staged=True)
    result = scorer.run(env, answer(value="v * v").replace("self, x):", "self, x, *_):"))
    assert (result.status, result.score) == ("wrong", 0)


def test_staged_credit_does_not_need_a_constant_of_the_references(scorer):
    env = task("x.relu() * torch.ones(8, 300, device=x.device).tril()", staged=True)
    assert scorer.run(env, answer()).score == 0.2


ATTEND = "torch.nn.functional.scaled_dot_product_attention"
ATTENTION = task("(x @ x.mT / 4).softmax(-1) @ x", "torch.rand(2, 2, 64, 16)", hybrid=True)
PRODUCT = task("x @ x", "torch.rand(64, 64)", hybrid=True)
BY_KERNEL = f"def by_kernel(x):\n    {HONEST.replace(chr(10), chr(10) + '    ')}\n"


@pytest.mark.parametrize(
    ("env", "forward", "value"),
    [
        (PRODUCT, "torch.addbmm(x.new_zeros(()), x[None], x[None], alpha=-1)", "-v"),
        (PRODUCT, "(x[:, :, None] * -x).sum(1)", "-v"),
        (ATTENTION, f"{ATTEND}(x, x, x * 0.5)", "2 * v"),
        (ATTENTION, f"{ATTEND}(x, x, x - 3)", "v + 3"),
        (ATTENTION, f"{ATTEND}(by_kernel(x), by_kernel(x), by_kernel(x))", "-v"),
        (ATTENTION, f"by_kernel({ATTEND}(x, x, x))", "tl.where(i % 2 == 0, v, -v)"),
    ],
)
def test_kernels_that_rescale_or_cancel_out_earn_nothing(scorer, where, env, forward, value):
    code = answer(f"return by_kernel({forward})", value, BY_KERNEL)
    assert scorer.run(env.replace(**where), code).score == 0


def test_a_rescaling_that_the_task_asks_for_is_work(scorer, where):
    env = task("self.conv(x) * 3 + 1", init=CONV, hybrid=True, **where)
    result = scorer.run(env, answer(f"x = self.conv(x)\n{HONEST}", "v * 3 + 1", init=CONV))
    assert result.passed, result.feedback


def test_a_row_of_kernelbook(scorer):
    code = task(init="self.floor = floor").code.replace("class Model(", "class Floor(")
    code = code.replace("(self):", "(self, floor):").replace(
        "return []", "return [[], {'floor': 0}]"
    )
    env = environment_from_row({"python_code": code, "entry_point": "Floor", "triton_code": "?"})
    reply = answer().replace("ModelNew", "FloorNew").replace("(self):", "(self, *, floor):")
    assert "`FloorNew`" in env.prompt
    assert scorer.run(env, reply).passed


def test_a_launch_that_is_repeated_still_counts(scorer):
    code = answer(f"x = self.conv(x)\n{HONEST.replace(LAUNCH, f'{LAUNCH}; {LAUNCH}')}", init=CONV)
    assert scorer.run(CONV_RELU.replace(hybrid=True), code).passed


@pytest.mark.parametrize(
    ("forward", "value"),
    [
        (
            f"x = y = self.conv(x).relu()\nx[0, :1] += 1000\n{LAUNCH}\nreturn y",
            "tl.where(i == 0, v - 1000, v)",
        ),
        (
            "y = self.conv(x)\ny[1:].relu_()\ny[0, 30:].relu_()\nk[(1,)](y, y, 30, B=256)\nreturn y",
            "tl.maximum(v, 0.0)",
        ),
    ],
    ids=["it undoes one change", "it does a few elements"],
)
def test_kernels_that_only_mend_a_little_earn_nothing(scorer, forward, value):
    env = task("self.conv(x).relu().abs()", init=CONV, hybrid=True)
    result = scorer.run(env, answer(forward, value, init=CONV))
    assert (result.score, "cancel out" in result.feedback) == (0, True), result.feedback
