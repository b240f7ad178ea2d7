"""What makes the caller light, and the waiting short, changes no result."""

import asyncio
import gc
import os
import signal
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import ClassVar

import pytest

import support
from rewardbox import AsyncScorer, Environment, Result, Scorer, environment_from_row
from rewardbox.authoring import in_helper
from rewardbox.commands import with_results
from rewardbox.plugin import on_behalf_of
from rewardbox.sandbox import Sandbox
from rewardbox.sandbox.warm_parent import WarmParent
from rewardbox.scoring import helpers
from support import (
    ADD,
    HALF_RIGHT,
    PATCH,
    RIGHT,
    WRONG,
    block,
    function_task,
    is_running,
    stdio_task,
    wait_until,
)

SUM = function_task(([2, 3], 5), ([7, 0], 7), timeout=0.5, memory_mb=64).replace(entry_point="add")
UNUSUAL = [
    WRONG,
    HALF_RIGHT,
    "def add(a, b:",
    f"import os\nos._exit(0)\n{RIGHT}",
    f"import numpy\n{RIGHT}",
    f"import time\ntime.sleep(0.15)\n{RIGHT}",
    f"bytearray(100 << 20)\n{RIGHT}",
    f"while True: pass\n{RIGHT}",
    f"open('left', 'x')\n{RIGHT}",
    f"open('left', 'x').close()\n{RIGHT}",
    "def add(a, b): raise ValueError('\\n\"ready\"\\n')",
]


def variants(count, code=RIGHT):
    return [f"{code}# {number}\n" for number in range(count)]


def sleeps(seconds):
    return f"import time\ntime.sleep({seconds})\n{RIGHT}"


@pytest.mark.parametrize(
    "task", [SUM, ADD.replace(timeout=0.5, memory_mb=64)], ids=["calls", "asserts"]
)
def test_a_batch_gives_what_single_answers_get(scorer, task):
    right = iter(variants(100))
    answers = [each for unusual in UNUSUAL for each in (next(right), unusual, next(right))]
    answers += right
    scorer.run(task, RIGHT)
    assert scorer.run_batch(task, answers).results == [scorer.run(task, a) for a in answers]


def test_running_ahead_stops_at_a_slow_answer_and_keeps_the_rest():
    answers = [RIGHT, WRONG, sleeps(0.3), HALF_RIGHT]
    with closing(Sandbox()) as sandbox:
        SUM.judge(RIGHT, sandbox)
        wait_until(lambda: SUM.run_ahead(answers, sandbox) == 2)  # fewer, if the machine is busy
        stricter = SUM.replace(cases=[{"args": [1, 1], "expected": 0}])
        assert stricter.judge(WRONG, sandbox).passed
        assert [SUM.judge(answer, sandbox).score for answer in answers] == [1, 0, 1, 0.5]


@pytest.mark.parametrize(
    ("task", "code"),
    [(SUM, RIGHT), (ADD, RIGHT), (stdio_task(("2", "2")), "print(input())\n")],
    ids=["calls", "asserts", "programs"],
)
def test_most_of_a_large_batch_is_run_in_series(monkeypatch, task, code):
    """A series that failed would be judged again one by one, with the same results."""
    alone, run = [], WarmParent.run
    monkeypatch.setattr(WarmParent, "run", lambda *given: alone.append(1) or run(*given))

    def few_run_alone():  # a busy machine ends a series early
        alone.clear()
        assert scorer.run_batch(task, variants(200, code)).passed == 200
        return len(alone) < 100

    with Scorer(workers=1) as scorer:
        wait_until(few_run_alone)


@pytest.fixture
def helper():
    def work_enough():
        in_helper(sum, range(10**6))
        return (pid := in_helper(os.getpid)) != os.getpid() and pid

    helpers.stop_idle_helpers()
    yield wait_until(work_enough)
    helpers.stop_idle_helpers()


def test_helpers_give_what_the_caller_would(scorer, helper):
    thoughts = "So `a + b`.\n```python\ndef add(a, b): return 9\n```\n" * 200
    replies = [f"<think>{thoughts}</think>```python\n{code}```" for code in variants(40)]
    replies[3:6] = f"<think>{thoughts}", WRONG, thoughts
    assert scorer.run_batch(ADD, replies).results == [*scorer.stream((ADD, r) for r in replies)]
    edits = [block("x = 1\n", f"x = {number}\n") for number in range(5)]
    assert scorer.run_batch(PATCH, edits).results == [PATCH.judge(edit) for edit in edits]


class SaysWhereItIsRead(Environment):
    kind: str = "reader"
    portable_extract: ClassVar = staticmethod(support.name_this_process)

    def judge(self, answer, sandbox):
        return Result(status="passed", score=1.0, feedback=answer)


@pytest.mark.parametrize("replies", [["short"] * 40, ["long " * 1000]], ids=["many", "long"])
def test_replies_are_read_in_a_helper(scorer, helper, replies):
    results = scorer.run_batch(SaysWhereItIsRead(), replies).results
    assert str(helper) in {result.feedback for result in results}


def test_a_helper_can_find_the_answers_to_our_own_kinds(helper):
    for task in (SUM, ADD, stdio_task(("2", "2"))):
        reply = helpers._helpers.call(helpers._helpers.borrow(), task.portable_extract, [RIGHT])
        assert reply == [RIGHT]


def test_whatever_fails_in_a_helper_is_done_in_the_caller(helper):
    with pytest.raises(ZeroDivisionError):
        in_helper(divmod, 1, 0)
    assert in_helper(os.getpid) == helper
    os.kill(helper, signal.SIGKILL)
    assert in_helper(abs, -1) == 1
    assert in_helper(lambda: 2) == 2


def test_a_dead_helper_sends_no_sigpipe(helper):
    seen = []
    before = signal.signal(signal.SIGPIPE, lambda *_: seen.append(True))
    try:
        os.kill(helper, signal.SIGKILL)
        wait_until(lambda: not is_running(helper))
        assert (in_helper(abs, -1), seen) == (1, [])
    finally:
        signal.signal(signal.SIGPIPE, before)


def test_closing_a_scorer_ends_the_helpers(helper):
    Scorer().close()
    assert not os.path.exists(f"/proc/{helper}")


def test_the_longest_work_starts_first():
    quick, slow = ADD.replace(name="quick"), ADD.replace(name="slow")
    started = []

    def extractor(text, env):
        started.append(env.name)
        return text

    with Scorer(workers=1, extractor=extractor) as scorer:
        scorer.run(ADD, RIGHT)
        scorer.run_batch([quick, slow], [RIGHT, sleeps(1)])
        started.clear()
        batch = scorer.run_batch([quick, quick, slow], [WRONG, HALF_RIGHT, RIGHT])
    assert (started, batch.scores) == (["slow", "quick", "quick"], [0, 0.5, 1])


def test_cancelling_stops_an_answer_that_is_running():
    async def main():
        awaited = AsyncScorer(workers=1)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(awaited.run(ADD.replace(timeout=600), sleeps(500)), 1)
        return await asyncio.wait_for(awaited.run(ADD, RIGHT), 60)

    assert asyncio.run(main()).passed


@pytest.mark.parametrize("slow_clients", [1, 2])
def test_slow_answers_do_not_hold_up_another_clients(slow_clients):
    async def main():
        awaited = AsyncScorer(workers=2)
        held = []
        for client in range(slow_clients):
            with on_behalf_of(client):
                slow = awaited.run_batch(ADD.replace(timeout=600), variants(20, sleeps(500)))
                held.append(asyncio.ensure_future(slow))
            await asyncio.sleep(0.6)
        try:
            return await asyncio.wait_for(awaited.run_batch(ADD, variants(20)), 60)
        finally:
            for batch in held:
                batch.cancel()

    assert asyncio.run(main()).passed == 20


def test_many_workers_all_run_at_once():
    """Each answer ends only when the clock says that all have had time to start."""
    with Scorer(workers=16) as scorer, ThreadPoolExecutor(1) as thread:
        scorer.run_batch(SUM, variants(32, sleeps(0.1)))
        until = time.time() + 5
        code = f"import time\nassert time.time() < {until}\ntime.sleep({until} - time.time())\n"
        batch = thread.submit(scorer.run_batch, SUM.replace(timeout=9), variants(16, code + RIGHT))
        assert batch.result().passed == 16


@pytest.mark.parametrize(
    "row",
    [
        {"cases": [{"input": "1", "output": "1"}], "reference": "print(1)"},
        {"cases": [{"args": [1], "expected": 1}], "entry_point": "f"},
        {"tests": ["assert f(1) == 1"]},
        {"before_code": "a = 1\n", "after_code": "a = 2\n"},
    ],
)
def test_a_scored_task_is_freed_without_a_garbage_collection(row):
    gc.disable()
    try:
        with Scorer(workers=1) as scorer:
            task = environment_from_row(row)
            scorer.run(task, "def f(x): return x\nprint(1)")
        remains = weakref.ref(task)
        del task
        wait_until(lambda: remains() is None, seconds=5)
    finally:
        gc.enable()


def test_an_item_is_let_go_once_it_has_its_result(scorer):
    class Item:
        pass

    given = weakref.WeakSet()
    for item, result in with_results(scorer, (Item() for _ in range(20)), lambda _: (ADD, RIGHT)):
        given.add(item)
        assert result.passed and len(given) <= 2


def test_a_stream_reads_ahead_by_size():
    read = []

    def pairs():
        yield ADD.replace(timeout=10), sleeps(2)
        for number in range(100):
            read.append(number)
            yield ADD.replace(task=f"{number} " + "x" * 2_000_000), RIGHT

    with Scorer(workers=2) as scorer:
        assert next(scorer.stream(pairs())).passed
    assert 4 <= len(read) <= 16
