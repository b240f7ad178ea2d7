"""How like the true change a predicted one is, from 0 to 1."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity import python_files, written_tokens
from rewardbox_envs.patch.similarity.matching import Opcode, hunks, ratio

Files = Mapping[str, str]
MetricName = Literal["lines", "swe_rl", "tokens", "blend"]
Metric = Callable[[Files, Files, Files, Budget], float]
"""Takes the files before, as predicted, and as they truly became. A missing file is empty."""

# Token distances are sought within a band, which is widened until they fit.
_NARROWEST_BAND = 256
# Not 0, so that a slip in a good edit still ranks above an edit that tries nothing.
_SHARE_FOR_BROKEN_PYTHON = 0.1


def lines(before: Files, predicted: Files, true: Files, budget: Budget) -> float:
    """difflib's similarity of the added and removed lines, as text."""
    return _compare_diffs(before, predicted, true, budget, context=0, autojunk=True)


def swe_rl(before: Files, predicted: Files, true: Files, budget: Budget) -> float:
    """difflib's similarity of the unified diffs (Wei et al., arXiv:2502.18449)."""
    return _compare_diffs(before, predicted, true, budget, context=3, autojunk=False)


def tokens(before: Files, predicted: Files, true: Files, budget: Budget) -> float:
    """1 - d(predicted, true) / (d(before, predicted) + d(before, true)), where d counts tokens."""
    apart = made = 0
    for path in _differing(before, predicted, true):
        texts = [files.get(path, "") for files in (before, predicted, true)]
        if not budget.allows(written_tokens.TO_TOKENISE_A_CHARACTER * sum(map(len, texts))):
            return 0.0
        old, ours, theirs = _tokenised(texts)
        pairs = [(old, theirs), (old, ours), (ours, theirs)]
        distances = [d for pair in pairs if (d := _distance(*pair, budget)) is not None]
        if len(distances) < len(pairs):  # so the file counts as sharing nothing
            distances = [len(old) + len(theirs), len(old) + len(ours)]
            distances.append(sum(distances))
        made, apart = made + distances[0] + distances[1], apart + distances[2]
    return 1 - apart / made if made else 0.0


def blend(before: Files, predicted: Files, true: Files, budget: Budget) -> float:
    """`swe_rl`, which pays for the right place, times how far the right code is written."""
    changed = _differing(before, predicted, true)
    python = {
        path
        for path in changed
        if python_files.is_python(path, before.get(path, ""), true.get(path, ""))
    }

    def code_in(files: Files, uncommented: set[str]) -> written_tokens.Written:
        texts = ((path, before.get(path, ""), files.get(path, "")) for path in changed)
        return written_tokens.written(texts, uncommented, budget)

    wanted, uncommented = code_in(true, python), python
    if not wanted.changes_code:  # so its comments are all that there is to compare
        wanted, uncommented = code_in(true, set()), set()
    score = written_tokens.likeness(code_in(predicted, uncommented), wanted)
    if score:
        score *= swe_rl(before, predicted, true, budget)
    edited = {
        p: predicted[p] for p in sorted(python) if predicted.get(p, "") not in ("", before.get(p))
    }
    if score and python_files.breaks_any(edited, before, true):
        score *= _SHARE_FOR_BROKEN_PYTHON
    return score


METRICS: dict[str, Metric] = {"lines": lines, "swe_rl": swe_rl, "tokens": tokens, "blend": blend}
BEST_METRIC: MetricName = "blend"  # by the tables in docs/patches.md


def same_tokens(first: str, second: str) -> bool:
    same_marks = "".join(first.split()) == "".join(second.split())
    return same_marks and written_tokens.tokens_of(first) == written_tokens.tokens_of(second)


def diff_lines(
    old: Sequence[str], new: Sequence[str], budget: Budget, context: int = 3
) -> Iterator[str]:
    """The hunks of a unified diff. With no context, they have no headers either."""
    for hunk in hunks(old, new, context, budget):
        if context:
            yield _header(hunk)
        for tag, old_low, old_high, new_low, new_high in hunk:
            sign = " " if tag == "equal" else "-"
            yield from (sign + line for line in old[old_low:old_high])
            yield from ("+" + line for line in new[new_low:new_high] if tag != "equal")


def _header(hunk: Sequence[Opcode]) -> str:
    def span(low: int, high: int) -> str:
        return f"{high}" if high - low == 1 else f"{low + (high > low)},{high - low}"

    return f"@@ -{span(hunk[0][1], hunk[-1][2])} +{span(hunk[0][3], hunk[-1][4])} @@"


def _differing(*versions: Files) -> list[str]:
    paths = sorted({path for files in versions for path in files})
    return [path for path in paths if len({files.get(path, "") for files in versions}) > 1]


def _compare_diffs(
    before: Files, predicted: Files, true: Files, budget: Budget, *, context: int, autojunk: bool
) -> float:
    """The mean over the files that either changes. One that only one of them changes scores 0."""
    scores = []
    for path in _differing(before, predicted, true):
        old, ours, theirs = (f.get(path, "").splitlines() for f in (before, predicted, true))
        if old == ours == theirs:
            continue
        if ours == theirs or old in (ours, theirs):
            scores.append(float(ours == theirs))
        else:
            wanted, made = ("\n".join(diff_lines(old, x, budget, context)) for x in (theirs, ours))
            scores.append(ratio(made, wanted, budget, autojunk=autojunk))
    return sum(scores) / len(scores)


def _tokenised(texts: list[str]) -> list[tuple[int, ...]]:
    """The tokens of each text, as numbers."""
    found = [written_tokens.tokens_of(text) for text in texts]
    numbers = {token: n for n, token in enumerate(dict.fromkeys(chain.from_iterable(found)))}
    return [tuple(map(numbers.__getitem__, tokens)) for tokens in found]


def _distance(a: Sequence[int], b: Sequence[int], budget: Budget) -> int | None:
    """The insertions and deletions from one to the other, or `None` if the budget runs out."""
    from rapidfuzz.distance import Indel  # slow to import, and only this metric needs it

    band = _NARROWEST_BAND + abs(len(a) - len(b))
    while budget.allows(max(len(a), len(b)) * (150 + min(band, len(a), len(b)) // 10)):
        if (distance := Indel.distance(a, b, score_cutoff=band)) <= band:
            return distance
        band *= 8
    return None
