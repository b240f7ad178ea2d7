import pytest

from rewardbox import Scorer
from rewardbox_envs.code import AssertTask
from support import crowded_core, function_task, stdio_task

BURN = """
import time
def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass
    return 1
"""


@pytest.fixture(params=["function", "program", "asserts"])
def score(request, scorer):
    """Scores code that defines `f`, whose `cases` calls must return 1, under each judge."""

    def score(code, cases=1, using=scorer, **limits):
        if request.param == "function":
            return using.run(function_task(*[([], 1)] * cases, **limits), code)
        if request.param == "program":
            return using.run(stdio_task(*[("", "1")] * cases, **limits), code + "\nprint(f())")
        return using.run(AssertTask(tests=["assert f() == 1"] * cases, **limits), code)

    return score


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    while True: pass",
        "import time\ndef f(): time.sleep(60)",
        "def f(): return sum(range(10**13))",
        "import os, signal\ndef f(): os.kill(os.getpid(), signal.SIGSTOP)",
        "import os, time\ndef f():\n    os.closerange(0, 9)\n    time.sleep(60)",
        "import time\ndef f():\n    for _ in range(10**5): time.sleep(0.001)",
        "while True: pass",
    ],
    ids=["loop", "sleep", "stuck in C", "stopped", "hangs up", "naps", "at import"],
)
def test_the_first_timeout_ends_the_run(score, code):
    result = score(code, cases=3, timeout=0.1)
    assert (result.status, result.score, result.truncated) == ("timeout", 0, True)
    assert [case.status for case in result.cases] == ["timeout", "skipped", "skipped"]


@pytest.mark.parametrize(("seconds", "status"), [(0.6, "passed"), (1.6, "timeout")])
def test_a_long_sleep_is_charged_in_full(scorer, seconds, status):
    code = f"import time\ndef f():\n    time.sleep({seconds})\n    return 1"
    assert scorer.run(function_task(([], 1), timeout=1), code).status == status


def test_cases_passed_before_a_timeout_are_paid(scorer):
    env = function_task(([1], 1), ([2], 2), ([0], 0), ([3], 3), timeout=0.2)
    result = scorer.run(env, "def f(x):\n    while not x: pass\n    return x")
    assert (result.status, result.score) == ("timeout", 0.5)


def test_each_case_has_its_own_time(score):
    assert score(BURN + "def f(): return burn(0.12)", cases=4, timeout=0.3).passed


def test_the_whole_run_has_a_budget(score):
    result = score(BURN + "def f(): return burn(0.05)", cases=40, timeout=0.3, run_timeout=0.3)
    assert result.status == "timeout"
    assert 0 < result.score < 0.5


def test_waiting_for_a_core_is_not_charged(score):
    with crowded_core(), Scorer(workers=3) as crowded:
        assert score(BURN + "def f(): return burn(0.15)", using=crowded, timeout=0.3).passed


def test_importing_an_allowed_library_is_not_charged(score):
    assert score("import numpy\ndef f(): return int(numpy.ones(1)[0])", timeout=0.04).passed


def test_memory(score):
    code = "def f(): return len(bytearray(200 << 20)) and 1"
    assert score(code, memory_mb=128).status == "memory"
    assert score("x = bytearray(200 << 20)\ndef f(): return 1", memory_mb=128).status == "memory"
    assert score(code, memory_mb=256).passed


def test_memory_cannot_be_had_through_files_in_memory(score):
    assert score("import os\ndef f(): return os.memfd_create('x') and 1").status == "error"


def test_output_is_capped(scorer):
    result = scorer.run(stdio_task(("", "1")), "while True: print('x' * 99999)")
    assert result.status == "error"
    assert "File too large" in result.feedback


@pytest.mark.parametrize(
    "write",
    [
        "for i in range(12): open(str(i), 'wb').write(bytes(30 << 20))",
        "for i in range(12_000): open(str(i), 'w').close()",
        "kept = [tempfile.TemporaryFile() for _ in range(12)]; [k.write(bytes(30 << 20)) for k in kept]",
    ],
    ids=["bytes", "entries", "deleted files"],
)
def test_disk_is_capped(scorer, write):
    code = f"import tempfile, time\ndef f():\n    {write}\n    time.sleep(20)"
    result = scorer.run(function_task(([], 1), timeout=20), code)
    assert result.status == "error"
    assert "disk" in result.feedback


def test_threads_are_capped(score):
    code = """
import threading, time
def f():
    threading.stack_size(1 << 16)
    for _ in range(400):
        threading.Thread(target=time.sleep, args=[9]).start()
    time.sleep(9)
"""
    assert "too many threads" in score(code).feedback


@pytest.mark.parametrize(
    "code",
    [
        "import ctypes\ndef f(): ctypes.string_at(0)",
        "import os\ndef f(): os.abort()",
        "import os\ndef f(): os.kill(os.getpid(), 9)",
        "import signal\ndef f(): signal.raise_signal(9)",
        "import resource\ndef f(): resource.setrlimit(resource.RLIMIT_CPU, (0, 0))",
        "import os\ndef f(): os._exit(3)",
        "def f(): raise KeyboardInterrupt",
        "def f(): return f()",
        "def f(): return " + "(" * 5000 + ")" * 5000,
        "def f(): return " + "1+" * 100_000 + "1",
        "def f(): return '\0' + '\ud800'",
    ],
    ids=lambda code: code[-24:].encode("unicode_escape").decode(),
)
def test_an_answer_cannot_break_its_way_to_unscored(score, code):
    result = score(code)
    assert (result.status, result.score) == ("error", 0)


@pytest.mark.parametrize(
    "message", ["No space left on device", "Too many open files", "can't start new thread"]
)
def test_an_answer_cannot_plead_a_shortage(scorer, message):
    result = scorer.run(function_task(([], 1)), f"def f(): raise OSError({message!r})")
    assert (result.status, result.score) == ("error", 0)


def test_code_too_large_for_its_memory_is_the_answers_fault(score):
    constants = "".join(f"x = '{i:08}' * 500\n" for i in range(12_000))
    assert score(constants + "def f(): return 1", memory_mb=16).score == 0


def test_an_endless_generator_times_out_though_the_judge_does_the_looping(scorer):
    env = AssertTask(tests=["assert sum(f()) == 1"], timeout=0.2)
    assert scorer.run(env, "def f(): return range(10**15)").status == "timeout"
    assert scorer.run(env, "def f():\n    while True: yield 0").status == "timeout"


def test_the_same_input_gives_the_same_result():
    code = "import random, numpy\ndef f(): return [hash('a'), random.random(), numpy.random.rand()]"
    env = function_task(([], 0))
    results = [Scorer(workers=n).run(env, code) for n in (1, 1, 2)]
    assert results[0].status == "wrong"
    assert results[0] == results[1] == results[2]


def test_libraries_are_the_tasks_choice(scorer):
    code = "import rich.text\ndef f(): return len(rich.text.Text('x'))"
    assert "No module named 'rich'" in scorer.run(function_task(([], 1)), code).feedback
    assert scorer.run(function_task(([], 1), libraries=["rich"]), code).passed
    assert not scorer.run(
        function_task(([], 1), libraries=[]), "import numpy\nf = lambda: 1"
    ).passed


def test_an_allowed_library_that_is_missing_is_not_the_answers_fault(scorer):
    result = scorer.run(function_task(([], 1), libraries=["numpy", "absent_xyz"]), "f = int")
    assert result.status == "unscored"
    assert "not installed" in result.feedback
