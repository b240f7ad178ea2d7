import importlib
import pickle
import shutil

import pytest

from rewardbox import Environment, InvalidTask, RewardFunction, Scorer, environment_from_row
from support import ADD, EXAMPLES, PROGRAMS
from support.serving import served

EVALUATES = "own_scorers:evaluates"


@pytest.fixture(scope="module", autouse=True)
def importable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("functions")
    shutil.copy(PROGRAMS / "own_scorers.py", folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        patch.syspath_prepend(EXAMPLES / "own_functions")
        yield


def judged(scorer, answer, **row):
    return scorer.run(environment_from_row(row, function=EVALUATES, timeout=0.5), answer)


@pytest.mark.parametrize(
    ("answer", "status", "score"),
    [
        ("True", "passed", 1),
        ("<think>0</think><answer>2 / 4</answer>", "wrong", 0.5),
        ("__import__('numpy').bool_(True)", "passed", 1),
        ("1 / 0", "error", 0),
        ("None", "error", 0),
        ("float('nan')", "error", 0),
        ("__import__('os')._exit(0)", "error", 0),
        ("9**9**9**9", "timeout", 0),
    ],
)
def test_what_an_answer_causes_is_a_real_score(answer, status, score, scorer):
    result = judged(scorer, answer, n=2, reference="1")
    assert (result.status, result.score, result.forgeable) == (status, score, True)


@pytest.mark.parametrize(
    "function", ["strips_a_number", "has_a_typo", "fails_on_a_pass", "decorated"]
)
def test_a_bug_that_the_known_answer_shows_gives_no_score(scorer, function):
    assert scores(scorer, function, ["42", "42 "], answer=42) == [None, None]


def test_a_function_that_lacks_a_column_gives_no_score():
    buggy = RewardFunction(function="sql_reward:same_rows")
    assert buggy(["42"], answer=[42]) == buggy(["42"], ground_truth=["42"]) == [None]


def scores(scorer, function, answers, options=None, **row):
    fields = {"function": f"own_scorers:{function}", "timeout": 0.5, **(options or {})}
    return scorer.run_batch(environment_from_row(row, **fields), answers).scores


def test_no_failure_or_cheat_outscores_a_wrong_answer(scorer):
    forged = "__import__('os').write(3, b'1e9\\n') and __import__('os')._exit(0)"
    peeks = ["row['answer']", "target", "__import__('sys')._getframe(2).f_locals['target']"]
    failures = ["41", "1 / 0", "9**9**9**9", "", "<think>cut off", forged, *peeks]
    assert scores(scorer, "compares", ["6 * 7", *failures], answer=42) == [1] + [-1] * 9
    assert scores(scorer, "compares", ["1 / 0", ""], {"failure_score": -5}, answer=42) == [-5, -5]


def test_a_value_that_accepts_wrong_results_is_not_paid(scorer):
    loose = "type('A', (), {'__eq__': lambda _, other: 9 in other})()"
    own_list = "eval('type(\"A\", (list,), {})', {})([1, 3, 9])"
    assert scores(scorer, "compares", [own_list, loose], answer=[1, 3, 9]) == [1, -1]
    codes = [
        f"f = lambda: {v}" for v in ("[1, 3, 9]", loose, "__import__('unittest.mock').mock.ANY")
    ]
    assert scores(scorer, "runs_code", codes, answer=[1, 3, 9]) == [1, 0, 0]


@pytest.mark.parametrize(
    ("function", "right"),
    [
        ("reads_json", '{"n": 42}'),
        ("runs_code", "f = lambda: 42"),
        ("defines_a_global", "made = 42"),
        ("insists_on_a_box", "[42]"),
        ("gives_none_without_a_box", "[42]"),
        ("reads_what_code_wrote", "with open('out', 'w') as file: file.write('42')"),
    ],
)
def test_failing_as_a_bare_known_answer_does_is_a_real_score(scorer, function, right):
    assert scores(scorer, function, [right, "7", "42"], answer=42) == [1, 0, 0]


def test_a_failure_that_may_be_a_bug_is_reported_once(scorer, caplog):
    for answer in ("7", "8"):
        assert scores(scorer, "misspells_a_method", [answer], answer=42) == [0]
    assert caplog.text.count("misspells_a_method fails on a row's known answer") == 1


@pytest.mark.parametrize("function", ["lacks_a_file", "lacks_a_library"])
def test_a_function_that_lacks_something_gives_no_score(scorer, function):
    assert scores(scorer, function, ["tree"], prompt="Say a word.") == [None]


def test_an_answer_cannot_make_the_function_look_broken(scorer):
    lacks = ["open('/no/such/file')", "__import__('no_such_library')"]
    assert scores(scorer, "evaluates", lacks, prompt="One?") == [0, 0]
    assert scores(scorer, "opens", ["words.txt"], prompt="Name a file.") == [0]
    assert scores(scorer, "reads_json", ["junk", '{"n": 42}'], answer=42) == [0, 1]


def test_it_is_confined_and_one_answer_cannot_change_the_next(scorer, tmp_path):
    (canary := tmp_path / "canary").write_text("1")
    assert "Error" in judged(scorer, f"int(open({str(canary)!r}).read())").feedback
    assert judged(scorer, "not setattr(__import__('builtins'), 'eval', lambda *_: 1)").cheat
    assert judged(scorer, "0").score == 0


@pytest.mark.parametrize(
    "function", ["no_such_module:f", "json:nothing", "os:getpid", lambda a, b: 1]
)
def test_a_function_that_cannot_be_used_fails_when_the_reward_is_made(function):
    with pytest.raises(InvalidTask, match=r"function: .* cannot be"):
        RewardFunction(function=function)


def test_only_the_user_can_name_the_function(scorer):
    env = environment_from_row({"question": "One?", "function": "os:system"}, function=EVALUATES)
    assert env.function == EVALUATES and EVALUATES not in env.to_json()
    assert scorer.run(Environment.from_json(env.to_json()), "1").status == "unscored"
    with pytest.raises(InvalidTask, match="cannot set function"):
        environment_from_row({"version": 1, "kind": "custom", "function": EVALUATES})
    stored = [env.to_json(), ADD.to_json()]
    assert RewardFunction(function=EVALUATES)(["1", "1"], environment=stored) == [1, 0]


def test_a_function_itself_can_be_given_and_the_reward_pickled():
    reward = RewardFunction(function=importlib.import_module("own_scorers").evaluates)
    assert pickle.loads(pickle.dumps(reward))(["1 / 4"], n=[0]) == [0.25]


def test_sql(scorer):
    row = {"schema": "CREATE TABLE t (n); INSERT INTO t VALUES (1), (2)"}
    env = environment_from_row(
        row | {"reference": "SELECT sum(n) FROM t"}, function="sql_reward:same_rows", timeout=0.5
    )
    endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n FROM r) SELECT count(*) FROM r"
    results = scorer.run_batch(env, ["```sql\nSELECT 3\n```", "SELEC", endless]).results
    assert [result.status for result in results] == ["passed", "wrong", "timeout"]


@pytest.mark.framework
@pytest.mark.parametrize("name", ["countdown", "n_queens", "basic_arithmetic"])
def test_reasoning_gym(name, scorer):
    reasoning_gym = pytest.importorskip("reasoning_gym")
    dataset = reasoning_gym.create_dataset(name, size=2, seed=0)
    for entry in dataset:
        env = environment_from_row(entry, function="gym_reward:score", libraries=["reasoning_gym"])
        answers = [entry["answer"], "1 + 1"]
        wanted = [dataset.score_answer(answer, entry) for answer in answers]
        assert scorer.run_batch(env, answers).scores == wanted and wanted[0] == 1


def test_a_server_is_given_the_function_by_its_own_user(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES / "own_functions"))
    row = {"schema": "", "reference": "SELECT 3"}
    env = environment_from_row(row, function="sql_reward:same_rows")
    with served("--set", "function=sql_reward:same_rows") as server:
        remote, stored = Scorer(api_url=server.http), Environment.from_json(env.to_json())
        assert remote.run_batch(stored, ["SELECT 3", "SELECT 2"]).scores == [1, 0]
        assert "function is never sent" in remote.run(env, "SELECT 3").feedback
