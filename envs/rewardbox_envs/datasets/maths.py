"""The rows of GSM8K, MATH, DeepScaleR and their like, and the labels of trainers' maths rows."""

import functools
import re
from typing import Any

from rewardbox import InvalidTask, RowFormat, list_environments
from rewardbox.authoring import find_format
from rewardbox_envs.datasets.code_in_cells import is_code
from rewardbox_envs.maths.final_answers import boxes
from rewardbox_envs.shared import columns
from rewardbox_envs.shared.columns import Row

_LATEX_GROUP = re.compile(r"\\[a-z]+ ?\{[^{}]*\}")
_WORD = re.compile(r"(?<![a-z\\{])(?!^(?:yes|true|false)$)[a-z]{3}", re.IGNORECASE)
# An object of JSON or of Python, a fence or a tag, as in a test case or a tool call.
_RECORD_OR_MARKUP = re.compile(r"""\{\s*(?:"\w+"|'\w+')\s*:|```|</\w+>""")
_STARTS_AS_DATA = re.compile(r"""\s*[\[{]\s*[\]}'"{]""")
_LIST_OF_TEXT = re.compile(r"""\[\s*["']""")
_LONGEST_LIST = 2000
_SOURCE_COLUMNS = ("data_source", "ability", "source", "dataset", "env_class")
_MATHS_SOURCE = re.compile(r"math|gsm8k|numina|deepscaler|(?<![a-z])(?:aime|amc\d|olympiad)", re.I)


def is_label(value: object, *, in_words: bool = False) -> bool:
    """Whether a cell that could as well hold tests, an id or a phrase holds a final answer.

    That is a number, a formula, a worked solution that marks its result, or a list of those. Words
    could be the answer to any question, so they count only with `in_words`.
    """
    if isinstance(value, str) and len(value) < _LONGEST_LIST and _LIST_OF_TEXT.match(value):
        value = columns.nested({"the label": value}, "the label")
    if isinstance(value, list):
        texts = (isinstance(item, str) and is_label(item, in_words=in_words) for item in value)
        return bool(value) and all(texts)
    if not isinstance(value, str):
        return type(value) in (int, float)
    if not value.strip() or _STARTS_AS_DATA.match(value) or is_code(value):
        return False
    if boxes(value):  # it may hold code on the way to its box
        return True
    result = _LATEX_GROUP.sub("x", _final_answer(value).strip())
    is_formula = bool(result) and "\n" not in result and not _WORD.search(result)
    return (in_words or is_formula) and not _RECORD_OR_MARKUP.search(value)


def is_said_to_be_maths(row: Row) -> bool:
    """Ask only where a label's shape fits two readings: a phrase, or a number beside some ids."""
    return row.get("kind") == "maths" or any(
        _MATHS_SOURCE.search(str(row.get(column, ""))) for column in _SOURCE_COLUMNS
    )


def fields_for(row: Row, column: str) -> dict[str, Any]:
    label = row[column]
    if isinstance(label, list) or (isinstance(label, str) and _LIST_OF_TEXT.match(label)):
        label = ", ".join(map(str, columns.nested(row, column)))  # Skywork-OR1
    if type(label) not in (str, int, float):
        raise InvalidTask(f"{column}: expected text or a number, and found {label!r:.40}")
    return {"kind": "maths", "task": columns.problem(row), "answer": _final_answer(label)}


def _final_answer(label: str | float) -> str:
    """A label may be a whole worked solution."""
    if isinstance(label, float):
        return f"{label:.15g}".replace("e", "E")
    text = str(label)
    if "####" in text:
        return text.rpartition("####")[2].strip()
    return (boxes(text) or [text])[-1]


def _beside(problem: str, column: str) -> RowFormat:
    def accepts(row: Row) -> bool:
        # These names are common, so any other format that fits the row comes first.
        others = {name: value for name, value in row.items() if name not in ("answer", "solution")}
        if find_format(others) or row.get("task_id") in list_environments():
            return False
        value = row[column]
        if column == "solution":
            return "answer" not in row and is_label(value)
        if isinstance(value, list):
            return not any(isinstance(item, dict) or is_code(item) for item in value)
        return not (isinstance(value, dict) or re.match(r'\s*\{\s*"', str(value)) or is_code(value))

    # Beside tests, a `solution` is the reference.
    contests = (lambda row: is_label(row[column])) if column == "answer" else None
    fields = functools.partial(fields_for, column=column)
    return RowFormat((problem, column), fields, accepts, contests=contests)


PROBLEM_ANSWER = _beside("problem", "answer")
QUESTION_ANSWER = _beside("question", "answer")
PROMPT_ANSWER = _beside("prompt", "answer")
PROBLEM_SOLUTION = _beside("problem", "solution")
PROMPT_SOLUTION = _beside("prompt", "solution")
SOURCED_LABEL = RowFormat(
    ("ground_truth", "data_source"),
    lambda row: fields_for(row, "ground_truth"),
    lambda row: is_said_to_be_maths(row) and is_label(row["ground_truth"], in_words=True),
)
