"""CodeContests, and open-r1's Codeforces and verifiable coding problems."""

from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.datasets import conventions, shapes, solutions
from rewardbox_envs.datasets.contest.codeforces_tests import generated_cases
from rewardbox_envs.shared import columns

_PYTHON_3 = (3, "PYTHON3")
_SECTIONS = {"input_format": "Input", "output_format": "Output", "note": "Note"}


def _code_contests(row: Mapping[str, Any]) -> dict[str, Any]:
    if row.get("input_file") or row.get("output_file"):
        raise InvalidTask("the problem uses files in place of standard input and output")
    sets = ("public_tests", "private_tests", "generated_tests")
    cases = [case for name in sets for case in columns.records(row, name)]
    return {
        "task": columns.text(row, "description"),
        "reference": _python_solution(row),
        **columns.limits(_time_limit(row), f"{row.get('memory_limit_bytes')} bytes"),
        **shapes.read({**row, "tests": cases}, "tests", conventions.CODE_CONTESTS),
        "reference_language": "python",
    }


def _python_solution(row: Mapping[str, Any]) -> Any:
    """The first solution that is marked as Python 3."""
    for entry in columns.records(row, "solutions"):
        if "language" not in entry or (entry["language"] in _PYTHON_3 and "solution" not in entry):
            raise InvalidTask("solutions: each needs a `language` (3 is Python 3) and a `solution`")
        if entry["language"] in _PYTHON_3:
            return entry["solution"]
    return None


def _time_limit(row: Mapping[str, Any]) -> Any:
    """CodeContests gives `{seconds, nanos}`. A number, or text with a unit, is left as it is."""
    limit = shapes.value_of(row, "time_limit")
    if not isinstance(limit, dict):
        return limit
    seconds, nanos = limit.get("seconds") or 0, limit.get("nanos") or 0
    try:
        return float(seconds) + float(nanos) / 1e9
    except (TypeError, ValueError):
        raise InvalidTask("time_limit: its `seconds` and `nanos` must be numbers") from None


def _codeforces(row: Mapping[str, Any]) -> dict[str, Any]:
    if row.get("input_mode", "stdio") != "stdio" or row.get("interaction_format"):
        raise InvalidTask("the problem is interactive, or uses files in place of standard input")
    if str(row.get("executable")).lower() == "false":
        raise InvalidTask("executable: it is false, so these tests fail accepted solutions")
    parts = [columns.text(row, "description", "prompt")]
    parts += [f"{title}\n\n{row[name]}" for name, title in _SECTIONS.items() if row.get(name)]
    for case in columns.records(row, "examples"):
        if not all(isinstance(case.get(side), str) for side in ("input", "output")):
            raise InvalidTask("examples: each needs an `input` and an `output`, as text")
        parts += [f"Example {side}\n```\n{case[side].strip()}\n```" for side in ("input", "output")]
    if generated := generated_cases(row):
        row = {**row, "official_tests": columns.records(row, "official_tests") + generated}
    return {
        "task": "\n\n".join(parts),
        "checker": columns.text(row, "generated_checker"),
        **columns.limits_in(row),
        **shapes.read(row, "official_tests", conventions.NONE),
    }


def _verifiable(row: Mapping[str, Any]) -> dict[str, Any]:
    info = columns.record(row, "verification_info", "`test_cases`")
    fields = shapes.read(info, "test_cases", unmarked=conventions.APPS)
    gold = columns.text(row, "gold_standard_solution")
    return {
        "task": columns.text(row, "problem_statement", "problem", "prompt"),
        "reference": solutions.code_in(gold, info, fields.get("entry_point", "")),
        **fields,
    }


CODE_CONTESTS = RowFormat(("description", "public_tests"), _code_contests)
CODEFORCES = RowFormat(("official_tests",), _codeforces)
VERIFIABLE = RowFormat(("verification_info",), _verifiable)
