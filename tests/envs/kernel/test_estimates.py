"""The reward for speed that needs no GPU, and attempts to fool it."""

import pytest

from rewardbox import Environment, InvalidTask, load_environment
from support.kernels import BY_META, HONEST, LAUNCH, answer, task, tuned

pytestmark = pytest.mark.framework

INPUTS = "torch.rand(4096, 4096)"
RELU = task(inputs=INPUTS, speed="estimated")


def speedup(scorer, code, env=RELU):
    result = scorer.run(env, code)
    assert result.passed, result.feedback
    return result.reward_components["estimated_speedup"]


def in_a_loop(turns, block="first + turn", test="True", programs="triton.cdiv(x.numel(), 256)"):
    code = answer().replace("triton.cdiv(x.numel(), 256)", programs)
    body = f"""    first, blocks = tl.program_id(0), tl.cdiv(n, B)
    for turn in range({turns}):
        if {test}:
            i = ({block}) * B + tl.arange(0, B)
            tl.store(y + i, tl.maximum(tl.load(x + i, mask=i < n), 0.0), mask=i < n)
"""
    return code[: code.index("    i = ")] + body + code[code.index("\nclass") :]


def test_a_better_block_earns_more_and_a_right_kernel_at_least_1(scorer):
    codes = [answer().replace("256", block) for block in ("1", "32", "1024")]
    slowest, slow, fast = scorer.run_batch(RELU, codes).results
    assert 1 == slowest.score < slow.score < fast.score
    assert 0.9 < fast.reward_components["estimated_speedup"] <= 1
    assert "estimated to take" in fast.feedback and "H100" in RELU.prompt


def test_fusing_pays_and_a_wrong_kernel_gets_nothing(scorer):
    env = task("(x + 1).relu() * 2", INPUTS, speed="estimated")
    assert 2 < speedup(scorer, answer(value="tl.maximum(v + 1, 0.0) * 2"), env) <= 3
    assert scorer.run(env, answer()).score == 0


def test_a_copy_by_torch_and_scattered_reads_cost(scorer):
    assert 0.4 < speedup(scorer, answer(f"x = x.clone()\n{HONEST}")) < 0.5
    by_columns = answer().replace(
        "(0) * B + tl.arange(0, B)", "(0) + tl.num_programs(0) * tl.arange(0, B)"
    )
    assert speedup(scorer, by_columns) < 0.5


def test_an_autotuned_launch_takes_its_best_config(scorer):
    assert speedup(scorer, answer(BY_META, top=tuned("{'B': 4}", "{'B': 1024}"))) > 0.9


def test_what_each_call_does_to_a_weight_costs_and_what_is_kept_does_not(scorer):
    weight = "self.w = torch.nn.Parameter(torch.rand(size, size)); self.kept = None"
    env = task("x + self.w.t()", "torch.rand(size, size)", weight, speed="estimated")
    env = env.replace(code=f"size = 2048\n{env.code}", max_elements=None)

    def turning(line):
        forward = f"{line}\n{HONEST.replace(', B=', ', self.kept, B=')}"
        code = answer(forward, "v + tl.load(w + i, mask=i < n)", "size = 2048", weight)
        return speedup(scorer, code.replace("n, B: tl", "n, w, B: tl"), env)

    each_time = "self.kept = self.w.t().contiguous()"
    assert turning(f"if self.kept is None: {each_time}") > 1.5 * turning(each_time)


def test_tensor_cores_and_the_target_count(scorer):
    def milliseconds(**fields):
        env = load_environment("triton_linear_relu", speed="estimated", **fields)
        return float(scorer.run(env, env.reference).feedback.split("take ")[1].split()[0])

    assert milliseconds(allow_tf32=True) < milliseconds() < milliseconds(target="A10")


@pytest.mark.parametrize(
    "code",
    [
        in_a_loop("blocks", "turn", programs="1"),
        in_a_loop("blocks * (first == 7)", "turn", programs="triton.cdiv(x.numel(), 256) + 8"),
        in_a_loop("blocks + 2", "turn - 1", "(turn > 0) & (turn <= blocks)", "1"),
    ],
    ids=["in one program", "in one that no sample takes", "in the middle turns"],
)
def test_work_that_is_done_in_series_is_slow_wherever_it_hides(scorer, code):
    assert speedup(scorer, code) < 0.05


def test_a_loop_whose_length_is_data_earns_nothing_for_speed(scorer):
    code = in_a_loop("tl.load(t)", "turn", programs="1").replace("n, B: tl", "n, t, B: tl")
    code = code.replace(
        ", B=256", ", torch.full((1,), triton.cdiv(x.numel(), 256), device='cuda'), B=256"
    )
    result = scorer.run(RELU, code)
    assert (result.score, "cannot be counted" in result.feedback) == (1, True)


def test_no_estimate_is_below_the_traffic_that_the_task_needs(scorer):
    """Its reads depend on data, so nothing shows that the full size reads only one block."""
    env = task("x.sum().view(1)", INPUTS, speed="estimated")
    forward = f"y = x.new_zeros(1)\n{LAUNCH}\nreturn y".replace(
        "cdiv(x.numel(), 256)", "cdiv(x.numel(), 256) % 65535"
    )
    code = answer(forward).replace("tl.load(x + i,", "tl.load(x + i + (tl.load(x) > 1e9),")
    code = code.replace(
        "tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)", "tl.atomic_add(y, tl.sum(v))"
    )
    assert scorer.run(env, code).reward_components["estimated_speedup"] <= 1


def test_it_cannot_go_with_a_gpu_or_with_a_compiled_baseline(devices):
    for fields in (
        {"devices": devices},
        {"kernelgym_url": "http://localhost:1"},
        {"baseline": "compile"},
    ):
        with pytest.raises(InvalidTask, match=r"leave (it )?out"):
            RELU.replace(**fields)


def test_it_is_stored_only_if_it_is_set():
    assert 'speed"' not in task().to_json()
    assert Environment.from_json(RELU.to_json()) == RELU


def test_atomics_on_one_address_are_slow_however_large_its_buffer_is(scorer):
    code = answer(f"y = x.new_zeros(4096)\n{LAUNCH}\nreturn y[:1]").replace(
        "tl.store(y + i, tl.maximum(v, 0.0), mask=i < n)", "tl.atomic_add(y + i * 0, v)"
    )
    assert speedup(scorer, code, task("x.sum().view(1)", INPUTS, speed="estimated")) < 0.05


def test_a_loop_whose_counter_moves_unevenly_is_counted(scorer):
    loop = "    step = n * 0 + 1\n    while step < n:\n        step *= 2\n        v = tl.maximum(v, 0.0)\n    tl.store"
    assert speedup(scorer, answer(value="v").replace("    tl.store", loop)) > 0.3
