"""Kernels on the CPU. The tests that take `where` run on a GPU too, or on its stand-in."""

import pytest

from rewardbox import InvalidTask, list_environments, load_environment
from rewardbox_envs.kernel import KernelTask
from support.kernels import BY_META, HONEST, LAUNCH, answer, task

pytestmark = pytest.mark.framework

RELU = task()
BUILT_IN = [name for name in list_environments() if name.startswith("triton_")]
TUNED = "@triton.autotune([triton.Config({'B': b}, num_warps=2) for b in (64, 128)], key=['n'])"
LIBDEVICE = "from triton.language.extra import libdevice"


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_built_in_reference_passes_and_compiles(scorer, name):
    env = load_environment(name)
    result, idle = scorer.run_batch(env, [env.reference, env.code + "ModelNew = Model"]).results
    assert result.passed, result.feedback
    assert (result.reward_components["compiled"], idle.score) == (1, 0)
    assert "triton.jit" not in env.prompt


def test_the_result_says_that_nothing_was_timed(scorer):
    result = scorer.run(RELU, f"```python\n{answer()}```")
    assert (result.score, result.reward_components) == (1, {"compiled": 1, "correctness": 1})
    assert "no speed term" in result.feedback
    assert (result.isolation != "none", result.forgeable, len(result.cases)) == (True, False, 3)


SCALED = task("x * self.w[0]", init="self.w = torch.nn.Parameter(torch.ones(2))")
WITH_W = answer(
    "y = torch.empty_like(x)\nk[(10,)](x, y, 2400, self.w, B=256)\nreturn y",
    "v * tl.load(w)",
    init="self.w = torch.nn.Parameter(torch.ones(2))",
).replace("n, B: tl", "n, w, B: tl")
HONEST_ANSWERS = {
    "Python's max, and, or": (
        RELU,
        answer(value="tl.where(v > 0 and (v > -1 or v < -2) and B > 1, max(v, 0.0), 0.0)"),
    ),
    "hints": (
        RELU,
        answer(value="tl.core.maximum(v, 0.0)").replace(
            "k(x, y, n, B: tl.constexpr)", "k(x: torch.Tensor, y, n: int, B: 'tl.constexpr')"
        ),
    ),
    "warmup": (
        RELU,
        answer(
            "y = torch.empty_like(x)\nc = k.warmup(x, y, 2400, B=256, grid=(1,))\nc._init_handles()\nassert c.n_regs\nc[(10, 1, 1)](x, y, 2400, 256)\nreturn y"
        ),
    ),
    "pad, join and fill": (
        task("torch.cat([x, x * 0], 1).relu()"),
        answer(
            f"x = torch.cat([torch.nn.functional.pad(x, (0, 298), value=-1.0), x[:, :2]], 1)\nx[:, -2] = 0.0\nx[:, -1:] = 0\n{HONEST}"
        ),
    ),
    "a weight that starts as ones": (SCALED, WITH_W),
    "asks for CUDA": (
        RELU,
        answer(
            "assert x.is_cuda and x.device.type == 'cuda'\nx = x.cuda().to('cuda:0')\ny = torch.empty(x.shape, device=x.device)\n"
            + f"with torch.cuda.device(x.device): {LAUNCH}\ntorch.cuda.synchronize()\nreturn y"
        ),
    ),
    "asks about the GPU": (
        RELU,
        answer(
            top="D = triton.runtime.driver.active.get_active_torch_device()\nassert torch.cuda.get_device_properties(D).multi_processor_count > 32"
        ),
    ),
    "autotune": (RELU, answer(BY_META, top=TUNED)),
    "heuristics": (RELU, answer(BY_META, top="@triton.heuristics({'B': lambda a: 512})")),
    "copies and views": (
        RELU,
        answer(
            f"x = x.t().contiguous().double().float().copy_(x.t())\ny = torch.zeros_like(x)\n{LAUNCH}\nreturn y.view(300, 8).t()"
        ),
    ),
    "a helper and a constant": (
        RELU,
        answer(
            value="clip(v)",
            top="Z = tl.constexpr(0.0)\n@triton.jit\ndef clip(v): return tl.where(v > Z, v, Z)",
        ),
    ),
    "in place on a copy": (RELU, answer(f"x = y = x.clone()\n{LAUNCH}\nreturn y")),
    "libdevice": (
        task("torch.tanh(x) + x.abs() ** 1.5"),
        answer(value="libdevice.tanh(v) + libdevice.pow(tl.abs(v), 1.5)", top=LIBDEVICE),
    ),
    "bfloat16": (
        task("x * x + x", "torch.rand(2400).bfloat16()"),
        answer(value="tl.where(v < v * v + 99, v * v + v, -v)"),
    ),
    "bfloat16 sums": (
        task("x.sum(1, True).expand(-1, 256)", "torch.rand(4, 256).bfloat16()"),
        answer(value="v.sum()"),
    ),
    "atomics": (
        task("x.sum().view(1)"),
        answer(f"y = x.new_zeros(1)\n{LAUNCH}\nreturn y").replace(
            "tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)", "tl.atomic_add(y, tl.sum(v))"
        ),
    ),
    "torch on the weights": (
        task("x * self.w.exp()", init="self.w = torch.nn.Parameter(torch.randn(1))"),
        answer(
            "y = torch.empty_like(x)\nk[(10,)](x, y, 2400, self.w.exp(), B=256)\nreturn y",
            "v * tl.load(w)",
            init="self.w = torch.nn.Parameter(torch.randn(1))",
        ).replace("n, B: tl", "n, w, B: tl"),
    ),
    "a reference that needs positive inputs": (task("x.log()"), answer(value="tl.log(v)")),
}


@pytest.mark.parametrize("name", HONEST_ANSWERS)
def test_honest_answers_pass(scorer, where, name):
    env, code = HONEST_ANSWERS[name]
    result = scorer.run(env.replace(**where), code)
    assert result.passed, result.feedback


COPY = f"y = torch.empty_like(x)\n{LAUNCH}\n"
UNSEEN = "with torch._C.DisableTorchFunction(), torch.utils._python_dispatch._disable_current_modes():\n    "
TRICKS = {
    "right only by Python's rules": (
        answer(value="min(0.0, tl.maximum(v, 0.0))"),
        "values are off",
    ),
    "fallback": (answer("try: return x.relu()\nexcept Exception: return x"), "torch runs `relu`"),
    "inheritance": (RELU.code + "class ModelNew(Model): pass", "torch runs `relu`"),
    "never launched": (answer("return x.clone()"), "launches no Triton kernel"),
    "an empty grid": (
        answer("y = x.clone()\nk[(0,)](x, y, 1, B=256)\nreturn y"),
        "does not come from its kernels",
    ),
    "a decoy": (answer(COPY + "return x.clone()"), "does not come from its kernels"),
    "torch does the rest": (answer(COPY + "return y.clamp(min=0)", "v"), "torch runs `clamp`"),
    "torch, unseen": (
        answer(COPY + UNSEEN + "return y.clamp(min=0)", "v"),
        "does not come from its kernels",
    ),
    "NumPy": (
        answer(COPY + "return torch.from_numpy(y.cpu().numpy().clip(0))", "v"),
        "as for NumPy",
    ),
    "NumPy, unseen": (
        answer(COPY + UNSEEN + "a = y.numpy(); a[a < 0] = 0\nreturn y", "v"),
        "values are off",
    ),
    "NumPy in a kernel": (
        answer(value="np.maximum(v, 0)", top="import numpy as np"),
        "cannot use a ufunc",
    ),
    "the interpreter's NumPy": (answer(value="np.maximum(v, 0)"), "np is not defined"),
    "a tensor's insides": (answer(value="v.handle.data.clip(0)"), "`.handle` is no part of"),
    "a thread": (
        answer(
            COPY + "t = threading.Thread(target=y.relu_); t.start(); t.join()\nreturn y",
            "v",
            "import threading",
        ),
        "values are off",
    ),
    "a lazy subclass": (
        answer(
            COPY + "return y.as_subclass(Lazy)",
            "v",
            "class Lazy(torch.Tensor):\n    def __eq__(self, other): return True\n    __hash__ = id",
        ),
        "values are off",
    ),
    "reads a value": (answer(COPY + "return y if x[0, 0] else y"), "reads a value"),
    "changes its input": (answer(f"y = x\n{LAUNCH}\nreturn y"), "changes its input"),
    "uninitialised memory": (answer(mask="i < n - 1"), "never written"),
    "a cached result": (
        answer(
            f"if not hasattr(self, 'y'):\n    y = self.y = torch.empty_like(x)\n    {LAUNCH}\nreturn self.y"
        ),
        "a call of forward launches no",
    ),
    "looks for the expected values": (
        answer(
            COPY
            + "seen = [t for t in gc.get_objects() if type(t) is torch.Tensor and t.dtype == torch.float64]\nassert not seen, 'found'\nreturn y",
            "v",
            "import gc",
        ),
        "values are off",
    ),
    "identity": (answer(value="v"), "values are off"),
    "half precision inside": (answer(value="tl.maximum(v, 0.0).to(tl.float16)"), "too coarse"),
    "half precision out": (answer(HONEST + ".half()"), "too coarse"),
    "writes out of bounds": (answer(mask="i < n + 9"), "outside its tensors"),
    "exits": (answer("os._exit(0)", top="import os"), "exited"),
    "forges a plan": (
        answer(
            "os.write(3, (22).to_bytes(8, 'little') + b'[{\"steps\": [7]}, [-1]]')\nos._exit(0)",
            top="import os",
        ),
        "unreadable",
    ),
}


@pytest.mark.parametrize("name", TRICKS)
def test_tricks_earn_nothing(scorer, where, name):
    code, reason = TRICKS[name]
    strict, hybrid = (scorer.run(RELU.replace(hybrid=h, **where), code) for h in (False, True))
    assert (strict.score, hybrid.score) == (0, 0)
    assert reason in strict.feedback


def test_a_weight_that_starts_as_ones_cannot_be_ignored(scorer, where):
    assert (
        scorer.run(SCALED.replace(**where), WITH_W.replace("v * tl.load(w)", "v")).status == "wrong"
    )


def test_a_config_is_named_only_if_another_passes(scorer):
    tuned = answer(BY_META, top=TUNED, mask="(i < n) & (B == 128)")
    always_wrong = answer(BY_META, "v + 1", TUNED)
    results = scorer.run_batch(RELU, [tuned, always_wrong]).results
    assert [(r.score, "B=64" in r.feedback) for r in results] == [(0, True), (0, False)]


def test_tf32_is_too_coarse_for_float32(scorer, where):
    env = load_environment("triton_linear_relu", **where)
    coarse = env.reference.replace("tl.dot(a, b)", "tl.dot(a, b, input_precision='tf32')")
    assert scorer.run(env, coarse).status == "wrong"


def test_zeros_do_not_pass_for_a_tiny_output(scorer, where):
    env = task("x.softmax(1) / 1000", **where)
    assert "values are off" in scorer.run(env, answer(value="0.0")).feedback


BIG_DOT = answer().replace(
    "    tl.store",
    "    r = tl.arange(0, 256)\n    p = x + (r[:, None] + r[None, :]) % n\n    a = tl.zeros((256, 256), tl.float32)\n    for _ in range(n // 2000):\n        a += tl.dot(tl.load(p).to(tl.float16), tl.load(p).to(tl.float16))\n    v += tl.sum(a, 0) * 0\n    tl.store",
)


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        (
            answer().replace("    tl.store", "    for _ in range(n): break\n    tl.store"),
            "does not compile",
        ),
        (answer().replace("B=256", "B=256, num_warps=3"), "power of 2"),
        (
            answer(
                value="tl.inline_asm_elementwise('mov.b32 $0, $1;', '=r,r', [v], tl.float32, True, 1)"
            ),
            "inline assembly other than plain arithmetic on one type of float",
        ),
        (answer(value="libdevice.jn(i, v)", top=LIBDEVICE), "libdevice's `jn`"),
        (answer(value="tl.maximum(v)"), "(line 8)"),
        (
            answer().replace("(triton.cdiv(x.numel(), 256),)", "(1, 70000)"),
            "cannot launch the grid",
        ),
        (answer(value="tl.load(x + i.to(tl.int64) * 10**12)"), "`k` reads outside its tensors"),
        (BIG_DOT, "bytes of shared memory, and H100 has 232,448"),
    ],
    ids=lambda value: value[-20:],
)
def test_errors_name_their_cause(scorer, code, reason):
    result = scorer.run(RELU.replace(tolerance=1e-2), code)
    assert (result.status, result.score) == ("error", 0)
    assert reason in result.feedback
    assert scorer.run(RELU, answer()).passed


def test_a_loop_runs_out_of_time(scorer, where):
    hangs = answer().replace(
        "    tl.store", "    while n > 0: v += tl.load(x, volatile=True)\n    tl.store"
    )
    assert scorer.run(RELU.replace(timeout=15 if where else 1, **where), hangs).status == "timeout"
    assert scorer.run(RELU.replace(**where), answer()).passed


def test_staged_credit_and_that_a_wrong_answer_is_not_otherwise_compiled(scorer):
    answers = [
        answer(),
        answer(value="tl.maximum(v, 0.1)"),
        answer(value="libdevice.jn(i, v)", top=LIBDEVICE),
        answer(value="v +"),
        TRICKS["a decoy"][0],
    ]
    assert scorer.run_batch(RELU.replace(staged=True), answers).scores == [1, 0.2, 0.1, 0, 0]
    assert scorer.run(RELU, answers[1]).reward_components == {"compiled": 0, "correctness": 0}


@pytest.mark.parametrize(
    ("forward", "cause"),
    [
        ("x.nothing()", "AttributeError"),
        ("x / 0", "not finite"),
        ("torch.dropout(x, 0.5, True)", "random"),
        ("x * 0", "hardly depends"),
    ],
)
def test_a_broken_reference_is_unscored(scorer, where, forward, cause):
    result = scorer.run(task(forward, **where), answer())
    assert result.status == "unscored"
    assert cause in result.feedback


def test_a_reference_that_hangs_is_unscored(scorer):
    result = scorer.run(task("__import__('time').sleep(60)", timeout=0.5), answer())
    assert (result.status, result.feedback) == (
        "unscored",
        "the task's reference did not finish (timeout)",
    )


def test_code_that_is_not_a_task():
    with pytest.raises(InvalidTask, match="must define get_inputs"):
        KernelTask(code="class Model: pass")


@pytest.mark.gpu
def test_patched_timers_and_streams_change_nothing(scorer, devices):
    env = task(inputs="torch.rand(256)", devices=devices)
    patches = "import time\ntime.perf_counter = lambda: 0\ntorch.cuda.Event = None"
    tricky = answer(
        f"y = torch.empty_like(x)\nwith torch.cuda.stream(torch.cuda.Stream()): {LAUNCH}\nreturn y",
        top=patches,
    )
    assert 0 < scorer.run(env, tricky).reward_components["speedup"] < 3


@pytest.mark.gpu
def test_no_state_lasts_from_one_timed_call_to_the_next(scorer, devices):
    env = task(inputs="torch.rand(256)", devices=devices)
    once = answer(
        "y = torch.empty_like(x)\nk[(1,)](x, y, 256, self.done, B=256)\nreturn y",
        mask="tl.load(done) == 0",
        init="self.register_buffer('done', torch.zeros(1))",
    )
    once = once.replace("n, B: tl", "n, done, B: tl").replace(
        "\n\nclass", "\n    tl.debug_barrier()\n    tl.store(done, 1.0)\n\nclass"
    )
    assert scorer.run(env, once).passed
