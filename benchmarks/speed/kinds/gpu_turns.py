"""How much the host works while a GPU is held, on the stand-in that the tests use."""

import contextlib
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import pytest

from benchmarks.report import show
from rewardbox import Scorer
from rewardbox_envs.kernel import gpus
from support import descendants
from support.cuda_stand_in import machine
from support.kernels import answer, task

_ANSWERS, _GOAL = 5, 0.3


def gpu_turns() -> None:
    """ReLU on 2 ** 25 elements. What the stand-in does in a GPU's place is not counted."""
    turns: list[float] = []
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        machine.install(Path(folder), patch)
        patch.setattr(gpus, "take_one", _measured(Path(folder, "nvidia0"), turns))
        env = task(inputs="torch.rand(4096, 8192)", devices=[0], timeout=300, run_timeout=900)
        with Scorer(workers=1) as scorer:
            for number in range(_ANSWERS):
                result = scorer.run(env, answer(top=f"NUMBER = {number}"))
                assert result.passed, result.feedback
    reference, *answers = turns[-1 - _ANSWERS :]
    seconds = statistics.median(answers)
    show("host work in an answer's turn", seconds, "s of CPU", _GOAL, seconds < _GOAL)
    print(f"{'host work in the turn of the reference':<44}{reference:>7.2f} s of CPU")


def _measured(log: Path, turns: list[float]) -> Callable[..., AbstractContextManager[gpus.Gpu]]:
    take_one = gpus.take_one

    @contextlib.contextmanager
    def measuring(choice: list[gpus.Gpu]) -> Iterator[gpus.Gpu]:
        with take_one(choice) as gpu:
            log.write_text("")
            before = _cpu_seconds()
            yield gpu
            spent = _cpu_seconds() - before
            lines = map(str.split, log.read_text().splitlines())
            turns.append(spent - sum(float(line[1]) for line in lines if line[0] == "work"))

    return measuring


def _cpu_seconds() -> float:
    """Of this process and of all below it, with those that they have waited for."""
    stats = (
        Path(f"/proc/{pid}/stat").read_text() for pid in [os.getpid(), *descendants(os.getpid())]
    )
    ticks = sum(int(n) for stat in stats for n in stat.rpartition(") ")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")
