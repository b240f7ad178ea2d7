import contextlib
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox_envs.python.proxy import values
from rewardbox_envs.python.proxy.codec import Exchange, Malformed
from rewardbox_envs.python.proxy.objects import JudgeObjects


def exchange():
    return Exchange(JudgeObjects(lambda *_: pytest.fail("decoding made a request"), {}))


hashable = st.one_of(
    st.none(),
    st.booleans(),
    st.integers() | st.integers(min_value=1 << 300),
    st.floats(allow_nan=False),
    st.text(st.characters()),
    st.binary(),
    st.complex_numbers(allow_nan=False),
    st.decimals(allow_nan=False),
    st.fractions(),
    st.dates(),
    st.times(),
    st.datetimes(),
    st.timedeltas(),
    st.uuids(),
    st.sampled_from([int, str, type(None), range(1, 9, 2), np.float32(1.5), np.bool_(True)]),
)
plain = st.recursive(
    hashable | st.binary().map(bytearray) | st.sets(hashable, max_size=1),
    lambda inner: st.lists(inner) | st.lists(inner).map(tuple) | st.dictionaries(hashable, inner),
    max_leaves=10,
)


@given(plain)
def test_values_cross_exactly(value):
    assert repr(exchange().decode(exchange().encode(value))) == repr(value)


@given(st.lists(plain, max_size=3), plain)
def test_a_reply_carries_changes_back(argument, item):
    caller, callee = exchange(), exchange()
    wanted = repr([*argument, item])
    copy = callee.decode(caller.encode(argument))
    copy.append(item)
    assert caller.decode(callee.encode(copy)) is argument
    assert repr(argument) == wanted


TAGS = [*values.IMMUTABLE, *values.MUTABLE, "ref", "type", "instance", "handle", "yours", "member"]
TAGS += ["exception", "exception_type", "value", "os.system", "builtins.eval", "builtins"]
scalars = st.none() | st.integers(-2, 3) | st.sampled_from([*TAGS, "O", "1"])
nodes = st.recursive(
    scalars,
    lambda inner: st.tuples(st.sampled_from(TAGS), st.lists(inner, max_size=4)).map(
        lambda node: [node[0], *node[1]]
    ),
    max_leaves=8,
)


@given(
    nodes, st.lists(nodes, max_size=2), st.lists(st.tuples(scalars, st.lists(nodes)), max_size=2)
)
def test_a_forged_message_is_a_value_or_malformed(root, shells, fills):
    with contextlib.suppress(Malformed):
        value = exchange().decode(json.dumps([root, shells, fills]).encode())
        assert value is not eval


@pytest.mark.parametrize(
    "message",
    [
        b"",
        b"\xff",
        b"[" * 100_000,
        b'[{"a": 1}, [], []]',
        b'[["type", "builtins.eval"], [], []]',
        b'[["type", "numpy.ndarray"], [], []]',
        b'[["os.system", "true"], [], []]',
        b'[["numpy.dtype", "i1", "more"], [], []]',
        b'[["ref", 0], [["instance", "X", []]], []]',
        b'[["numpy.int64", "O", ["builtins.bytes", "12345678"]], [], []]',
        b"[" + b'["builtins.tuple",' * 300 + b"1" + b"]" * 300 + b", [], []]",
    ],
    ids=lambda message: message[:30].decode(errors="replace"),
)
def test_malformed_messages(message):
    with pytest.raises(Malformed):
        exchange().decode(message)
