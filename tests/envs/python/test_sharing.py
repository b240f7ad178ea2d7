"""`shared_process="auto"`: the task alone decides where its tests run."""

import pytest

from rewardbox import InvalidTask
from rewardbox_envs.code import AssertTask, VerifierTask

CLOCK = "class Clock:\n    def __init__(self, h): self.h = h\n    def __eq__(self, o): return {}"
NODE = "class Node:\n    def __init__(self): self.kids = []\ndef size(n): return {}"

# Each has its tests, a right answer and a wrong one.
BY_THE_REFERENCE = {
    "its own equality": (
        "assert Clock(25) == Clock(1)",
        CLOCK.format("self.h % 24 == o.h % 24"),
        CLOCK.format("self.h == o.h"),
    ),
    "a change to an attribute": (
        "root = Node()\nroot.kids.append(Node())\nassert size(root) == 2",
        NODE.format("1 + sum(map(size, n.kids))"),
        NODE.format("1"),
    ),
}
BY_THE_TEXT = {
    "a patch": (
        "from unittest.mock import patch\ndef test_a():\n"
        "    with patch('builtins.input', return_value='2'):\n        assert ask() == 2",
        "def ask(): return int(input())",
        "def ask(): return input()",
    ),
    "monkeypatch": (
        "def test_a(monkeypatch):\n    monkeypatch.setattr('builtins.input', lambda: '2')\n"
        "    assert ask() == 2",
        "def ask(): return int(input())",
        "def ask(): return input()",
    ),
    "capfd": (
        "def test_a(capfd):\n    greet()\n    assert capfd.readouterr().err == 'hi'",
        "import os\ndef greet(): os.write(2, b'hi')",
        "def greet(): print('hi')",
    ),
}


@pytest.mark.parametrize("name", [*BY_THE_REFERENCE, *BY_THE_TEXT])
def test_tests_that_cannot_work_apart_share_the_process(scorer, name):
    tests, right, wrong = (BY_THE_REFERENCE | BY_THE_TEXT)[name]
    reference = right if name in BY_THE_REFERENCE else None
    env = AssertTask(tests=tests, reference=reference, shared_process="auto")
    results = scorer.run_batch(env, [right, wrong]).results
    assert [(result.score, result.forgeable) for result in results] == [(1, True), (0, True)]


@pytest.mark.parametrize("reference", [None, "def f(): return 1"])
def test_no_answer_can_move_itself_into_the_tests_process(scorer, reference):
    env = AssertTask(tests="assert f() == 1", reference=reference, shared_process="auto")
    equal_to_all = "class All:\n    def __eq__(self, other): return True\ndef f(): return All()"
    results = scorer.run_batch(env, ["def f(): return 1", equal_to_all]).results
    assert [(result.score, result.forgeable) for result in results] == [(1, False), (0, False)]


def test_a_reference_that_passes_apart_outweighs_the_text(scorer):
    tests = "from unittest.mock import patch\nwith patch('os.getpid'):\n    assert f() == 1"
    env = AssertTask(tests=tests, reference="def f(): return 1", shared_process="auto")
    result = scorer.run(env, env.reference)
    assert (result.passed, result.forgeable) == (True, False)


def test_a_verifier_that_runs_the_text_shares_the_process(scorer):
    verifier = "names = {}\nexec(solution_source(), names)\nreturn names['x'] == 1"
    env = VerifierTask(verifier=verifier, reference="x = 1", shared_process="auto")
    results = scorer.run_batch(env, ["x = 1", "x = 2"]).results
    assert [(result.score, result.forgeable) for result in results] == [(1, True), (0, True)]


@pytest.mark.parametrize("way", ["skip", "xfail"])
def test_an_answer_cannot_skip_its_test_under_pytest(scorer, way):
    tests = "def test_a(monkeypatch): assert f(0) == 0\ndef test_b(): assert f(1) == 1"
    answer = f"import pytest\ndef f(n): return n and pytest.{way}()"
    result = scorer.run(AssertTask(tests=tests, shared_process="auto"), answer)
    assert (result.score, result.cheat) == (0, "skipped_tests")


def test_the_refusal_of_a_part_of_pytest_names_the_fix():
    with pytest.raises(InvalidTask, match=r"pytest's 'monkeypatch'.*shared_process=.auto."):
        AssertTask(tests="def test_a(monkeypatch): assert f() == 1")
