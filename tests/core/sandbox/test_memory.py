"""Memory is peak resident size. `test_machines.py` runs this file again on stricter machines."""

import pytest

from rewardbox import MultiTurnEnvironment
from rewardbox_envs.code import AssertTask
from support import function_task, stdio_task

# It takes this many MiB, and has given them back before it returns.
TAKES = "def f(size):\n    return len(b'a' * (size << 20)) >> 20\n"


@pytest.fixture(params=["function", "program", "asserts", "shared process"])
def score(request, scorer):
    """Scores code that defines `f`, which must return each of `sizes` as it was given."""

    def score(code, *sizes, **limits):
        if request.param == "function":
            return scorer.run(function_task(*[([n], n) for n in sizes], **limits), code)
        if request.param == "program":
            env = stdio_task(*[(str(n), str(n)) for n in sizes], **limits)
            return scorer.run(env, code + "\nprint(f(int(input())))")
        tests = [f"assert f({n}) == {n}" for n in sizes]
        is_shared = request.param == "shared process"
        return scorer.run(AssertTask(tests=tests, shared_process=is_shared, **limits), code)

    return score


@pytest.mark.parametrize(("threads", "stack"), [(1, 1 << 30), (4, 1 << 28), (200, 0)])
def test_stacks_that_are_not_touched_are_free(score, threads, stack):
    code = f"""
import threading
def f(size):
    threading.stack_size({stack})
    done = threading.Event()
    for _ in range({threads}):
        threading.Thread(target=done.wait).start()
    done.set()
    return size
"""
    assert score(code, 1, memory_mb=64).passed


def test_a_brief_peak_always_counts_against_its_own_case(score):
    for attempt in range(10):
        result = score(TAKES + f"# {attempt}", 1, 12, 26, 1, memory_mb=16)
        assert (result.status, result.score) == ("memory", 0.5)
        assert [case.status for case in result.cases] == ["passed", "passed", "memory", "skipped"]


def test_a_peak_in_the_last_case_counts(score):
    result = score(TAKES, 1, 26, memory_mb=16)
    assert (result.status, result.score) == ("memory", 0.5)


def test_an_answer_is_not_charged_for_the_one_before_or_for_its_libraries(score):
    assert score("import numpy\n" + TAKES, 99, memory_mb=16).status == "memory"
    assert score("import numpy\n" + TAKES, 12, 12, memory_mb=16).passed


def test_a_runaway_is_stopped_and_keeps_what_it_passed(score):
    code = """
import time
def f(size):
    if size:
        held = [b'a' * (1 << 20) for _ in range(2000)]
        time.sleep(60)
    return size
"""
    result = score(code, 0, 1, memory_mb=64, timeout=60, run_timeout=60)
    assert (result.status, result.score) == ("memory", 0.5)


def test_a_peak_shows_after_the_first_thread_has_ended(scorer):
    code = """
import ctypes, os, threading, time
def grow():
    time.sleep(0.05)
    held = b'a' * (99 << 20)
    time.sleep(600)
def f():
    threading.Thread(target=grow).start()
    ctypes.CDLL(None).syscall(60 if os.uname().machine == "x86_64" else 93, 0)
"""
    env = function_task(([], 1), memory_mb=16, timeout=600, run_timeout=600)
    assert scorer.run(env, code).status == "memory"


def test_an_exit_does_not_hide_a_peak(scorer):
    code = "import os\nb'a' * (int(input()) << 20)\nprint(1, flush=True)\nos._exit(0)"
    assert scorer.run(stdio_task(("26", "1"), memory_mb=16), code).status == "memory"


@pytest.mark.parametrize(
    "mapping",
    [
        "mmap.mmap.__base__(-1, 1 << 20)",
        "mmap.mmap(os.open('/dev/zero', os.O_RDWR), 1 << 20)",
    ],
)
def test_memory_cannot_be_held_where_it_is_not_resident(scorer, mapping):
    result = scorer.run(function_task(([], 1)), f"import mmap, os\ndef f(): return {mapping} and 1")
    assert result.status == "error"
    assert "[Errno" in result.feedback


def test_an_action_that_takes_too_much_is_undone(scorer):
    env = MultiTurnEnvironment(
        final_verifier_code="import os\nprint(int(os.path.exists('a')))", memory_mb=16
    )
    action = "```python\nopen('a', 'w')\nsize = {}\nb'a' * (size << 20)\n```"
    assert scorer.run(env, action.format(8)).passed
    result = scorer.run(env, action.format(40))
    assert (result.status, result.score) == ("memory", 0)
