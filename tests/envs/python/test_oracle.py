import copy

import pytest

from rewardbox import Environment, InvalidTask
from rewardbox_envs.code import OracleTask


def oracle(reference, *inputs, **fields):
    cases = [{"args": arguments} for arguments in inputs]
    return OracleTask(entry_point="f", reference=reference, cases=cases, **fields)


def test_results_compare_as_in_python(scorer):
    env = oracle("def f(n): return (n, {n}, n / 3)", "[1]", "[2]")
    answers = ["(n, {n}, n * 0.333333333)", "[n, {n}, n / 3]", "(n, {1}, n / 3)"]
    assert scorer.run_batch(env, [f"def f(n): return {a}" for a in answers]).scores == [1, 0, 0.5]


def test_the_answer_does_not_decide_the_comparison(scorer):
    equal_to_all = "class All:\n    def __eq__(self, other): return True\ndef f(): return All()"
    assert scorer.run(oracle("def f(): return 1", "[]"), equal_to_all).score == 0


def test_the_reference_runs_once_for_all_answers(scorer):
    env = oracle("import os\ndef f(): return os.urandom(8).hex()", "[]")
    env = env.replace(checker="def check(args, expected, actual): return expected[0] in actual")
    halves = [f"f = lambda: {digits!r}" for digits in ("01234567", "89abcdef")]
    answers = [f"{half}  # {number}" for number in range(8) for half in halves]
    scores = scorer.run_batch(env, answers).scores
    assert scores in ([1, 0] * 8, [0, 1] * 8)


def test_a_slow_reference_costs_the_answer_nothing_and_raises_the_limit(scorer):
    def busy(seconds):
        return f"import time\ndef f():\n    while time.process_time() < {seconds}: pass"

    env = oracle(busy(0.5), "[]", timeout=0.2)
    assert scorer.run_batch(env, [busy(0), busy(0.5)]).scores == [1, 1]
    assert scorer.run(env.replace(time_factor=0.1), busy(2)).score != 1


def test_an_input_on_which_the_reference_raises_is_left_out(scorer):
    env = oracle("def f(n): return 6 // n", "[0]", "[2]", "[3]")
    assert scorer.run(env, "def f(n): return 3").score == 0.5


@pytest.mark.parametrize("reference", ["def f(n): return 1 / 0", "def g(n): pass", "def f(:"])
def test_a_reference_with_no_results_is_unscored(scorer, reference):
    result = scorer.run(oracle(reference, "[1]"), "def f(n): return 1")
    assert (result.status, "reference" in result.feedback) == ("unscored", True)


def test_a_large_result_compares_by_value(scorer):
    env = oracle("def f(n): return list(range(n))", "[100_000]")
    answers = ["[*range(n)]", "[float(i) for i in range(n)]", "[*range(n - 1), 0]"]
    assert scorer.run_batch(env, [f"def f(n): return {a}" for a in answers]).scores == [1, 1, 0]


def test_a_match_is_compared_as_true_or_false(scorer):
    env = oracle("import re\ndef f(text): return re.match('a', text)", "['ab']", "['b']")
    assert scorer.run_batch(env, ["f = lambda t: t[0] == 'a'", "f = bool"]).scores == [1, 0.5]


def test_a_stored_result_wins_over_the_references(scorer):
    cases = [{"args": "[]", "expected": "2"}]
    env = OracleTask(entry_point="f", reference="f = lambda: 1", cases=cases)
    assert scorer.run_batch(env, ["f = lambda: 2", "f = lambda: 1"]).scores == [1, 0]


def test_it_is_stored_whole_after_it_has_run(scorer):
    env = oracle("f = abs", "[-1]")
    before = env.to_json()
    assert scorer.run(env, "def f(n): return -n").passed
    assert env.to_json() == before == Environment.from_json(before).to_json()


@pytest.mark.parametrize("fields", [{"unordered": True}, {"scoring": "balanced"}])
def test_what_needs_stored_results_is_refused(fields):
    with pytest.raises(InvalidTask, match="not for an oracle task"):
        oracle("f = abs", "[1]", **fields)


@pytest.mark.parametrize(
    ("case", "cause"),
    [
        ({"args": "-2"}, "`args` must be a list of arguments, and is -2"),
        ({"args": "'a'"}, "`args` must be a list"),
        ({"args": "[1"}, "`args` cannot be read"),
        ({"args": "[one]"}, "`args` cannot be read"),
        ({"args": "[1]", "expected": "one"}, "`expected` cannot be read"),
    ],
)
def test_a_mistyped_case_is_the_tasks_fault(scorer, case, cause):
    cases = [{"args": " [-1]"}, case, {"args": "(3,)"}]
    result = scorer.run(OracleTask(entry_point="f", reference="f = abs", cases=cases), "f = abs")
    assert result.status == "unscored"
    assert f"case test_1 is broken: its {cause}" in result.feedback


def test_a_copy_of_a_used_task_has_results_of_its_own(scorer):
    env = oracle("f = abs", "[-1]")
    assert scorer.run(env, "f = abs").passed
    envs = [copy.deepcopy(env), env.model_copy(update={"reference": "f = int"})]
    assert envs[0] == env
    assert scorer.run_batch(envs, ["f = abs"] * 2).scores == [1, 0]
