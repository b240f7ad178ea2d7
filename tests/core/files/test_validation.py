import re

import pytest

from rewardbox import Environment, InvalidTask, load_tasks
from rewardbox.cli import main
from rewardbox.tasks.rows.overrides import check_overrides
from support import ADD, ADD_TESTS, function_task


@pytest.mark.parametrize(
    "fields, message",
    [
        ({"timeout": 0}, r"timeout: .* greater than 0 or .* 'auto' \(got 0\)"),
        ({"memory_mb": 1.5}, r"memory_mb: .* integer.* \(got 1\.5\)"),
        ({"memory_mb": 10**5000}, r"memory_mb: .* less than or equal to 16777216.*"),
        ({"libraries": ["a-b"]}, r"libraries\.0: .* \(got 'a-b'\)"),
        ({"tests": [*ADD_TESTS, 1]}, r"tests\.2: .* string \(got 1\)"),
        ({"scoring": "x" * 999}, r"scoring: .* 'share', 'all' or 'balanced' \(got .{,40}\)"),
    ],
    ids=["union", "type", "huge", "item", "item of a union", "long"],
)
def test_a_task_and_an_override_are_refused_in_the_same_words(fields, message):
    for refused in (lambda: ADD.replace(**fields), lambda: load_tasks([ADD], **fields)):
        with pytest.raises(InvalidTask) as raised:
            refused()
        assert re.fullmatch(message, str(raised.value))


@pytest.mark.parametrize("override", [{"tolerance": None}, {"entry_point": "$f"}])
def test_an_override_that_only_one_kind_takes_is_not_refused_for_the_others(override):
    check_overrides(override)
    with pytest.raises(InvalidTask, match=next(iter(override))):
        load_tasks([function_task(([], 1))], **override)["0"]


def test_a_missing_field():
    with pytest.raises(InvalidTask, match=r"^cases\.0\.input: Field required$"):
        Environment.from_json({"kind": "stdio", "cases": [{"output": ""}]})


@pytest.mark.parametrize(
    "command, message",
    [
        ("show two_sum --memory-mb 1", "memory_mb: Input should be greater than or equal to 16"),
        ("list --set libraries=numpy", "libraries: Input should be a valid tuple"),
        (
            "eval two_sum --model m --base-url http://127.0.0.1:9/v1 --max-steps 5000",
            "max_steps: Input should be less than or equal to 1000",
        ),
    ],
)
def test_flags(capsys, command, message):
    assert main(command.split()) == 2
    assert capsys.readouterr().err.startswith(f"error: {message} (got ")
