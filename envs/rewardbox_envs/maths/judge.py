"""The judge, which runs confined. An answer is only ever parsed, so one judge serves all tasks."""

import dataclasses
import json
import logging
from typing import Any

from rewardbox.sandbox.judging import MachineUnfit, Run
from rewardbox_envs.maths.settings import Comparison, Progress

try:
    from math_verify import LatexExtractionConfig, parse, verify
except ImportError as error:
    raise MachineUnfit(f"math-verify cannot be imported: {error}") from None

# Its other reader hands text to SymPy's `parse_expr`, which calls `eval`.
_KEEPING_UNITS = dataclasses.replace(LatexExtractionConfig().normalization_config, units=False)
_AS_LATEX = [LatexExtractionConfig(boxed_match_priority=0, normalization_config=_KEEPING_UNITS)]
_TINY = 1e-3

# It warns that its own time limit is off. The sandbox has one.
logging.getLogger("math_verify").setLevel(logging.ERROR)


class MathsJudge:
    def __init__(self, task: bytes) -> None:
        pass

    def __call__(self, message: str, run: Run) -> None:
        label, answers = Comparison(*json.loads(message))
        wanted = _read(label)
        run.record(Progress(has_read_label=True))
        run.record(Progress(has_read_label=True, is_equal=_all_match(wanted, answers)))


def rehearse() -> None:
    """Fill the parser's tables and import what SymPy leaves for later, once for all judges."""
    for label, answer in [("(x+1)^2", "x^2+2x"), (r"\frac{\sqrt{2}}{2}", r"[0.5, \pi)")]:
        _all_match(_read(label), [answer])


def _all_match(wanted: list[Any], answers: list[str]) -> bool:
    """Several answers match if each does, or if together they are the label's list or set."""
    if all(_matches(wanted, answer) for answer in answers):
        return True
    return len(answers) > 1 and _matches(wanted, ", ".join(answers))


def _matches(wanted: list[Any], answer: str) -> bool:
    given = _read(answer)
    return verify(wanted, given, timeout_seconds=None) and not _are_tiny_and_apart(
        wanted[0], given[0]
    )


def _are_tiny_and_apart(wanted: Any, given: Any) -> bool:
    """math-verify rounds to a fixed number of places, and so takes any small number for 0."""
    try:
        label, answer = complex(wanted), complex(given)
    except Exception:  # it is no number, and SymPy says that in many ways
        return False
    return 0 < abs(label) < _TINY and abs(label - answer) > _TINY * abs(label)


def _read(latex: str) -> list[Any]:
    text = f"\\boxed{{{latex}}}"
    return list(parse(text, _AS_LATEX, extraction_mode="first_match", parsing_timeout=None))
