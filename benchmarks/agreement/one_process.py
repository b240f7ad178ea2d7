"""Real Python programs, with their cases in one process and with a process for each."""

import contextlib
import json
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.agreement import known_contests
from benchmarks.agreement.known_answers import clone_of, fenced
from benchmarks.speed.graders import scorer
from rewardbox import Result, load_tasks
from rewardbox_envs.code import StdioTask
from rewardbox_envs.programs.judging.shared_state import harmless_reach
from rewardbox_envs.python.settings import Surroundings

Programs = Iterator[tuple[StdioTask, str]]

_SAMPLE = re.compile(r"Sample Input \d+\n\n(.*?)\n\nSample Output \d+\n\n(.*?)(?:\n\n|\Z)", re.S)


def one_process() -> None:
    sources = {"LiveCodeBench": _of_models(), "APPS": _of_apps(), "Contest juries": _of_juries()}
    for name, programs in sources.items():
        if not (pairs := [*programs]):
            print(f"{name}: skipped, since its files are absent")
            continue
        quick, quick_seconds = _scored(pairs, process_per_case=False)
        apart, apart_seconds = _scored(pairs, process_per_case=True)
        differing = [(a, b) for a, b in zip(quick, apart, strict=True) if a != b]
        print(
            f"{name}: {len(pairs)} programs, of which {sum(_may_share(c) for _, c in pairs)} may "
            f"share a process and {sum(result.passed for result in apart)} pass. "
            f"{len(differing)} results differ. {quick_seconds:.0f} s against {apart_seconds:.0f} s"
        )
        for first, second in differing:
            print(f"  {first.feedback!r:.100} against {second.feedback!r:.100}")


def _scored(pairs: list[tuple[StdioTask, str]], **fields: bool) -> tuple[list[Result], float]:
    """Each has a task of its own, so that no answer changes the order of another's cases."""
    tasks = [task.replace(**fields) for task, _ in pairs]
    started = time.perf_counter()
    results = scorer.run_batch(tasks, [fenced(code) for _, code in pairs]).results
    return results, time.perf_counter() - started


def _may_share(code: str) -> bool:
    with contextlib.suppress(SyntaxError):
        return harmless_reach([compile(code, "solution.py", "exec")], Surroundings()) is not None
    return False


def _of_models() -> Programs:
    """What o1-mini and o1-preview wrote for AtCoder's problems, on the statements' examples."""
    for path in sorted(clone_of("LiveCodeBench/submissions").glob("O1-[MP]*/*_eval_all.json")):
        for row in json.loads(path.read_text()):
            if samples := _SAMPLE.findall(row["question_content"]):
                task = StdioTask(cases=[{"input": i, "output": o} for i, o in samples])
                yield from ((task, code) for code in row["code_list"])


def _of_apps() -> Programs:
    if (path := Path(os.environ.get("REWARDBOX_TEST_DATA", ""), "apps.jsonl")).is_file():
        tasks = load_tasks(path)
        for task_id, task in tasks.items():
            if isinstance(task, StdioTask):
                yield from ((task, code) for code in json.loads(tasks.row(task_id)["solutions"]))


def _of_juries() -> Programs:
    """These are all the Python programs in `make agree`."""
    for source in known_contests.SOURCES:
        for tasks in source.tasks():
            for task in map(tasks.find, tasks):
                for program in getattr(task, "submissions", ()):
                    if program.language == "python":
                        yield task.for_submission(program).replace(timeout=5), program.code
