"""The formula."""

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.similarity.blend import readings
from rewardbox_envs.patch.similarity.blend.changes import Rivals, tokens_in
from rewardbox_envs.patch.similarity.blend.exactness import tally
from rewardbox_envs.patch.similarity.blend.readings import Files
from rewardbox_envs.patch.similarity.blend.resemblance import Bags, resemblance
from rewardbox_envs.patch.similarity.code import syntax

# They add up to under 0.8, so one wrong token costs a fifth, however long the change is.
_FOR_EXACTNESS, _FOR_PHRASES, _FOR_NAMES = 0.5, 0.25, 0.04
# A right fix may be nothing like the real one, and should still rank above code that cannot run.
_FOR_ANY_CHANGE = 0.001
# Not 0, so that a slip in a good edit still ranks above an edit that tries nothing.
_SHARE_IF_BROKEN = 0.1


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
        score = _likeness(rivals, [file.bags for file in files.values()], budget)
    if score and any(
        syntax.is_broken(file.grammar, *(each.get(path, "") for each in (predicted, before, true)))
        for path, file in files.items()
        if file.grammar
    ):
        score *= _SHARE_IF_BROKEN
    return score


def _likeness(files: list[Rivals], real_bags: list[list[Bags]], budget: Budget) -> float:
    if not any(file.made for file in files):
        return 0.0
    share = tally(files, budget).share
    phrases, names = resemblance(files, real_bags, budget, default=share)
    # Any `if` has the marks of any other, so those earn only as far as the words are the real ones.
    exactness = share * min(2 * phrases, 1)
    return (
        _FOR_ANY_CHANGE + _FOR_EXACTNESS * exactness + _FOR_PHRASES * phrases + _FOR_NAMES * names
    )
