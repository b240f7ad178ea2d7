"""Judging a program that reads standard input and prints its result."""

import marshal
from collections.abc import Callable, Sequence
from typing import Any

from rewardbox.sandbox.judging import (
    AnswerFailed,
    Execution,
    Failure,
    Program,
    Run,
    TaskFailed,
    clip,
    death,
    read_failure,
)
from rewardbox_envs.programs.contest_checkers import KattisRules
from rewardbox_envs.programs.reruns import Reruns, start_reruns
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.checker import Checker
from rewardbox_envs.python.judging.matching import same_output
from rewardbox_envs.python.judging.program import run_program
from rewardbox_envs.python.judging.verdicts import CONTACT, PASSED, trouble

Verdict = int | Failure
Ways = tuple[Callable[[], Program], Reruns | None]
"""What starts a process for each case, and the cases that are being run in one, if any are."""


class StdioJudge:
    """Its answer is a program's text. As bytes, it is a program and the cases to try first."""

    def __init__(self, task: bytes) -> None:
        self._task: dict[str, Any] = marshal.loads(task)
        self._checker = Checker(self._task["checker"]) if self._task["checker"] else None
        flags = self._task["kattis_flags"]
        self._kattis_rules = None if flags is None else KattisRules.from_flags(flags)

    def __call__(self, answer: str | bytes, run: Run) -> None:
        program, leading = (answer, ()) if isinstance(answer, str) else marshal.loads(answer)
        try:
            if self._checker:
                self._checker.load(*map(bytes.decode, self._task["cases"][0]))
            run.record(CONTACT)
            self._run_cases(program, in_order(self._task["order"], leading), run)
        except AnswerFailed as failed:
            run.record(failed.failure)
        except TaskFailed as failed:
            run.record(trouble(str(failed)))

    def _run_cases(self, answer: Any, order: list[int], run: Run) -> None:
        start_afresh, reruns = self._ways_to_run(answer, order, run)
        program = None
        for case in order:
            stdin, expected = self._task["cases"][case]
            printed = reruns.output_of(case) if reruns else None
            ended = None if printed is None else Execution(0, printed, b"")
            verdict = self._verdict(stdin, expected, ended, run) if ended else None
            if verdict != PASSED:  # only a process of its own can fail a case
                if program is None:
                    if reruns:
                        is_likely_last = self._task["stop_at_failure"] and case in reruns.cases
                        reruns.finish(wait=not is_likely_last)
                    program = start_afresh()
                if (alone := program.run(stdin)) != ended:
                    verdict = self._verdict(stdin, expected, alone, run)
            run.record(verdict)
            if verdict != PASSED and self._task["stop_at_failure"]:
                return

    def _ways_to_run(self, answer: Any, order: list[int], run: Run) -> Ways:
        task = self._task
        compiled = loading.compile_answer(answer, task)
        arguments = *compiled, "/dev/std" in answer
        inputs = {case: task["cases"][case][0] for case in order}
        reruns = start_reruns(run, *arguments, inputs, task["rerun_seconds"])
        if reruns and (self._checker or task["contest"][0]):
            # A checker shares the folder, so it must never run while the answer does.
            reruns.finish(wait=True)
            run.clear()
        return lambda: run.start_program(run_program, *arguments, []), reruns

    def _verdict(self, stdin: bytes, expected: bytes, ended: Execution, run: Run) -> Verdict:
        if ended.exit_code:
            return self._failure(ended)
        return self._check(stdin, expected, ended.output, run) or self._refusal(ended)

    def _failure(self, ended: Execution) -> Failure:
        return read_failure(ended.report) if ended.report else death(ended.exit_code)

    def _refusal(self, ended: Execution) -> Failure:
        return "wrong", f"it printed {clip(ended.output[:200].decode(errors='replace'), 100)!r}"

    def _check(self, stdin: bytes, expected: bytes, printed: bytes, run: Run) -> Verdict | None:
        """`None` means that the output is wrong."""
        if self._checker:
            given, wanted, actual = (s.decode(errors="replace") for s in (stdin, expected, printed))
            return self._checker.verdict(given, wanted, actual, run)
        return PASSED if self._is_expected(printed, expected) else None

    def _is_expected(self, printed: bytes, expected: bytes) -> bool:
        if self._kattis_rules:
            return self._kattis_rules.accepts(printed, expected)
        task = self._task
        if task["ignore_case"]:
            printed, expected = printed.lower(), expected.lower()
        if task["ignore_line_breaks"]:
            printed, expected = printed.replace(b"\n", b" "), expected.replace(b"\n", b" ")
        how = task["tolerance"], task["unordered"], task["numbers_by_value"]
        return same_output(printed, expected, *how)


def in_order(usual: Sequence[int], leading: Sequence[int]) -> list[int]:
    """The cases as they are run and recorded."""
    return list(dict.fromkeys([*leading, *usual]))
