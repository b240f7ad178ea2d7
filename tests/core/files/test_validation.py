import re
from typing import Annotated

import pytest
from pydantic import Field, TypeAdapter, ValidationError

from rewardbox import Environment, InvalidTask, load_tasks
from rewardbox.cli import main
from rewardbox.plugin import describe_invalid
from rewardbox.tasks.overrides import check_overrides, fields_of_all_kinds
from support import ADD, ADD_TESTS, function_task

JARGON = re.compile(
    r"should|Value error|Field required|valid \w+$|pydantic|\\w|\^|constrained|\[str"
)
ODD_VALUES = [None, -1, 0.5, 10**50, float("nan"), "a b", [], [-1], ["a b"], [{}], {}, {"a": []}]


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"timeout": 0}, "timeout: expected a number above 0 or 'auto', not 0"),
        ({"memory_mb": 1.5}, "memory_mb: expected a whole number, not 1.5"),
        (
            {"entry_point": "a b"},
            "entry_point: expected the name of a function or a class, not 'a b'",
        ),
        ({"libraries": ["a-b"]}, "libraries.0: expected the name of a module, not 'a-b'"),
        ({"tests": [*ADD_TESTS, 1]}, "tests.2: expected text, not 1"),
        ({"tests": 1}, "tests: expected text or a list, not 1"),
        (
            {"scoring": "x" * 99},
            f"scoring: expected 'share', 'all' or 'balanced', not '{'x' * 40}'...",
        ),
    ],
)
def test_a_task_and_an_override_are_refused_in_the_same_words(fields, message):
    for refused in (lambda: ADD.replace(**fields), lambda: load_tasks([ADD], **fields)):
        with pytest.raises(InvalidTask) as raised:
            refused()
        assert str(raised.value) == message


@pytest.mark.parametrize("override", [{"tolerance": None}, {"entry_point": "$f"}])
def test_an_override_that_only_one_kind_takes_is_not_refused_for_the_others(override):
    check_overrides(override)
    with pytest.raises(InvalidTask, match=next(iter(override))):
        load_tasks([function_task(([], 1))], **override)["0"]


def test_a_missing_field():
    with pytest.raises(InvalidTask, match=r"^cases\.0\.input: it is missing$"):
        Environment.from_json({"kind": "stdio", "cases": [{"output": ""}]})


def test_no_field_of_any_kind_is_refused_in_jargon():
    messages = []
    for name in fields_of_all_kinds():
        for value in ODD_VALUES:
            try:
                check_overrides({name: value})
            except InvalidTask as error:
                messages.append(str(error))
    assert len(messages) > 300
    assert [message for message in messages if JARGON.search(message)] == []


def test_the_pattern_of_another_packages_field_is_not_shown():
    with pytest.raises(ValidationError) as raised:
        TypeAdapter(Annotated[str, Field(pattern="^[a-z]+$")]).validate_python("A")
    assert describe_invalid(raised.value, "word") == "word: expected text of another form, not 'A'"


@pytest.mark.parametrize(
    "command, message",
    [
        ("show two_sum --memory-mb 1", "memory_mb: expected a number of at least 16, not 1"),
        ("list --set libraries=numpy", "libraries: expected a list, not 'numpy'"),
        (
            "eval two_sum --model m --base-url http://127.0.0.1:9/v1 --max-steps 5000",
            "max_steps: expected a number of at most 1000, not 5000",
        ),
    ],
)
def test_flags(capsys, command, message):
    assert main(command.split()) == 2
    assert capsys.readouterr().err == f"error: {message}\n"
