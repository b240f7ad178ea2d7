"""MultiPL-E, HumanEval-X, HumanEvalPack and MBXP: a function to complete, in another language."""

import re
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.datasets.python import humaneval
from rewardbox_envs.languages.catalogue import PYTHON, find_name
from rewardbox_envs.shared import columns

# HumanEval-X imports these in every Rust row. They are not there, so no model is offered them.
_CRATES = re.compile(r"^use (rand|regex|md5)\b.*\n", re.M)


def _spelling(row: Mapping[str, Any]) -> str:
    """HumanEval-X has no column for the language, but ids such as `CPP/0`."""
    spelling = columns.text(row, "language").strip() or str(row["task_id"]).partition("/")[0]
    return "go" if spelling.lower() == "go_test.go" else spelling


def _is_not_python(row: Mapping[str, Any]) -> bool:
    return bool(columns.text(row, "language").strip()) and find_name(_spelling(row)) != PYTHON


def _names_a_language(row: Mapping[str, Any]) -> bool:
    return find_name(_spelling(row)) is not None or _is_not_python(row)


def _shared(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "kind": "language_tests",
        "task": "Complete this function.",
        "language": _spelling(row),
        "starter": columns.text(row, "prompt"),
        "reference": columns.text(row, "canonical_solution") or None,
    }


def _multipl_e(row: Mapping[str, Any]) -> dict[str, Any]:
    fields = _shared(row)
    # Its tests begin by closing the function, and in Java they are the rest of its class.
    tests = re.sub(r"\A\s*\}", "", columns.text(row, "tests"))
    if find_name(fields["language"]) == "java":
        if not (home := re.search(r"^(?:public )?class (\w+)", fields["starter"], re.M)):
            raise InvalidTask("prompt: it has no class for the function")
        tests = f"class Tests extends {home[1]} {{{tests}"
    return fields | {"tests": tests}


def _humaneval_x(row: Mapping[str, Any]) -> dict[str, Any]:
    fields = _shared(row) | {"tests": columns.text(row, "test")}
    language, starter = find_name(fields["language"]), fields["starter"]
    if language == PYTHON:
        names = re.findall(r"^def (\w+)", starter, re.M)
        entry_point = columns.text(row, "entry_point") or "".join(names[-1:])
        return dict(humaneval.FORMAT.fields({**row, "entry_point": entry_point}))
    if language == "go":
        fields["tests"] = f"{columns.text(row, 'test_setup')}\n{fields['tests']}"
    if language == "rust":
        if starter.rstrip().endswith("*/"):  # the first release keeps the code apart
            starter += columns.text(row, "declaration")
        code = fields["tests"] + (fields["reference"] or "")

        def if_used(line: re.Match[str]) -> str:
            return line[0] if re.search(rf"\b{line[1]}::", code, re.I) else ""

        fields["starter"] = _CRATES.sub(if_used, starter)
    return fields


def _mbxp(row: Mapping[str, Any]) -> dict[str, Any]:
    return _shared(row) | {"tests": columns.text(row, "test")}


MULTIPL_E = RowFormat(("prompt", "tests", "language", "stop_tokens"), _multipl_e, _is_not_python)
HUMANEVAL_X = RowFormat(
    ("task_id", "prompt", "declaration", "test"), _humaneval_x, _names_a_language
)
MBXP = RowFormat(("prompt", "test", "entry_point", "language"), _mbxp, _is_not_python)
