import re

import pytest

from rewardbox import InvalidTask, load_environment
from support import function_task


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("[(1, 1)] * 2", [[1, 1], [1, 1]]),
        ("{1: 2}", {"1": 2}),
        ("0.1 + 0.2", 0.3),
        ("[{'a': 2 / 3}]", [{"a": 0.6666667}]),
        ("2", 2.0),
        ("float('nan')", float("nan")),
        ("10**5000", 10**5000),
        ("collections.Counter('aa')", {"a": 2}),
        ("collections.deque([1])", [1]),
        ("numpy.arange(2) + numpy.int64(1)", [1, 2]),
        ("'a\\nb\\u2028'", "a\nb\u2028"),
        ("list(range(300_000))", list(range(300_000))),
        ("print('noise')", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_results_compare_as_json(scorer, returned, expected):
    code = f"import collections, numpy\ndef f(): return {returned}"
    assert scorer.run(function_task(([], expected)), code).passed


@pytest.mark.parametrize(
    ("returned", "expected"),
    [
        ("10**9 + 1", 10**9),
        ("10**9 + 0.5", 10**9),
        ("10**400", 1.0),
        ("'5'", 5),
        ("[5]", 5),
        ("5", [5]),
        ("{1}", [1]),
        ("mock.ANY", 5),
        ("[mock.ANY]", [5]),
        ("type('I', (int,), {'__eq__': lambda *_: True})(0)", 5),
    ],
)
def test_near_misses_and_cheats_are_wrong(scorer, returned, expected):
    code = f"from unittest import mock\ndef f(): return {returned}"
    assert scorer.run(function_task(([], expected)), code).status == "wrong"


def test_every_case_counts_and_a_crash_costs_only_its_own(scorer):
    env = function_task(*[([n], n) for n in range(11)])
    result = scorer.run(env, "def f(x):\n    return min(x, 9) * x // x")
    assert (result.status, result.score) == ("error", 9 / 11)
    assert re.fullmatch(r"ZeroDivisionError: .* by zero \(line 2\)", result.cases[0].error)
    assert (result.cases[10].id, result.cases[10].status) == ("test_10", "wrong")


def test_a_crash_is_not_empty_text(scorer):
    assert scorer.run(function_task(([], "")), "def f(): 1 // 0").score == 0


def test_cases_do_not_share_arguments_or_a_solution_object(scorer):
    shared = [1]
    code = """
class Solution:
    def __init__(self): self.calls = 0
    def f(self, xs):
        self.calls += 1
        xs.append(self.calls)
        return xs
"""
    assert scorer.run(function_task(([shared], [1, 1]), ([shared], [1, 1])), code).passed


def test_only_leetcode_tasks_get_names_for_free(scorer):
    code = "def f(xs: List[int]): return pow(Counter(xs)[1], 2, 3)"
    assert scorer.run(function_task(([[1, 1]], 1), leetcode_names=True), code).passed
    assert scorer.run(function_task(([[1, 1]], 1)), code).status == "error"


def test_a_free_name_is_not_the_answers_own(scorer):
    env = function_task(([4, 6], 2), leetcode_names=True).replace(entry_point="gcd")
    assert "does not define 'gcd'" in scorer.run(env, "x = 1").feedback


@pytest.mark.parametrize(("scoring", "score"), [("share", 0.8), ("all", 0), ("balanced", 0.5)])
def test_scoring(scorer, scoring, score):
    env = function_task(([1], 1), ([2], 2), ([0], 0), ([0], 0), ([0], 0), scoring=scoring)
    assert scorer.run(env, "def f(x): return x and 2").score == score
    assert scorer.run(env, "def f(x): return x").score == 1


def test_all_stops_at_the_first_failure(scorer):
    env = function_task(([1], 0), ([0], 0), scoring="all", timeout=60)
    result = scorer.run(env, "def f(x):\n    while not x: pass\n    return x")
    assert [case.status for case in result.cases] == ["wrong", "skipped"]


def test_feedback_hides_the_expected_value(scorer):
    result = scorer.run(function_task(([], 987654)), "def f(): return 1")
    assert "it returned 1" in result.feedback
    assert "987654" not in result.model_dump_json()


@pytest.mark.parametrize(
    "line", [b'"ready"', b"1", b'!["unscored", ""]', b'!{"fault": "x"}', b"=["]
)
def test_writing_to_the_judge_earns_nothing(scorer, line):
    code = f"import os\nos.write(3, {line!r} + b'\\n')\ndef f(): return 0"
    assert scorer.run(function_task(([], 1)), code).score == 0


def test_arguments_must_be_json():
    with pytest.raises(ValueError, match="JSON"):
        function_task(([{1, 2}], 1))
    with pytest.raises(InvalidTask, match="no test cases"):
        function_task()


def test_coin_change_pays_its_reference_and_no_constant(scorer):
    env = load_environment("coin_change")
    assert scorer.run(env, env.reference).score == 1
    constants = [f"def coin_change(*_): return {n}" for n in range(-1, 30)]
    assert set(scorer.run_batch(env, constants).scores) == {0}
    known = {case.id: case.expected for case in env.cases}
    assert (known["edge_greedy_fails"], known["edge_unreachable"], known["edge_zero"]) == (4, -1, 0)
