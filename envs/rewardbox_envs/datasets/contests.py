"""CodeContests, and open-r1's Codeforces and verifiable coding problems."""

from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.code.blocks import find_code
from rewardbox_envs.datasets import columns, conventions, shapes

_PYTHON_3 = (3, "PYTHON3")
_SECTIONS = {"input_format": "Input", "output_format": "Output", "note": "Note"}


def _code_contests(row: Mapping[str, Any]) -> dict[str, Any]:
    if row.get("input_file") or row.get("output_file"):
        raise InvalidTask("the problem uses files in place of standard input and output")
    sets = ("public_tests", "private_tests", "generated_tests")
    solutions = [s for s in columns.records(row, "solutions") if s["language"] in _PYTHON_3]
    duration = columns.nested(row, "time_limit") or {}
    seconds = (duration.get("seconds") or 0) + (duration.get("nanos") or 0) / 1e9
    cases = [case for name in sets for case in columns.records(row, name)]
    return {
        "task": columns.text(row, "description"),
        "reference": solutions[0]["solution"] if solutions else None,
        **columns.limits(seconds, f"{row.get('memory_limit_bytes')} bytes"),
        **shapes.read({"tests": cases}, "tests", conventions.CODE_CONTESTS),
    }


def _codeforces(row: Mapping[str, Any]) -> dict[str, Any]:
    if row.get("input_mode", "stdio") != "stdio" or row.get("interaction_format"):
        raise InvalidTask("the problem is interactive, or uses files in place of standard input")
    if str(row.get("executable")).lower() == "false":
        raise InvalidTask("executable: it is false, so these tests fail accepted solutions")
    parts = [columns.text(row, "description", "prompt")]
    parts += [f"{title}\n\n{row[name]}" for name, title in _SECTIONS.items() if row.get(name)]
    for case in columns.records(row, "examples"):
        parts += [f"Example {side}\n```\n{case[side].strip()}\n```" for side in ("input", "output")]
    return {
        "task": "\n\n".join(parts),
        "checker": columns.text(row, "generated_checker"),
        **columns.limits(row.get("time_limit"), row.get("memory_limit")),
        **shapes.read(row, "official_tests", conventions.NONE),
    }


def _verifiable(row: Mapping[str, Any]) -> dict[str, Any]:
    info = columns.nested(row, "verification_info") or {}
    if (language := info.get("language") or "python") != "python":
        raise InvalidTask(f"the problem is for {language!r:.40}, and answers here are Python")
    fields = shapes.read(info, "test_cases", unmarked=conventions.APPS)
    gold = columns.text(row, "gold_standard_solution")
    return {
        "task": columns.text(row, "problem_statement", "problem", "prompt"),
        "reference": find_code(gold, fields.get("entry_point", ""), continues=False),
        **fields,
    }


CODE_CONTESTS = RowFormat(("description", "public_tests"), _code_contests)
CODEFORCES = RowFormat(("official_tests",), _codeforces)
VERIFIABLE = RowFormat(("verification_info",), _verifiable)
