import pytest

from rewardbox import EnvGroup, RewardFunction, environment_from_row, load_tasks
from rewardbox.cli import main
from support import ADD_TESTS, RIGHT, write_jsonl

ADVICE = "--column task=COLUMN"
ROWS = [{"statement": f"Add ({n}).", "problem": None, "tests": ADD_TESTS} for n in range(3)]


@pytest.mark.parametrize(
    "command", ["show t.jsonl", "export t.jsonl --for trl --out o.jsonl --overwrite"]
)
def test_a_command_that_uses_prompts_warns_once_of_no_problem(
    tmp_path, monkeypatch, capsys, command
):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "t.jsonl", ROWS)
    assert main(command.split()) == 0
    assert " ".join(capsys.readouterr().err.split()).count(ADVICE) == 1
    assert main([*command.split(), "--column", "task=statement"]) == 0
    assert not capsys.readouterr().err


@pytest.mark.parametrize("is_group", [False, True])
def test_a_dataset_warns_once_of_no_problem(caplog, is_group):
    pytest.importorskip("datasets")
    tasks = load_tasks(ROWS)
    assert len((EnvGroup({"mine": tasks}) if is_group else tasks).to_dataset()) == 3
    assert caplog.text.count(ADVICE) == 1
    assert "and of 2 more" in caplog.text


def test_scoring_needs_no_problem(caplog):
    assert RewardFunction(load_tasks(ROWS).valid())([RIGHT], task_id=[0]) == [1]
    assert ADVICE not in caplog.text


@pytest.mark.parametrize(
    ("row", "lacks"),
    [
        ({"tests": ADD_TESTS, "starter": "def add(a, b):"}, True),
        ({"tests": ADD_TESTS, "starter": 'def add(a, b):\n    """Add."""'}, False),
        ({"tests": ADD_TESTS, "prompt": ["not", "a", "chat"]}, True),
        ({"before_code": "x = 1\n", "after_code": "x = 2\n"}, True),
    ],
)
def test_what_counts_as_a_problem(row, lacks):
    assert environment_from_row(row).lacks_problem == lacks
