"""The rows of SWE-bench, SWE-Gym and SWE-smith."""

import re
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.shared import columns

_SMITH_NAME = re.compile(r"(?:.*/)?([\w.-]+?)__([\w.-]+)\.([0-9a-f]{7,40})")
_HUNK = re.compile(r"@@ -(\d+(?:,(\d+))?) \+(\d+(?:,(\d+))?) @@")
_OWN_COLUMNS = ("test_command", "reward", "metric", "scoring")


def _shared(row: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "kind": "repository",
        "task": columns.text(row, "problem_statement"),
        "fail_to_pass": _tests(row, "fail_to_pass"),
        "pass_to_pass": _tests(row, "pass_to_pass"),
        **{name: row[name] for name in _OWN_COLUMNS if row.get(name)},
    }


def _tests(row: Mapping[str, Any], column: str) -> list[str]:
    """SWE-bench read these from logs, so a few are scraps such as `[100%]`."""
    names = dict.fromkeys(columns.strings(row, column))
    return [name for name in names if name.strip() and not name.startswith("[")]


def _diff(row: Mapping[str, Any], column: str) -> str:
    """As it is, since a carriage return may belong to the file that it changes."""
    diff = row.get(column, "")
    if not isinstance(diff, str):
        raise InvalidTask(f"{column}: expected a diff, and found {type(diff).__name__}")
    if diff.partition("\n")[0].endswith("\r"):  # the whole file was saved with those
        diff = diff.replace("\r\n", "\n")
    return diff.removesuffix("\n") + "\n" if diff.strip() else ""


def _swe_bench(row: Mapping[str, Any]) -> dict[str, Any]:
    return _shared(row) | {
        "repo": columns.text(row, "repo").strip(),
        "base_commit": columns.text(row, "base_commit").strip().lower(),
        "release": str(row.get("version", "")).strip(),
        "environment_commit": columns.text(row, "environment_setup_commit").strip().lower(),
        "test_patch": _diff(row, "test_patch"),
        "reference": _diff(row, "patch"),
    }


def _swe_smith(row: Mapping[str, Any]) -> dict[str, Any]:
    """Its `repo` is a copy of a project at one commit, and is named after both."""
    named = _SMITH_NAME.fullmatch(columns.text(row, "repo").strip())
    assert named
    owner, name, commit = named.groups()
    bug = _diff(row, "patch")
    project = {"repo": f"{owner}/{name}", "base_commit": commit, "release": commit}
    return _shared(row) | project | {"setup_patch": bug, "reference": reversed_diff(bug)}


def reversed_diff(diff: str) -> str:
    """The diff that undoes one which changes, adds or deletes files."""
    lines, old_left, new_left, old_name = [], 0, 0, ""
    for line in diff.split("\n"):
        if old_left > 0 or new_left > 0 or line.startswith("\\"):
            sign = line[:1]
            old_left -= sign not in ("+", "\\")
            new_left -= sign not in ("-", "\\")
            lines.append({"+": "-", "-": "+"}.get(sign, sign) + line[1:])
        elif hunk := _HUNK.match(line):
            old_left, new_left = int(hunk[2] or 1), int(hunk[4] or 1)
            lines.append(f"@@ -{hunk[3]} +{hunk[1]} @@")
        elif line.startswith("--- "):
            old_name = line[4:]
        elif line.startswith("+++ "):
            lines += [
                f"--- {re.sub('^b/', 'a/', line[4:])}",
                f"+++ {re.sub('^a/', 'b/', old_name)}",
            ]
    return "\n".join(lines) + "\n"


def _is_from_smith(row: Mapping[str, Any]) -> bool:
    return not row.get("test_patch") and bool(_SMITH_NAME.fullmatch(row["repo"].strip()))


def _is_from_bench(row: Mapping[str, Any]) -> bool:
    return "before_code" not in row and not _is_from_smith(row)


SWE_BENCH = RowFormat(("repo", "base_commit", "patch"), _swe_bench, _is_from_bench)
SWE_SMITH = RowFormat(("repo", "patch", "fail_to_pass"), _swe_smith, _is_from_smith)
