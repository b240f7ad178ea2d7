"""difflib's matching, with the same results, in bounded work.

difflib can take cubic time, and an answer chooses its input. So its search runs here one step at a
time, against a budget.
"""

import difflib
import functools
import itertools
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any

from rewardbox_envs.patch.budget import Budget

try:
    from cydifflib import SequenceMatcher as CompiledMatcher
except ImportError:  # it has no wheels for the newest Pythons
    from difflib import SequenceMatcher as CompiledMatcher

Block = tuple[int, int, int]
Opcode = tuple[str, int, int, int, int]
Span = tuple[int, int, int, int]
Finder = Callable[[int, int, int, int], Block]

# In the budget's units.
_PER_CALL, _PER_SEARCH, _TO_INDEX_AN_ITEM = 6000, 1000, 400
_PAIRS_ALIGNED_IN_A_UNIT = 4  # it bounds memory too, since each pair takes a bit
_SHORTEST_PROBE = 8


def ratio(a: str, b: str, budget: Budget, *, autojunk: bool) -> float:
    """`SequenceMatcher(None, a, b, autojunk).ratio()`, or less if the budget runs out."""
    if a == b:
        return 1.0
    find = _with_autojunk(a, b, budget) if autojunk else functools.partial(_longest, a, b, budget)
    return 2 * sum(size for _, _, size in _blocks(find, len(a), len(b))) / (len(a) + len(b))


def hunks(
    before: Sequence[str], after: Sequence[str], context: int, budget: Budget
) -> Iterable[Sequence[Opcode]]:
    """The opcodes of each hunk that `difflib.unified_diff` gives for these lines."""
    a, b = as_characters(before, after)
    blocks = sorted(_blocks(_with_autojunk(a, b, budget), len(a), len(b)))
    return _Found([*_joined(blocks), (len(a), len(b), 0)]).get_grouped_opcodes(context)


def differences(
    before: Sequence[Hashable], after: Sequence[Hashable], budget: Budget
) -> Iterator[Span]:
    """Where they differ. A run that could be inserted at several places takes the last."""
    a, b = as_characters(before, after)
    blocks = sorted(_blocks(functools.partial(_longest, a, b, budget), len(a), len(b)))
    a_low = b_low = 0
    for i, j, size in [*blocks, (len(a), len(b), 0)]:
        moved = _shared_length(a[a_low : a_low + size], b[b_low : b_low + size], 0)
        moved = moved if a_low == i or b_low == j else 0
        if size and moved == size:  # it has reached the next difference, and joins that
            a_low, b_low = a_low + size, b_low + size
            continue
        if (a_low, b_low) != (i, j):
            yield a_low + moved, i + moved, b_low + moved, j + moved
        a_low, b_low = i + size, j + size


def edited_places(a: str, b: str, budget: Budget) -> tuple[set[int], set[int]]:
    """The fewest places to delete from `a` and insert in `b`, or all if the budget runs out."""
    from rapidfuzz.distance import Indel  # slow to import, and not every metric needs it

    if not budget.allows(_PER_CALL + len(a) * len(b) // _PAIRS_ALIGNED_IN_A_UNIT):
        return set(range(len(a))), set(range(len(b)))
    edits = Indel.editops(a, b).as_list()
    deleted = {place for tag, place, _ in edits if tag == "delete"}
    return deleted, {place for tag, _, place in edits if tag == "insert"}


def as_characters(*sequences: Sequence[Hashable]) -> list[str]:
    """With one character for each item, sequences are compared without Python's help."""
    items = dict.fromkeys(itertools.chain(*sequences))
    signs = dict(zip(items, map(chr, itertools.count()), strict=False))
    return ["".join(map(signs.__getitem__, sequence)) for sequence in sequences]


class _Found(difflib.SequenceMatcher[str]):
    def __init__(self, blocks: list[Block]) -> None:
        super().__init__()
        self._blocks = blocks

    def get_matching_blocks(self) -> list[difflib.Match]:
        return [*map(difflib.Match._make, self._blocks)]


def _blocks(find: Finder, a_size: int, b_size: int) -> Iterator[Block]:
    """The longest match, then those on either side of it, and so on."""
    pending = deque([(0, a_size, 0, b_size)])
    while pending:
        a_low, a_high, b_low, b_high = span = pending.popleft()
        if a_low < a_high and b_low < b_high:
            i, j, size = find(*span)
            if size:
                yield i, j, size
                pending += (a_low, i, b_low, j), (i + size, a_high, j + size, b_high)


def _joined(blocks: list[Block]) -> list[Block]:
    joined: list[Block] = []
    for i, j, size in blocks:
        if joined and (last := joined[-1])[0] + last[2] == i and last[1] + last[2] == j:
            joined[-1] = last[0], last[1], last[2] + size
        else:
            joined.append((i, j, size))
    return joined


def _with_autojunk(a: str, b: str, budget: Budget) -> Finder:
    if not budget.allows(_TO_INDEX_AN_ITEM * (len(a) + len(b))):
        return lambda *_: (0, 0, 0)
    # A search visits each pair of equal items, but for those that autojunk finds too common.
    most = len(b) // 100 + 1 if len(b) >= 200 else len(b)
    pairs = {item: count for item, count in Counter(b).items() if count <= most}
    visits = [0, *itertools.accumulate(map(pairs.get, a, itertools.repeat(0)))]
    matchers: dict[Any, Any] = {}

    def find(a_low: int, a_high: int, b_low: int, b_high: int) -> Block:
        items, visited = a_high - a_low, visits[a_high] - visits[a_low]
        # cydifflib visits a pair much faster, but its time for an item grows with the range.
        compiled = items * (150 + (b_high - b_low) // 5) + 10 * visited
        plain = items * 400 + 250 * visited
        if not budget.allows(_PER_CALL + min(compiled, plain)):
            return 0, 0, 0
        kind = CompiledMatcher if compiled < plain else difflib.SequenceMatcher
        if kind not in matchers:
            matchers[kind] = kind(None, a, b)
        found: Block = matchers[kind].find_longest_match(a_low, a_high, b_low, b_high)
        return found

    return find


def _longest(
    a: str, b: str, budget: Budget, a_low: int, a_high: int, b_low: int, b_high: int
) -> Block:
    """The first longest common substring, which is what difflib finds without autojunk.

    It is found by `str.find`, since visiting every pair of spaces is slow even in cydifflib.
    """
    best, start, work = (a_low, b_low, 0), a_low, _PER_SEARCH + b_high - b_low
    while (end := start + best[2] + 1) <= a_high:
        # If the last few characters of this window are not in `b`, no window that holds them is.
        first, at = end, 0
        while at >= 0 and first > start:
            first = max(end - max(2 * (end - first), _SHORTEST_PROBE), start)
            if not budget.allows(work + end - first):
                return best
            at = b.find(a[first:end], b_low, b_high)
        if at < 0:
            start = first + 1
        else:
            best = start, at, _shared_length(a[start:a_high], b[at:b_high], end - start)
    return best


def _shared_length(a: str, b: str, known: int) -> int:
    step = 1
    while step:
        grows = known + step <= len(a) and b.startswith(a[known : known + step], known)
        known, step = (known + step, step * 2) if grows else (known, step // 2)
    return known
