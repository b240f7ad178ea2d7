import json

import numpy as np
import pytest

from rewardbox import InvalidTask, environment_from_row, load_tasks
from support import ADD_TESTS, REWARDBOX, RIGHT, ROOT_ROW, read_jsonl, run

SOLUTION = "class Solution:\n    def add(self, a: List[int], b) -> int:\n        "


def apps(starter_code="", **tests):
    return {"problem_id": 1, "starter_code": starter_code, "input_output": json.dumps(tests)}


@pytest.mark.parametrize(
    ("row", "answer"),
    [
        (apps(fn_name="add", inputs=[[2, 3], [1, 1]], outputs=[5, 2]), RIGHT),
        (apps(fn_name="add", inputs=[[2, 3]], outputs=[[5]]), RIGHT),
        (apps(fn_name="add", inputs=[[[2], []]], outputs=[[2]]), RIGHT),
        (apps(fn_name="add", inputs=['"2"\n"3"'], outputs=['"23"']), RIGHT),
        (apps(SOLUTION, fn_name="add", inputs=[[2, 3]], outputs=[5]), SOLUTION + "return a + b"),
        (apps(SOLUTION, fn_name="add", inputs=[[2, 3]], outputs=[5]), "        return a + b"),
        (
            apps(inputs=[["2", "4 5"]], outputs=[["9"]]),
            "input()\nprint(eval(input().replace(' ', '+')))",
        ),
        (
            {"input_output": {"inputs": np.array(["1"]), "outputs": ["1"], "fn_name": None}},
            "print(1)",
        ),
        ({"input_output": "{'inputs': ['1'], 'outputs': ['1']}"}, "print(1)"),
        (
            {"input_output": '{"fn_name": "f", "inputs": [[]], "outputs": [1%s]}' % ("0" * 5000)},
            "f = lambda: 10**5000",
        ),
        ({"test_list": json.dumps(ADD_TESTS)}, RIGHT),
        (
            {"test_imports": ["from math import pi"], "test_list": ["assert add(pi, 0) == pi"]},
            RIGHT,
        ),
        ({"test_setup_code": "x = add(1, 1) \r\n", "test_list": ["assert x == 2"]}, RIGHT),
        (
            ROOT_ROW
            | {"prompt": [{"role": "user", "content": f"Finish:\n```\n{ROOT_ROW['prompt']}```"}]},
            "def root(x): return math.isqrt(x)",
        ),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value[-12:],
)
def test_rows_load_as_they_are(scorer, row, answer):
    result = scorer.run(environment_from_row(row), answer)
    assert result.passed, result.feedback


@pytest.mark.parametrize(
    "row",
    [
        apps(fn_name="add", inputs=[[2, 3], [1, 1]], outputs=[[5], [2, 2]]),
        apps(SOLUTION, fn_name="add", inputs=[[2, 3]], outputs=[[5]]),
    ],
)
def test_a_list_that_is_no_wrapper_must_be_returned(scorer, row):
    assert scorer.run(environment_from_row(row), RIGHT).score == 0


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (apps(fn_name="add", inputs=[], outputs=[]), "no test cases"),
        ({"input_output": ""}, "no test cases"),
        (apps(inputs=["1", "2"], outputs=["1"]), "2 inputs and 1 outputs"),
        ({"input_output": "{oops"}, "input_output: it is not JSON"),
        ({"input_output": "[1]"}, "expected an object"),
        (apps(fn_name="add", inputs=[2], outputs=[1]), "args"),
        ({"test_list": [1]}, "test_list: expected a list of texts"),
        (ROOT_ROW | {"test": 5}, "test: expected text"),
    ],
)
def test_broken_rows_name_their_cause(row, message):
    with pytest.raises(InvalidTask, match=message):
        environment_from_row(row)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "count"), [("humaneval", 164), ("mbpp", 974)])
def test_every_reference_passes_apart_from_its_judge(scorer, data, name, count):
    tasks = list(load_tasks(data / f"{name}.jsonl.gz", timeout=10).values())
    results = scorer.run_batch(tasks, [task.reference for task in tasks]).results
    assert {
        task.name: r.feedback for task, r in zip(tasks, results, strict=True) if not r.passed
    } == {}
    assert len(results) == count
    assert not any(result.forgeable for result in results)


@pytest.mark.slow
def test_accepted_apps_solutions_pass(scorer, data):
    passes = {
        str(row["problem_id"]): scorer.run_batch(
            environment_from_row(row), json.loads(row["solutions"])
        ).passed
        for row in read_jsonl(data / "apps.jsonl")
    }
    assert passes == {"1": 24, "2404": 58, "2287": 7}


@pytest.mark.slow
def test_real_completions_get_the_official_verdicts(data, tmp_path):
    completions, out = data / "humaneval_completions.jsonl.gz", tmp_path / "results.jsonl"
    done = run(REWARDBOX, "score", data / "humaneval.jsonl.gz", completions, "--out", out)
    assert done.returncode == 0, done.stderr
    official = [(row["task_id"], row["official_passed"]) for row in read_jsonl(completions)]
    assert [(row["task_id"], row["passed"]) for row in read_jsonl(out)] == official
    assert len(official) == 2624
    assert "unscored" not in done.stdout
