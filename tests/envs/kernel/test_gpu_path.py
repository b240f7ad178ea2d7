"""The real GPU judge in its real confinement, with a stand-in for the driver."""

import contextlib
import os
import shutil
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rewardbox import IsolationUnavailable, MachineUnfit, Scorer
from rewardbox.cli import main
from rewardbox_envs.kernel import gpus, machine, store
from support import ROOT, children, descendants, run, wait_until
from support.cuda_stand_in import machine as stand_in
from support.kernels import BY_META, HONEST, answer, task, tuned

pytestmark = pytest.mark.framework


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    """The folder of the stand-in's files."""
    stand_in.install(tmp_path, monkeypatch)
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    return tmp_path


@pytest.fixture
def scorer():
    with Scorer(workers=1) as scorer:
        yield scorer


def log_of(gpu):
    return (gpu / "nvidia0").read_text().splitlines()


def use_a_copy_of_the_assembler(gpu, monkeypatch):
    import triton

    shutil.copy(triton.knobs.nvidia.ptxas.path, gpu / "my-ptxas")
    monkeypatch.setenv("TRITON_PTXAS_PATH", str(gpu / "my-ptxas"))
    monkeypatch.setenv("TRITON_PTXAS_BLACKWELL_PATH", str(gpu / "my-ptxas"))


def holders_of(path):
    """By process group, since a child that starts the assembler has a copy for a moment."""
    found = set()
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            if str(path) in [os.readlink(file) for file in Path(f"/proc/{pid}/fd").iterdir()]:
                found.add(os.getpgid(pid))
    return found


@pytest.mark.parametrize("isolation", ["landlock", "mount"])
def test_a_kernel_is_assembled_launched_and_timed(gpu, isolation):
    does_nothing = answer(mask="i < 0")
    answers = [answer(), does_nothing, answer(value="tl.maximum(v, x)")]
    with Scorer(workers=1, isolation=isolation) as scorer:
        try:
            right, idle, broken = scorer.run_batch(task(devices=[0]), answers).results
        except IsolationUnavailable as error:
            pytest.skip(str(error))
    assert (right.status, right.isolation) == ("passed", isolation), right.feedback
    assert right.reward_components["speedup"] > 0
    assert (idle.score, broken.status) == (0, "error")
    assert "does not compile" in broken.feedback
    assert {"launch _count", "launch scaled_sum_kernel", "launch k"} <= set(log_of(gpu))


def test_many_callers_share_a_few_sandboxes_and_hold_one_context_at_a_time(gpu, monkeypatch):
    monkeypatch.setattr(machine, "_ANSWERS_FOR_A_GPU", 2)
    envs = [task(devices=[0], seed=number % 2) for number in range(32)]
    answers = [answer(top=f"NUMBER = {number}") for number in range(32)]
    contexts, parents, done = set(), set(), threading.Event()
    before = set(children(os.getpid()))

    def watch():
        while not done.wait(0.02):
            contexts.add(len(holders_of(gpu / "nvidia0")))
            parents.update(children(os.getpid()))

    watcher = threading.Thread(target=watch)
    with Scorer(workers=32) as scorer:
        watcher.start()
        try:
            batch = scorer.run_batch(envs, answers)
        finally:
            done.set()
            watcher.join()
        assert holders_of(gpu / "nvidia0") == set()
    assert (batch.passed, max(contexts), len(parents - before)) == (32, 1, 2)
    # One for each answer, one for each task's reference, and two for the self-test.
    assert log_of(gpu).count("context") == 36


def test_only_running_and_timing_wait_for_a_gpu_that_is_held(gpu, scorer):
    env = task(devices=[0], timeout=5, run_timeout=5)
    assert scorer.run(env, answer()).passed
    contexts = log_of(gpu).count("context")
    with ThreadPoolExecutor(1) as thread:
        with gpus.take_one(gpus.named([0])):
            unassembled = answer(
                value="tl.inline_asm_elementwise('no.such $0, $1;', '=r,r', [v], tl.float32, True, 1)"
            )
            for broken in answer("return x.relu()"), answer(value="tl.maximum(v)"), unassembled:
                assert thread.submit(scorer.run, env, broken).result(120).score == 0
            waiting = thread.submit(scorer.run, env, answer(top="OTHER = 1"))
            time.sleep(8)  # longer than its limits, which a wait does not count towards
            assert (waiting.done(), log_of(gpu).count("context")) == (False, contexts)
        assert waiting.result(120).passed


def test_every_config_is_assembled_before_the_gpu_is_taken(gpu, scorer, monkeypatch):
    take_one, others, assembled = gpus.take_one, set(children(os.getpid())), []

    def count_and_take(choice):
        [parent] = set(children(os.getpid())) - others
        assembled.append(len([*Path(f"/proc/{parent}/cwd").rglob("k.cubin")]))
        (gpu / "my-ptxas").chmod(0 if assembled[-1] else 0o755)
        return take_one(choice)

    use_a_copy_of_the_assembler(gpu, monkeypatch)
    monkeypatch.setattr(gpus, "take_one", count_and_take)
    configs = tuned(*[f"{{}}, num_warps={warps}" for warps in (1, 2, 4)])
    result = scorer.run(task(devices=[0]), answer(top=configs))
    assert (result.status, assembled[-1]) == ("passed", 3), result.feedback


def test_compiling_has_a_limit_that_grows_with_the_configs(gpu, scorer):
    """Together they take longer than `timeout`."""
    slow = answer(BY_META, top=tuned(*[f"{{'B': 512}}, maxnreg={64 + n}" for n in range(24)]))
    slow = slow.replace(
        "    tl.store",
        "    for _ in tl.static_range(8): v = tl.where(v > 99, tl.sin(v), v)\n    tl.store",
    )
    result = scorer.run(task(inputs="torch.rand(512)", timeout=5, devices=[0]), slow)
    assert result.passed, result.feedback


def test_compiling_without_end_is_a_timeout(gpu, scorer):
    endless = answer().replace(
        "    tl.store", "    for _ in tl.static_range(10**9): v += 0\n    tl.store"
    )
    result = scorer.run(task(timeout=5, devices=[0]), endless)
    assert (result.status, result.feedback) == (
        "timeout",
        "it ran out of time compiling its kernels",
    )


def test_answers_to_a_large_task_wait_for_each_other(gpu, scorer, monkeypatch):
    monkeypatch.setattr("rewardbox_envs.kernel.jobs._LARGE_TASK_BYTES", 100_000)
    small, large = task(devices=[0]), task(inputs="torch.rand(80, 300)", devices=[0])
    with ThreadPoolExecutor(1) as thread:
        with gpus.take_a_place_for_a_large_task(gpus.named([0])):
            assert thread.submit(scorer.run, small, answer()).result(120).passed
            waiting = thread.submit(scorer.run, large, answer())
            wait_until(lambda: len(os.listdir(store.folder() / "trials")) == 3)
            time.sleep(3)
            assert not waiting.done()
        assert waiting.result(120).passed


def test_an_answer_that_keeps_its_runner_from_the_gpu_gets_a_real_score(gpu, scorer):
    takes_all_addresses = f"""{HONEST.removesuffix("return y")}self.calls += 1
if self.calls == 3:
    [plan] = [o for o in gc.get_objects() if type(o).__name__ == "Plan" and o._steps and o.is_live(y)]
    plan._buffers += [["empty", (16 << 30) + 4096 * n, 0] for n in range(8176)]
return y"""
    code = answer(takes_all_addresses, top="import gc", init="self.calls = 0")
    result = scorer.run(task(devices=[0], staged=True), code)
    assert (result.score, "could not open the GPU" in result.feedback) == (0, True), result.feedback


def test_an_answers_memory_follows_memory_mb(gpu, scorer):
    answers = [answer(top=f"HELD = bytearray(b'1') * ({size} << 20)") for size in (60, 400)]
    results = scorer.run_batch(task(devices=[0], memory_mb=128), answers).results
    assert [result.status for result in results] == ["passed", "memory"]


def test_a_wrong_answer_is_not_timed(gpu, scorer):
    assert scorer.run(task(devices=[0]), answer(value="v + 1")).status == "wrong"
    assert log_of(gpu).count("launch k") == 1


def test_processes_share_a_tasks_trials_and_its_baseline(gpu, scorer):
    env = task(devices=[0])
    assert scorer.run(env, answer()).passed
    baseline = max((store.folder() / "baselines").iterdir(), key=os.path.getmtime)
    baseline.write_text("123.0")
    contexts = log_of(gpu).count("context")
    other = run(sys.executable, ROOT / "tests/support/programs/on_the_stand_in.py", gpu)
    assert other.stdout.endswith("against 123 ms.\n"), other.stderr
    assert log_of(gpu).count("context") == contexts + 2  # its self-test's answer, and the task's
    store.Entry(store.folder(), baseline.name).drop_trials()
    assert scorer.run(env, answer()).feedback.endswith("against 123 ms.")


def test_the_answers_python_cannot_read_what_is_stored(gpu, scorer):
    reads = answer(top=f"import os\nos.listdir({str(store.folder() / 'trials')!r})")
    assert "Error" in scorer.run(task(devices=[0]), reads).feedback


def test_a_store_that_is_removed_is_made_again(gpu, scorer):
    assert scorer.run(task(devices=[0]), answer()).passed
    shutil.rmtree(store.folder())
    assert scorer.run(task(devices=[0]), answer()).passed


def test_the_answer_is_told_of_the_gpu_that_it_runs_on(gpu, scorer):
    asks = answer(top="assert torch.cuda.get_device_properties(0).multi_processor_count == 114")
    assert scorer.run(task(devices=[0], target="A10"), asks).passed


@pytest.mark.parametrize(
    ("forward", "refusal"),
    [
        ("torch.from_numpy(x.numpy())", "can't convert cuda:0 device type tensor to numpy"),
        ("x + torch.ones(300)", "Expected all tensors to be on the same device"),
    ],
)
def test_the_stand_in_refuses_what_cuda_does(gpu, scorer, forward, refusal):
    result = scorer.run(task(forward, devices=[0]), answer())
    assert (result.status, refusal in result.feedback) == ("unscored", True), result.feedback


def test_a_gpu_that_fails_later_is_not_charged_to_the_answer(gpu, scorer):
    env = task(devices=[0])
    assert scorer.run(env, answer()).passed
    parents = children(os.getpid())
    (gpu / "nvidiactl").write_text("full")
    result = scorer.run(env, answer())
    assert (result.status, "out of memory" in result.feedback) == ("unscored", True)
    (gpu / "nvidiactl").write_text("")
    assert scorer.run(env, answer()).passed
    assert set(children(os.getpid())) <= set(parents)


def test_a_gpu_that_hangs_before_the_answers_turn_is_not_charged_to_it(gpu):
    with Scorer(workers=1, retries=0) as scorer:
        assert scorer.run(task(devices=[0]), answer()).passed
        (gpu / "nvidiactl").write_text("hang")
        result = scorer.run(task(devices=[0], timeout=3), answer())
    assert (result.status, "runner did not start" in result.feedback) == ("unscored", True)


def test_running_out_of_memory_is_the_answers_unless_neighbours_took_it(gpu, scorer, monkeypatch):
    monkeypatch.setattr(
        "rewardbox_envs.kernel.jobs._GPU_JUDGE", "support.cuda_stand_in.crowded:GpuJudge"
    )
    alone = scorer.run(task(devices=[0]), answer())
    (gpu / "nvidia-uvm").write_text("neighbours")
    crowded = scorer.run(task(devices=[0]), answer())
    assert (alone.status, alone.score, crowded.status) == ("memory", 0, "unscored")
    assert "other processes leave only 257 MiB" in crowded.feedback


def test_the_users_compiler_and_assembler_are_the_ones_used(gpu, scorer, monkeypatch):
    (gpu / "my-cc").write_text(f'#!/bin/sh\ntouch {gpu}/compiled\nexec cc "$@"')
    (gpu / "my-cc").chmod(0o755)
    monkeypatch.setenv("CC", "my-cc")
    use_a_copy_of_the_assembler(gpu, monkeypatch)
    env = task(devices=[0])
    assert scorer.run(env, answer()).passed
    assert (gpu / "compiled").exists()
    (gpu / "my-ptxas").chmod(0)
    assert scorer.run(env, answer()).status == "unscored"


def test_a_machine_with_no_compiler_is_refused(gpu, scorer, monkeypatch):
    monkeypatch.setenv("CC", "absent-cc")
    with pytest.raises(MachineUnfit, match="needs a C compiler"):
        scorer.run(task(devices=[0]), answer())


def test_a_missing_device_file_is_refused(gpu, scorer):
    (gpu / "nvidia-uvm").unlink()
    with pytest.raises(MachineUnfit, match="nvidia-modprobe -u"):
        scorer.run(task(devices=[0]), answer())


def test_torch_without_cuda_is_refused(gpu, scorer, monkeypatch):
    import torch

    if torch.version.cuda:
        pytest.skip("this torch has CUDA")
    real = "rewardbox_envs.kernel.gpu.on_gpu:GpuJudge"
    monkeypatch.setattr("rewardbox_envs.kernel.jobs._GPU_JUDGE", real)
    with pytest.raises(MachineUnfit, match="built without CUDA"):
        scorer.run(task(devices=[0]), answer())


def test_doctor_tries_the_gpu_that_it_is_given(gpu, capsys):
    assert main(["doctor", "--set", "devices=0"]) == 0
    [line] = [line for line in capsys.readouterr().out.splitlines() if "Stand-in" in line]
    assert line.endswith(" passed")
    assert "launch scaled_sum_kernel" in log_of(gpu)
