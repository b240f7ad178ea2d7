"""The real GPU judge in its real confinement, with a stand-in for the driver."""

import contextlib
import os
import shutil
import threading
from pathlib import Path

import pytest

from rewardbox import IsolationUnavailable, MachineUnfit, Scorer
from rewardbox.cli import main
from rewardbox_envs.kernel import gpus, machine
from support import children, descendants
from support.cuda_stand_in import machine as stand_in
from support.kernels import answer, task

pytestmark = pytest.mark.framework


@pytest.fixture
def gpu(tmp_path, monkeypatch):
    """The folder of the stand-in's files."""
    stand_in.install(tmp_path, monkeypatch)
    gpus._installed.cache_clear()
    yield tmp_path
    gpus._installed.cache_clear()
    machine.profile_for.cache_clear()


@pytest.fixture
def scorer():
    with Scorer(workers=1) as scorer:
        yield scorer


def log_of(gpu):
    return (gpu / "nvidia0").read_text().splitlines()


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
    does_nothing = answer().replace("def k(", "def idle(").replace("k[", "idle[")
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


def test_many_callers_share_one_sandbox_and_hold_one_context_at_a_time(gpu):
    envs = [task(devices=[0], seed=number % 2) for number in range(64)]
    answers = [answer(top=f"NUMBER = {number}") for number in range(64)]
    contexts, parents, done = set(), set(), threading.Event()
    before = set(children(os.getpid()))

    def watch():
        while not done.wait(0.02):
            contexts.add(len(holders_of(gpu / "nvidia0")))
            parents.update(children(os.getpid()))

    watcher = threading.Thread(target=watch)
    with Scorer(workers=64) as scorer:
        watcher.start()
        try:
            batch = scorer.run_batch(envs, answers)
        finally:
            done.set()
            watcher.join()
        assert holders_of(gpu / "nvidia0") == set()
    assert (batch.passed, max(contexts), len(parents - before)) == (64, 1, 1)
    # One for each answer, two for the self-test, and few for the two tasks' references.
    assert 68 <= log_of(gpu).count("context") <= 70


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
        "rewardbox_envs.kernel.task._GPU_JUDGE", "support.cuda_stand_in.crowded:KernelJudge"
    )
    alone = scorer.run(task(devices=[0]), answer())
    (gpu / "nvidia-uvm").write_text("neighbours")
    crowded = scorer.run(task(devices=[0]), answer())
    assert (alone.status, alone.score, crowded.status) == ("memory", 0, "unscored")
    assert "other processes leave only 257 MiB" in crowded.feedback


def test_the_users_compiler_and_assembler_are_the_ones_used(gpu, scorer, monkeypatch):
    import triton

    (gpu / "my-cc").write_text(f'#!/bin/sh\ntouch {gpu}/compiled\nexec cc "$@"')
    (gpu / "my-cc").chmod(0o755)
    shutil.copy(triton.knobs.nvidia.ptxas.path, gpu / "my-ptxas")
    monkeypatch.setenv("CC", "my-cc")
    monkeypatch.setenv("TRITON_PTXAS_PATH", str(gpu / "my-ptxas"))
    monkeypatch.setenv("TRITON_PTXAS_BLACKWELL_PATH", str(gpu / "my-ptxas"))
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
    real = "rewardbox_envs.kernel.judges.on_gpu:KernelJudge"
    monkeypatch.setattr("rewardbox_envs.kernel.task._GPU_JUDGE", real)
    with pytest.raises(MachineUnfit, match="built without CUDA"):
        scorer.run(task(devices=[0]), answer())


def test_doctor_tries_the_gpu_that_it_is_given(gpu, capsys):
    assert main(["doctor", "--set", "devices=0"]) == 0
    [line] = [line for line in capsys.readouterr().out.splitlines() if "Stand-in" in line]
    assert line.endswith(" passed")
    assert "launch scaled_sum_kernel" in log_of(gpu)
