"""A kind in another package is audited and rescored with no change to ours."""

import os
import re

import pytest

from support import PROGRAMS, REWARDBOX, ROOT, read_jsonl, run, write_jsonl

ENTRY_POINTS = """
[rewardbox.kinds]
puzzle = puzzles:Puzzle
maze = puzzles:Maze
probed_puzzle = puzzles:ProbedPuzzle
probed_maze = puzzles:ProbedMaze
misnamed = puzzles:Misnamed
quiz = my_package:Quiz
"""


def task(kind, name, problem):
    return {"version": 1, "kind": kind, "name": name, "task": problem, "reference": "north gate"}


@pytest.fixture
def rewardbox(tmp_path):
    """Runs a command where the package is installed, with the manual's kind beside it."""
    info = tmp_path / "puzzles-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: puzzles\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    [snippet] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/insight.md").read_text(), re.S)
    (tmp_path / "my_package.py").write_text(snippet)
    variables = os.environ | {"PYTHONPATH": f"{tmp_path}:{PROGRAMS}"}
    return lambda *words: run(REWARDBOX, *words, env=variables, cwd=tmp_path)


@pytest.fixture
def audit(rewardbox, tmp_path):
    def audited(*tasks):
        done = rewardbox("audit", write_jsonl(tmp_path / "t.jsonl", tasks), "--out=a.jsonl")
        assert done.returncode == 1, done.stderr
        return read_jsonl(tmp_path / "a.jsonl")

    return audited


def kinds(row):
    return [finding["kind"] for finding in row["findings"]]


@pytest.mark.parametrize("kind", ["puzzle", "maze"])
def test_a_kind_that_names_no_probes_gets_the_generic_ones(audit, kind):
    sound, telling = audit(task(kind, "a", "Which gate?"), task(kind, "b", "north or south?"))
    assert sound["reference_status"] == "passed" and kinds(sound) == []
    assert sound["lazy"] == {"lazy_nothing": 0, "lazy_echo": 0}
    # Neither has tests of its own, which does not make them the same.
    assert kinds(telling) == ["lazy_echo"]


@pytest.mark.parametrize("kind", ["probed_puzzle", "probed_maze"])
def test_a_kind_gets_the_probes_that_it_names(audit, kind):
    [row] = audit(task(kind, "a", "Which gate?"))
    assert [finding["detail"] for finding in row["findings"]] == [
        "a denial has the status passed, not wrong.",
        "It pays 1.00 for naming every direction.",
        "Changing the last word still passes: there is no such place.",
    ]
    assert row["lazy"].keys() == {"lazy_nothing", "lazy_echo", "lazy_constant"}


def test_the_manuals_kind(audit):
    [row] = audit(task("quiz", "a", "Which letter comes second?") | {"reference": "B"})
    assert [f["detail"] for f in row["findings"]] == ["It pays 1.00 for listing every choice."]


def test_probes_that_cannot_be_loaded_stop_the_audit(rewardbox, tmp_path):
    tasks = write_jsonl(tmp_path / "t.jsonl", [task("misnamed", "a", "Which gate?")])
    done = rewardbox("audit", tasks, "--out=a.jsonl")
    assert done.returncode == 2 and not (tmp_path / "a.jsonl").exists()
    assert "audit_probes must name a subclass of Probes, and is 'puzzles:Puzzle'" in done.stderr


def test_episodes_of_any_kind_are_not_rescored(rewardbox, tmp_path):
    tasks = write_jsonl(tmp_path / "t.jsonl", [task("maze", "a", "Which gate?")])
    episode = {"task_id": "a", "status": "passed", "score": 1, "completion": "north"}
    log = write_jsonl(tmp_path / "log.jsonl", [episode, episode | {"seconds": 0.1}])
    printed = rewardbox("rescore", log, tasks).stdout
    assert "0 of 1 verdicts moved" in printed and "Left out 1 rows of episodes" in printed
