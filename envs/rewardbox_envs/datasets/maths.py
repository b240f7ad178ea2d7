"""The rows of GSM8K, MATH, DeepScaleR and their like, and the labels of trainers' maths rows."""

import re
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat, list_environments
from rewardbox.authoring import find_format
from rewardbox_envs.maths.final_answers import boxes
from rewardbox_envs.shared import columns

Row = Mapping[str, Any]

_SOURCE_COLUMNS = ("data_source", "ability", "source", "dataset", "env_class")
_MATHS_SOURCE = re.compile(r"math|gsm8k|numina|aime|amc\d|olympiad|deepscaler", re.IGNORECASE)
_TESTS_OR_CODE = re.compile(r"""\bassert|\bdef |\bimport |\bprint\(|```|^\s*[\[{]\s*[\]}'"{]""")
_WORD = re.compile(r"(?<![a-z\\{])(?!^(?:yes|true|false)$)[a-z]{3}", re.IGNORECASE)
# An object of JSON or of Python, as in a test case or a tool call.
_RECORD = re.compile(r"""^\s*\{\s*["}]|\{\s*(?:"\w+"|'\w+')\s*:""")
_CODE_OR_MARKUP = re.compile(r"\bassert|\bdef \w+\(|```|</\w+>")
_LIST_OF_ONE = re.compile(r"""\[\s*["']""")


def is_label(row: Row, column: str) -> bool:
    """Whether a column that could as well hold tests or a task's id holds a final answer."""
    value = row[column]
    if _is_from_maths(row):
        return not _has_another_shape(str(value))
    if isinstance(value, str):
        text = value.strip()
        return bool(text) and not (
            "\n" in text or _TESTS_OR_CODE.search(text) or _WORD.search(text)
        )
    return type(value) in (int, float)


def fields_for(row: Row, column: str) -> dict[str, Any]:
    label = row[column]
    if isinstance(label, list) or (isinstance(label, str) and _LIST_OF_ONE.match(label)):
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


def _has_another_shape(text: str) -> bool:
    """Whatever its source is called. A worked solution may hold code on the way to its box."""
    return bool(_RECORD.search(text) or (_CODE_OR_MARKUP.search(text) and not boxes(text)))


def _is_from_maths(row: Row) -> bool:
    return any(_MATHS_SOURCE.search(str(row.get(column, ""))) for column in _SOURCE_COLUMNS)


def _beside(problem: str, column: str) -> RowFormat:
    def accepts(row: Row) -> bool:
        # These names are common, so a row with tests or another task in it is not maths.
        others = {name: value for name, value in row.items() if name not in ("answer", "solution")}
        if find_format(others) or row.get("task_id") in list_environments():
            return False
        value = row[column]
        if column == "solution":
            return "answer" not in row and (bool(boxes(str(value))) or is_label(row, column))
        if isinstance(value, list):
            return not any(isinstance(item, dict) or "assert" in str(item) for item in value)
        return not (isinstance(value, dict) or re.match(r'\s*\{\s*"', str(value)))

    return RowFormat((problem, column), lambda row: fields_for(row, column), accepts)


PROBLEM_ANSWER = _beside("problem", "answer")
QUESTION_ANSWER = _beside("question", "answer")
PROMPT_ANSWER = _beside("prompt", "answer")
PROBLEM_SOLUTION = _beside("problem", "solution")
PROMPT_SOLUTION = _beside("prompt", "solution")
SOURCED_LABEL = RowFormat(
    ("ground_truth", "data_source"),
    lambda row: fields_for(row, "ground_truth"),
    lambda row: _is_from_maths(row) and is_label(row, "ground_truth"),
)
