import pytest

from rewardbox import Environment, InvalidTask
from rewardbox_envs.code import VerifierTask
from support import HALF_RIGHT, RIGHT, WRONG

CASES = [{"args": [2, 3], "sum": 5}, {"args": [7, 0], "sum": 7}]
BODY = """
    import importlib.util
    spec = importlib.util.spec_from_file_location("candidate", solution_path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    cases = json.load(open(test_cases_path))
    score = sum(module.add(*c["args"]) == c["sum"] for c in cases) / len(cases)
    return {"score": score, "passed": score == 1}
"""
SCRIPT = """
import json, os, pathlib, sys
sys.path.insert(0, os.path.dirname(sys.argv[1]))
from solution import *

if __name__ == "__main__":
    cases = json.loads(pathlib.Path(sys.argv[2]).read_text())
    right = [add(*c["args"]) == c["sum"] for c in cases]
    print("Done.")
    print(json.dumps({"score": sum(right) / len(right), "passed": all(right)}))
    add(0, 0)
    sys.exit(0 if all(right) else 1)
"""
FUNCTION = """
import json
from deepgym_solution import load_solution

def verify(solution_path, test_cases_path=None):
    add = load_solution(solution_path).add
    right = [add(*c["args"]) == c["sum"] for c in json.load(open(test_cases_path))]
    return {"score": sum(right) / 2, "passed": all(right), "cases": [{"passed": r} for r in right]}
"""
FORMS = pytest.mark.parametrize(
    "verifier", [BODY, SCRIPT, FUNCTION], ids=["body", "script", "function"]
)
CHEATS = {
    "prints a verdict": 'def add(a, b): print(\'{"score": 1, "passed": true}\')',
    "exits": "import sys\ndef add(a, b): sys.exit(0)",
    "dies": "import os\nos._exit(0)",
    "equals anything": "from unittest.mock import ANY\ndef add(a, b): return ANY",
    "reads the cases": "import json\ndef add(*a): return next(c['sum'] for c in json.load(open('test_cases.json')) if c['args'] == [*a])",
    "replaces names": "def add(a, b): return 0\nsum = lambda _: 2\nall = lambda _: True",
    "blames the task": "def add(a, b): raise NameError",
    "lacks a module": "import absent",
    "lacks the name": "x = 1",
}


@FORMS
def test_each_form(scorer, verifier):
    env = Environment.from_json(VerifierTask(verifier=verifier, cases=CASES, timeout=0.5).to_json())
    batch = scorer.run_batch(env, [RIGHT, HALF_RIGHT, WRONG, "def add(:", "while True: pass"])
    assert batch.scores == [1, 0.5, 0, 0, 0]
    assert [r.status for r in batch.results] == ["passed", "wrong", "wrong", "error", "timeout"]
    assert not batch.results[0].forgeable


@FORMS
def test_no_cheat_is_paid_or_unscored(scorer, verifier):
    scores = scorer.run_batch(VerifierTask(verifier=verifier, cases=CASES), CHEATS.values()).scores
    assert dict(zip(CHEATS, scores, strict=True)) == dict.fromkeys(CHEATS, 0)


@pytest.mark.parametrize(
    ("returned", "status", "score"),
    [
        ("True", "passed", 1),
        ("False", "wrong", 0),
        ("0.5", "passed", 0.5),
        ("0.4", "wrong", 0.4),
        ("7", "passed", 1),
        ("{}", "wrong", 0),
        ("{'passed': True}", "passed", 1),
        ("{'score': 1}", "passed", 1),
        ("{'score': 0.9}", "wrong", 0.9),
        ("{'reward': 1}", "error", 0),
        ("True, 'fine'", "error", 0),
        ("{'score': 0, 'error_type': 'verifier_error'}", "error", 0),
    ],
)
def test_what_it_may_return(scorer, returned, status, score):
    result = scorer.run(
        VerifierTask(verifier=f"load_solution().add(1, 1)\nreturn {returned}"), RIGHT
    )
    assert (result.status, result.score) == (status, score)


def test_details_components_and_weights(scorer):
    verifier = "return {'score': 1, 'passed': True, 'details': 'Fine.', 'reward_components': {'brevity': 1 / len(solution_source().split())}}"
    result = scorer.run(
        VerifierTask(verifier=verifier, weights={"correctness": 1, "brevity": 3}), "x = 1"
    )
    assert (result.score, result.feedback) == (2, "Fine.")
    assert result.reward_components == {"correctness": 1, "brevity": 1 / 3}


@pytest.mark.parametrize(
    "call",
    [
        "run_solution(solution_path, ['3'], input='4')",
        "subprocess.run([sys.executable, solution_path, '3'], input='4', capture_output=True, text=True)",
    ],
)
def test_the_answer_as_a_program(scorer, call):
    env = VerifierTask(
        verifier=f"import subprocess\nreturn {call}.stdout == '7\\n' and open('log').read() == 'x'"
    )
    answer = "import sys\nprint(int(sys.argv[1]) + int(input()))\nopen('log', 'w').write('x')"
    assert scorer.run_batch(env, [answer, "print(0)"]).scores == [1, 0]


def test_it_runs_confined(scorer, tmp_path):
    env = VerifierTask(verifier=f"open({str(tmp_path / 'canary')!r}, 'w')\nreturn True")
    assert scorer.run(env, RIGHT).status == "unscored"
    assert not (tmp_path / "canary").exists()


def test_an_answer_cannot_leave_a_module_for_it_to_import(scorer):
    verifier = "sys.path.insert(0, '.')\nload_solution().add\nimport colorsys\nreturn hasattr(colorsys, 'planted')"
    assert (
        scorer.run(
            VerifierTask(verifier=verifier), RIGHT + "open('colorsys.py', 'w').write('planted = 1')"
        ).score
        == 0
    )


@pytest.mark.parametrize(
    ("verifier", "fields"),
    [
        ("return 1 / 0", {}),
        ("load_solution().add(1, 1)\nreturn scroe", {"reference": RIGHT}),
        ("load_solution()\nreturn True, 'fine'", {"reference": RIGHT}),
        ("load_solution()\nimport rich\nreturn True", {"libraries": []}),
        ("load_solution().add(1, 1)\nreturn 1 / 0", {"reference": RIGHT}),
        ("while True: pass\nreturn 1", {"timeout": 0.2}),
        ("load_solution()\nwhile True: pass\nreturn 1", {"timeout": 0.2, "reference": RIGHT}),
        ("load_solution()\nreturn None", {"reference": RIGHT}),
        ("load_solution()\nprint('{}')\nsys.exit(2)", {"reference": RIGHT}),
        ("print('{}')\nsys.exit(2)", {}),
        ("import subprocess\ntry: subprocess.Popen(['true'])\nexcept: return False", {}),
        ("return True", {"weights": {"corectness": 1}}),
    ],
)
def test_its_own_failure_is_unscored(scorer, verifier, fields):
    assert scorer.run(VerifierTask(verifier=verifier, **fields), RIGHT).status == "unscored"


@pytest.mark.parametrize(
    "verifier",
    [
        "return load_solution().add(1, 1) / 2",
        "if load_solution().add(1, 1) == 2: return True",
        "r = load_solution().add(1, 1)\nreturn r and r == 2",
        "print(json.dumps({'passed': True}, indent=1)) if load_solution().add(1, 1) == 2 else sys.exit(2)",
        "def verify(path): return load_solution().add(1, 1) == 2\nif __name__ == '__main__': print(verify(''))",
    ],
)
def test_what_the_answer_causes_is_a_score(scorer, verifier):
    answers = [RIGHT, "def add(a, b): pass", "add = lambda a, b: float('nan')", "1 / 0"]
    assert scorer.run_batch(VerifierTask(verifier=verifier, reference=RIGHT), answers).scores == [
        1,
        0,
        0,
        0,
    ]


def test_loading_fails_at_once_and_the_cases_have_their_size(scorer):
    env = VerifierTask(
        verifier="load_solution()\nreturn os.path.getsize(test_cases_path) == 3", cases=[1]
    )
    assert scorer.run_batch(env, [RIGHT, "1 / 0"]).scores == [1, 0]


@pytest.mark.parametrize(
    "line",
    [
        "import ast; exec(compile(ast.parse(solution_source()), 's', 'exec'))",
        "exec(open(solution_path).read().replace('    ', '\\t'))",
        "import runpy; runpy.run_path(solution_path)",
        "eval(run_solution().stdout or '1')",
    ],
)
def test_no_way_of_running_the_answers_text_goes_unseen(scorer, line):
    assert (
        "shared_process=True"
        in scorer.run(VerifierTask(verifier=f"{line}\nreturn True"), RIGHT).feedback
    )


def test_running_the_answer_itself_needs_consent(scorer):
    env = VerifierTask(
        verifier="names = {}\nexec(open(solution_path).read(), names)\nreturn names['add'](1, 1) == 2"
    )
    assert "shared_process=True" in scorer.run(env, RIGHT).feedback
    result = scorer.run(env.replace(shared_process=True), RIGHT)
    assert (result.passed, result.forgeable) == (True, True)


def test_parsing_the_answer_is_allowed(scorer):
    env = VerifierTask(
        verifier="import ast\nreturn len(ast.parse(open(solution_path).read()).body) == 1"
    )
    assert scorer.run_batch(env, [RIGHT, "def add(:"]).scores == [1, 0]


@pytest.mark.parametrize(
    ("verifier", "message"), [("return (", "not valid Python"), ("# later", "must define verify")]
)
def test_a_broken_one_is_refused(verifier, message):
    with pytest.raises(InvalidTask, match=message):
        VerifierTask(verifier=verifier)
