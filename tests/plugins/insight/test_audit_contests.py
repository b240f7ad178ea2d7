"""The audit of contest packages, and of tasks in other languages."""

import pytest

from rewardbox.cli import main
from rewardbox_envs.languages import Language, catalogue
from support import read_jsonl, write_jsonl
from support.languages import doubler, require_tools
from support.packages import DOUBLE, PACKAGE, write_package

IN_C = doubler("c").removeprefix("```c\n").removesuffix("```")
CASES = [{"input": str(n), "output": str(2 * n)} for n in (1, 4, 50)]


def audit(source, *options):
    out = source.with_name("audit.jsonl")
    main(["audit", str(source), "--out", str(out), *options])
    return {row["task_id"]: row for row in read_jsonl(out)}


def test_each_program_is_held_to_its_folder(tmp_path, monkeypatch, capsys):
    require_tools("c")
    absent = Language(
        name="absent", file="main.absent", tools=("absent-tool",), run="x", example=""
    )
    monkeypatch.setitem(catalogue._added, "absent", absent)
    programs = {
        "accepted/parts/main.c": f'#include "part.h"\n{IN_C}',
        "accepted/parts/part.h": "",
        "accepted/untried.absent": "x;",
        "accepted/triple.py": "print(3 * int(input()))",
        "wrong_answer/right.py": DOUBLE,
        "run_time_error/crash.py": "print(1 / 0)",
        "time_limit_exceeded/loop.py": "while True: pass",
        "rejected/crash.py": "print(1 / 0)",
    }
    files = PACKAGE | {f"submissions/{name}": code for name, code in programs.items()}
    del files["submissions/accepted/double.py"]
    files["submissions/accepted/double.c"] = IN_C
    row = audit(write_package(tmp_path / "double", files), "--set", "language=java")["double"]
    assert {finding["kind"] for finding in row["findings"]} == {"verdict_differs"}
    assert [finding["detail"].partition(". ")[0] for finding in row["findings"]] == [
        "accepted/triple.py has the status wrong, not passed",
        "wrong_answer/right.py has the status passed, not wrong.",
    ]
    assert (row["submissions"], row["skipped_submissions"]) == (8, {"absent": 1})
    assert row["reference_status"] == "passed" and row["time_limit"] >= 1
    skipped = "1 of the jury's programs were skipped for want of the tools for absent"
    assert skipped in capsys.readouterr().out

    pytest.importorskip("plotly")
    assert main(["report", str(tmp_path / "audit.jsonl"), "--out", str(tmp_path / "a.html")]) == 0
    page = (tmp_path / "a.html").read_text()
    assert "2 of 8" in page and "accepted/triple.py" in page and "tools for absent" in page


def test_tasks_in_another_language(tmp_path):
    require_tools("c")
    task = {"version": 1, "kind": "stdio", "language": "c", "reference": IN_C, "cases": CASES}
    words = "Read a number and double it."
    in_python = {"reference": DOUBLE, "reference_language": "python"}
    rows = {
        "sound": {"task": words, "starter": "int main() {"},
        "translated": {"task": words, "reference": DOUBLE, "language": "python"},
        "again": {"task": "Twice.", **in_python},
        "one case": {"task": "Print any multiple.", "cases": CASES[:1]},
        "wrong": {
            "task": "Halve.",
            "cases": [{"input": c["output"], "output": c["input"]} for c in CASES],
        },
    }
    lines = [task | row | {"name": name} for name, row in rows.items()]
    found = audit(write_jsonl(tmp_path / "tasks.jsonl", lines))
    assert {name: [f["kind"] for f in row["findings"]] for name, row in found.items()} == {
        "sound": [],
        "translated": [],
        "again": ["duplicate"],
        "one case": ["several_answers", "lazy_constant"],
        "wrong": ["reference_fails"],
    }
    assert found["sound"]["mutants"] == 0 and found["again"]["mutants"] > 0
    assert found["again"]["survivors"] == [] and "submissions" not in found["sound"]
