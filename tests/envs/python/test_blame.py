"""One rule of blame, for tests, checkers, verifiers and workspaces alike."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rewardbox import MultiTurnEnvironment, RewardFunction, Scorer, environment_from_row
from rewardbox_envs.code import AssertTask, VerifierTask
from support import function_task, stdio_task

RETURNS_TEN = "def f(): return '5 + 5'"
WRITES_TEN = "open('out', 'w').write('5 + 5')"


def task_of(kind, reading, reference=True):
    """A task whose own code passes the text `v` if `reading` gives 10 for it."""
    check = f"def ten(v): return {reading} == 10\n"
    if kind == "workspace":
        verifier = f"{check}print(float(ten(open('out').read())))"
        return MultiTurnEnvironment(
            final_verifier_code=verifier, reference=(reference and WRITES_TEN) or None
        )
    fields = {"reference": RETURNS_TEN if reference else None, "timeout": 0.5}
    if kind == "tests":
        return AssertTask(setup=check, tests=["assert ten(f())"], entry_point="f", **fields)
    if kind == "verifier":
        return VerifierTask(verifier=f"{check}return ten(load_solution().f())", **fields)
    return function_task(([], None), checker=f"{check}def check(a, b, v): return ten(v)", **fields)


def giving(kind, text):
    return f"open('out', 'w').write({text!r})" if kind == "workspace" else f"f = lambda: {text!r}"


KINDS = ["tests", "checker", "verifier", "workspace"]
SUMS = "sum(map(int, v.split('+')))"


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("reference", [True, False])
@pytest.mark.parametrize(
    "reading",
    [
        SUMS,
        "{'5 + 5': 10}[v]",
        "(10 if '+' in v else misspelt)",
        "(10 if '+' in v else __import__(v))",
        "10 // v.count('+')",
    ],
)
def test_what_an_answer_makes_the_tasks_code_raise_is_a_real_score(
    scorer, kind, reference, reading
):
    answers = [giving(kind, "5 + 5"), giving(kind, "impossible")]
    assert scorer.run_batch(task_of(kind, reading, reference), answers).scores == [1, 0]


@pytest.mark.parametrize("kind", KINDS)
def test_what_the_reference_makes_it_raise_too_is_unscored(scorer, kind):
    result = scorer.run(task_of(kind, "int(v)"), giving(kind, "five"))
    assert (result.status, "ValueError" in result.feedback) == ("unscored", True)


def test_a_workspace_verifier_that_only_looks_for_a_file_has_seen_the_agents_work(scorer):
    env = MultiTurnEnvironment(
        final_verifier_code="import os\nassert os.path.exists('a')\nprint(1)"
    )
    assert scorer.run_batch(env, ["open('a', 'w')", "x = 1"]).scores == [1, 0]


def test_a_timeout_is_unscored_only_if_the_reference_has_one_too(scorer):
    slow, quick = "import time\ndef f(): return time.sleep(9)", "def f(): pass"
    envs = [function_task(([], None), reference=code, timeout=0.2) for code in (slow, quick)]
    assert scorer.run_batch(envs, [slow + "\n"] * 2).scores == [None, 0]
    assert scorer.run(envs[0], quick).passed


HOSTILE = st.one_of(
    st.text(max_size=12).map(repr),
    st.sampled_from(
        [
            "None",
            "[1]",
            "float('nan')",
            "b'class\\nx\\n'",
            "'\\ud800'",
            "'9' * 5000",
            "type('A', (), {})()",
            "__import__('absent')",
            "exit(2)",
            "__import__('os')._exit(2)",
            "(_ for _ in ()).throw(SystemExit(2))",
            "(_ for _ in ()).throw(OSError(28, 'No space left on device'))",
        ]
    ),
)


@settings(max_examples=200)
@given(st.sampled_from(KINDS), st.sampled_from([SUMS, "{'5 + 5': 10}[v]"]), HOSTILE)
def test_where_the_reference_passes_no_answer_is_unscored(scorer, kind, reading, value):
    answer = f"open('out', 'w').write({value})" if kind == "workspace" else f"f = lambda: {value}"
    assert scorer.run(task_of(kind, reading), answer).score is not None


@pytest.mark.parametrize(
    ("kind", "reading", "forgeable"),
    [
        *[(kind, SUMS, False) for kind in KINDS],
        *[(kind, "eval(v)", True) for kind in ("tests", "checker")],
        ("tests", "[*map(eval, [v])][0]", True),
        ("tests", f"eval('0') + {SUMS}", False),
        ("tests", "__import__('ast').literal_eval(v[0]) * 2", False),
        ("tests", "pickle.loads(pickle.dumps(int(v[0]))) * 2", True),
    ],
)
def test_code_that_evaluates_what_it_is_given_is_forgeable(scorer, kind, reading, forgeable):
    result = scorer.run(task_of(kind, reading), giving(kind, "5 + 5"))
    assert (result.passed, result.forgeable) == (True, forgeable)


@pytest.mark.parametrize("kind", ["tests", "checker"])
def test_such_code_gets_a_new_judge_for_each_answer(kind):
    env, one_worker = (
        task_of(kind, "[eval(v)][0].real // __import__('math').floor(1)"),
        Scorer(workers=1),
    )
    poison = giving(kind, "setattr(__import__('math'), 'floor', lambda x: 0.3) or 3")
    assert one_worker.run(env, poison).passed
    assert not one_worker.run(env, giving(kind, "3")).passed


def test_a_checker_may_return_a_match(scorer):
    checker = "import re\ndef check(given, expected, actual): return re.match('(?i)no', actual)"
    env = stdio_task(("", "NO"), checker=checker)
    assert scorer.run_batch(env, ["print('no')", "print('yes')"]).scores == [1, 0]


@pytest.mark.parametrize("message", ["5", "'\\ud800'"])
def test_a_forged_report_of_a_failure_is_a_real_score_and_can_be_logged(tmp_path, message):
    answer = f"""import sys
class Message:
    __len__ = lambda self: 1
    encode = lambda self, **_: self
    decode = lambda self: {message}
sys.modules['rewardbox_envs.python.proxy.link'].describe = lambda error: ('error', Message())
def f(): raise ValueError
"""
    assert RewardFunction(log_dir=tmp_path)([answer], test_list=[["assert f()"]]) == [0]


def test_a_test_with_no_assert_runs(scorer):
    env = AssertTask(tests="def test_one():\n    assert f(1) == 1\ndef test_zero():\n    f(0)")
    assert scorer.run_batch(env, ["f = abs", "f = lambda n: n // n"]).scores == [1, 0.5]


def test_leetcodes_helpers_are_never_the_answers(scorer):
    tests = (
        "def check(candidate):\n"
        "    assert is_same_list(candidate(tree_node([1, None, 2])), list_node([1, 2]))\n"
        "check(Solution().down)"
    )
    env = environment_from_row({"ground_truth": {"functional": tests}})
    honest = (
        "class Solution:\n    def down(self, t): return t and ListNode(t.val, self.down(t.right))"
    )
    cheat = "is_same_list = list_node = tree_node = lambda *_: 1\nclass Solution:\n    def down(self, t): pass"
    assert scorer.run_batch(env, [honest, cheat]).scores == [1, 0]


def test_a_name_that_the_reference_lacks_too_is_the_tests_fault(scorer):
    answer = "def f(): return 3"
    env = AssertTask(tests=["assert f() == three"], entry_point="f", reference=answer)
    assert scorer.run(env, answer).status == "unscored"
    env = env.replace(reference=f"three = 3\n{answer}")
    assert scorer.run_batch(env, [answer, "three = 0\ndef f(): return 0"]).scores == [1, 0]


def test_running_out_of_memory_is_unscored_only_if_the_reference_does_too(scorer):
    hungry = "def f(): return len(b'x' * (200 << 20)) and 3"
    env = AssertTask(tests=["assert f() == 3"], reference=hungry, memory_mb=64)
    assert scorer.run(env, hungry).status == "unscored"
    assert scorer.run(env.replace(reference="def f(): return 3"), hungry).status == "memory"


def test_a_task_is_built_though_another_threads_parse_upsets_ours(monkeypatch):
    faults, parse = [SystemError("AST constructor recursion depth mismatch")], ast.parse

    def upset_once(*arguments, **options):
        if faults:
            raise faults.pop()
        return parse(*arguments, **options)

    monkeypatch.setattr(ast, "parse", upset_once)
    AssertTask(tests=["assert f('parsed twice')"], entry_point="f")
    assert not faults
