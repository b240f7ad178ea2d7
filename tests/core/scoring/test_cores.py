import os
import tempfile

import pytest

from rewardbox.scoring import cores as budget
from rewardbox.scoring.cores import CoreBudget, usable_cores


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(16)))


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 16),
        ({"cgroup": "0::/a/b", "a/b/cpu.max": "max 100000"}, 16),
        ({"cgroup": "0::/a/b", "a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ({"cgroup": "0::/hidden", "cpu.max": "50000 100000"}, 1),
        (
            {
                "cgroup": "1:cpu,cpuacct:/",
                "cpu/cpu.cfs_quota_us": "-1",
                "cpu/cpu.cfs_period_us": "10",
            },
            16,
        ),
        (
            {
                "cgroup": "1:cpu,cpuacct:/",
                "cpu/cpu.cfs_quota_us": "40",
                "cpu/cpu.cfs_period_us": "10",
            },
            4,
        ),
    ],
)
def test_cgroup_quotas(tmp_path, many_cores, files, cores):
    for name, content in files.items():
        path = tmp_path / ("proc/self" if name == "cgroup" else "sys/fs/cgroup") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content + "\n")
    assert usable_cores(tmp_path) == cores


def test_affinity():
    everywhere = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(everywhere)})
    try:
        assert usable_cores() == 1
    finally:
        os.sched_setaffinity(0, everywhere)


def test_idle_processes_leave_their_cores_to_busy_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(budget, "usable_cores", lambda: 16)
    ours = CoreBudget()
    assert ours.share(busy=True) == (16, 16)
    [folder] = tmp_path.iterdir()
    living, dead = folder / str(os.getppid()), folder / str(2**22 + 1)
    living.touch()
    dead.touch()
    assert ours.share(busy=True) == (8, 8)
    os.utime(living, (0, 0))
    assert ours.share(busy=True) == (16, 8)
