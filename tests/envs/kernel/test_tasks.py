"""Scaling, loading and prompts."""

import ast
import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask, MachineUnfit, environment_from_row, load_tasks
from rewardbox.cli import main
from rewardbox.plugin import judge_answers
from rewardbox_envs.kernel import load_kernelbench, machine
from rewardbox_envs.kernel.scaling import scaled_down, template
from support import ADD, RIGHT
from support.kernels import answer, task


def scaled(sizes, shape, most=4096):
    code = scaled_down(f"{sizes}\ndef get_inputs():\n    return [torch.rand({shape})]", most)
    return code.replace("\ndef get_inputs():\n    return [torch.rand", " ")[:-1]


@pytest.mark.parametrize(
    ("sizes", "shape", "wanted"),
    [
        ("n = 60  # é", "n, n", "n = 60  # é (n, n)"),
        ("N = 2048 * 2", "N, N", "N = 64 (N, N)"),
        ("é, b = 4095, 4095", "é, b", "é, b = 63, 63 (é, b)"),
        (
            "batch_size = 64; shape = (1 << 20,)",
            "batch_size, *shape",
            "batch_size = 16; shape = (256,) (batch_size, *shape)",
        ),
        (
            "kernel_size = 300; hidden = 1024",
            "3, 224, 224",
            "kernel_size = 300; hidden = 32 (3, 28, 28)",
        ),
        ("groups = 6; c = 96; w = 64", "c, w, w", "groups = 6; c = 24; w = 8 (c, w, w)"),
    ],
)
def test_scaling(sizes, shape, wanted):
    assert scaled(sizes, shape) == wanted


@given(st.lists(st.integers(1, 1 << 30), min_size=1, max_size=3))
def test_any_shape_ends_small_with_equal_sizes_equal(sizes):
    small = ast.literal_eval(scaled("", ", ".join(map(str, sizes)) + ",").strip())
    assert all(1 <= new <= old for new, old in zip(small, sizes, strict=True))
    assert len({*zip(sizes, small, strict=True)}) == len({*sizes})
    assert small[0] * (small[1:] or [1])[0] * (small[2:] or [1])[0] <= 4096


def test_the_prompt_shows_the_task_as_it_is_judged():
    env = task(inputs="torch.rand(4096, 4096)")
    assert "torch.rand(4096, 4096)" in env.prompt
    assert "also run at smaller sizes" in env.prompt
    assert "torch.rand(128, 128)" in env.replace(max_elements=1 << 14).prompt
    assert "torch.rand(4096, 4096)" in env.replace(max_elements=None).prompt


def test_kernelbench_rows_and_files(tmp_path):
    code = task().code
    assert (
        environment_from_row({"code": code, "level": 1, "name": "a", "problem_id": 1}).code == code
    )
    (tmp_path / "level2").mkdir()
    (tmp_path / "level2/1_A.py").write_bytes(code.replace("\n", "\r\n").encode("utf-8-sig"))
    (tmp_path / "setup.py").write_text("x = 1  # it has no get_inputs")
    assert {i: env.code for i, env in load_kernelbench(tmp_path).items()} == {"level2/1_A": code}
    assert list(load_kernelbench(tmp_path / "level2/1_A.py")) == ["level2/1_A"]
    assert main(["kernelbench", str(tmp_path), "--out", str(tmp_path / "t.jsonl")]) == 0
    assert dict(load_tasks(tmp_path / "t.jsonl")) == dict(load_kernelbench(tmp_path))
    with pytest.raises(InvalidTask, match="no Python file"):
        load_kernelbench(tmp_path / "setup.py")


def test_another_triton_is_refused_with_the_fix(scorer, monkeypatch):
    monkeypatch.setattr("importlib.metadata.version", lambda package: "3.2.0")
    machine.require_triton.cache_clear()
    with pytest.raises(MachineUnfit, match=r"Triton 3\.6 to 3\.9, and this is Triton 3\.2\.0"):
        scorer.run(task(), answer())
    # On a server, other clients' answers are in the same batch.
    kernel, code = asyncio.run(judge_answers(scorer, [(task(), answer()), (ADD, RIGHT)]))
    assert (kernel.status, ".[kernel" in kernel.feedback, code.passed) == ("unscored", True, True)


@pytest.mark.parametrize("name", ["Model", "Net"])
def test_a_row_of_dr_kernel(name):
    code = task().code.replace("class Model(", f"class {name}(") + "assert get_inputs\n"
    row = {"reward_model": {"ground_truth": code}, "extra_info": {"entry_point": name}}
    for env in map(environment_from_row, [row, {"ground_truth": code}]):
        assert (env.kind, env.code, env.entry_point) == ("kernel", code, name)


@pytest.mark.framework
@pytest.mark.parametrize(
    "reply",
    [
        "```cpp\n__global__ void relu(float* x) { x[0] = 0; }\n```",
        "```python\nfrom torch.utils.cpp_extension import load_inline\n"
        "relu = load_inline('relu', '')\nclass ModelNew: pass  # no triton\n```",
    ],
)
def test_an_answer_in_cuda_is_told_what_is_wanted(scorer, reply):
    result = scorer.run(task(), reply)
    assert (result.status, result.score, "wants Triton" in result.feedback) == ("error", 0, True)


@pytest.mark.framework
def test_a_triton_answer_that_mentions_cuda_is_judged(scorer):
    code = answer(top="from triton import jit  # as __global__ void relu would")
    assert scorer.run(task(), code.replace("@triton.jit", "@jit")).passed


def test_the_variables_of_a_task():
    code = """batch_size, width, depth = 64, 512, 100
shape = (1024, width)
class Model:
    def forward(self, x, width): return x[:depth]
def get_inputs(): return [torch.rand(batch_size, *shape), torch.rand(depth)]
def get_init_inputs(): return [width]
"""
    roles = {variable.value: variable.role for variable in template(code)[1]}
    assert roles == {64: "batch", 512: "width", 1024: "length"}


def test_the_sizes_that_are_changed_are_shown_as_inferred():
    env = task(inputs="torch.rand(4096, 4096)")
    assert "4096 (a length)" in env.inferred["max_elements"]
    assert env.replace(max_elements=64).inferred == task().inferred == {}


@pytest.mark.framework
def test_an_answer_may_import_what_the_kernel_extra_brings(scorer):
    code = answer(top="import einops\nfrom packaging.version import Version")
    assert scorer.run(task(), code).passed


def test_the_prompt_states_the_mode_whatever_the_layers_are_called():
    assert "training mode" in task(init="self.m = torch.nn.InstanceNorm1d(8)").prompt


def test_a_task_may_delete_a_name():
    code = task(inputs="torch.rand(4096, 4096)").code
    env = task().replace(code=f"unused = None\ndel unused\n{code}")
    assert "also run at smaller sizes" in env.prompt


@given(st.lists(st.integers(1, 1 << 30), min_size=1, max_size=4), st.text("é世 x"))
def test_a_template_with_its_own_values_is_the_code(sizes, comment):
    code = f"# {comment}\ndef get_inputs():\n    _ = '{comment}'; return [torch.rand({sizes})]\n"
    pieces, variables = template(code)
    assert code == "".join(p if isinstance(p, str) else str(variables[p].value) for p in pieces)
