"""The judge, which runs confined. It keeps to the standard library, since every fork holds it."""

import json

from rewardbox.sandbox.judging import CHANNEL, Run, clip, describe, write_all


class FormulaJudge:
    def __init__(self, task: bytes) -> None:
        self._points = json.loads(task)

    def __call__(self, answer: str, run: Run) -> None:
        for x, expected in self._points:
            # The child is given x alone. The expected value never leaves this process.
            exit_code, sent = run.start(evaluate, answer, x).finish(limit=1000)
            said = clip(sent.decode(errors="replace"))
            if exit_code:
                run.record(["error", said or "it died"])
            elif said != str(expected):
                run.record(["wrong", f"it gave {said}"])
            else:
                run.record(["passed", None])


def evaluate(answer: str, x: int) -> None:
    """The answer's side. All that it sends is hostile."""
    try:
        write_all(CHANNEL, str(eval(answer, {"x": x})).encode())
    except Exception as error:
        write_all(CHANNEL, describe(error)[1].encode())
        raise
