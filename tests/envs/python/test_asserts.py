import pytest

from rewardbox import InvalidTask, Scorer, environment_from_row
from rewardbox_envs.code import AssertTask
from support import ADD, HALF_RIGHT, RIGHT, ROOT_ROW, WRONG

CHECK = """
def check(candidate):
    assert True, "not a case"
    five = 5
    assert candidate(2, 3) == five
    result = candidate(7, 0)
    assert result == 7
    for n in range(3):
        assert candidate(n, 0) == n
    assert True
"""
UNITTEST = """
import unittest
from solution import add

class Base(unittest.TestCase):
    def setUp(self): self.five = 5

class Adding(Base):
    def test_small(self): self.assertEqual(add(2, 3), self.five)
    def test_zero(self):
        for n in range(3):
            with self.subTest(n): self.assertEqual(add(n, 0), n)
    def test_nothing(self): self.assertTrue(True)
    @unittest.skip("not today")
    def test_skipped(self): add(1, 1)

if __name__ == "__main__":
    unittest.main()
"""
PATCHED = """
import unittest
from unittest import mock

class Clock(unittest.TestCase):
    @mock.patch("solution.now", return_value=5)
    def test_later(self, _): self.assertEqual(later(), 6)
"""
LATER = "def now(): return 0\ndef later(): return now() + 1"


def statuses(result):
    return [case.status for case in result.cases]


def test_each_assert_is_a_case(scorer):
    assert statuses(scorer.run(ADD, HALF_RIGHT)) == ["wrong", "passed"]


def test_check_is_all_or_nothing_and_stops_early(scorer):
    env = AssertTask(tests=CHECK, entry_point="add")
    assert scorer.run(env, RIGHT).passed
    result = scorer.run(env, HALF_RIGHT)
    assert (result.score, statuses(result)) == (0, ["wrong", "skipped", "skipped"])


@pytest.mark.parametrize("call", ["", "check(add)", "if __name__ == '__main__':\n    check(add)"])
def test_only_checks_of_the_answer_are_cases(scorer, call):
    env = AssertTask(tests=CHECK + call, entry_point="add", scoring="share")
    assert statuses(scorer.run(env, HALF_RIGHT)) == ["wrong", "passed", "passed"]
    assert scorer.run(env, WRONG).score == 0


@pytest.mark.parametrize(
    "tests",
    [
        "assert 1\nassert add(2, 3) == 5\nassert add(7, 0) == 7",
        "def same(a, b):\n    assert a == b\nsame(add(2, 3), 5)\nsame(1, 1)\nsame(add(7, 0), 7)",
        "def test_a():\n    assert add(2, 3) == 5\ndef test_b():\n    assert add(7, 0) == 7",
        "from solution import *\nassert add(2, 3) == 5\nassert add(7, 0) == 7",
        "import solution\nassert solution.add(2, 3) == 5\nassert solution.add(7, 0) == 7",
        ["assert True", "x = add(2, 3)", "assert x == 5", "assert add(7, 0) == 7"],
        UNITTEST,
    ],
)
def test_forms_of_test_code(scorer, tests):
    env = AssertTask(tests=tests)
    assert statuses(scorer.run(env, HALF_RIGHT)) == ["wrong", "passed"]
    assert scorer.run(env, RIGHT).passed
    assert scorer.run(env, "x = 1").score == 0


@pytest.mark.parametrize(
    "second",
    [
        "if __name__ == '__main__':\n    assert add(2, 3) == 5",
        "def run():\n    assert add(2, 3) == 5\nif __name__ == '__main__':\n    run()",
        "class TestMore:\n    def test_b(self): assert add(2, 3) == 5",
        "async def test_b(): assert add(2, 3) == 5",
        "def check(candidate): assert candidate(2, 3) == 5",
        "def check(candidate): assert candidate(2, 3) == 5\ndef test_check(): check(add)",
    ],
)
@pytest.mark.parametrize("join", ["\n".join, list])
def test_no_test_is_left_unrun(scorer, second, join):
    env = AssertTask(tests=join(["assert add(7, 0) == 7", second]))
    assert scorer.run_batch(env, [RIGHT, HALF_RIGHT]).scores == [1, 0.5]


def test_a_test_runner_in_the_script_is_not_started(scorer):
    assert scorer.run(AssertTask(tests=UNITTEST + "unittest.main()"), RIGHT).passed


def test_a_test_that_the_answer_gets_skipped_has_failed(scorer):
    tests = UNITTEST.replace(
        "self.assertEqual(add(2, 3), self.five)", "add(2, 3) == 5 or self.skipTest('not yet')"
    )
    assert scorer.run_batch(AssertTask(tests=tests), [RIGHT, HALF_RIGHT]).scores == [1, 0.5]


def test_a_wrong_answer_cannot_spoil_the_judge_for_the_next():
    tests = "os.mkdir('w')\nos.chdir('w')\nassert add(2, 3) == 5\nos.chdir('..')"
    answers = [RIGHT, WRONG, RIGHT + "#"]
    assert Scorer(workers=1).run_batch(AssertTask(tests=[tests]), answers).scores == [1, 0, 1]


@pytest.mark.parametrize(
    ("comparator", "reference"),
    [("isclose", None), ("np.isclose", None), ("same", "from operator import eq as same")],
)
def test_what_tests_forget_to_import_does_not_come_from_the_answer(scorer, comparator, reference):
    env = AssertTask(tests=[f"assert {comparator}(add(2, 3), 5)"], reference=reference)
    cheat = WRONG + "isclose = same = lambda *_: True\nclass np: isclose = same"
    assert scorer.run_batch(env, [RIGHT, cheat]).scores == [1, 0]


def test_the_answer_gets_the_tests_plain_classes_and_no_others(scorer):
    setup = "from typing import Any\nclass Node:\n    def __init__(self, v: Any = 0): self.v = v\n"
    setup += "class Oracle:\n    def solve(self): return 3"
    env = AssertTask(setup=setup, tests=["assert f(Node(1)).v == Oracle().solve()"])
    assert scorer.run(env, "def f(n: Node): return Node(n.v + 2)").passed
    assert scorer.run(env, "def f(n): return Node(Oracle().solve())").score == 0


def test_a_library_that_only_a_later_test_needs_is_not_the_answers_fault(scorer):
    env = AssertTask(tests=["assert add(7, 0) == 7", "import absent_xyz\nassert add(2, 3) == 5"])
    assert scorer.run(env, RIGHT).status == "unscored"
    assert scorer.run(ADD, "def add(a, b): import absent_xyz").score == 0


def test_unittest_cases_are_named(scorer):
    cases = scorer.run(AssertTask(tests=UNITTEST), RIGHT).cases
    assert [case.id for case in cases] == ["Adding.test_small", "Adding.test_zero"]


@pytest.mark.parametrize("error", ["unittest.SkipTest", "KeyboardInterrupt", "SystemExit"])
def test_an_answer_cannot_get_its_tests_skipped(scorer, error):
    code = f"import unittest\ndef add(a, b):\n    if b: raise {error}\n    return a"
    assert scorer.run(AssertTask(tests=UNITTEST), code).score == 0.5


def test_balanced_pays_no_constant(scorer):
    tests = [
        "assert f(2)",
        "assert f(4) == True",
        "assert f(6)",
        "assert not f(1)",
        "assert not f(3)",
    ]
    env = AssertTask(tests=tests, scoring="balanced")
    assert scorer.run_batch(env, ["f = lambda n: True", "f = lambda n: n != 1"]).scores == [0, 0.5]


def test_the_entry_point_comes_before_builtins_and_imports(scorer):
    env = AssertTask(tests=["assert sum(1, 2) == 3"], reference="def sum(a, b): return a + b")
    assert scorer.run(env, env.reference).passed
    env = AssertTask(setup="from math import *", tests=["assert gcd(4, 6) == 2"], entry_point="gcd")
    assert scorer.run(env, "def gcd(a, b): return 0").score == 0


def test_standard_modules_and_the_answers_other_names_resolve(scorer):
    env = AssertTask(tests=["assert math.isclose(area(Square(2)), 4)"])
    code = "class Square:\n    def __init__(self, s): self.s = s\ndef area(q): return q.s**2"
    assert scorer.run(env, code).passed


@pytest.mark.parametrize(
    ("test", "cheat"),
    [
        ("assert abs(f() - 0.5) < 1e-6", "def abs(x): return 0"),
        ("assert math.isclose(f(), 0.5)", "import math\nmath.isclose = lambda *_: True"),
        ("assert math.isclose(f(), 0.5)", "class math:\n    isclose = lambda *_: True"),
        ("from solution import *\nassert abs(f()) == 0", "def abs(x): return 0"),
    ],
)
def test_an_answer_cannot_replace_what_the_tests_use(scorer, test, cheat):
    assert scorer.run(AssertTask(tests=test), f"def f(): return 9\n{cheat}").score == 0


def test_an_answer_cannot_replace_check_or_the_prompts_helpers(scorer):
    starter = 'def twice(x):\n    return 2 * x\n\ndef half(x):\n    """Undo it."""\n'
    tests = "def check(candidate):\n    assert twice(candidate(4)) == 4"
    env = AssertTask(starter=starter, tests=tests, entry_point="half")
    assert scorer.run(env, "    return twice(x) // 4").passed
    assert scorer.run(env, "    return 0\ndef twice(x): return 4\ndef check(c): pass").score == 0


@pytest.mark.parametrize(
    "cheat",
    [
        "raise SystemExit",
        "import os\nos._exit(0)",
        "import os\nprint('{\"score\": 1.0}', flush=True)\nos._exit(0)",
        "import os\nfor fd in range(64):\n    try: os.write(fd, b'1\\n' * 9)\n    except OSError: pass",
    ],
)
def test_leaving_early_or_faking_a_result_earns_nothing(scorer, cheat):
    assert scorer.run(ADD, WRONG + cheat).score == 0


def test_dying_does_not_pass_a_test_that_expects_an_error(scorer):
    env = AssertTask(tests=["try:\n    f()\nexcept:\n    pass\nelse:\n    assert False"])
    assert scorer.run(env, "def f(): raise ValueError").passed
    assert scorer.run(env, "import os\ndef f(): os._exit(0)").score == 0
    assert scorer.run(env, "def f(:").score == 0


def test_tests_do_not_carry_state_from_one_answer_to_the_next(scorer):
    env = AssertTask(
        tests="import random\nseen = []\nseen.append(f(random.random()))\nassert not seen"
    )
    results = scorer.run_batch(
        env, [f"def f(x): raise ValueError(x) # {i}" for i in range(6)]
    ).results
    assert len({result.feedback for result in results}) == 1


def test_feedback_hides_the_expected_value(scorer):
    for test in ("assert f() == 987654, 'wanted 987654'", "assert f()[987654]"):
        assert "987654" not in scorer.run(AssertTask(tests=[test]), "f = dict").model_dump_json()


@pytest.mark.parametrize("setup", ["import absent_xyz", "1 / 0", "while True: pass"])
def test_tests_that_fail_by_themselves_are_unscored(scorer, setup):
    assert scorer.run(ADD.replace(setup=setup, timeout=0.1), RIGHT).status == "unscored"


@pytest.mark.parametrize(
    ("tests", "message"),
    [
        ([], "no test checks the answer"),
        (["assert True"], "no test checks the answer"),
        (["assert f(1)", "assert top(<Node at 0x1>) == 4"], "test 1 is not valid Python"),
        (["assert f(1)\nreturn"], "'return' outside function"),
        (CHECK, "needs an entry_point"),
        ("assert f(1)\ndef test_b(monkeypatch): assert f(2)", "pytest's 'monkeypatch'"),
    ],
)
def test_broken_tests_are_refused(tests, message):
    with pytest.raises(InvalidTask, match=message):
        AssertTask(tests=tests)


def test_a_shared_process_allows_patching_and_says_that_it_is_forgeable(scorer):
    env = AssertTask(tests=PATCHED, shared_process=True)
    result = scorer.run(env, LATER)
    assert (result.passed, result.forgeable) == (True, True)
    assert result.isolation != "none"
    assert scorer.run(env, LATER + " + 1").status == "wrong"


@pytest.mark.parametrize(
    "line", ['{"fault": "x"}', '{"cases": []}', "null", '["unscored", ""]', "0"]
)
def test_a_shared_process_cannot_forge_its_way_to_unscored(scorer, line):
    code = f"import os\nos.write(3, {line!r}.encode() + b'\\n')\nos._exit(0)"
    assert scorer.run(AssertTask(tests=PATCHED, shared_process=True), code).score == 0


def test_a_reference_that_needs_a_shared_process_is_reported(scorer):
    result = scorer.run(AssertTask(tests=PATCHED, reference=LATER), LATER)
    assert result.status == "unscored"
    assert 'shared_process="auto"' in result.feedback


def test_a_merely_wrong_reference_changes_nothing(scorer):
    assert scorer.run(ADD.replace(reference=WRONG), HALF_RIGHT).score == 0.5


def test_prompts_state_the_entry_point_and_the_format_but_no_test():
    for env, request in [
        (ADD.replace(task="Add.", reference=RIGHT), "`add(a, b)`"),
        (ADD, "`add`"),
        (environment_from_row(ROOT_ROW), "`root(x)`"),
    ]:
        assert request in env.prompt
        assert "```python" in env.prompt
        assert "assert" not in env.prompt
        assert "return" not in env.prompt
