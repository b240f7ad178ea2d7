"""A row in each dataset's layout. Only those that read `data` are the dataset's real rows."""

import base64
import json
import os
import pickle
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask, environment_from_row, load_tasks, registry
from rewardbox_envs.datasets.contest.livecodebench import unpack
from rewardbox_envs.shared import columns
from support import ADD_TESTS, RIGHT, ROOT, WRONG, read_jsonl, run

PROGRAM = "print(sum(map(int, input().split())))"
METHOD = "class Solution:\n    def add(self, a: int, b: int) -> int:\n        "
FIRST, SECOND = {"input": "2 3\n", "output": "5\n"}, {"input": "7 0\n", "output": "7\n"}
PLUS_HELPERS = "import numpy as np\n\ndef assertion(out, exp, atol):\n    assert out == exp or np.allclose(out, exp, atol=atol)\n\n"


def packed(value, protocol=4):
    return base64.b64encode(zlib.compress(pickle.dumps(value, protocol))).decode()


def live(cases, **row):
    return {
        "question_id": "q",
        "question_content": "Add.",
        "starter_code": "",
        "metadata": "{}",
        "public_test_cases": json.dumps(cases[:1]),
        "private_test_cases": packed(json.dumps(cases[1:])),
    } | row


def evalplus(entry_point, example, solution, *inputs):
    return {
        "task_id": "Mbpp/1",
        "prompt": f'"""\nDo it.\n{example}\n"""\n',
        "entry_point": entry_point,
        "canonical_solution": solution,
        "base_input": [inputs[0]],
        "plus_input": inputs[1:],
        "atol": 0,
    }


CODE_CONTESTS = {
    "name": "1_A. Add",
    "description": "Add.",
    "public_tests": {"input": ["2 3\n"], "output": ["5\n"]},
    "private_tests": {"input": [], "output": []},
    "generated_tests": {"input": ["7 0\n"], "output": ["7\n"]},
    "solutions": {"language": [2, 1, 3], "solution": ["int main;", "print 1", PROGRAM]},
    "time_limit": {"seconds": 1, "nanos": 500_000_000},
    "memory_limit_bytes": 256 << 20,
    "input_file": "",
}
CODEFORCES = {
    "id": "1/A",
    "description": "Add.",
    "input_format": "Two numbers.",
    "examples": [FIRST],
    "official_tests": [FIRST, SECOND],
    "generated_checker": None,
    "input_mode": "stdio",
    "time_limit": 1.5,
    "memory_limit": 256.0,
}
TACO = {
    "question": "Add.",
    "solutions": json.dumps([PROGRAM]),
    "input_output": json.dumps({"inputs": [["2 3"], ["7 0"]], "outputs": [["5"], ["7"]]}),
    "time_limit": "0.5 - 1.5 seconds",
    "memory_limit": "256 megabytes",
}
VERIFIABLE = {
    "language": "python",
    "test_cases": [c | {"type": "stdin_stdout", "fn_name": None} for c in (FIRST, SECOND)],
}

# Each has two cases, unless its name says that it is one script.
ROWS = {
    "HumanEval+ script": (
        {
            "prompt": 'def add(a, b):\n    """Add."""\n',
            "entry_point": "add",
            "canonical_solution": "    return a + b\n",
            "test": PLUS_HELPERS
            + "def check(candidate):\n    inputs = [[2, 3], [7, 0]]\n    results = [5, 7]\n    for i, (inp, exp) in enumerate(zip(inputs, results)):\n        assertion(candidate(*inp), exp, 0)\n",
        },
        RIGHT,
    ),
    "MBPP+ script": (
        {
            "prompt": "Add.",
            "code": RIGHT,
            "test_imports": [],
            "test_list": ["assert add(0, 0) == 0"],
            "test": PLUS_HELPERS
            + "inputs = [[2, 3]]\nresults = [5]\nfor i, (inp, exp) in enumerate(zip(inputs, results)):\n    assertion(add(*inp), exp, 0)\n",
        },
        RIGHT,
    ),
    "EvalPlus HumanEval": (
        {
            "prompt": 'def add(a, b):\n    """Add."""\n',
            "entry_point": "add",
            "contract": "",
            "canonical_solution": "    return a + b\n",
            "base_input": [[2, 3]],
            "plus_input": [[0.1, 0.2]],
            "atol": 0,
            "test": "def check(candidate): assert candidate(0, 0) == 0",
        },
        "    return round(a + b, 9)",
    ),
    "EvalPlus MBPP": (
        evalplus("add", "assert add(1, 1) == 2", RIGHT, [2, 3], [10**5000, 1]),
        RIGHT,
    ),
    "TACO": (TACO, PROGRAM),
    "CodeContests": (CODE_CONTESTS, PROGRAM),
    "Codeforces": (CODEFORCES, PROGRAM),
    "LiveCodeBench stdin": (live([c | {"testtype": "stdin"} for c in (FIRST, SECOND)]), PROGRAM),
    "LiveCodeBench functional": (
        live(
            [{"input": f"{n}\n1", "output": f"{n + 1}", "testtype": "functional"} for n in (1, 2)],
            starter_code=METHOD,
            metadata='{"func_name": "add"}',
        ),
        METHOD + "return a + b",
    ),
    "open-r1": (
        {
            "problem_statement": "Add.",
            "gold_standard_solution": f"```python\n{PROGRAM}\n```",
            "verification_info": VERIFIABLE,
        },
        PROGRAM,
    ),
    "PrimeIntellect": ({"problem": "Add.", "verification_info": repr(VERIFIABLE)}, PROGRAM),
    "open-r1 function": (
        {
            "problem": "Add.",
            "verification_info": {
                "test_cases": [
                    {"fn_name": "add", "input": [n, 1], "output": [n + 1]} for n in (1, 2)
                ]
            },
        },
        RIGHT,
    ),
    "KodCode": (
        {
            "question": "Sum.",
            "solution": RIGHT,
            "test": f"from solution import add\ndef test_a(): {ADD_TESTS[0]}\ndef test_b(): {ADD_TESTS[1]}",
            "test_info": [{"function_name": "add", "function_declaration": "def add(a, b):"}],
        },
        RIGHT,
    ),
    "KodCode online_judge": (
        {
            "question": "Add.",
            "solution": PROGRAM,
            "style": "online_judge",
            "test": repr({"stdin": ["2 3", "7 0"], "stdout": ["5", "7"]}),
        },
        PROGRAM,
    ),
    "AceCode": (
        {"id": "a", "question": "Add.", "test_cases": ADD_TESTS * 2, "inferences": []},
        RIGHT,
    ),
    "NumPy's list": ({"text": "Add.", "test_list": "['" + "'\n '".join(ADD_TESTS) + "']"}, RIGHT),
    "own cases from Arrow": (
        {"problem": "Add.", "cases": [c | {"args": None, "id": None} for c in (FIRST, SECOND)]},
        PROGRAM,
    ),
    "own tests": (
        {"prompt": "Add.", "tests": json.dumps(ADD_TESTS), "timeout": "2", "notes": "x"},
        RIGHT,
    ),
    "own calls": (
        {
            "task": "Add.",
            "reference": RIGHT,
            "cases": [{"args": [2, 3], "expected": 5}, {"args": [7, 0], "expected": 7}],
        },
        RIGHT,
    ),
    "own programs": ({"question": "Add.", "tests": [FIRST, SECOND]}, PROGRAM),
    "own lists": (
        {"task": "Add.", "entry_point": "add", "inputs": [[2, 3], [7, 0]], "outputs": [5, 7]},
        RIGHT,
    ),
    "own verifier": (
        {
            "task": "Add.",
            "cases": "[5]",
            "verifier": "right = [load_solution().add(2, 3)] == json.load(open(test_cases_path))\nreturn {'score': right, 'passed': right, 'cases': [{'passed': right}] * 2}",
        },
        RIGHT,
    ),
}


@pytest.mark.parametrize("name", ROWS)
def test_each_format(scorer, name):
    row, answer = ROWS[name]
    env = environment_from_row(row)
    right, reference, wrong = scorer.run_batch(
        env, [answer, env.reference or answer, WRONG]
    ).results
    assert (right.feedback, reference.feedback, wrong.score) == ("", "", 0)
    assert len(right.cases) == (1 if name == "MBPP+ script" else 2)
    assert "add" in env.prompt.lower()


@pytest.mark.parametrize("row", [TACO, CODE_CONTESTS, CODEFORCES])
def test_a_datasets_own_limits_hold_unless_overridden(row):
    env = environment_from_row(row)
    assert (env.timeout, env.memory_mb) == (1.5, 256)
    env = environment_from_row(row, timeout=9, max_cases=1)
    assert (env.timeout, len(env.cases)) == (9, 1)


@pytest.mark.parametrize(
    ("time", "memory", "wanted"),
    [
        ("2000 ms", "1 GB", {"timeout": 2, "memory_mb": 1024}),
        ("1 second", "50000 bytes", {"timeout": 1}),
        (None, "unknown", {}),
    ],
)
def test_limits_as_text(time, memory, wanted):
    assert columns.limits(time, memory) == wanted


def test_codeforces_uses_its_checker(scorer):
    checker = "import sys\ndef main(given, stored, printed):\n    print(int(open(printed).read().strip().endswith(open(stored).read().strip())))\nif __name__ == '__main__':\n    main(*sys.argv[1:])"
    env = environment_from_row(CODEFORCES | {"generated_checker": checker})
    assert scorer.run_batch(env, ["print('Sum:')\n" + PROGRAM, "print(5)"]).scores == [1, 0.5]


@pytest.mark.parametrize(
    ("row", "answer", "right"),
    [
        (
            evalplus(
                "f",
                "assert f((1,), [(2,)]) == (1, 2)",
                "def f(a, b): return a + b[-1]",
                [[1], [[3], [4]]],
            ),
            "f = lambda a, b: (*a, *b[-1])",
            True,
        ),
        (
            evalplus(
                "f",
                "assert f({1: 2}, 1j, {0}) == 2",
                "def f(d, z, s): return d[1] + z.imag + len(s | {0})",
                [{"1": 5}, "2j", [1]],
            ),
            "f = lambda *_: 9",
            True,
        ),
        (
            evalplus("f", "assert set(f([1, 2])) == set([2, 1])", "def f(a): return a", [[1, 2]]),
            "f = lambda a: a[::-1]",
            True,
        ),
        (
            evalplus("f", "assert f([1, 2]) == [1, 2]", "def f(a): return a", [[1, 2]]),
            "f = lambda a: a[::-1]",
            False,
        ),
        (
            evalplus(
                "f", "assert f('a')", "import re\ndef f(s): return re.match('a', s)", ["a"], ["b"]
            ),
            "f = lambda s: s == 'a'",
            True,
        ),
        (
            evalplus("f", "assert f([1]) == 1", "def f(a): return a.pop()", [[1, 2]], [[]]),
            "f = lambda a: a[1]",
            True,
        ),
        (
            evalplus("find_zero", "", "def find_zero(xs): return 1.0", [[-1, 0, 1]]),
            "find_zero = lambda xs: -1.0",
            True,
        ),
        (
            evalplus("f", "", "def f(a): return 1.0", [0]),
            "from unittest.mock import ANY\nf = lambda a: ANY",
            False,
        ),
    ],
    ids=[
        "tuples",
        "keys, complex, set",
        "as sets",
        "in order",
        "match",
        "bad input",
        "roots",
        "cheat",
    ],
)
def test_evalplus_takes_types_and_comparisons_from_the_examples(scorer, row, answer, right):
    assert scorer.run(environment_from_row(row), answer).score == right


def test_an_evalplus_reference_that_cannot_run_pays_nobody(scorer):
    assert (
        scorer.run(
            environment_from_row(evalplus("f", "", "f = lambda: 1 / 0", [])), "f = int"
        ).status
        == "unscored"
    )


@given(st.text(), st.integers(0, 5))
def test_packed_text_reads_back(text, protocol):
    assert unpack(packed(text, protocol)) == text


@given(st.binary(max_size=30))
def test_any_pickle_is_text_or_refused(content):
    try:
        assert isinstance(unpack(base64.b64encode(zlib.compress(content)).decode()), str)
    except InvalidTask as error:
        assert "cannot be unpacked" in str(error)


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    class Planted:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "canary"),)

    with pytest.raises(InvalidTask, match="more than one string"):
        environment_from_row(live([FIRST], private_test_cases=packed(Planted())))
    assert not (tmp_path / "canary").exists()


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (CODEFORCES | {"input_mode": "file"}, "uses files"),
        (CODE_CONTESTS | {"input_file": "input.txt"}, "uses files"),
        (CODE_CONTESTS | {"public_tests": {"input": ["1"], "output": []}}, "differ in length"),
        ({"verification_info": VERIFIABLE | {"language": "klingon"}}, "not a known language"),
        (live([FIRST | {"testtype": "functional"}]), "need a func_name"),
        ({"cases": [FIRST], "tests": ADD_TESTS}, "both `cases` and `tests`"),
        ({"cases": [FIRST], "entry_point": "add"}, "need `args` and `expected`"),
        ({"cases": [{"args": "[1]", "expected": None}], "entry_point": "f"}, "'' is not JSON"),
        ({"inputs": ["12"], "outputs": ["21"], "entry_point": "f"}, "list of a call's arguments"),
        ({"reward_spec": [1]}, "reward_spec: expected an object with `ground_truth`"),
        (
            {"reward_model": {"style": "rule"}},
            "reward_model: expected an object with `ground_truth`",
        ),
        ({"verifier_metadata": [1]}, "verifier_metadata: expected an object with `unit_tests`"),
        ({"verification_info": [1]}, "verification_info: expected an object with `test_cases`"),
        (CODE_CONTESTS | {"solutions": [{"solution": PROGRAM}]}, "each needs a `language`"),
        (CODE_CONTESTS | {"time_limit": {"seconds": "x"}}, "time_limit: its `seconds`"),
        (CODEFORCES | {"examples": [{"input": "1"}]}, "examples: each needs"),
        ({"problem": 2, "tests": ADD_TESTS}, "problem: expected text"),
        ({"best_config": [1]}, "best_config: expected an object"),
        ({"before_code": [{"a": 1}], "after_code": []}, "before_code: each file needs"),
        (evalplus("add", "", RIGHT, [1, 2]) | {"atol": "x"}, "atol: .* cannot read 'x'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_rows_that_cannot_be_judged_say_why(row, message):
    with pytest.raises(InvalidTask, match=message):
        environment_from_row(row)


@pytest.mark.framework  # for pandas and matplotlib
def test_bigcodebench_passes_wherever_plain_python_does(scorer, data, tmp_path):
    def plainly(row):
        code = f"{row['complete_prompt']}{row['canonical_solution']}\n{row['test']}"
        (tmp_path / "suite.py").write_text(code)
        return run(sys.executable, "-Bm", "unittest", "suite", cwd=tmp_path).returncode == 0

    tasks = list(load_tasks(data / "bigcodebench.jsonl").values())
    with ThreadPoolExecutor(1) as thread:
        verdicts = thread.map(plainly, read_jsonl(data / "bigcodebench.jsonl"))
        results = scorer.run_batch(tasks, [env.reference for env in tasks]).results
    assert [result.passed for result in results] == list(verdicts), [r.feedback for r in results]
    assert all(result.forgeable for result in results)
    assert sum(result.passed for result in results) > len(tasks) / 2
    assert scorer.run_batch(tasks, ["    return None"] * len(tasks)).passed == 0


@pytest.mark.parametrize(("cell", "value"), [("TRUE", True), ('"0"', "0"), (0, 0), ([], [])])
def test_what_a_case_expects_when_its_arguments_are_text(cell, value):
    row = {"entry_point": "f", "cases": [{"args": "[1]", "expected": cell}]}
    assert environment_from_row(row).cases[0].expected == value


@pytest.mark.parametrize("limit", [2, "2", "2 seconds", '{"seconds": 2}', {"seconds": "2"}])
def test_a_contests_time_limit_in_any_form(limit):
    assert environment_from_row(CODE_CONTESTS | {"time_limit": limit}).timeout == 2


@pytest.mark.parametrize("name", ROWS)
def test_any_value_in_any_column_gives_a_task_or_a_plain_refusal(name):
    row, _ = ROWS[name]
    for column in row:
        for value in (2, "x", "", [1], [[1]], [None], {"a": 1}, [{"a": 1}], {"a": [1]}):
            try:
                environment_from_row(row | {column: value})
            except InvalidTask as error:
                assert "a column has the wrong shape" not in str(error), (column, value)


def test_a_value_that_a_format_cannot_read_spoils_only_its_row():
    good = evalplus("add", "", RIGHT, [1, 2])
    tasks = load_tasks([good, good | {"task_id": "bad", "atol": "x"}]).valid()
    assert (list(tasks), len(tasks.skipped)) == (["Mbpp/1"], 1)


def test_the_docs_list_each_format_under_the_name_that_messages_give_it():
    page = (ROOT / "docs/datasets.md").read_text()
    assert [name for name in registry.names("formats") if f"`{name}`" not in page] == []


@pytest.mark.parametrize("column, field", [("refrence", "reference"), ("time_out", "timeout")])
def test_a_misspelt_field_in_an_own_row_gets_a_warning(column, field):
    with pytest.warns(UserWarning, match=f"'{column}' is not used. Did you mean '{field}'"):
        environment_from_row({"tests": ADD_TESTS, column: "1"})


@pytest.mark.filterwarnings("error")
def test_other_columns_of_an_own_row_get_none():
    others = ["task_id", "source", "difficulty", "tags", "starter_code", "solution", "test", "url"]
    assert environment_from_row({"tests": ADD_TESTS, **dict.fromkeys(others, "")}).kind == "asserts"
