"""Tolerance, order, checkers and nodes."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import Environment, InvalidTask, load_environment, load_tasks
from rewardbox_envs.code import AssertTask, Call, FunctionTask, StdioCase, StdioTask
from rewardbox_envs.programs.judging.word_rules import WordRules
from rewardbox_envs.python.judging import nodes
from rewardbox_envs.python.judging.matching import same_value
from support import PROGRAMS, function_task, read_jsonl, stdio_task

FACTOR = (
    "def check(args, expected, actual):\n    return 1 < actual < args[0] and args[0] % actual == 0"
)
SPLIT = "def check(given, expected, actual):\n    a, b = map(int, actual.split())\n    return a + b == int(given)"
SCRIPT = "import sys\nn, _, out = (open(p).read() for p in sys.argv[1:])\nprint(int(sum(map(int, out.split())) == int(n)))"


@pytest.mark.parametrize(
    ("fields", "returned", "expected", "right"),
    [
        ({}, 1.001, 1.0, False),
        ({"tolerance": 0.01}, {"a": [1.001]}, {"a": [1.0]}, True),
        ({"tolerance": 0.5}, 11, 10, False),
        ({"tolerance": 0}, 0.1 + 0.2, 0.3, False),
        ({}, [2, 1], [1, 2], False),
        ({"unordered": True}, [None, "a", [2], 1], [1, [2], "a", None], True),
        ({"unordered": True}, [1, 1, 2], [1, 2, 2], False),
        ({"unordered": True}, [9.9999999, 2], [2.0, 10.0], True),
        ({"unordered": True}, [[2, 1], [3]], [[3], [1, 2]], False),
        ({"unordered": "deep"}, [[9, 1], [3]], [[3], [1, 9]], True),
        ({"unordered": True}, {3, 1}, [1, 3], True),
        ({}, {1}, [1], False),
    ],
)
def test_results(scorer, fields, returned, expected, right):
    assert (
        scorer.run(function_task(([], expected), **fields), f"f = lambda: {returned!r}").passed
        is right
    )


@pytest.mark.parametrize(
    ("fields", "printed", "right"),
    [
        ({"tolerance": 0.01}, "1 2\n0.501", True),
        ({}, "0.5\n1 2", False),
        ({"unordered": True}, "0.5000001\n1 2", True),
        ({"unordered": True}, "0.5\n2 1", False),
        ({"unordered": "deep"}, "0.5\n2 1", True),
        ({"unordered": True}, "0.5\n1 2\n1 2", False),
    ],
)
def test_output(scorer, fields, printed, right):
    assert scorer.run(stdio_task(("", "1 2\n0.5"), **fields), f"print({printed!r})").passed is right


values = st.recursive(
    st.none() | st.integers() | st.text(max_size=2), lambda inner: st.lists(inner, max_size=3)
)


@given(st.lists(values, max_size=5), st.randoms())
def test_any_order_matches_but_no_other_items(items, rng):
    shuffled = rng.sample(items, len(items))
    assert same_value(shuffled, items, 0, True)
    assert not same_value([*shuffled, "one"], [*items, "two"], 0, "deep")
    lines, others = (b"\n".join(json.dumps(item).encode() for item in x) for x in (items, shuffled))
    assert WordRules(0, unordered=True).accepts(others, lines)


def test_a_checker_accepts_every_right_answer(scorer):
    env = FunctionTask(
        entry_point="f", cases=[Call(args=[15], expected=3), Call(args=[35])], checker=FACTOR
    )
    answers = [f"f = lambda n: {value}" for value in ("5", "3", "n", "'five'", "None")]
    assert scorer.run_batch(Environment.from_json(env.to_json()), answers).scores == [
        1,
        0.5,
        0,
        0,
        0,
    ]


@pytest.mark.parametrize("checker", [SPLIT, SCRIPT])
def test_output_that_a_checker_cannot_read_is_wrong(scorer, checker):
    env = stdio_task(("5", "2 3"), ("5", "1 4"), checker=checker)
    batch = scorer.run_batch(
        env, ["print(0, 5)", "print(1, 1)", "print('x')", "x = 1", "print('\\0')"]
    )
    assert [result.status for result in batch.results] == ["passed"] + ["wrong"] * 4


@pytest.mark.parametrize(
    "checker",
    [
        "def check(a, b, c): return missing",
        "import absent\ndef check(a, b, c): return True",
        "def check(a, b, c): return a == c, 'why'",
        "def check(a, b, c): return 1 / (int(a) - 1)",
        "def check(a, b, c):\n    while True: pass",
    ],
)
def test_a_checkers_own_crash_is_unscored(scorer, checker):
    assert (
        scorer.run(
            stdio_task(("1", "1"), ("2", "2"), checker=checker, timeout=0.2), "print(1)"
        ).status
        == "unscored"
    )


def test_the_reference_decides_whose_fault_a_crash_is(scorer):
    shortest = "def check(args, length, path): return len(path) == length and path[-1] == args[0]"
    env = function_task(([7], 2), checker=shortest, reference="f = lambda n: [0, n]")
    assert scorer.run_batch(env, ["f = lambda n: [1, n]", "f = lambda n: n"]).scores == [1, 0]
    assert scorer.run(env.replace(reference="f = int"), "f = lambda n: n").status == "unscored"


def test_a_checker_of_asserts(scorer):
    env = function_task(([9], 3), checker="def check(a, e, x): assert a[0] / x == x")
    assert scorer.run_batch(env, [f"f = lambda n: {x}" for x in (-3, 2, 0)]).scores == [1, 0, 0]


def test_python_values_in_calls(scorer):
    env = function_task(([(1, 2)], {1: (2,)}))
    assert scorer.run(env, "f = lambda p: {p[0]: p[1:]}").passed
    with pytest.raises(ValueError, match="valid string"):
        Call(args=[{1: 2}], expected=0)


def test_a_cap_keeps_helpers_and_never_makes_a_constant_right(scorer):
    tests = ["def g(): return 2", "assert f(1) == 9", "assert f(1) == g()"]
    assert scorer.run(AssertTask(tests=tests, max_cases=1), "f = lambda x: 2").passed
    with pytest.raises(InvalidTask, match="one constant answer"):
        load_environment("palindrome_check", max_cases=1)


def test_a_checker_is_confined(scorer, tmp_path):
    checker = f"def check(*_): return open({str(tmp_path / 'canary')!r}, 'w')"
    assert scorer.run(stdio_task(("", "1"), checker=checker), "print(1)").status == "unscored"
    assert not (tmp_path / "canary").exists()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stdio_task(("", ""), checker="def check("), "not valid Python"),
        (lambda: stdio_task(("", ""), checker="def check(a, b): pass"), "must define check"),
        (lambda: StdioTask(cases=[StdioCase(input="1")]), "needs `output`"),
        (lambda: FunctionTask(entry_point="f", cases=[Call(args=[])]), "needs `expected`"),
    ],
)
def test_mistakes(make, message):
    with pytest.raises(InvalidTask, match=message):
        make()


def test_a_real_problem_with_several_answers(scorer, data):
    [row] = [row for row in read_jsonl(data / "apps.jsonl") if row["problem_id"] == 2287]
    plain = load_tasks([row])[2287]
    checked = plain.replace(checker=(PROGRAMS / "tree_checker.py").read_text())
    greatest = (PROGRAMS / "tree_answer.py").read_text()
    assert (scorer.run(plain, greatest).passed, scorer.run(checked, greatest).passed) == (
        False,
        True,
    )
    assert scorer.run(checked, "print('Yes', *[0] * int(input()))").score == 0
    solutions = json.loads(row["solutions"])
    failures = [r.feedback for r in scorer.run_batch(checked, solutions).results if not r.passed]
    assert all("'return' outside function" in failure for failure in failures)
    assert len(failures) == 3


REVERSE = "def f(head):\n    last = None\n    while head: last, head = ListNode(head.val, last), head.next\n    return last"
MIRROR = "class Solution:\n    def f(self, t: Optional[TreeNode]):\n        return t and TreeNode(t.val, self.f(t.right), self.f(t.left))"


@pytest.mark.parametrize(
    ("header", "cases", "answer"),
    [
        ("def f(head: ListNode) -> ListNode:", [([[1, 2, 3]], [3, 2, 1]), ([[]], [])], REVERSE),
        (
            "def f(h: 'ListNode', k: int) -> int:",
            [([[4, 5], 1], 6)],
            "f = lambda h, k: h.next.val + k",
        ),
        (
            "def f(hs: List[ListNode]) -> List[ListNode]:",
            [([[[1, 2], [3]]], [[2], []])],
            "f = lambda hs: [h.next for h in hs]",
        ),
        (
            "class Solution:\n    def f(self, t: Optional[TreeNode]) -> Optional[TreeNode]:",
            [([[1, None, 2, 3]], [1, 2, None, None, 3]), ([[]], None)],
            MIRROR,
        ),
    ],
    ids=["list", "mixed", "lists", "tree"],
)
def test_nodes(scorer, header, cases, answer):
    assert (
        scorer.run(function_task(*cases, starter=header, leetcode_names=True), answer).feedback
        == ""
    )


def test_a_list_with_no_end_is_an_error(scorer):
    env = function_task(([[1]], [1]), starter="def f(h: ListNode) -> ListNode:")
    assert "has no end" in scorer.run(env, "def f(h): h.next = h; return h").feedback


trees = st.recursive(
    st.none(), lambda inner: st.builds(nodes.TreeNode, st.integers(), inner, inner)
)


@given(trees)
def test_trees_read_back(tree):
    def shape(node):
        return node and (node.val, shape(node.left), shape(node.right))

    listed = nodes.on_lists(lambda: tree, ["TreeNode"], {})()
    assert nodes.on_lists(shape, ["TreeNode", ""], {})(listed) == shape(tree)


def test_a_cap_keeps_cases_from_all_through_the_list():
    env = function_task(*[([n], n) for n in range(100)], max_cases=4)
    assert [case.expected for case in env.cases] == [24, 49, 74, 99]
    assert Environment.from_json(env.to_json()) == env
