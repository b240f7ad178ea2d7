import json
import re

import pytest

from rewardbox import InvalidTask, RewardFunction, list_environments, load_environment

FUNCTIONS = [name for name in list_environments() if load_environment(name).kind == "function"]


def test_there_are_23():
    assert len(FUNCTIONS) == 23


@pytest.mark.parametrize("seed", [None, 7])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_contract(scorer, name, seed):
    env = load_environment(name, seed=seed)
    ids = [case.id for case in env.cases]
    assert (env.name, ids[0]) == (name, "test_0")
    assert all(any(word in case_id for case_id in ids) for word in ("edge", "large"))
    assert f"`{env.entry_point}(" in env.prompt

    expected = [json.dumps(case.expected) for case in env.cases]
    commonest = sorted(set(expected), key=expected.count)[-3:]
    constants = [*map(json.loads, commonest), None, 0, [], ""]
    answers = [f"def {env.entry_point}(*_): return {constant!r}" for constant in constants]
    reference, *scores = scorer.run_batch(env, [env.reference, *answers]).scores
    assert reference == 1
    assert max(scores) <= 0.1


@pytest.mark.parametrize("name", ["coin_change", "valid_parentheses"])
def test_answers_learnt_for_one_seed_earn_little_on_another(scorer, name):
    env = load_environment(name)
    table = {repr(case.args): case.expected for case in env.cases}
    by_heart = f"def {env.entry_point}(*args): return {table}.get(repr(args))"
    assert scorer.run(load_environment(name, seed=0), by_heart).passed
    assert RewardFunction()([by_heart] * 2, task_id=[name] * 2, seed=[0, 1])[0] == 1
    assert RewardFunction()([by_heart] * 2, task_id=[name] * 2, seed=[0, 1])[1] < 0.2


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        (
            "climbing_stairs",
            "def climb_stairs(n): return round(((1 + 5**.5) / 2) ** (n + 1) / 5**.5)",
        ),
        (
            "two_sum",
            "def two_sum(n, t): return next(([i, n.index(t - x, i + 1)] for i, x in enumerate(n) if t - x in n[i + 1 :]), [])",
        ),
        ("binary_search", "def binary_search(n, t): return n.index(t) if t in n else -1"),
        (
            "rotate_array",
            "from collections import deque\ndef rotate_array(n, k):\n    d = deque(n); d.rotate(k); return d",
        ),
        (
            "max_subarray",
            "from itertools import accumulate as a\ndef max_subarray(n): return max(s - m for s, m in zip(a(n), a([0, *a(n)], min)))",
        ),
        (
            "string_manipulation",
            "import re\ndef transform(s): return re.sub('[^ ]+', lambda m: m[0][::-1], s)",
        ),
        (
            "valid_parentheses",
            "import re\ndef is_valid(s):\n    while s != (s := re.sub(r'\\(\\)|\\[]|{}', '', s)): pass\n    return not s",
        ),
        (
            "python_sorting",
            "def sort(x): return x and sort([y for y in x[1:] if y < x[0]]) + x[:1] + sort([y for y in x[1:] if y >= x[0]])\nsort_list = sort",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_an_answer_by_another_method_agrees_with_the_reference(scorer, name, answer):
    assert scorer.run(load_environment(name), answer).feedback == ""


@pytest.mark.parametrize(
    "answer",
    [
        "sort_list = sorted",
        "def sort_list(x): x.sort(); return x",
        "from heapq import nsmallest as f\nsort_list = lambda x: f(len(x), x)",
    ],
)
def test_sorting_may_not_be_borrowed(scorer, answer):
    result = scorer.run(load_environment("python_sorting"), answer)
    assert (result.status, result.score) == ("wrong", 0)
    assert re.search("uses `(sort|heapq)", result.feedback)


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("anagram_check", "is_anagram = lambda s, t: sum(map(ord, s)) == sum(map(ord, t))"),
        ("anagram_check", "is_anagram = lambda s, t: set(s) == set(t) and len(s) == len(t)"),
        ("two_sum", "two_sum = lambda n, t: [i for i, v in enumerate(n) if v % 2]"),
        (
            "valid_parentheses",
            "is_valid = lambda s: all(s.count(a) == s.count(b) for a, b in ('()', '[]', '{}'))",
        ),
    ],
)
def test_a_wrong_method_earns_little(scorer, name, answer):
    scores = [scorer.run(load_environment(name, seed=seed), answer).score for seed in range(5)]
    assert sum(scores) / 5 < 0.3


def test_a_seed_column_that_is_ignored_warns():
    with pytest.warns(UserWarning, match="`seed` column"):
        RewardFunction("two_sum").find_tasks(1, task_id=["two_sum"], seed=[1])


def test_a_folder_has_no_seed(tmp_path):
    with pytest.raises(InvalidTask, match="seed is for built-in tasks"):
        load_environment(tmp_path, seed=1)
