"""Judging a program that reads standard input and prints its result."""

from rewardbox.sandbox.judging import (
    AnswerFailed,
    Execution,
    Failure,
    Run,
    TaskFailed,
    clip,
    unpack,
)
from rewardbox_envs.programs.runners import CommandRunner, PythonRunner
from rewardbox_envs.programs.settings import ProgramRequest, ProgramSettings, in_order
from rewardbox_envs.python.checker import PythonChecker
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging.verdicts import CONTACT, PASSED, trouble

Verdict = int | Failure


class ProgramJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: ProgramSettings = unpack(task)
        checker, guard = self._settings.python_checker, self._settings.answer.guard
        self._python_checker = PythonChecker(checker, guard) if checker else None

    def __call__(self, answer: str | bytes, run: Run) -> None:
        request = ProgramRequest(answer) if isinstance(answer, str) else unpack(answer)
        self._contest_checker = request.contest_checker
        try:
            if self._python_checker:
                given, expected = map(bytes.decode, self._settings.cases[0])
                self._python_checker.load(given, expected, run)
            run.record(CONTACT)
            self._runner = (
                PythonRunner(request.program, self._settings)
                if isinstance(request.program, str)
                else CommandRunner(request.program)
            )
            self._run_cases(in_order(self._settings.order, request.leading), run)
        except AnswerFailed as failed:
            run.record(failed.failure)
        except TaskFailed as failed:
            run.record(trouble(str(failed)))
        GUARD.finish()

    def _run_cases(self, order: list[int], run: Run) -> None:
        stop_at_failure, launcher = self._settings.stop_at_failure, None
        reruns = self._runner.start_reruns(order, run)
        if reruns and (self._python_checker or self._contest_checker):
            # A checker shares the folder, so it must never run while the answer does.
            reruns.finish(wait=True)
            run.clear()
        for case in order:
            stdin, expected = self._settings.cases[case]
            printed = reruns.output_of(case) if reruns else None
            ended = None if printed is None else Execution(0, printed, b"")
            verdict = self._verdict(stdin, expected, ended, run) if ended else None
            if verdict != PASSED:  # only a process of its own can fail a case
                if launcher is None:
                    if reruns:
                        is_likely_last = stop_at_failure and case in reruns.cases
                        reruns.finish(wait=not is_likely_last)
                    launcher = self._runner.start(run)
                if (alone := launcher.run(stdin)) != ended:
                    verdict = self._verdict(stdin, expected, alone, run)
            run.record(verdict)
            if verdict != PASSED and stop_at_failure:
                return

    def _verdict(self, stdin: bytes, expected: bytes, ended: Execution, run: Run) -> Verdict:
        if not ended.exit_code and (verdict := self._check(stdin, expected, ended.output, run)):
            return verdict
        if ended.exit_code or self._runner.has_crashed_unseen(ended):
            return self._runner.failure(ended)
        return "wrong", f"it printed {clip(ended.output[:200].decode(errors='replace'), 100)!r}"

    def _check(self, stdin: bytes, expected: bytes, printed: bytes, run: Run) -> Verdict | None:
        """`None` means that the output is wrong."""
        if self._contest_checker:
            return self._contest_checker.verdict(stdin, expected, printed, run)
        if self._python_checker:
            given, wanted, actual = (s.decode(errors="replace") for s in (stdin, expected, printed))
            return self._python_checker.verdict(given, wanted, actual, run)
        return PASSED if self._settings.rules.accepts(printed, expected) else None
