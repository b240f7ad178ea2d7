import asyncio
import pickle
import signal
import threading
import time
from typing import ClassVar, Literal

import pytest

from rewardbox import AsyncScorer, Environment, InvalidTask, Result, SandboxError, Scorer
from support import ADD, HALF_RIGHT, RIGHT, WRONG, wait_until


class Scripted(Environment):
    """A task that does as each answer says, and notes what it was asked."""

    kind: Literal["scripted"] = "scripted"
    seen: ClassVar[list[str]] = []
    running: ClassVar[set[str]] = set()
    crowds: ClassVar[list[int]] = []
    gate: ClassVar[threading.Event] = threading.Event()

    def judge(self, answer, sandbox):
        self.seen.append(answer)
        self.running.add(answer)
        self.crowds.append(len(self.running))
        verb, _, number = answer.partition(" ")
        if verb == "fail" and self.seen.count(answer) <= int(number):
            raise SandboxError("no luck")
        if verb == "wait":
            self.gate.wait(30)
        time.sleep(0.002)
        self.running.discard(answer)
        return Result(status="passed", score=1, feedback=answer)


@pytest.fixture
def scripted():
    for record in (Scripted.seen, Scripted.running, Scripted.crowds, Scripted.gate):
        record.clear()
    yield Scripted()
    Scripted.gate.set()


def test_results_come_in_input_order(scorer):
    batch = scorer.run_batch(ADD, [RIGHT, WRONG, "", HALF_RIGHT])
    assert batch.scores == [1, 0, 0, 0.5]
    assert [r.status for r in batch.results] == ["passed", "wrong", "no_answer", "wrong"]
    assert (batch.total, batch.passed, batch.avg_score) == (4, 1, 0.375)


def test_each_completion_may_have_its_own_task(scorer):
    zero = ADD.replace(tests=["assert add(1, 1) == 0"])
    batch = scorer.run_batch([ADD, zero, InvalidTask("lost"), ADD], [WRONG] * 3 + [RIGHT])
    assert batch.scores == [0, 1, None, 1]
    assert batch.results[2].feedback == "lost"


def test_an_empty_batch(scorer):
    assert scorer.run_batch(ADD, []).avg_score is None


def test_repeats_are_judged_once_within_a_call(scorer, scripted):
    scorer.run_batch(scripted, ["a", "b", "<think>hm</think>a", " a "])
    assert sorted(scripted.seen) == ["a", "b"]


def test_our_failures_are_retried(scorer, scripted):
    assert scorer.run(scripted, "fail 2").passed


def test_a_lasting_failure_is_unscored_with_its_cause(scorer, scripted):
    batch = scorer.run_batch(scripted, ["fail 9", "fine"])
    assert batch.results[0] == Result(status="unscored", score=None, feedback="no luck")
    assert scripted.seen.count("fail 9") == 3
    assert batch.avg_score == 1


def test_max_parallel(scripted):
    Scorer(workers=8).run_batch(scripted, map(str, range(40)), max_parallel=2)
    assert max(scripted.crowds) <= 2
    assert len(scripted.seen) == 40


def test_stream_yields_in_order_and_reads_lazily(scorer, scripted):
    endless = ((scripted, str(number % 7)) for number in range(10**9))
    results = scorer.stream(endless)
    assert [next(results).feedback for _ in range(9)] == list("012345601")


def test_async_gives_the_same_results(scorer):
    async def main():
        async with AsyncScorer() as awaited:
            return await asyncio.gather(
                awaited.run(ADD, RIGHT), awaited.run_batch(ADD, [WRONG] * 2)
            )

    assert asyncio.run(main()) == [scorer.run(ADD, RIGHT), scorer.run_batch(ADD, [WRONG] * 2)]


def test_cancelling_drops_the_work_that_has_not_begun(scripted):
    async def main():
        awaited = AsyncScorer(workers=1)
        call = asyncio.create_task(awaited.run_batch(scripted, ["wait", "a", "b"]))
        await asyncio.to_thread(wait_until, lambda: scripted.seen)
        call.cancel()
        with pytest.raises(asyncio.CancelledError):
            await call
        scripted.gate.set()
        await awaited.run(scripted, "c")

    asyncio.run(main())
    assert scripted.seen == ["wait", "c"]


@pytest.mark.parametrize(
    "call",
    [
        lambda scorer, env: scorer.run(env, "wait"),
        lambda scorer, env: scorer.run_batch(env, ["wait"]),
        lambda scorer, env: list(scorer.stream([(env, "wait")])),
    ],
    ids=["run", "run_batch", "stream"],
)
def test_ctrl_c_is_heard_when_another_thread_gets_the_signal(scripted, call):
    def press():
        wait_until(lambda: scripted.seen)
        time.sleep(0.2)  # until the caller is asleep
        signal.raise_signal(signal.SIGUSR1)

    earlier = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        threading.Thread(target=press).start()
        with pytest.raises(KeyboardInterrupt):
            call(Scorer(workers=1), scripted)
        assert scripted.running == {"wait"}
    finally:
        scripted.gate.set()
        wait_until(lambda: not scripted.running)
        signal.signal(signal.SIGUSR1, earlier)


def test_a_scorer_survives_closing_and_pickling(scorer):
    scorer.run(ADD, RIGHT)
    scorer.close()
    assert scorer.run(ADD, RIGHT).passed
    assert pickle.loads(pickle.dumps(scorer)).run(ADD, RIGHT).passed


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Scorer(mode="cloud"), "choose from local"),
        (lambda: Scorer(workers=0), "workers must be"),
        (lambda: Scorer(isolation="off"), "choose from auto"),
        (lambda: Scorer().run_batch(ADD, RIGHT), "wrap it in a list"),
        (lambda: Scorer().run_batch([ADD], [RIGHT, RIGHT]), "1 tasks for 2 completions"),
        (lambda: Scorer().run_batch(ADD, [RIGHT], max_parallel=0), "at least 1"),
        (lambda: Scorer().run("coin_change", RIGHT), "load_environment"),
        (lambda: Scorer().run(ADD, [1, 2, 3]), "text or chat messages"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        mistake()
