"""The parts of long files that a prompt shows: those that must change, among others like them."""

import random
import zlib
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.edits.indentation import indent_of
from rewardbox_envs.patch.similarity.matching import hunks

_CONTEXT = 3  # lines on each side of a change, as in a diff
_DECOYS = 2
_SMALLEST_SHARE = 2000
_LARGEST_PIECE = 1 / 3  # of a file's share. A longer definition is shown in parts
_DEEPEST = 8


class Excerpt(NamedTuple):
    """`first_line` counts from 1. `within` opens the outermost definition that it starts inside."""

    first_line: int
    text: str
    within: str


def of_long_files(
    before: Mapping[str, str], after: Mapping[str, str], characters: int
) -> dict[str, list[Excerpt]]:
    """Excerpts of each file that is too long for its share. Short files leave theirs to others."""
    if sum(map(len, before.values())) <= characters:
        return {}
    found, left = {}, characters
    paths = sorted(before, key=lambda path: len(before[path]))
    for done, path in enumerate(paths):
        share = max(left // (len(paths) - done), min(characters, _SMALLEST_SHARE))
        left -= min(share, len(before[path]))
        if len(before[path]) > share and (parts := _excerpts(before[path], after[path], share)):
            found[path] = parts
    return found


def _excerpts(before: str, after: str, share: int) -> list[Excerpt]:
    """The excerpts of one file. There are none if they would be all of it."""
    lines = before.removesuffix("\n").split("\n")
    offsets = [0, *accumulate(len(line) + 1 for line in lines)]
    starts = [*_cuts(lines, offsets, range(len(lines)), int(share * _LARGEST_PIECE))]
    pieces = [range(*ends) for ends in pairwise([*starts, len(lines)])]
    sizes = [offsets[piece.stop] - offsets[piece.start] for piece in pieces]
    needed = {bisect_right(starts, line) - 1 for line in _needed_lines(lines, offsets, after)}
    # However much the change needs, as much again is shown around it.
    wanted = max(share, 2 * sum(sizes[piece] for piece in needed))
    rng = random.Random(zlib.crc32((before + after).encode(errors="replace")))
    shown = _padded(needed, sizes, wanted, rng)
    if len(shown) == len(pieces):
        return []
    runs = ([*run] for is_shown, run in groupby(range(len(pieces)), shown.__contains__) if is_shown)
    return [_excerpt(lines, pieces[run[0]].start, pieces[run[-1]].stop) for run in runs]


def _cuts(
    lines: list[str], offsets: list[int], span: range, largest: int, depth: int = 0
) -> Iterator[int]:
    """Where pieces start. A long one is cut at its least indented lines that follow blank ones.

    In most languages these start the definitions, and then a class's methods, and then paragraphs.
    """
    if offsets[span.stop] - offsets[span.start] <= largest:
        yield span.start
        return
    openings = {
        at: len(indent_of(lines[at]))
        for at in span[1:]
        if lines[at].strip() and not lines[at - 1].strip()
    }
    if not openings or depth == _DEEPEST:
        yield from span
        return
    least = min(openings.values())
    starts = [at for at, indent in openings.items() if indent == least]
    for start, stop in pairwise([span.start, *starts, span.stop]):
        yield from _cuts(lines, offsets, range(start, stop), largest, depth + 1)


def _needed_lines(lines: list[str], offsets: list[int], after: str) -> set[int]:
    """Each change with its context, and the first lines in the file that read the same.

    A SEARCH goes to its first match, so a reader must be able to see that there is an earlier one.
    """
    framed = "\n" + "\n".join(lines) + "\n"
    needed: set[int] = set()
    for hunk in hunks(lines, after.removesuffix("\n").split("\n"), _CONTEXT, Budget()):
        needed.update(range(hunk[0][1], hunk[-1][2]))
        changes = [(low, high) for tag, low, high, _, _ in hunk if tag != "equal"]
        for low, high in [changes[0], (changes[0][0], changes[-1][1])]:
            for context in range(_CONTEXT + 1):
                start, stop = max(low - context, 0), min(high + context, len(lines))
                quoted = framed[offsets[start] : offsets[stop] + 1]
                if quoted.strip():
                    first = bisect_right(offsets, framed.find(quoted)) - 1
                    needed.update(range(first, first + stop - start))
    return needed


def _padded(needed: set[int], sizes: list[int], wanted: int, rng: random.Random) -> set[int]:
    """The needed pieces, the file's first and a few at random, each grown into a run of pieces.

    Each run leans to one side by chance, so that its middle says nothing of where the change is.
    """
    shown = set(needed)
    left = wanted - sum(sizes[piece] for piece in shown)
    # Each edge is the next piece that a run would take, and the way that it grows.
    edges, weights = [(0, 1)], [0.5]
    for seed in [*sorted(needed), *rng.choices(range(len(sizes)), k=_DECOYS)]:
        lean = rng.uniform(0.05, 0.95)
        edges += [(seed, -1), (seed, 1)]
        weights += [lean, 1 - lean]
    while edges:
        # In rounds, since a draw for each piece would take time for each edge.
        for chosen in rng.choices(range(len(edges)), weights, k=len(edges)):
            piece, step = edges[chosen]
            if 0 <= piece < len(sizes) and (piece in shown or sizes[piece] <= left):
                left -= 0 if piece in shown else sizes[piece]
                shown.add(piece)
                edges[chosen] = piece + step, step
                if piece + step in shown:
                    weights[chosen] = 0
            else:
                weights[chosen] = 0
        edges = [edge for edge, weight in zip(edges, weights, strict=True) if weight]
        weights = [weight for weight in weights if weight]
    return shown


def _excerpt(lines: list[str], start: int, stop: int) -> Excerpt:
    within = ""
    if indent_of(lines[start]):
        above = (lines[at] for at in reversed(range(start)))
        within = next((line for line in above if line[:1].isalpha()), "")
    return Excerpt(start + 1, "\n".join(lines[start:stop]).rstrip("\n"), within.strip()[:100])
