"""The formula."""

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity.blend import readings
from rewardbox_envs.patch.similarity.blend.changes import Rivals, tokens_in
from rewardbox_envs.patch.similarity.blend.exactness import tally
from rewardbox_envs.patch.similarity.blend.readings import Files
from rewardbox_envs.patch.similarity.blend.resemblance import resemblance
from rewardbox_envs.patch.similarity.code import syntax

# They add up to 0.8, so one wrong token costs a fifth, however long the change is.
_FOR_EXACTNESS, _FOR_PHRASES, _FOR_NAMES, _FOR_PLACES = 0.5, 0.22, 0.07, 0.01
# Not 0, so that a slip in a good edit still ranks above an edit that tries nothing.
_SHARE_FOR_BROKEN_SYNTAX = 0.1


def blend(before: Files, predicted: Files, true: Files, budget: Budget) -> float:
    """1 for the real code, and up to 0.8 for making its edits and writing its words nearby."""
    files = readings.of_files(before, true, predicted)
    versions = {p: file.old.read(predicted.get(p, ""), budget) for p, file in files.items()}
    if budget.ran_out:
        return 0.0
    if all(tokens_in(versions[path]) == tokens_in(file.real) for path, file in files.items()):
        score = 1.0
    else:
        rivals = [
            Rivals(file.old.statements, file.old.changes_to(versions[path], budget), file.changes)
            for path, file in files.items()
        ]
        score = _likeness(rivals, budget)
    if score and any(
        _is_broken(file.grammar, *(version.get(path, "") for version in (before, predicted, true)))
        for path, file in files.items()
        if file.grammar
    ):
        score *= _SHARE_FOR_BROKEN_SYNTAX
    return score


def _is_broken(grammar: str, before: str, predicted: str, true: str) -> bool:
    """An answer need not parse where the real change does not."""
    return not syntax.parses(grammar, predicted, before) and syntax.parses(grammar, true, before)


def _likeness(files: list[Rivals], budget: Budget) -> float:
    edits = tally(files, budget)
    phrases, names, places = resemblance(files, budget, default=edits.share)
    # An answer with none of the real words, and with edits of its own, met tokens only by chance.
    exactness = 0.0 if edits.extra and not names else edits.share
    return (
        _FOR_EXACTNESS * exactness
        + _FOR_PHRASES * phrases
        + _FOR_NAMES * names
        + _FOR_PLACES * places
    )
