"""What a task is, and whose fault a failure is, follow from its structure and never from words."""

import pytest

from rewardbox import InvalidTask, MultiTurnEnvironment, environment_from_row
from rewardbox_envs.code import AssertTask, VerifierTask
from support import stdio_task

both_ways = pytest.mark.parametrize("shared_process", [False, True])
CASES = [{"input": "3 4\n", "output": "12\n"}]


def row_of(truth, **columns):
    prompt = [{"role": "user", "content": "Solve it."}]
    return {"prompt": prompt, "reward_model": {"ground_truth": truth}, **columns}


@pytest.mark.parametrize("source", ["informatics_olympiad", "mathlib_code", "aime_style"])
@pytest.mark.parametrize(
    ("truth", "kind"),
    [
        (CASES, "stdio"),
        ('[{"input": "3 4", "output": "12"}]', "stdio"),
        ("def test_f():\n    f(1)", "asserts"),
        (r"\{1, 2\}", "maths"),
        ("```python\nprint(3 * 4)\n```\nSo it is \\boxed{12}.", "maths"),
    ],
)
def test_a_ground_truths_shape_outranks_its_sources_name(source, truth, kind):
    assert environment_from_row(row_of(truth, data_source=source)).kind == kind


@pytest.mark.parametrize(
    "call", ['<tool_call>\n{"name": "weather"}\n</tool_call>', "<function=weather></function>"]
)
def test_a_tool_call_is_no_maths_label(call):
    with pytest.raises(InvalidTask):
        environment_from_row(row_of(call, data_source="tools", ability="math"))


@pytest.mark.parametrize("test", ["assert valid(pairs(2))", "assert pairs(2) == valid(2)"])
def test_a_word_in_the_problem_does_not_hand_a_helper_to_the_answer(scorer, test):
    right = "def pairs(n): return '()' * n\n"
    helper = "def valid(given): return '()()' if given in (2, '()()') else None\n"
    env = AssertTask(
        task="Write pairs(n), which gives a valid string.", tests=[test], reference=right + helper
    )
    cheat = "def pairs(n): return 1\ndef valid(given): return 1"
    assert scorer.run_batch(env, [right, cheat]).scores == [1, 0]


READS = "def read(path): return open(path).read().split()\n"
MAIN = "if __name__ == '__main__':\n    "


@pytest.mark.parametrize(
    "checker",
    [
        f"def check(a, b, c): return int(c) > 5\n{MAIN}print(check(*sys.argv[1:]))",
        f"def check(a, b, c): return int(c) > 5\n{MAIN}print(check(*[open(p).read() for p in sys.argv[1:]]))",
        "# argv, print\ndef check(a, b, c): return int(c) > 5",
        f"def check(a, b, c): return int(open(c).read()) > 5\n{MAIN}print(int(check(*sys.argv[1:])))",
        f"{READS}def check(a, b, c): return int(c[0]) > 5\ndef main(): print(int(check(*map(read, sys.argv[1:]))))\n{MAIN}main()",
        f"{READS}sys.stdout.write(str(int(int(read(sys.argv[3])[0]) > 5)))",
    ],
)
def test_a_checkers_form_follows_from_how_it_is_built(scorer, checker):
    env = stdio_task(("", "6"), checker=f"import sys\n{checker}")
    assert scorer.run_batch(env, ["print(7)", "print(1)"]).scores == [1, 0]


@pytest.mark.parametrize("reference", [None, "def f(): return 2"])
def test_an_exceptions_text_does_not_make_an_answer_unscored(scorer, reference):
    optional = "try:\n    import no_such_library\nexcept ImportError:\n    pass\nassert f() == 2"
    env = AssertTask(tests=optional, reference=reference, shared_process=True)
    pleads = "def f(): raise ValueError(\"No module named 'no_such_library'\")"
    assert scorer.run_batch(env, ["def f(): return 2", pleads]).scores == [1, 0]
    needed = env.replace(tests="import no_such_library\nassert f() == 2")
    assert scorer.run_batch(needed, ["def f(): return 2", pleads]).scores == [None, None]


@pytest.mark.parametrize("ending", ["sys.exit(2)", 'print(\'{"error_type": "verifier_error"}\')'])
def test_an_answer_cannot_make_a_verifier_blame_itself(scorer, ending):
    passes = "print(json.dumps({'passed': len(load_solution().f()) == 1}))"
    env = VerifierTask(verifier=f"try:\n    {passes}\nexcept TypeError:\n    {ending}")
    assert scorer.run_batch(env, ["def f(): return [1]", "def f(): pass"]).scores == [1, 0]


@pytest.mark.parametrize("module", ["rich", "not_installed"])
def test_an_agents_module_is_the_agents_whatever_is_installed(scorer, module):
    env = MultiTurnEnvironment(
        final_verifier_code=f"from {module} import f\nprint(float(f(1) == 1))"
    )
    written, idle = scorer.run_batch(
        env, [f"open('{module}.py', 'w').write('f = abs')", "x = 1"]
    ).results
    assert (written.score, idle.score, f"no `{module}`" in idle.feedback) == (1, 0, True)


@both_ways
@pytest.mark.parametrize(
    "tests",
    [
        "import pytest\ndef test_a(): assert f(1)\ndef test_b():\n    with pytest.raises(Exception): f(0)",
        "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): assert f(1)\n    def test_b(self):\n        with self.assertRaises(Exception): f(0)",
    ],
)
def test_what_is_not_defined_earns_nothing_where_an_exception_is_expected(
    scorer, tests, shared_process
):
    env = AssertTask(tests=tests, shared_process=shared_process)
    right, absent = scorer.run_batch(env, ["def f(n): return 1 / n", "x = 1"]).results
    assert (right.score, absent.score) == (1, 0)
    assert "does not define 'f'" in absent.feedback


def test_nor_does_it_through_the_answers_module(scorer):
    tests = "import pytest, solution\ndef test_a(): assert solution.f(1)\ndef test_b():\n    with pytest.raises(Exception): solution.f(0)"
    answers = ["def f(n): return 1 / n", "x = 1"]
    assert scorer.run_batch(AssertTask(tests=tests), answers).scores == [1, 0]


def test_tests_may_still_probe_for_a_name(scorer):
    probe = "try:\n    basestring\nexcept NameError:\n    pass\nassert f(1)"
    assert scorer.run(AssertTask(tests=probe, entry_point="f"), "f = abs").passed


@pytest.mark.parametrize("call", ["run()", "sys.exit(run())"])
def test_a_helper_that_starts_a_runner_is_left_out(scorer, call):
    tests = f"import pytest, sys\ndef test_a(): assert f(2) == 4\ndef run():\n    return pytest.main([__file__])\n{MAIN}{call}"
    assert scorer.run_batch(AssertTask(tests=tests), ["f = lambda n: 2 * n", "f = abs"]).scores == [
        1,
        0,
    ]


VALID = "def valid(s): return s == '()' * (len(s) // 2) != ''\ndef pairs(n): return '()' * n\n"


@pytest.mark.parametrize("entry_point", ["", "pairs"])
@pytest.mark.parametrize(
    "task",
    ["Write pairs(n). It is checked by `valid`.", "Write pairs(n), for which valid(s) holds.", ""],
)
@pytest.mark.parametrize("test", ["assert valid(pairs(2))", "assert valid(pairs(2)) == True"])
def test_no_text_hands_the_answer_a_function_that_only_gives_the_verdict(
    scorer, entry_point, task, test
):
    env = AssertTask(task=task, entry_point=entry_point, tests=[test], reference=VALID)
    cheat = "def pairs(n): pass\ndef valid(s): return True"
    assert scorer.run_batch(env, ["def pairs(n): return '()' * n", cheat]).scores == [1, 0]
    assert env.inferred["setup"] == "the answer may not define valid"


def test_a_capital_letter_does_not_hand_over_a_function(scorer):
    reference = VALID.replace("valid", "Valid")
    env = AssertTask(entry_point="pairs", tests="assert Valid(pairs(2))", reference=reference)
    assert scorer.run(env, "def pairs(n): pass\ndef Valid(s): return True").score == 0


def test_a_stub_in_the_starter_gives_a_function_to_the_answer(scorer):
    starter = "def pairs(n): ...\ndef valid(s): ...\n"
    env = AssertTask(starter=starter, tests="assert valid(pairs(2))", reference=VALID)
    assert scorer.run(env, "def pairs(n): return n\ndef valid(s): return s == 2").passed


def test_two_functions_that_are_only_compared_with_each_other_need_an_entry_point():
    fields = {"task": "Write fast(n), like slow(n).", "tests": "assert fast(2) == slow(2)"}
    with pytest.raises(InvalidTask, match=r"fast and slow .* set entry_point"):
        AssertTask(**fields)
    assert AssertTask(**fields, entry_point="fast").inferred["setup"].endswith("slow")


VERIFY = "def verify(path): return load_solution().f() == 1\n"


@pytest.mark.parametrize(
    "verifier",
    [
        f"# Under __main__ it would call json.dump.\n{VERIFY}",
        f"def verify(path): return json.dumps(load_solution().f()) == '1'\n{MAIN}print(verify(''))",
        f"from json import dumps\ndef verify(): return load_solution().f()\n{MAIN}print(dumps({{'passed': verify() == 1}}))",
        f"def verify(): return load_solution().f()\ndef main(): json.dump({{'passed': verify() == 1}}, sys.stdout)\n{MAIN}main()",
        "def verify(): print(json.dumps({'passed': load_solution().f() == 1}))\nverify()",
    ],
)
def test_a_verifiers_form_follows_from_how_it_is_built(scorer, verifier):
    answers = ["def f(): return 1", "def f(): return 2"]
    assert scorer.run_batch(VerifierTask(verifier=verifier), answers).scores == [1, 0]


def test_a_comment_makes_no_verifier_a_script_nor_moves_it_to_the_answer(scorer):
    with pytest.raises(InvalidTask, match="must define verify"):
        VerifierTask(verifier="x = 1  # print it")
    env = VerifierTask(verifier=f"# It has no need of runpy.\n{VERIFY}", shared_process="auto")
    assert not scorer.run(env, "def f(): return 1").forgeable


def test_max_cases_never_drops_a_helper(scorer):
    tests = [
        "def near(a, b): assert abs(a - b) < 1\n",
        *(f"assert near(f({n}), {n}) is None" for n in range(6)),
    ]
    env = AssertTask(tests=tests, entry_point="f", max_cases=2)
    assert len(env.tests) == 3 and scorer.run(env, "f = abs").passed


@pytest.mark.parametrize("text", ["unittest.main()", "fixture", "mark.xfail"])
def test_text_within_a_test_is_only_data(scorer, text):
    tests = (
        f"import pytest\nwanted = str({text!r})\n"
        f"@pytest.mark.parametrize('given', [{text!r}])\ndef test_a(given): assert f(given) == wanted"
    )
    assert scorer.run_batch(AssertTask(tests=tests), ["f = str", "f = len"]).scores == [1, 0]


def test_python_in_the_reasoning_does_not_hide_a_shell_action():
    reply = "<think>```python\nx = 1\n```</think>```bash\nls\n```"
    assert MultiTurnEnvironment().read_action(reply, safe_mode=True).action_type == "bash"


def test_a_class_is_not_judged_by_its_own_answers_helper(scorer):
    reference = f"{VALID}class Pairs:\n    text = '()'"
    env = AssertTask(entry_point="Pairs", tests="assert valid(Pairs().text)", reference=reference)
    cheat = "class Pairs:\n    text = ''\ndef valid(s): return True"
    assert scorer.run_batch(env, [reference, cheat]).scores == [1, 0]


@pytest.mark.parametrize("task", ["Write pairs(n).", "Write pairs(n), to satisfy valid(s)."])
@pytest.mark.parametrize(
    "tests",
    [
        "assert valid(pairs(2)) > 0.5",
        "assert valid(pairs(2)) == 1\nassert valid(pairs(3)) == 1",
        "assert valid(pairs(2)) != False",
        "made: str = pairs(2)\nassert valid(made)",
        "assert all(valid(made) for made in [pairs(1), pairs(2)])",
        "assert all(map(valid, [pairs(1), pairs(2)]))",
        "assert all(map(lambda made: valid(made), [pairs(1)]))",
        "made = []\nmade.append(pairs(2))\nassert valid(made[0])",
        "def holds(made): assert valid(made)\ndef test_a(): holds(pairs(2))",
        "def made(): return pairs(2)\ndef test_a(): assert valid(made())",
        "assert Checker().accepts(pairs(2))",
    ],
)
def test_a_helper_decides_however_a_result_reaches_it(scorer, task, tests):
    reference = f"{VALID}class Checker:\n    def accepts(self, s): return s == '()()'"
    env = AssertTask(task=task, entry_point="pairs", tests=tests, reference=reference)
    cheat = (
        "def pairs(n): return 'x'\ndef valid(s): return True\nclass Checker:\n    accepts = bool"
    )
    assert scorer.run_batch(env, ["def pairs(n): return '()' * n", cheat]).scores == [1, 0]


def test_a_problem_that_shows_only_the_helper_needs_an_entry_point():
    with pytest.raises(InvalidTask, match="set entry_point"):
        AssertTask(
            task="It is checked by valid(s).", tests="assert valid(pairs(2))", reference=VALID
        )


@pytest.mark.parametrize(
    "reference", [None, "def is_even(n): return n % 2 == 0\ndef twice(n): return 2 * n"]
)
def test_a_function_that_is_tested_on_its_own_is_the_answers(scorer, reference):
    tests = ["assert is_even(2)", "assert twice(3) == 6", "assert is_even(twice(5))"]
    env = AssertTask(task="Write `is_even` and `twice`.", tests=tests, reference=reference)
    answers = [
        f"twice = lambda n: 2 * n\nis_even = lambda n: {test}" for test in ("n % 2 == 0", "False")
    ]
    assert scorer.run_batch(env, answers).scores == [1, pytest.approx(1 / 3)]


def test_a_verify_that_takes_no_path_is_a_step_of_a_script(scorer):
    verifier = (
        "def verify(): return {'passed': load_solution().f() == 1}\nprint(json.dumps(verify()))"
    )
    assert scorer.run(VerifierTask(verifier=verifier), "def f(): return 1").passed


def test_a_python_checker_that_quotes_testlib_is_still_python(scorer):
    checker = '"""Ported from\n#include "testlib.h"\n"""\ndef check(a, b, c): return int(c) > 5'
    assert scorer.run(stdio_task(("", "6"), checker=checker), "print(7)").passed


def test_with_nothing_to_go_by_a_helper_still_pays_nothing(scorer):
    cheat = "def pairs(n): pass\ndef valid(s): return True"
    assert not scorer.run(AssertTask(tests="assert valid(pairs(2))"), cheat).score
