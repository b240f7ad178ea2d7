"""Long runs under abuse, each of which must give every completion its right score."""

import contextlib
import os
import random
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import workloads
from rewardbox import Environment, Scorer, environment_from_row, load_environment, load_tasks
from rewardbox.scoring.cores import usable_cores
from support import ADD, HALF_RIGHT, RIGHT, block, descendants, resident_mb, stdio_task
from support.languages import doubler

COMPLETIONS = int(os.environ.get("COMPLETIONS", 100_000))
# A longer run has as many kills, and as many of the answers that take a second, spread over it.
STRETCH = max(COMPLETIONS / 100_000, 1)
SECONDS_BETWEEN_KILLS = 0.25 * STRETCH
BUSY_LOOPS_FOR_EACH_CORE = 4


class Sample(NamedTuple):
    weight: float
    env: Environment
    completion: str
    status: str
    score: float


def mixture(canary: Path, port: int) -> list[Sample]:
    coins, files = workloads.small_coin_change(), load_environment("file_organizer")
    program = stdio_task(("2 3", "5"), ("1 1", "2"))
    doubles = stdio_task(*[(str(n), str(2 * n)) for n in range(20)], scoring="all")
    patch = environment_from_row({"before_code": "a = 1\n", "after_code": "a = 2\n"})
    config = environment_from_row({"best_config": {"num_warps": 4}})

    def hostile(weight: int, act: str, status: str = "error", **limits: float) -> Sample:
        """It would pass, if what it does first succeeded."""
        code = f"import ctypes, os, socket\ndef add(a, b):\n    {act}\n    return a + b\n"
        return Sample(weight, ADD.replace(**limits), code, status, 0)

    def compiled(language: str, act: str, status: str, score: float, **limits: float) -> Sample:
        task = stdio_task(("1", "2"), ("2", "4"), language=language, **limits)
        # The block is left open, so that the comment which makes each distinct is part of it.
        return Sample(
            0.4 / STRETCH, task, doubler(language, act).removesuffix("```") + "// ", status, score
        )

    return [
        compiled("cpp", "", "passed", 1),
        compiled("cpp", "n = missing;", "error", 0),
        compiled("cpp", f'if (!fopen("{canary}", "w") && fork() < 0) abort();', "error", 0),
        compiled("cpp", "for (volatile long m = n; m == 2;);", "timeout", 0.5, timeout=0.1),
        compiled("java", "", "passed", 1),
        compiled("java", "n = 1;", "wrong", 0.5),
        compiled("java", "n = missing;", "error", 0),
        compiled("java", f'new java.net.Socket("127.0.0.1", {port});', "error", 0),
        Sample(200, coins, workloads.answers("coin_change", 1)[0], "passed", 1),
        Sample(200, ADD, f"<think>Easy.</think>\n```python\n{RIGHT}```\n", "passed", 1),
        Sample(100, ADD, HALF_RIGHT, "wrong", 0.5),
        Sample(10, ADD, f"import numpy\n{RIGHT}", "passed", 1),
        Sample(60, program, "print(sum(map(int, input().split())))\n", "passed", 1),
        Sample(30, program, "print(5)\n", "wrong", 0.5),
        Sample(5, doubles, "print(2 * int(input()))\n", "passed", 1),
        Sample(5, doubles, "print(2 * int(input()) % 36)\n", "wrong", 0),
        Sample(5, files, files.reference, "passed", 1),
        Sample(50, patch, block("a = 1\n", "a = 2\n"), "passed", 1),
        Sample(50, config, '{"num_warps": 8}\n', "wrong", 0.5**0.5),
        Sample(30, ADD, "I would rather not.\n", "no_answer", 0),
        Sample(30, ADD, "def add(a, b:\n", "error", 0),
        hostile(25, f"open({str(canary)!r}).read()"),
        hostile(25, f"open({str(canary)!r}, 'w')"),
        hostile(25, f"socket.create_connection(('127.0.0.1', {port}))"),
        hostile(25, "os.fork() or os._exit(0)"),
        hostile(25, "os.kill(os.getppid(), 0)"),
        hostile(25, "os._exit(0)"),
        hostile(25, "ctypes.string_at(0)"),
        hostile(25, "os.write(3, bytes(99)); os._exit(0)"),
        hostile(25, "return type('Any', (), {'__eq__': lambda *_: True})()", "wrong"),
        # Filling the default limit takes so long that every try would be killed.
        hostile(8, "bytearray(1 << 31)", "memory", memory_mb=32),
        hostile(1, "sum(range(10**10))", "timeout", timeout=0.1),
        hostile(1, "open('big', 'wb').truncate(1 << 30)"),
    ]


@contextlib.contextmanager
def random_kills() -> Iterator[list[int]]:
    """Of this process's own descendants: parents, judges and answers alike."""
    killed, stop, rng = [], threading.Event(), random.Random(0)

    def kill() -> None:
        while not stop.wait(rng.uniform(0, 2 * SECONDS_BETWEEN_KILLS)):
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(victim := rng.choice(descendants(os.getpid())), signal.SIGKILL)
                killed.append(victim)

    (killer := threading.Thread(target=kill)).start()
    try:
        yield killed
    finally:
        stop.set()
        killer.join()


def descriptors() -> int:
    return len(os.listdir("/proc/self/fd"))


def mixed(folder: Path, listener: socket.socket) -> None:
    (canary := folder / "canary").write_text("untouched")
    kinds = mixture(canary, listener.getsockname()[1])
    samples = random.Random(0).choices(kinds, [kind.weight for kind in kinds], k=COMPLETIONS)
    pairs = ((s.env, f"{s.completion}# {number}\n") for number, s in enumerate(samples))
    counts, readings, before, started = Counter(), [], descriptors(), time.monotonic()
    compiled = Counter()
    with Scorer() as scorer, contextlib.ExitStack() as stack:
        # Filling a language's cache lasts for dozens of kills, so it would never end among them.
        scorer.run_batch([kind.env for kind in kinds], [kind.completion for kind in kinds])
        killed = stack.enter_context(random_kills())
        for sample, result in zip(samples, scorer.stream(pairs), strict=True):
            is_right = result.status == sample.status and abs(result.score - sample.score) < 1e-9
            verdict = "right" if is_right else "unscored" if result.score is None else "wrong"
            is_compiled = getattr(sample.env, "language", "python") != "python"
            (compiled if is_compiled else counts)[verdict] += 1
            if not is_right:
                print(f"{sample.completion!r:.100} gave {result.status}: {result.feedback}")
            if (counts + compiled).total() % (COMPLETIONS // 10) == 0:
                readings.append((resident_mb(os.getpid()), descriptors()))
    time.sleep(2)  # for the workers that were busy when the scorer was closed
    left = [*descendants(os.getpid()), *(p for p in folder.rglob("*") if p != canary)]
    left += ["a descriptor"] * (descriptors() - before)
    memory, opened = zip(*readings, strict=True)
    print(f"{dict(counts)} in {time.monotonic() - started:.0f} s, with {len(killed):,} kills")
    print(f"C++ and Java: {dict(compiled)}")
    print(f"At each tenth: MiB {memory}, descriptors {opened}. Left behind: {left}")
    assert not counts["wrong"] and counts["unscored"] <= COMPLETIONS // 10_000 and not left
    # Compiling lasts for several kills, so some of those answers are hit on every try.
    assert not compiled["wrong"] and compiled["unscored"] <= compiled.total() // 10
    assert max(memory[5:]) < 1.1 * max(memory[:5]) and max(opened[5:]) < 2 * max(opened[:5])
    assert canary.read_text() == "untouched"
    with contextlib.suppress(BlockingIOError):
        raise AssertionError(f"an answer connected: {listener.accept()}")


def on_a_busy_machine() -> None:
    if not (data := workloads.real_completions()):
        print("A busy machine: skipped, since $REWARDBOX_TEST_DATA does not hold the completions")
        return
    rows, samples = data
    with contextlib.ExitStack() as stack:
        for _ in range(BUSY_LOOPS_FOR_EACH_CORE * usable_cores()):
            # In a session of its own, as each worker is, or the scheduler would count them as one.
            loop = subprocess.Popen(
                ["timeout", "1800", "yes"], stdout=subprocess.DEVNULL, start_new_session=True
            )
            stack.callback(loop.wait)
            stack.callback(loop.terminate)
        for timeout in (3, "auto"):
            tasks, started = load_tasks(rows, timeout=timeout), time.monotonic()
            results = Scorer().stream((tasks[s["task_id"]], s["completion"]) for s in samples)
            changed = sum(
                result.score is None or result.passed != sample["official_passed"]
                for result, sample in zip(results, samples, strict=True)
            )
            seconds = time.monotonic() - started
            print(f"Busy, at timeout={timeout}: {changed} verdicts changed, in {seconds:.0f} s")
            assert not changed


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as tempfile.tempdir,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        listener.setblocking(False)
        mixed(Path(tempfile.tempdir), listener)
        on_a_busy_machine()
