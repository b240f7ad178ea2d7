"""A row that could be read in two ways is refused, until `kind` chooses."""

import pytest

from rewardbox import (
    InvalidTask,
    RowFormat,
    environment_from_row,
    load_environment,
    load_tasks,
    registry,
)
from rewardbox.tasks.rows.formats import known_formats
from support import ADD_TESTS, RIGHT

SCRIPT = "def check(candidate):\n    assert candidate(1, 2) == 3\n"
PROGRAM_CASES = {"inputs": ["1 2"], "outputs": ["3"]}


@pytest.mark.parametrize(
    ("row", "other"),
    [
        ({"problem": "Add.", "answer": "5", "tests": ADD_TESTS}, "maths"),
        ({"question": "Add.", "answer": 5, "test": ADD_TESTS[0]}, "maths"),
        ({"prompt": "def add(a, b):", "entry_point": "add", "test": SCRIPT, "answer": 5}, "maths"),
        ({"problem": "Add.", "ground_truth": "5", "tests": ADD_TESTS}, "maths"),
        ({"problem": "Add.", "input_output": PROGRAM_CASES, "test_list": ADD_TESTS}, "stdio"),
    ],
)
def test_a_row_that_fits_two_kinds_is_refused_until_kind_chooses(row, other):
    with pytest.raises(InvalidTask, match=r"two kinds of task: .* the field `kind`") as raised:
        environment_from_row(row)
    for kind in ("asserts", other):
        assert f"{kind} (" in str(raised.value)
        assert environment_from_row(row, kind=kind).kind == kind
        assert environment_from_row(row | {"kind": kind}).kind == kind
    with pytest.raises(InvalidTask, match="two kinds"):
        environment_from_row(row, kind="patch")


@pytest.mark.parametrize(
    "others",
    [{"answer": RIGHT}, {"answer": ""}, {"solution": "f = g"}, {"verifier": ""}, {"kind": None}],
)
def test_a_column_that_makes_no_other_task_is_no_rival(others):
    assert environment_from_row({"problem": "?", "tests": ADD_TESTS, **others}).kind == "asserts"


def test_two_formats_of_one_kind_agree():
    row = {"problem": "?", "answer": "6", "reward_model": {"ground_truth": "5"}}
    assert environment_from_row(row).answer == "5"


def test_a_mapped_column_chooses_too():
    row = {"problem": "Add.", "answer": "5", "checks": ADD_TESTS}
    assert environment_from_row(row, columns={"tests": "checks"}).kind == "asserts"


def test_kind_leaves_other_rows_alone_and_warns_if_it_reaches_none():
    with pytest.warns(UserWarning, match="`kind` has no effect"):
        assert load_tasks([{"tests": ADD_TESTS}], kind="maths")[0].kind == "asserts"
    with pytest.raises(InvalidTask, match=r"kind: expected one of .*maths.*, not 'math'"):
        load_tasks([{"tests": ADD_TESTS}], kind="math")


def test_a_folder_of_two_kinds_is_refused(tmp_path):
    (tmp_path / "tests.py").write_text(ADD_TESTS[0])
    (tmp_path / "verifier.py").write_text("return 1.0")
    with pytest.raises(InvalidTask, match="two kinds"):
        load_environment(tmp_path)


def test_a_format_of_another_package_is_no_rival_to_ours(monkeypatch):
    theirs = RowFormat(("riddle",), lambda row: {"kind": "maths", "answer": row["riddle"]})
    monkeypatch.setitem(known_formats(), "riddles", theirs)
    monkeypatch.setattr(registry, "is_ours", lambda _, name: name != "riddles")
    assert environment_from_row({"riddle": "5", "tests": ADD_TESTS}).kind == "asserts"
