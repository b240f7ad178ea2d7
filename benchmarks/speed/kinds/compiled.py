"""C++ and Java, against their plain toolchains with the same flags and no confinement."""

import itertools
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.report import compare
from benchmarks.speed.graders import WORKERS, our_rate
from benchmarks.workloads import ANSWERS
from rewardbox_envs.code import StdioCase, StdioTask
from rewardbox_envs.languages.builtin import CPP, JAVA
from rewardbox_envs.languages.language import Language
from support.serving import served

CASES = 20
_numbers = itertools.count()


def contest_task(language: Language) -> StdioTask:
    rng, cases = random.Random(0), []
    for _ in range(CASES):
        numbers = [rng.randrange(100) for _ in range(rng.randrange(1, 100))]
        given = f"{len(numbers)}\n{' '.join(map(str, numbers))}\n"
        wanted = f"{len(set(numbers))} {sorted(numbers)[len(numbers) // 2]}\n"
        cases.append(StdioCase(input=given, output=wanted))
    return StdioTask(language=language.name, cases=cases)


def new_answers(language: Language, count: int) -> list[str]:
    """No two are the same, so that no build is ever reused."""
    source = (ANSWERS / ("distinct.cpp" if language is CPP else "Main.java")).read_text()
    return [f"{source}// {next(_numbers)}\n" for _ in range(count)]


def plainly(language: Language, source: str, cases: list[StdioCase]) -> bool:
    """Compile once, and run each case. With no cache, the commands use nothing prepared."""
    is_java = language is JAVA
    name, compiler = ("Main.java", 'javac "$@"') if is_java else ("main.cpp", language.compile)
    filled = language.run.replace("${MEMORY_MB}", "1024").replace("$MAIN_CLASS", "Main")
    command = [word for word in filled.split() if "$CACHE" not in word]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(source)
        subprocess.run(["sh", "-c", compiler, "sh", name], cwd=folder, check=True)
        return all(
            subprocess.check_output(command, input=case.input, cwd=folder, text=True) == case.output
            for case in cases
        )


def rate(check: Callable[..., bool], work: list, answers: int, threads: int = WORKERS) -> float:
    started = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        assert all(pool.map(check, work)), "a right answer was not paid"
    return answers / (time.perf_counter() - started)


def against_the_toolchain(language: Language, goal: float) -> None:
    task = contest_task(language)
    cases = list(task.cases)
    our_rate(task, new_answers(language, 4 * WORKERS))
    compare(
        f"{language.title}, against compiling once",
        goal,
        lambda: our_rate(task, new_answers(language, 16)),
        lambda: rate(lambda s: plainly(language, s, cases), new_answers(language, 8), 8),
        rounds=5,
    )


def cpp() -> None:
    against_the_toolchain(CPP, 2.5)


def java() -> None:
    against_the_toolchain(JAVA, 1.8)


def run_code() -> None:
    """verl's own client sends a request for each case."""
    from verl.utils.reward_score.sandbox_fusion.utils import check_correctness

    cases = contest_task(CPP).cases
    tests = {"inputs": [c.input for c in cases], "outputs": [c.output for c in cases]}

    def for_each_case() -> float:
        [source] = new_answers(CPP, 1)
        return rate(lambda case: plainly(CPP, source, [case]), list(cases), 1)

    with served(f"--workers={WORKERS}") as server:

        def check(source: str) -> bool:
            verdicts, _ = check_correctness(
                f"{server.http}/run_code", tests, source, language="cpp"
            )
            return verdicts == [True] * CASES

        rate(check, new_answers(CPP, 2 * WORKERS), 1)
        title = "C++ over /run_code, against a build a case"
        compare(title, 15, lambda: rate(check, new_answers(CPP, 16), 16), for_each_case)
