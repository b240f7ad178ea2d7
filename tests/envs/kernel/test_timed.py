"""The first part of `make test-gpu`, with the most telling first. CI runs it on the stand-in."""

import contextlib

import pytest

from rewardbox import environment_from_row, list_environments, load_environment, load_tasks
from rewardbox.cli import main
from rewardbox.sandbox import Sandbox
from rewardbox_envs.commands.autotune import sweep_rows
from support.kernels import ALLOCATOR, BY_META, HONEST, answer, task, tuned

pytestmark = [pytest.mark.framework, pytest.mark.gpu]


def test_a_right_kernel_is_paid_and_a_wrong_one_is_not(scorer, devices):
    answers = [answer(), answer(value="v"), answer(mask="i != 1001")]
    right, wrong, nearly = scorer.run_batch(
        task(inputs="torch.rand(8, 256)", devices=devices), answers
    ).results
    assert (right.status, wrong.status, nearly.status) == ("passed", "wrong", "wrong"), (
        right.feedback
    )
    assert "1 of 2,048 values are off, the first at (3, 233)" in nearly.feedback


def test_a_kernel_after_one_of_cudnns(scorer, devices):
    conv = "self.conv = torch.nn.Conv2d(3, 8, 3)"
    env = task("self.conv(x).relu()", "torch.rand(2, 3, 9, 9)", conv, hybrid=True, devices=devices)
    result = scorer.run(env, answer(f"x = self.conv(x)\n{HONEST}", init=conv))
    assert result.passed, result.feedback


@pytest.mark.parametrize("baseline", ["eager", "compile"])
def test_a_fused_kernel_is_timed_against_each_baseline(scorer, devices, baseline):
    env = load_environment("triton_rms_norm", devices=devices, baseline=baseline)
    result = scorer.run(env, env.reference)
    assert result.passed, result.feedback
    assert result.reward_components["speedup"] > (1.2 if baseline == "eager" else 0.3)


def test_a_crashed_context_costs_one_sample(scorer, devices):
    crashes = answer(value="tl.load(x + i.to(tl.int64) * 10**12)")
    results = scorer.run_batch(task(devices=devices), [crashes, answer()]).results
    assert [result.status for result in results] == ["error", "passed"]


@pytest.mark.parametrize("name", [n for n in list_environments() if n.startswith("triton_")])
def test_each_built_in_reference_passes(scorer, devices, name):
    env = load_environment(name, devices=devices)
    result = scorer.run(env, env.reference)
    assert result.passed, result.feedback
    assert result.reward_components["speedup"] > 0


def test_a_kernel_with_tensor_descriptors_gets_its_scratch_memory(scorer, devices):
    forward = "y = torch.empty_like(x)\nk[(4,)](x, y, 32, B=8)\nreturn y"
    code = answer(forward, top=ALLOCATOR).partition("    i = ")
    body = """    source = tl.make_tensor_descriptor(x, [n, 64], [64, 1], [B, 64])
    target = tl.make_tensor_descriptor(y, [n, 64], [64, 1], [B, 64])
    target.store([tl.program_id(0) * B, 0], tl.maximum(source.load([tl.program_id(0) * B, 0]), 0.0))

class"""
    env = task(inputs="torch.rand(32, 64)", devices=devices)
    result = scorer.run(env, code[0] + body + code[2].partition("class")[2])
    assert result.passed, result.feedback


def test_configs_that_do_not_fit_are_passed_over(scorer, devices):
    too_many, fitting = "{'B': 256}, num_warps=64", "{'B': 128}"
    answers = [
        answer(BY_META, top=tuned(*configs)) for configs in ([too_many, fitting], [too_many])
    ]
    some, none = scorer.run_batch(task(devices=devices), answers).results
    assert (some.status, none.status) == ("passed", "error"), some.feedback
    assert "threads" in none.feedback


def test_a_reference_that_needs_other_inputs_than_the_usual_ones(scorer, devices):
    env = task("x.clamp(-100, 100)", devices=devices)
    answers = [answer(value=value) for value in ("tl.clamp(v, -100.0, 100.0)", "v + 1e-9")]
    assert [result.passed for result in scorer.run_batch(env, answers).results] == [True, False]


def test_a_reference_may_keep_a_plain_tensor_on_the_gpu(scorer, devices):
    env = task(
        "x * self.two", init="self.two = torch.full([300], 2.0, device='cuda')", devices=devices
    )
    result = scorer.run(env, answer(value="v * 2"))
    assert result.passed, result.feedback


def with_a_count_at(place, condition):
    """ReLU, which its last plan skips by a count of calls. That trial's own inputs are positive."""
    code = answer(
        "self.calls += 1\ny = torch.empty_like(x)\nk[(1,)](x, y, 256, self.calls == 3, B=256)\nreturn y",
        mask="does_its_work",
        init="self.calls = 0",
    )
    counts = f"""    does_its_work = i < n
    if is_last:
        if tl.min(v) < 0:
            count = tl.load({place}.to(tl.pointer_type(tl.int32))) + 1
            tl.debug_barrier()
            tl.store({place}.to(tl.pointer_type(tl.int32)), count)
            does_its_work &= {condition}
    tl.store(y + i"""
    return code.replace("n, B: tl", "n, is_last, B: tl").replace("    tl.store(y + i", counts)


def test_a_kernel_cannot_count_its_timed_calls_beside_its_tensors(scorer, devices):
    env = task(inputs="torch.rand(256)", devices=devices)
    answers = [with_a_count_at("(y + 300)", condition) for condition in ("count == 0", "count > 9")]
    assert [result.passed for result in scorer.run_batch(env, answers).results] == [True, False]


def test_an_enormous_output_is_wrong_and_is_never_made(scorer, devices):
    env = task(staged=True, devices=devices)
    result = scorer.run(env, answer(f"{HONEST}[0, 0].expand(10**6, 10**6)", "v"))
    assert result.score == 0
    assert (result.status, "and not torch.float32 of shape (8, 300)" in result.feedback) == (
        "wrong",
        True,
    )


def test_a_sweep_becomes_a_launch_config_task(scorer, devices):
    env = task(inputs="torch.rand(2048)", devices=devices, reference=answer())
    with contextlib.closing(Sandbox()) as sandbox:
        [row] = sweep_rows("relu", env, sandbox, {"B": [512, 256, 64], "num_warps": [4]})
    assert [(t["config"], t["latency"] is None) for t in row["sweep"]] == [
        ({"B": 256}, False),
        ({"B": 512}, False),
        ({"B": 64}, True),
    ]
    tuning = environment_from_row(row)
    assert "def k(" in tuning.prompt
    assert scorer.run_batch(tuning, [tuning.reference, '{"B": 64}']).scores == [1, 0]


def test_the_autotune_command(devices, tmp_path):
    options = [f"--device={devices[0]}", "--try=BLOCK=128,1024", f"--out={tmp_path / 't.jsonl'}"]
    assert main(["autotune", "triton_gelu", "triton_matmul", "--held-out=0", *options]) == 0
    assert [len(env.sweep) for env in load_tasks(tmp_path / "t.jsonl").values()] == [2, 2]
