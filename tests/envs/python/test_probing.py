import pytest

from rewardbox_envs.python.asserts.probes import AssertProbes
from rewardbox_envs.python.probing.examples import Example, shown_in
from rewardbox_envs.python.probing.several_answers import several_answers
from support import ADD, function_task, stdio_task


@pytest.mark.parametrize(
    "problem, fix",
    [
        ("Split n. If there are several ways,\nprint **any** of them.", "checker"),
        ("If more than one answer exists, you may choose either.", "checker"),
        ("Any route within the budget will be accepted.", "checker"),
        ("Other valid outputs are also considered correct.", "checker"),
        ("You don't have to minimise the number of swaps.", "checker"),
        ("Construct a matrix such that no two neighbours are equal.", "checker"),
        ("List the pairs. You may return them in any order.", "unordered"),
        ("Print the edges in any order. Print any spanning tree.", "checker"),
        ("Apply the moves any number of times, in any order. Print the least cost.", None),
        ("Choose any index and double it. Print the largest sum.", None),
        ("You may write YES in any case, and it will be accepted.", None),
        ("Any value with an absolute error below 1e-6 is accepted.", None),
        ("Do not print any separators.", None),
        ("Find a string of length n that is lexicographically smallest.", None),
        ("If there are several answers, print the smallest.", None),
    ],
)
def test_words_that_allow_several_answers(problem, fix):
    for env in (stdio_task(("1", "1"), task=problem), function_task(([1], 1), task=problem)):
        assert several_answers(env).split("`")[1:2] == ([fix] if fix else [])


@pytest.mark.parametrize(
    "fix", [{"checker": "def check(i, e, a): return True"}, {"unordered": True}]
)
def test_a_task_that_allows_for_several_answers_is_sound(fix):
    env = stdio_task(("1", "1"), task="Print the factors in any order.")
    assert several_answers(env) and not several_answers(env.replace(**fix))


def test_examples_are_read_from_each_way_of_asserting(scorer):
    tests = (
        "assert add(1, 2) == 3\nassert 4 == add(2, 2)\nassert not add(0, 0)\nassert add(3, 4) > 1"
    )
    found = AssertProbes(ADD.replace(tests=tests), scorer).examples()
    assert sorted(found) == [((0, 0), False), ((1, 2), 3), ((2, 2), 4), ((3, 4), ...)]


def test_only_what_the_prompt_shows_can_be_looked_up():
    examples = [Example(([1, 2],), 3), Example(([1, 2],), 30), Example(("ab",), "BA")]
    assert shown_in('>>> f([1,2])\n3\nf("ab") ➞ "BA"', examples) == [examples[0], examples[2]]


@pytest.mark.parametrize(
    "test, ignores_order",
    [
        ("assert sorted(add([2], [1])) == [1, 2]", True),
        ("import collections\nassert collections.Counter(add([1], [])) == {1: 1}", True),
        ("assert add([2], [1]) == [2, 1]  # not sorted(...)", False),
        ("assert add('set(', ')') == 'set()'", False),
        ("def offset(x): return x + 1\nassert add(1, 1) == offset(1)", False),
    ],
)
def test_only_a_call_shows_that_tests_ignore_order(scorer, test, ignores_order):
    assert AssertProbes(ADD.replace(tests=test), scorer).ignores_order() == ignores_order
