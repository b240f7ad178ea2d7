"""Which block of a reply is its answer, and what joins it."""

import pytest

from rewardbox_envs.shared.code_in_replies.blocks import find_code

SQUARE = "def square(n):\n    if not n:\n        return 0\n    result = n * n\n    return result\n"
PROGRAM = "def main():\n    n = int(input())\n    print(n * n)\nmain()\n"


def reply(*blocks):
    return "\nAnd:\n".join(f"```python\n{block}```" for block in blocks)


def found(text, entry_point="square"):
    return find_code(text, entry_point, continues=False)


@pytest.mark.parametrize(
    "later",
    [
        "def square(n): ...\n",
        'def square(n: int) -> int:\n    """Its square."""\n',
        "def square(n):\n    # as above\n    pass\n",
        "def square(n):\n    raise NotImplementedError\n",
        "def square(n):\n    result = 1\n    ...\n    return result\n",
        "def square(n):\n    if not n:  # the base case\n        return 0\n",
        "def square(n):\n    # the rest is as above\n    return result\n",
        "# def square(n):\nprint(square(2))\n",
    ],
)
def test_a_stub_or_an_excerpt_does_not_displace_a_function(later):
    assert found(reply(SQUARE, later)) == SQUARE


@pytest.mark.parametrize(
    "later",
    [
        "n = int(input())\n",
        "def main():\n    n = int(input())\n    print(n * n)\n",
        "print('the input is 3')  # input()\n",
        "main()\n",
    ],
)
def test_an_excerpt_does_not_displace_a_program(later):
    assert found(reply(PROGRAM, later), "") == PROGRAM


@pytest.mark.parametrize(
    "repeat", [SQUARE, "def square(n):\n    total = pow(n, 2)\n    return total\n"]
)
def test_a_repeat_that_is_cut_off_anywhere_does_not_displace_the_answer(repeat):
    for end in range(repeat.rindex("return ")):
        assert found(f"{reply(SQUARE)}\nAgain:\n```python\n{repeat[:end]}") == SQUARE
    assert found(f"{reply(SQUARE)}\nAgain:\n```python\n{repeat[:-3]}") == SQUARE


def test_a_correction_counts_though_its_fence_is_open_or_it_only_drops_a_line():
    fixed = "def square(n):\n    return n**2\n"
    assert found(f"{reply(SQUARE)}\nBetter:\n```python\n{fixed}") == fixed
    assert found(reply(f"import absent\n{SQUARE}", SQUARE)) == SQUARE


@pytest.mark.parametrize(
    "cut", ["print(square(", "assert square(2) ==", "pri", "if True:", "x = 'a"]
)
def test_an_example_that_is_cut_off_is_left_out(cut):
    assert found(f"```python\n{SQUARE}{cut}") == SQUARE


@pytest.mark.parametrize(
    ("supplier", "expression"),
    [
        ("power = 2\n", "n**power"),
        ("low, power = 0, 2\n", "n**power"),
        ("table: dict = {}\n", "table.get(n)"),
        ("from math import (\n    prod as times,\n)\n", "times([n, n])"),
        ("from math import *\n", "prod([n, n])"),
        ("unit = 'm'\n", "f'{n * n} {unit}'"),
    ],
)
def test_a_block_joins_to_supply_a_name(supplier, expression):
    answer = f"def square(n):\n    return {expression}\n"
    assert found(reply(supplier, answer)) == found(reply(answer, supplier)) == supplier + answer


@pytest.mark.parametrize(
    "other", ["import absent\n", "n = 2k\n", "result = n^2\n", "N = 3, K = 2\n"]
)
def test_a_block_that_supplies_nothing_stays_out(other):
    assert found(reply(other, SQUARE, other)) == SQUARE


def test_an_earlier_answer_gives_its_helper_and_is_not_run():
    helper, fixed = "def times(a):\n    return a * a\n", "def square(n):\n    return times(n)\n"
    assert found(reply(f"{helper}{SQUARE}assert square(2) == 5\n", fixed)) == helper + fixed


def test_an_import_from_the_future_stays_first():
    future, answer = (
        "from __future__ import annotations\n",
        "def square(n): return math.pow(n, 2)\n",
    )
    assert found(reply("import math\n", future + answer)) == f"{future}import math\n{answer}"


@pytest.mark.parametrize("indent", ["", "    "])
def test_strings_are_never_altered(indent):
    code = f'{indent}def square(n):\n{indent}    return """\n    a\n  \n"""\n'
    assert found(reply(code)) == 'def square(n):\n    return """\n    a\n  \n"""\n'


def test_a_later_answer_counts_though_it_is_a_lambda_or_only_drops_a_print():
    short = "square = lambda n: n**2\n"
    assert found(reply(SQUARE, short)) == short
    program = "n = int(input())\nprint(n * n)\n"
    assert found(reply(f"{program}print(n)\n", program), "") == program
