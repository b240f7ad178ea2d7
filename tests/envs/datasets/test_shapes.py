"""Tests in each of their shapes, in each place where a row may hold them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask, environment_from_row
from rewardbox_envs.datasets import shapes

PROBLEM = "Double the number."
CHAT = [{"role": "user", "content": PROBLEM}]
PROGRAM = "print({} * int(input()))"
FUNCTION = "def double(n): return {} * n"
METHOD = "class Solution:\n    def double(self, n: int) -> int:\n        return {} * n"
CASE = {"input": "4", "output": "8"}
SCRIPT = "def check(candidate):\n    assert candidate(n=4) == 8\ncheck(Solution().double)"

SHAPES = {
    "cases": ([CASE], PROGRAM),
    "cases with a testtype": ([CASE | {"testtype": "stdin"}], PROGRAM),
    "cases with a type": ([CASE | {"type": "stdin_stdout"}], PROGRAM),
    "calls with metadata": (
        [CASE | {"testtype": "functional", "metadata": {"func_name": "double"}}],
        METHOD,
    ),
    "calls with a name": (
        [{"type": "function_call", "fn_name": "double", "input": [4], "output": [8]}],
        FUNCTION,
    ),
    "lists": ({"inputs": ["4"], "outputs": ["8"]}, PROGRAM),
    "lists with a name": ({"inputs": [[4]], "outputs": [8], "fn_name": "double"}, FUNCTION),
    "a script": ("def test_it():\n    assert double(4) == 8\n", FUNCTION),
    "pytest": ({"pytest": "def test_it():\n    assert double(4) == 8\n"}, FUNCTION),
    "functional": ({"functional": SCRIPT}, METHOD),
    "asserts": ({"assert_case": ["assert double(4) == 8"]}, FUNCTION),
}
PLACES = {
    "DeepCoder": lambda tests: {"problem": PROBLEM, "tests": tests},
    "rllm": lambda tests: {"question": PROBLEM, "ground_truth": tests},
    "verl": lambda tests: {"prompt": CHAT, "reward_model": {"ground_truth": tests}},
    "SkyRL": lambda tests: {"prompt": CHAT, "reward_spec": {"ground_truth": tests}},
    "NeMo Gym": lambda tests: {
        "responses_create_params": {"input": CHAT},
        "verifier_metadata": {"unit_tests": tests},
    },
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("shape", SHAPES)
def test_each_shape_is_read_in_each_place(scorer, shape, place):
    tests, answer = SHAPES[shape]
    env = environment_from_row(PLACES[place](tests))
    assert env == environment_from_row(PLACES[place](json.dumps(tests)))
    assert PROBLEM in env.prompt
    assert scorer.run_batch(env, [answer.format(2), answer.format(3)]).scores == [1, 0]


def test_the_function_is_named_by_the_starter(scorer):
    starter = METHOD.partition("return")[0]
    tests = [CASE | {"testtype": "functional"}]
    env = environment_from_row({"problem": PROBLEM, "starter_code": starter, "tests": tests})
    assert scorer.run(env, METHOD.format(2)).passed


def test_calls_of_no_function_are_refused():
    with pytest.raises(InvalidTask, match="func_name, or starter code"):
        environment_from_row({"problem": PROBLEM, "tests": [CASE | {"testtype": "functional"}]})


@given(st.lists(st.tuples(st.text(), st.text()), min_size=1))
def test_cases_and_lists_give_the_same_task(pairs):
    cases = [{"input": given, "output": wanted} for given, wanted in pairs]
    lists = {"inputs": [pair[0] for pair in pairs], "outputs": [pair[1] for pair in pairs]}
    fields = shapes.read({"tests": json.dumps(cases)}, "tests")
    assert fields == shapes.read({"tests": lists}, "tests")
    assert fields["cases"] == cases


KEYS = "input output inputs outputs type testtype fn_name metadata pytest functional".split()
LEAVES = (
    st.none() | st.integers() | st.sampled_from(["", "4", "[1]", "f", "functional", "assert f()"])
)
JSON = st.recursive(
    LEAVES, lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS), inner)
)


@given(JSON, st.sampled_from([*PLACES]))
def test_any_value_gives_a_task_or_a_clear_refusal(tests, place):
    try:
        assert environment_from_row(PLACES[place](tests)).prompt
    except InvalidTask as error:
        assert not any(word in str(error) for word in ("pydantic", "Input should", "unhashable"))
