"""What a job with devices is charged for, and what only its judge may do."""

import contextlib
import time

import pytest

from rewardbox import IsolationUnavailable
from rewardbox.sandbox import Job, Profile, Sandbox
from support import crowded_core


@pytest.fixture
def run(tmp_path):
    def run(steps, isolation="auto", timeout=0.3, **options):
        job = Job(
            judge="support.device_probe.limits:Judge",
            task=str(tmp_path).encode(),
            answer=steps,
            timeout=timeout,
            run_timeout=2 * timeout,
            memory_mb=256,
            profile=Profile(devices=("/dev/full",), store=str(tmp_path)),
            **options,
        )
        with contextlib.closing(Sandbox(isolation)) as sandbox:
            outcome = sandbox.run(job)
        return outcome.ending, outcome.records

    return run


def test_waiting_for_the_owners_reply_is_not_charged(run):
    def slowly_double(question):
        time.sleep(1)
        return 2 * question

    assert run("ask 3, ask 200", on_question=slowly_double) == ("finished", [6, 400])
    assert run("ask 0, burn 2", on_question=slowly_double) == ("timeout", [0])


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ("allow 3, burn 1, burn 0.1", ("finished", ["burnt", "burnt"])),
        ("allow 3, burn 1, burn 1", ("timeout", ["burnt"])),
        ("allow 1, burn 3", ("timeout", [])),
    ],
)
def test_an_allowance_is_for_one_step_and_costs_the_run_nothing(run, steps, outcome):
    assert run(steps) == outcome


def test_a_programs_work_is_charged_and_its_wait_for_a_core_is_not(run):
    assert run("program 3", timeout=1) == ("timeout", [])
    with crowded_core():
        assert run("program 0.6", timeout=1) == ("finished", ["waited"])


def test_a_child_on_a_device_has_a_limit_on_memory_only_if_its_judge_sets_one(run):
    assert run("hold 300, limit 100, hold 50, hold 150", timeout=30) == ("memory", ["held"] * 2)


@pytest.mark.parametrize("isolation", ["landlock", "mount"])
def test_only_the_judge_sees_the_store(run, tmp_path, isolation):
    try:
        assert run("store", isolation, timeout=30) == ("finished", ["refused", "refused"])
    except IsolationUnavailable as error:
        pytest.skip(str(error))
    assert (tmp_path / "kept").read_text() == "secret"
