"""The sandbox under every kind of owner, and when its processes are killed."""

import asyncio
import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardbox import Environment, Scorer
from rewardbox.scoring.cores import usable_cores
from support import (
    ADD,
    PROGRAMS,
    REWARDBOX,
    RIGHT,
    WRONG,
    children,
    descendants,
    is_running,
    run,
    stdio_task,
    wait_until,
    write_jsonl,
)

OWNER = [sys.executable, PROGRAMS / "owner.py"]


def test_from_many_threads(scorer):
    answers = [RIGHT, WRONG] * 16
    with ThreadPoolExecutor(16) as threads:
        results = list(threads.map(lambda answer: scorer.run(ADD, answer), answers))
    assert [result.passed for result in results] == [True, False] * 16


def test_inside_a_running_event_loop(scorer):
    async def main():
        return scorer.run(ADD, RIGHT)

    assert asyncio.run(main()).passed


def test_no_signal_handler_is_set():
    before = [signal.getsignal(number) for number in signal.valid_signals()]
    with Scorer(workers=5) as fresh:
        assert fresh.run(ADD.replace(timeout=0.05), "while True: pass").truncated
    assert [signal.getsignal(number) for number in signal.valid_signals()] == before


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_in_child_processes(method, tmp_path):
    done = run(*OWNER, "in_children", method, env=os.environ | {"TMPDIR": str(tmp_path)})
    assert done.returncode == 0, done.stderr
    wait_until(lambda: not list(tmp_path.glob("rewardbox-*")))


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="only Python 3.11 has this lock")
def test_a_fork_is_not_held_up_by_a_property_that_another_thread_computes():
    lock = Environment._fingerprint.lock
    with ThreadPoolExecutor(1) as other:
        other.submit(lock.acquire).result()
        if not (child := os.fork()):
            os._exit(0 if Environment._fingerprint.lock.acquire(timeout=1) else 1)
        other.submit(lock.release).result()
    assert os.waitpid(child, 0)[1] == 0


def test_workers_die_with_an_owner_that_is_killed(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([*OWNER, "spin"], stdout=subprocess.PIPE, env=environment) as owner:
        copy = int(owner.stdout.readline())
        try:
            # Two parents, two judges, an answer, a launcher and its program, and the copy.
            wait_until(lambda: len(descendants(owner.pid)) == 8)
            workers = set(descendants(owner.pid)) - {copy}
            owner.kill()
            wait_until(lambda: not any(map(is_running, workers)), seconds=10)
            assert is_running(copy)
            assert not list(tmp_path.glob("rewardbox-*"))
        finally:
            owner.kill()
            os.kill(copy, signal.SIGKILL)


def test_a_later_run_removes_the_folders_of_one_that_was_killed_whole(tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    later = [REWARDBOX, "score", "two_sum", tmp_path / "in.jsonl", "--overwrite", "--out"]
    write_jsonl(tmp_path / "in.jsonl", [{"completion": "def two_sum(): pass"}])
    with subprocess.Popen([*OWNER, "spin"], stdout=subprocess.PIPE, env=environment) as owner:
        owner.stdout.readline()
        wait_until(lambda: len(descendants(owner.pid)) == 8)
        family, in_use = [owner.pid, *descendants(owner.pid)], set(tmp_path.glob("rewardbox-*"))
        try:
            run(*later, tmp_path / "out.jsonl", env=environment, check=True)
            assert set(tmp_path.glob("rewardbox-*")) == in_use
        finally:
            for number in (signal.SIGSTOP, signal.SIGKILL):  # so that none can clear up
                for pid in family:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)
    assert list(tmp_path.glob("rewardbox-*"))
    run(*later, tmp_path / "out.jsonl", env=environment, check=True)
    assert not list(tmp_path.glob("rewardbox-*"))


@pytest.mark.parametrize("victim", ["parent", "judge", "launcher", "program"])
def test_a_killed_process_is_retried_and_never_scored(victim):
    others = set(children(os.getpid()))
    with Scorer(workers=6) as fresh, ThreadPoolExecutor(1) as thread:
        future = thread.submit(
            fresh.run, stdio_task(("", "1")), "import time\ntime.sleep(.4)\nprint(1)"
        )
        [parent] = wait_until(lambda: set(children(os.getpid())) - others)
        wait_until(lambda: len(descendants(parent)) == 3)
        family = [parent, *descendants(parent)]
        os.kill(family[["parent", "judge", "launcher", "program"].index(victim)], signal.SIGKILL)
        assert future.result().passed
    wait_until(lambda: not any(map(is_running, family)))


@pytest.mark.parametrize("victim", [0, 1], ids=["parent", "judge"])
def test_a_process_that_is_killed_while_idle_costs_no_retry(victim):
    others = set(children(os.getpid()))
    with Scorer(workers=7, retries=0) as fresh:
        assert fresh.run(ADD, RIGHT).passed
        [parent] = set(children(os.getpid())) - others
        os.kill(pid := [parent, *children(parent)][victim], signal.SIGKILL)
        wait_until(lambda: not is_running(pid))
        assert fresh.run(ADD, RIGHT).passed


def test_workers_start_as_load_needs_them_and_leave_nothing_behind():
    others, descriptors = set(children(os.getpid())), set(os.listdir("/proc/self/fd"))
    with Scorer(workers=4) as fresh:
        assert set(children(os.getpid())) <= others
        for _ in range(5):
            fresh.run(ADD, RIGHT)
        assert len(set(children(os.getpid())) - others) == 1
        fresh.run_batch(ADD, [f"import time\ntime.sleep(0.05) # {i}" for i in range(12)])
        assert len(set(children(os.getpid())) - others) == 4
    assert set(children(os.getpid())) <= others
    wait_until(lambda: len(os.listdir("/proc/self/fd")) <= len(descriptors))


@pytest.mark.slow
def test_slow_answers_do_not_hold_up_the_queue(scorer):
    slow = [f"import time\ntime.sleep(8) # {i}" for i in range(usable_cores())]
    with ThreadPoolExecutor(1) as thread:
        sleepers = thread.submit(scorer.run_batch, ADD.replace(timeout=20), slow)
        wait_until(lambda: sleepers.running())
        assert scorer.run_batch(ADD, [f"{RIGHT}# {i}" for i in range(50)]).passed == 50
        assert not sleepers.done()


@pytest.mark.slow
def test_many_processes_share_one_budget_of_cores(tmp_path):
    if usable_cores() < 2:
        pytest.skip("a full pool is a single worker here")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    ranks = [subprocess.Popen([*OWNER, "steady_load"], env=environment, **pipes) for _ in range(8)]
    try:
        assert all(rank.stdout.readline() for rank in ranks)
        share = -(-usable_cores() // len(ranks))
        wait_until(lambda: all(len(children(rank.pid)) <= share for rank in ranks))
    finally:
        for rank in ranks:
            rank.communicate()
    assert [rank.returncode for rank in ranks] == [0] * 8
