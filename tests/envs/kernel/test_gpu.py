"""What surrounds the calls to a GPU."""

import contextlib
import functools
import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardbox import (
    Environment,
    InvalidTask,
    IsolationUnavailable,
    RewardFunction,
    SandboxError,
    environment_from_row,
)
from rewardbox.cli import main
from rewardbox.cli.summary import Summary
from rewardbox.sandbox import Job, Profile, Sandbox
from rewardbox_envs.kernel import gpus
from rewardbox_envs.kernel.report import Report
from support import run
from support.cuda_stand_in.machine import write_nvidia_smi
from support.kernels import task

TWO_GPUS = [{"minor_number": 7}, {"minor_number": 6}]


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    """Writes a stand-in for that program, which is then all that is on the path."""
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    gpus._installed.cache_clear()
    yield functools.partial(write_nvidia_smi, tmp_path)
    gpus._installed.cache_clear()


def test_asking_for_a_gpu_that_is_not_there_fails_at_once(nvidia_smi, capsys):
    for ask in (lambda: task(devices=[0]), lambda: RewardFunction(devices="cuda:0")):
        with pytest.raises(InvalidTask, match="there is no GPU 0"):
            ask()
    assert main(["autotune", "triton_relu", "--device=0", "--out=absent/o.jsonl"]) == 2
    assert "there is no GPU 0" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("report", "advice"),
    [
        ({"mig_mode": "<current_mig>Enabled</current_mig>"}, "nvidia-smi -i 1 -mig 0"),
        ({"compute_mode": "Prohibited"}, "nvidia-smi -i 1 -c DEFAULT"),
        ({"minor_number": "N/A"}, "as under WSL"),
    ],
)
def test_a_gpu_that_cannot_work_is_refused_at_once(nvidia_smi, report, advice):
    nvidia_smi({"compute_mode": "Exclusive_Process"}, report)
    assert task(devices=[0]).devices == (0,)
    with pytest.raises(InvalidTask, match=advice):
        task(devices=[1])


def test_a_gpu_that_has_failed_is_passed_over(nvidia_smi):
    nvidia_smi(*TWO_GPUS)
    both, taken = gpus.named([0, 1]), []
    for _ in range(3):
        with contextlib.suppress(SandboxError), gpus.take_one(both) as gpu:
            taken.append(both.index(gpu))
            if gpu == both[0]:
                raise SandboxError("it is full")
    assert taken == [0, 1, 1]


def test_a_failure_of_nvidia_smi_is_shown_and_not_remembered(nvidia_smi, tmp_path):
    nvidia_smi()
    (tmp_path / "nvidia-smi").write_text(
        "#!/bin/sh\necho 'Driver/library version mismatch'; exit 18"
    )
    with pytest.raises(InvalidTask, match="version mismatch"):
        task(devices=[0])
    nvidia_smi(*TWO_GPUS)
    assert task(devices="0, 1").devices == (0, 1)


def test_only_the_caller_can_name_a_gpu_or_a_server(nvidia_smi):
    nvidia_smi(*TWO_GPUS)
    env = task(inputs="torch.rand(4096, 4096)", devices=["cuda:1"])
    assert gpus.named(env.devices)[0].files[0] == "/dev/nvidia6"
    stored = Environment.from_json(env.to_json())
    assert stored.devices == ()
    assert ["smaller sizes" in each.prompt for each in (stored, env)] == [True, False]
    assert (
        stored.digest
        != env.digest
        == environment_from_row(json.loads(env.to_json()), devices=1).digest
    )
    for own in ({"devices": [0]}, {"kernelgym_url": "http://127.0.0.1:1"}):
        with pytest.raises(InvalidTask, match="cannot set"):
            environment_from_row(json.loads(env.to_json()) | own)


def test_one_run_at_a_time_on_each_gpu_across_processes(nvidia_smi, tmp_path):
    nvidia_smi(*TWO_GPUS)
    both = gpus.named([0, 1])

    def wait_for_the_first():
        with gpus.take_one(both[:1]):
            return True

    probe = f"import fcntl; fcntl.flock(open('rewardbox-{both[0].uuid}.lock'), fcntl.LOCK_EX | fcntl.LOCK_NB)"
    with ThreadPoolExecutor(1) as thread:
        with gpus.take_one(both) as first, gpus.take_one(both) as second:
            waiting = thread.submit(wait_for_the_first)
            assert "BlockingIOError" in run(sys.executable, "-c", probe, cwd=tmp_path).stderr
            time.sleep(0.1)
            assert ([first, second], waiting.done()) == (both, False)
        assert waiting.result(30)


@pytest.mark.parametrize(
    ("milliseconds", "speedup", "score"),
    [(10, 1, 1), (9.3, 1, 1), (10.8, 1, 1), (1000, 0.0103, 1), (5, 1.95, 1.475), (0.1, 97, 2)],
)
def test_the_speed_term_is_dead_banded_and_capped(milliseconds, speedup, score):
    report = Report(compiled=True, passes=3, baseline=10, milliseconds=milliseconds)
    result = task(kernelgym_url="http://127.0.0.1:1")._grade(report)
    assert (result.reward_components["speedup"], result.score) == pytest.approx((speedup, score))


def test_fast_p():
    summary = Summary()
    for speedup in (0, 1, 1.5, 2.5):
        summary.add(
            {
                "task_id": 1,
                "status": "passed",
                "score": 1,
                "reward_components": {"speedup": speedup},
            }
        )
    assert [line.split() for line in summary.lines()[-3:]] == [
        ["fast_0", "0.7500"],
        ["fast_1", "0.5000"],
        ["fast_2", "0.2500"],
    ]


@pytest.mark.framework
def test_timing_warms_up_prepares_each_run_and_is_cross_checked():
    from rewardbox_envs.kernel.gpu.device import Device
    from rewardbox_envs.kernel.gpu.judge import cross_checked

    class StandIn:
        def _milliseconds(self, call):
            return call()

    prepared, times = [], iter([900, 900, 900, 1, 50, 2])
    assert Device.latency(StandIn(), prepared.append, times.__next__, 3) == 2
    assert prepared == [-3, -2, -1, 0, 1, 2]
    assert (cross_checked(0.01, 0.2, 1), cross_checked(9, 10, 1)) == (0.01, 9)
    assert cross_checked(0.01, 10, 1) > 7


@pytest.mark.framework
@pytest.mark.parametrize("free", [1 << 20, 79 << 30])
def test_the_text_of_an_error_decides_neither_its_status_nor_the_blame(monkeypatch, free):
    import torch

    from rewardbox_envs.kernel.gpu import device

    monkeypatch.setattr(device.Device, "is_open", True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 80 << 30))
    monkeypatch.setattr(torch.cuda, "memory_reserved", lambda: 0)
    blame = {"shortage"} if free == 1 << 20 else set()
    for text in ("out of memory", "anything else"):
        assert device.explain(4 << 30, ValueError(text)) == {}
        assert device.explain(4 << 30, RuntimeError(text)).keys() == blame
        assert device.explain(4 << 30, torch.OutOfMemoryError(text)).keys() == blame | {"failure"}


@pytest.mark.framework
@pytest.mark.parametrize("idle_call", [None, 3, 9, 22])
def test_the_outputs_of_every_timed_call_are_checked(idle_call):
    import torch

    from rewardbox_envs.kernel.gpu.device import Device
    from rewardbox_envs.kernel.gpu.timing import Timer

    class Plan:
        """It doubles its input, a little differently each time, but for one call."""

        calls = 0

        def reset(self, inputs):
            self.given, self.made = inputs[0], torch.full([4], float("nan"))

        def run(self, launch):
            if self.calls != idle_call:
                self.made = self.given * (2 + 1e-6 * (self.calls % 5))
            self.calls += 1

        def outputs(self):
            return [self.made]

    class StandIn:
        latency = Device.latency

        def _milliseconds(self, call):
            return call() or 1.0

    inputs = [[torch.ones(4) * n] for n in (1, 2, 3)]
    _, furthest = Timer(StandIn(), Plan(), {}).time(inputs, [[2 * x] for [x] in inputs], 20)
    assert any(made.isnan().any() for [made] in furthest.values()) == (idle_call is not None)


@pytest.mark.framework
@pytest.mark.parametrize("isolation", ["landlock", "mount"])
def test_only_a_child_on_the_device_gets_it_and_neither_gets_out(tmp_path, isolation):
    (tmp_path / "canary").write_text("secret")
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(str(tmp_path / "s"))
        unix.listen()
        places = {
            "canary": str(tmp_path / "canary"),
            "port": tcp.getsockname()[1],
            "socket": str(tmp_path / "s"),
        }
        limits = {"timeout": 30, "run_timeout": 60, "memory_mb": 1024, "libraries": ("triton",)}
        job = Job(
            judge="support.device_probe.judge:Judge",
            task=json.dumps(places).encode(),
            answer="",
            profile=Profile(devices=("/dev/full",)),
            **limits,
        )
        with contextlib.closing(Sandbox(isolation)) as sandbox:
            try:
                records = sandbox.run(job).records
            except IsolationUnavailable as error:
                pytest.skip(str(error))
    held = ["threads' folder held"] if isolation == "landlock" else []
    assert records == [["device", "assembler", "thread name", *held], []]
