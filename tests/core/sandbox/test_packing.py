from typing import Any, NamedTuple

from hypothesis import given
from hypothesis import strategies as st

from rewardbox.sandbox.judging import pack, unpack


class Pair(NamedTuple):
    first: Any
    second: Any


DATA = st.recursive(
    st.none() | st.integers() | st.text() | st.binary(),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.text(), inner),
    max_leaves=5,
)
PAIRS = st.recursive(DATA, lambda inner: st.builds(Pair, inner, inner), max_leaves=4)


@given(PAIRS, PAIRS)
def test_settings_come_back_with_their_types(first, second):
    settings = Pair(first, second)
    assert repr(unpack(pack(settings))) == repr(settings)
