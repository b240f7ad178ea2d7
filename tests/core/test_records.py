import math

import pytest

from rewardbox import Result
from rewardbox.plugin import Verdicts


@pytest.mark.parametrize(
    "fields",
    [
        {"status": "wrong", "score": math.nan},
        {"status": "passed", "score": math.inf},
        {"status": "passed", "score": None},
        {"status": "unscored", "score": 0},
        {"status": "wrong", "score": 0, "reward_components": {"style": math.nan}},
    ],
)
def test_a_result_refuses_nan_and_contradictions(fields):
    with pytest.raises(ValueError, match=r"finite|unscored"):
        Result(**fields)


def test_a_failure_of_the_machine_crosses_the_wire_and_is_never_stored():
    failed = Result.from_failure("a worker died")
    assert Verdicts.of([failed]).read()[0].machine_failed
    assert failed == Result.unscored("a worker died")
    assert [failed.model_dump()] == Verdicts.of([Result.unscored("a worker died")]).results


def test_a_cheat_earns_nothing_and_only_then_is_the_field_stored():
    cases = [{"id": "a", "status": "passed"}]
    honest = Result(status="passed", score=1, cases=cases, reward_components={"correctness": 1})
    caught = honest.caught("read_tests", "It read the tests.")
    assert (caught.score, caught.passed, caught.cases[0].passed) == (0, False, False)
    assert caught.reward_components == {"correctness": 0}
    assert "cheat" not in honest.model_dump() and "cheat" not in honest.model_dump_json()
    assert Result.model_validate_json(caught.model_dump_json()).cheat == "read_tests"
    assert "cheat" in Result.model_json_schema(mode="serialization")["properties"]
