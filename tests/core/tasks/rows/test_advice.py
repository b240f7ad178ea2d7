import re
import shlex

import pytest

from rewardbox import InvalidTask, RewardFunction, environment_from_row
from rewardbox.cli import main
from support import ADD_TESTS, RIGHT, write_jsonl

SCRIPT = "def test_add():\n    assert add(1, 2) == 3\n"


def problem_of(row):
    with pytest.raises(InvalidTask) as raised:
        environment_from_row(row)
    return str(raised.value)


@pytest.mark.parametrize(
    "row, mapped",
    [
        ({"question": "Add.", "test_note": "[1]", "test_text": SCRIPT}, ["test_text"]),
        ({"ask": "Add.", "tags": ["easy"], "Check's": ADD_TESTS}, ["check's"]),
    ],
)
def test_the_advice_is_short_and_fixes_the_row(row, mapped):
    problem = problem_of(row)
    flags = shlex.split(re.search(r"pass (.*) \(columns=", problem)[1])
    columns = dict(pair.split("=") for pair in flags[1::2])
    assert list(columns.values()) == mapped and len(problem) < 200
    assert environment_from_row(row, columns=columns)


@pytest.mark.parametrize(
    "row, advice",
    [
        ({"question": "Add.", "level": "4"}, "No column holds tests"),
        ({"prompt": "def f():", "entry_point": "f"}, "HumanEval: pass --column test=COLUMN"),
        ({"text": "Add.", "Test List": None}, "MBPP, but `test_list` is empty"),
    ],
)
def test_a_row_with_no_tests_is_told_what_it_lacks(row, advice):
    assert advice in problem_of(row)


@pytest.mark.parametrize("tests", [ADD_TESTS, [{"input": "1 2", "output": "3"}]])
def test_a_column_of_tests_is_mapped_to_plain_tests(tests):
    problem = problem_of({"problem": "Add.", "unit_tests": tests})
    assert "pass --column tests=unit_tests" in problem


@pytest.mark.parametrize(
    "others",
    [
        {"key": 1, "instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]},
        {"instruction_id_list": ["length:words"], "kwargs": [{"num_words": 9, "relation": None}]},
        {"choices": ["red", "blue"], "answer_key": "A"},
        {"answers": {"text": ["Oslo"]}, "solutions": ["Go north."]},
        {"before": "Dear sir", "after": "Hello", "test_split": "a"},
    ],
)
@pytest.mark.parametrize("problem", ["prompt", "question"])
def test_a_column_is_never_offered_for_its_name_or_as_a_label(problem, others):
    assert "--column" not in problem_of({problem: "Write a poem.", **others})


def test_each_column_that_could_be_the_tests_is_named_with_its_kind():
    problem = problem_of({"examples": [{"input": "1", "output": "2"}], "hidden": ADD_TESTS})
    assert re.search("tests=examples .* kind stdio.*tests=hidden .* kind asserts", problem)


def test_a_column_called_test_cases_needs_no_mapping():
    assert environment_from_row({"problem": "Add.", "test_cases": ADD_TESTS}).kind == "asserts"


def test_a_list_of_other_records_is_not_offered():
    row = {"stub": "def add(a, b): ...", "test": SCRIPT, "methods_info": [{"name": "add"}]}
    problem = problem_of(row)
    assert "=methods_info" not in problem
    assert "--column tests=test " in problem
    with pytest.raises(InvalidTask, match="skeleton: expected the text"):
        environment_from_row(row, columns={"skeleton": "methods_info"})


@pytest.mark.parametrize(
    "command",
    [
        "list t.jsonl",
        "show t.jsonl 3",
        "score t.jsonl c.jsonl --out o.jsonl",
        "export t.jsonl --for trl --out o.jsonl",
        "audit t.jsonl --out o.jsonl",
        "rescore log t.jsonl",
    ],
)
def test_a_command_gives_the_advice_once(tmp_path, monkeypatch, capsys, command):
    monkeypatch.chdir(tmp_path)
    ids = range(20)
    write_jsonl(tmp_path / "t.jsonl", [{"task_id": n, "checks": ADD_TESTS} for n in ids])
    write_jsonl(tmp_path / "c.jsonl", [{"task_id": n, "completion": RIGHT} for n in ids])
    if "log" in command:
        RewardFunction("t.jsonl", columns={"tests": "checks"}, log_dir="log")(
            [RIGHT] * 20, task_id=list(ids)
        )
    main(command.split())
    assert "".join(capsys.readouterr()).count("--column tests=checks") == 1


def test_a_reward_function_gives_the_advice_once(caplog):
    reward = RewardFunction(max_unscored_rate=1)
    reward([RIGHT] * 5, task_id=list("abcde"), checks=[ADD_TESTS] * 5)
    assert caplog.text.count("--column tests=checks") == 1
