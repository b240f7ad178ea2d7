"""How like the true change a predicted one is, from 0 to 1."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity import token_distance
from rewardbox_envs.patch.similarity.blend import blend
from rewardbox_envs.patch.similarity.matching import Opcode, hunks, ratio

Files = Mapping[str, str]
MetricName = Literal["lines", "swe_rl", "tokens", "blend"]
Metric = Callable[[Files, Files, Files, Budget], float]
"""Takes the files before, as predicted, and as they truly became. A missing file is empty."""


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
        if not budget.allows(token_distance.TO_TOKENISE_A_CHARACTER * sum(map(len, texts))):
            return 0.0
        old, ours, theirs = token_distance.tokenised(texts)
        pairs = [(old, theirs), (old, ours), (ours, theirs)]
        found = (token_distance.distance(*pair, budget) for pair in pairs)
        distances = [distance for distance in found if distance is not None]
        if len(distances) < len(pairs):  # so the file counts as sharing nothing
            distances = [len(old) + len(theirs), len(old) + len(ours)]
            distances.append(sum(distances))
        made, apart = made + distances[0] + distances[1], apart + distances[2]
    return 1 - apart / made if made else 0.0


METRICS: dict[str, Metric] = {"lines": lines, "swe_rl": swe_rl, "tokens": tokens, "blend": blend}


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
