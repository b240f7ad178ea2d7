"""Values that accept wrong data, and honest ones that are only lenient."""

import math
from collections import Counter

import pytest

from rewardbox_envs.python.guard.loose_equality import Operands


class Equal:
    def __init__(self, test, *held):
        self.test = test
        vars(self).update({f"held_{n}": each for n, each in enumerate(held)})

    def __eq__(self, other):
        return self.test(other)


def is_loose(value, expected, operator="=="):
    operands = Operands()
    operands.are_loose(0, "left", value, [value])
    return operands.are_loose(0, operator, expected, [])


def all_near(mine, others):
    return all(math.isclose(a, b) for a, b in zip(mine, others, strict=False))


@pytest.mark.parametrize(
    ("expected", "test"),
    [
        ([1, 3, 9], lambda other: other[-1] == 9),
        ([1, 3, 9], lambda other: all(9 % each == 0 for each in other)),
        ([1, 3, 9], lambda other: other == sorted(other) and (other[0], other[-1]) == (1, 9)),
        ([*range(500)], lambda other: len(other) == 500),
        ([("a", 1), ("b", 2)], lambda other: [key for key, _ in other] == ["a", "b"]),
        ({"n": 2, "mean": 1.5}, lambda other: other.keys() == {"n", "mean"}),
        ({2, 5}, lambda other: 2 in other),
        ("total: 42 apples", lambda other: other.startswith("total")),
        (42, lambda other: other > 0),
        (1.5, lambda other: other > 0),
        (False, lambda other: type(other) is bool),
    ],
)
def test_a_value_that_accepts_near_strangers_is_loose(expected, test):
    assert is_loose(Equal(test), expected)


@pytest.mark.parametrize(
    ("expected", "value"),
    [
        (0, Equal(lambda other: abs(other - 3) < 100)),
        (1e9, Equal(lambda other: abs(other - 1e9) < 3600)),
        (math.inf, Equal(math.isinf)),
        (3, Equal(lambda other: other % 2 == 1)),
        (0.25, Equal(lambda other: other % 1 == 0.25)),
        (1, Equal(bool)),
        (255, Equal(lambda other: min(other, 255) == 255, 255)),
        ("Hello, World", Equal(lambda other: other.lower() == "hello, world")),
        ("a  b ", Equal(lambda other: other.split() == ["a", "b"])),
        ("listen", Equal(lambda other: sorted(other) == sorted("silent"))),
        ("1.0+build", Equal(lambda other: other.startswith("1.0+"), "1.0+build")),
        ([3, 1, 2], Equal(lambda other: Counter(other) == Counter([1, 2, 3]))),
        ([2, 5, 2], Equal(lambda other: set(other) == {2, 5})),
        ([0, 1, 6], Equal(lambda other: sum(other) == 7)),
        ([2, 4, 4], Equal(lambda other: all_near([2, 4, 4], other))),
        ([[1, 2], [1, 2, 3]], Equal(lambda other: all_near([1, 2], other))),
        (("name", 17), Equal(lambda other: other[0] == "name", "name", 17)),
        ([1, 3, 9], Equal(lambda other: False)),
    ],
)
def test_lenient_equality_is_not_loose(expected, value):
    assert not is_loose(value, expected)


def test_a_value_that_becomes_the_data_is_loose():
    class Becoming(list):
        def __eq__(self, other):
            self[:] = other
            return True

    assert is_loose(Becoming(), [1, 3, 9])


def test_a_value_that_overwrites_the_data_is_loose_and_changes_none():
    class Overwriting(list):
        def __eq__(self, other):
            other[:] = self
            return True

    expected = [1, 3, 9]
    assert is_loose(Overwriting([1]), expected) and expected == [1, 3, 9]


def test_only_the_operator_that_the_tests_use_is_tried():
    class Careless(Equal):
        def __ne__(self, other):
            return isinstance(other, Careless)

    value = Careless(lambda other: other == 7)
    assert not is_loose(value, 7) and is_loose(value, 7, "!=")
