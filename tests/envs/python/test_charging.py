"""An answer is charged only for its own work."""

import pytest

from rewardbox import environment_from_row
from rewardbox_envs.code import AssertTask
from support import function_task, stdio_task

BURN = "import time\ndef burn(seconds):\n    end = time.process_time() + seconds\n    while time.process_time() < end: pass\n    return True\n"


def test_the_checkers_time_is_not_the_answers(scorer):
    env = stdio_task(("", ""), checker=BURN + "def check(a, b, c): return burn(0.8)", timeout=0.3)
    slow = BURN + "print(burn(0.8))"
    assert [r.status for r in scorer.run_batch(env, ["print(1)", slow]).results] == [
        "passed",
        "timeout",
    ]


def test_nor_is_that_of_the_tests_and_it_buys_the_answer_none(scorer):
    env = AssertTask(
        setup=BURN, tests=["assert g() and burn(0.8) and g(1)"], entry_point="g", timeout=0.3
    )
    answers = ["def g(slow=0): return 1", BURN + "def g(slow=0): return burn(0.8 * slow)"]
    assert [r.status for r in scorer.run_batch(env, answers).results] == ["passed", "timeout"]


def test_an_answer_that_keeps_its_judge_busy_for_ever_runs_out_of_time(scorer):
    env = AssertTask(tests=["assert sum(f()) == 1"], timeout=0.2)
    assert scorer.run(env, "def f():\n    while True: yield 0").status == "timeout"


def test_a_case_is_not_charged_for_the_arguments_of_others(scorer):
    cases = [(["a" * (2_000_000 + n)], 2_000_000 + n) for n in range(30)]
    answers = [
        "f = len",
        "import os\nf = lambda text: len(text) < 2_000_015 and len(text) or os._exit(1)",
    ]
    assert scorer.run_batch(function_task(*cases, memory_mb=32), answers).scores == [1, 0.5]


def test_tests_that_cannot_work_apart_are_unscored_with_the_advice(scorer):
    reference = "import queue\nclass Box(queue.Queue): pass"
    tests = "box = Box()\ntaker = threading.Thread(target=box.get)\ntaker.start()\ntime.sleep(0.05)\nbox.put(1)\ntaker.join()\nassert box.empty()"
    result = scorer.run(AssertTask(tests=tests, reference=reference, timeout=0.4), reference)
    assert (result.status, 'shared_process="auto"' in result.feedback) == ("unscored", True)


@pytest.mark.parametrize(
    ("limits", "seconds"),
    [({"time_limit": 2}, 200), ({"time_limit": 0.5}, 60), ({}, 60)],
)
def test_a_rows_limit_for_a_case_scales_the_run(limits, seconds):
    row = {"official_tests": [{"input": "", "output": ""}] * 100, **limits}
    assert environment_from_row(row).run_timeout == seconds
    assert environment_from_row(row, run_timeout=5).run_timeout == 5
