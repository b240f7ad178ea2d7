"""The shape of a `ground_truth` says what it is. The name of its source only breaks a tie."""

import pytest

from rewardbox import InvalidTask, RewardFunction, environment_from_row
from rewardbox.plugin import ForeignRow

SOURCES = ["mine", "math_dapo", "informatics_olympiad", "kodcode", "leetcode", "livecodebench"]
WRAPPED = {"fn_name": "f", "inputs": [[1]], "outputs": [[2]]}
KERNEL = "class Model: ...\ndef get_inputs(): return []\ndef get_init_inputs(): return []\n"


def row_of(truth, source="mine"):
    names = dict.fromkeys(["data_source", "ability", "source"], source)
    return {"prompt": "Solve it.", "reward_model": {"ground_truth": truth}, **names}


@pytest.mark.parametrize(
    ("truth", "fields"),
    [
        ("42", {"answer": "42"}),
        (r"9\text{ values}", {"kind": "maths"}),
        ('["15625"]', {"answer": "15625"}),
        ("We assert that it is\n\\boxed{3}.", {"answer": "3"}),
        ("Twice nine.\n#### 18", {"answer": "18"}),
        ([{"input": "1", "output": "2"}], {"timeout": 4}),
        ([{"input": "1", "output": "2", "testtype": "stdin"}], {"timeout": 6}),
        (WRAPPED, {"accept_unwrapped": True}),
        ("def test_f():\n    assert f(1) == 2", {"timeout": 30}),
        (
            "assert f(1) == 2  # as \\boxed{2} of Solution()",
            {"timeout": 3, "leetcode_names": False},
        ),
        ("assert Solution().f(1) == 2", {"leetcode_names": True}),
        ("assert f('def get_inputs(', 'def get_init_inputs(')", {"kind": "asserts"}),
        (f"# was in _paritybench_helpers\n{KERNEL}", {"kind": "kernel"}),
    ],
)
def test_every_source_gives_the_same_task(truth, fields):
    [env] = {environment_from_row(row_of(truth, source)) for source in SOURCES}
    assert {name: getattr(env, name) for name in fields} == fields


def test_a_source_breaks_the_tie_over_words():
    row = row_of("uncountable", "deepmath_103k")
    assert environment_from_row(row).kind == "maths"
    assert environment_from_row(row | {"kind": "algebra"}).kind == "maths"


@pytest.mark.parametrize("source", ["mine", "claimed_facts", "kodcode"])
@pytest.mark.parametrize("label", ["does not exist", '["does not exist"]', "We assert nothing"])
def test_words_are_a_label_only_if_kind_says_so(source, label):
    with pytest.raises(ForeignRow, match="set its field `kind` to maths"):
        environment_from_row(row_of(label, source))
    assert environment_from_row(row_of(label, source), kind="maths").kind == "maths"
    assert environment_from_row(row_of(label, source) | {"kind": "maths"}).kind == "maths"


@pytest.mark.parametrize("truth", ['{"target": "Oslo"}', "<call>f</call>", "def f(x): return x"])
def test_what_is_no_label_is_never_offered_or_taken_as_one(truth):
    for options in ({}, {"kind": "maths"}):
        with pytest.raises(InvalidTask) as raised:
            environment_from_row(row_of(truth), **options)
        assert "maths" not in str(raised.value)


def test_a_route_says_that_a_trainers_labels_are_maths():
    lookup = RewardFunction(routes={"numina": {"kind": "maths"}, "quiz": {}}).lookup
    assert lookup.find_label("uncountable", {"data_source": "numina"}).task.kind == "maths"
    assert "`kind`" in str(lookup.find_label("Oslo", {"data_source": "quiz"}).task)
