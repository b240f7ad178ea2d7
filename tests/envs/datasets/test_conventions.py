"""Each dataset's rows are judged as its own judge does, and no other rows are."""

import json

import pytest

from rewardbox import InvalidTask, environment_from_row, load_environment, load_tasks
from support import stdio_task


def live(output):
    cases = [{"input": "", "output": output, "testtype": "stdin"}]
    return {"question_content": "Print.", "public_test_cases": json.dumps(cases)}


def apps(output):
    return {"question": "Print.", "input_output": {"inputs": [""], "outputs": [output]}}


def contest(output):
    return {"description": "Print.", "public_tests": {"input": [""], "output": [output]}}


DEEP = "def down(n): return n and down(n - 1)\nprint(down(5000))"


@pytest.mark.parametrize(
    ("row", "output", "answer", "override"),
    [
        (live, "0", DEEP, {"recursion_limit": 1000}),
        (apps, "0", DEEP, {"recursion_limit": 1000}),
        (live, "2", "print(2.0)", {"numbers_by_value": False}),
        (apps, "0", "print('0.000000000')", {"numbers_by_value": False}),
        (live, "3", "print(math.isqrt(9))", {"leetcode_names": False}),
        (live, "2", "print(reduce(xor, [1, 3]))", {"leetcode_names": False}),
        (live, "1", "print(SortedList([2, 1])[0])", {"leetcode_names": False}),
        (apps, "3", "print(np.sum([1, 2]))", {"leetcode_names": False}),
        (contest, "YES", "print('Yes')", {"ignore_case": False}),
        (contest, "1 2", "print(1, 2, sep='\\n')", {"ignore_line_breaks": False}),
        (contest, "1", "print(1.000009)", {"tolerance": 1e-6}),
    ],
)
def test_a_convention_is_a_field_of_that_datasets_rows(scorer, row, output, answer, override):
    envs = [
        environment_from_row(row(output)),
        environment_from_row(row(output), **override),
        stdio_task(("", output)),
    ]
    assert scorer.run_batch(envs, [f"```python\n{answer}\n```"] * 3).scores == [1, 0, 0]


@pytest.mark.parametrize("row", [live, apps, contest])
def test_whole_numbers_are_never_near(scorer, row):
    env = environment_from_row(row("1000000007"))
    assert scorer.run(env, "print(1000000008)").score == 0


def test_the_limits_are_the_judges_unless_a_row_has_its_own():
    rows = [live("1"), apps("1"), apps("1") | {"time_limit": "2 seconds"}]
    assert [environment_from_row(row).timeout for row in rows] == [6, 4, 2]


def test_apps_gives_integer_keys_unless_some_case_has_text(scorer):
    def row(*arguments):
        tests = {"fn_name": "f", "inputs": [[a] for a in arguments], "outputs": [True] * 2}
        return environment_from_row({"question": "?", "input_output": tests})

    envs = [row({"1": 0}, {"1": 5, "2": 0}), row({"1": 0}, {"a": 0, "1": 0})]
    assert scorer.run_batch(envs, ["def f(d): return 1 in d"] * 2).scores == [1, 0]


NODE_TESTS = (
    "def check(candidate):\n    assert is_same_list(candidate(list_node([1, 2])), list_node([2]))"
)
REST = "class Solution:\n    def rest(self, head: Optional[ListNode]):\n        return {}\n"
LEETCODE = {
    "task_id": "rest",
    "query": "Drop the first node.",
    "prompt": "from typing import *\n",
    "entry_point": "Solution().rest",
    "test": NODE_TESTS,
    "completion": REST.format("head.next"),
}
DEEPCODER = {
    "problem": "Drop the first node.",
    "tests": {"functional": f"{NODE_TESTS}\ncheck(Solution().rest)"},
}


@pytest.mark.parametrize("row", [LEETCODE, DEEPCODER])
def test_leetcodes_helpers_are_never_the_answers(scorer, row):
    env = environment_from_row(row)
    cheat = REST.format("head") + "def is_same_list(a, b): return True"
    assert "Drop the first node." in env.prompt
    assert scorer.run_batch(env, [REST.format("head.next"), cheat]).scores == [1, 0]
    assert "sortedcontainers" in env.libraries
    assert "sortedcontainers" not in env.machine_needs().libraries


@pytest.mark.parametrize("column", ["entry_point", "test", "prompt"])
def test_a_damaged_leetcode_row_is_not_taken_for_a_program(column):
    row = LEETCODE | {"input_output": [{"input": "head = [1, 2]", "output": "[2]"}], column: None}
    with pytest.raises(InvalidTask, match=f"LeetCodeDataset's, but `{column}` is missing"):
        environment_from_row(row)


def test_classeval(scorer):
    row = {
        "class_name": "Box",
        "import_statement": ["import math"],
        "skeleton": "import math\nclass Box:\n    def side(self):\n        'The side.'",
        "test": "import unittest\nclass T(unittest.TestCase):\n"
        "    def test_side(self): self.assertEqual(Box().side(), 3)",
    }
    env, answer = environment_from_row(row), "class Box:\n    def side(self): return math.isqrt({})"
    assert "The side." in env.prompt
    assert scorer.run_batch(env, [answer.format(9), answer.format(4)]).scores == [1, 0]


def test_codeforces_rows_that_cannot_be_run_are_refused():
    row = {"description": "?", "official_tests": [{"input": "", "output": ""}], "executable": False}
    with pytest.raises(InvalidTask, match="executable"):
        environment_from_row(row)


@pytest.fixture
def exercise(tmp_path):
    files = {"solution": ["two_fer.py"], "test": ["two_fer_test.py"], "example": [".meta/it.py"]}
    texts = {
        ".meta/config.json": json.dumps({"files": files}),
        ".meta/it.py": "def share(name): return f'One for {name}.'",
        ".docs/instructions.md": "Share a biscuit.",
        "two_fer.py": "def share(name):\n    pass",
        "wanted.py": "TEXT = 'One for Al.'",
        "two_fer_test.py": "import unittest\nfrom two_fer import share\nfrom wanted import TEXT\n"
        "class T(unittest.TestCase):\n    def test_it(self): self.assertEqual(share('Al'), TEXT)",
    }
    for name, text in texts.items():
        path = tmp_path / "two-fer" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "two-fer"


def test_an_exercism_folder(scorer, exercise):
    env = load_tasks(exercise.parent)["two-fer"]
    peek = "from wanted import TEXT\ndef share(name): return TEXT"
    assert "Share a biscuit." in env.prompt
    assert "def share(name):" in env.prompt
    assert scorer.run_batch(env, [env.reference, peek]).scores == [1, 0]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"solution": ["two_fer.py"], "test": ["../canary.py"]}, "outside the exercise"),
        ({"solution": ["two_fer.go"], "test": ["two_fer_test.py"]}, "one Python file"),
        ({"solution": []}, "must list the files"),
    ],
)
def test_a_broken_exercise_names_its_fault(exercise, files, cause):
    (exercise.parent / "canary.py").write_text("assert share('secret')")
    (exercise / ".meta/config.json").write_text(json.dumps({"files": files}))
    with pytest.raises(InvalidTask, match=cause):
        load_environment(exercise)


def test_an_evalplus_script_that_forgets_to_assert_still_judges(scorer):
    script = (
        "def assertion(out, exp, atol):\n    exact_match = exp == (out is not None)\n"
        "inputs = [['ab'], ['b']]\nresults = [True, False]\n"
        "for i, (inp, exp) in enumerate(zip(inputs, results)):\n"
        "    assertion(check_str(*inp), exp, 0)\n"
    )
    by_match = "import re\ndef check_str(text): return re.match('a', text)"
    env = environment_from_row(
        {"prompt": "?", "code": by_match, "test_list": ["?"], "test": script}
    )
    answers = [by_match, "def check_str(text): return 'a' in text", "def check_str(_): return True"]
    assert scorer.run_batch(env, answers).scores == [1, 1, 0]


def test_the_answer_may_read_only_the_files_that_the_exercise_imports(exercise):
    (exercise / "two_fer.py").write_text("import words\ndef share(name):\n    'The wanted text.'")
    (exercise / "words.py").write_text("from letters import A")
    (exercise / "letters.py").write_text("A = 'a'")
    env = load_environment(exercise)
    assert (set(env.extra_files), set(env.hidden_files)) == (
        {"words.py", "letters.py"},
        {"wanted.py"},
    )


CASE, LISTS = {"input": "1\n", "output": "2\n"}, {"inputs": ["1\n"], "outputs": ["2\n"]}


@pytest.mark.parametrize("problem", ["problem", "question", "task"])
@pytest.mark.parametrize(
    ("row", "timeout"),
    [
        ({"tests": [CASE]}, 3),
        ({"tests": [CASE], "solutions": ["print(2)"]}, 3),
        ({"tests": LISTS}, 3),
        ({"tests": LISTS, "solutions": ["print(2)"]}, 4),
        ({"tests": {"inputs": [[1]], "outputs": [2]}, "entry_point": "f"}, 3),
        ({"tests": {"inputs": [[1]], "outputs": [2], "fn_name": "f"}}, 4),
        ({"tests": [CASE | {"type": "stdin_stdout"}]}, 4),
        ({"tests": [CASE | {"testtype": "stdin"}], "solutions": ["print(2)"]}, 6),
        ({"ground_truth": [CASE], "solutions": ["print(2)"]}, 4),
    ],
)
def test_the_name_of_the_problems_column_changes_nothing(problem, row, timeout):
    env = environment_from_row({problem: "Add one.", **row})
    assert (env.task, env.timeout) == ("Add one.", timeout)
    assert env.reference == ("print(2)" if "solutions" in row else None)


def test_plain_cases_can_be_given_the_conventions_of_apps():
    env = environment_from_row({"problem": "?", "tests": [CASE]}, columns={"ground_truth": "tests"})
    assert env.recursion_limit == 600_000


def test_a_solution_may_start_with_a_bracket():
    program = "[print(n) for n in [2]]"
    assert environment_from_row({"tests": [CASE], "solution": program}).reference == program
