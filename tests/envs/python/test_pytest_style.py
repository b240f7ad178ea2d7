import re
import sys

import pytest

from rewardbox import InvalidTask
from rewardbox_envs.code import AssertTask
from support import run

TESTS = """
import pytest
from solution import divide


@pytest.fixture
def six():
    yield 6


@pytest.mark.parametrize("a, b, wanted", [(4, 2, 2), pytest.param(1, 4, 0.25, id="quarter")])
def test_values(a, b, wanted):
    assert divide(a, b) == wanted


@pytest.mark.parametrize(["n"], [(1,), (2,)])
def test_one_name_in_a_list(n):
    assert divide(n, n) == 1


@pytest.mark.parametrize("pair", [(6, 4), (6, 3)])
@pytest.mark.parametrize("sign,", [(1,), (-1,)])
def test_one_name_as_text(pair, sign):
    assert divide(sign * pair[0], pair[1]) * pair[1] == sign * 6


def test_nothing_raises():
    divide(1, 2)


def test_third():
    assert [divide(1, 3)] == pytest.approx([0.3333], abs=1e-3)


def test_zero(six):
    with pytest.raises(ZeroDivisionError, match="by zero") as caught:
        divide(six, 0)
    assert caught.match("zero") and "zero" in str(caught.value)
    pytest.raises(ZeroDivisionError, divide, 1, b=0)
    assert divide(float("nan"), 1) == pytest.approx(float("nan"), nan_ok=True)


def test_is_quiet(capsys, tmp_path):
    (tmp_path / "out").write_text(str(divide(1, 1)))
    assert capsys.readouterr().out == ""


@pytest.mark.skip(reason="later")
def test_later():
    assert divide(1, 1) == 9


class TestSigns:
    def setup_method(self):
        self.minus = -8

    def test_negative(self):
        assert divide(self.minus, 2) == -4


if __name__ == "__main__":
    pytest.main()
"""


@pytest.mark.parametrize(
    "body", ["return a / b", "return a // b", "print(a); return b and a / b", "raise ValueError"]
)
@pytest.mark.parametrize("shared_process", [False, True])
def test_the_verdicts_are_pytests_own(scorer, tmp_path, body, shared_process):
    answer = f"def divide(a, b): {body}"
    (tmp_path / "solution.py").write_text(answer)
    (tmp_path / "test_it.py").write_text(TESTS)
    plain = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    report = run(sys.executable, "-m", "pytest", "-v", cwd=tmp_path, env=plain).stdout
    verdicts = re.findall(r"^test_it.py::\S+ (PASSED|FAILED)", report, re.M)
    cases = scorer.run(AssertTask(tests=TESTS, shared_process=shared_process), answer).cases
    assert len(verdicts) == 13
    assert [case.passed for case in cases] == [verdict == "PASSED" for verdict in verdicts]


def test_the_imports_may_be_missing(scorer):
    env = AssertTask(
        tests="def test_zero():\n    with pytest.raises(ZeroDivisionError):\n        divide(1, 0)"
    )
    assert scorer.run_batch(
        env, ["divide = lambda a, b: a / b", "divide = max", "x = 1"]
    ).scores == [1, 0, 0]


def test_an_answer_that_lacks_the_name_does_not_pass_for_raising(scorer):
    env = AssertTask(
        tests="def test_bad():\n    with pytest.raises(Exception):\n        divide(1, 0)"
    )
    assert scorer.run_batch(
        env, ["import os\ndef divide(a, b): os._exit(0)", "def divide(:"]
    ).scores == [0, 0]


@pytest.mark.parametrize(
    "use",
    [
        "def test_a(mocker): assert f()",
        "def test_a():\n    with pytest.warns(): f()",
        "def test_a(capsys): assert f() == capsys.readouterr().err",
        "@pytest.fixture(params=[1])\ndef n(request): return 1\ndef test_a(n): assert f(n)",
        "@pytest.mark.usefixtures('n')\ndef test_a(): assert f()",
        "@pytest.mark.parametrize('n', [pytest.param(1, marks=pytest.mark.xfail)])\ndef test_a(n): assert f(n)",
        "@pytest.mark.parametrize('n', [1])\nclass TestA:\n    def test_a(self, n): assert f(n)",
    ],
)
def test_what_is_not_provided_is_refused(use):
    with pytest.raises(InvalidTask, match="pytest's"):
        AssertTask(tests=use)
