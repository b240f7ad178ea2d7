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
