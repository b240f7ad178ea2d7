import copy
import hashlib

from hypothesis import given
from hypothesis import strategies as st

from rewardbox import RewardFunction
from rewardbox.tasks.lookup.recognition import are_same

SMALL = st.sampled_from([0, 1, 0.0, -0.0, 1.0, True, "", "1", None])
VALUES = st.recursive(
    SMALL, lambda v: st.lists(v, max_size=2) | st.tuples(v) | st.dictionaries(SMALL, v, max_size=2)
)


@given(VALUES, VALUES)
def test_values_are_the_same_if_they_print_the_same(first, second):
    assert are_same(first, copy.deepcopy(first))
    assert are_same(first, second) <= (first == second)
    if repr(first) != repr(second):
        assert not are_same(first, second)


def test_what_equality_overlooks():
    assert not are_same({"a": 1, "b": 1}, {"b": 1, "a": 1})
    assert not are_same([{1}], [{1.0}])


def large_row(last=1):
    return {"fn_name": "f", "inputs": [["x" * 1000]] * 99 + [[last]], "outputs": [1] * 100}


def test_a_large_row_is_hashed_once(monkeypatch):
    lookup, hashed, sha256 = RewardFunction().lookup, [], hashlib.sha256
    row = large_row() | {"inputs": [[f"{n}" * 1000] for n in range(100)]}
    first = lookup.find_label(row).task
    monkeypatch.setattr(hashlib, "sha256", lambda data: hashed.append(data) or sha256(data))
    assert lookup.find_label(copy.deepcopy(row)).task is first
    assert hashed == []


def test_a_large_row_that_differs_deep_inside_is_another_task():
    lookup, row = RewardFunction().lookup, large_row()
    row["inputs"][0] = ["y" * 20_000]
    for last in (1, 1.0, True, 2, 1):
        row["inputs"][-1][0] = last  # in place
        assert repr(lookup.find_label(row).task.cases[-1].args[0]) == repr(last)
