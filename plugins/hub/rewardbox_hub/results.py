"""Pushing results."""

import datetime
import math
import numbers
import os
from collections.abc import Mapping

from rewardbox import BatchResult, Result
from rewardbox_hub.repository import RESULTS_FOLDER, Repository


def push_results_to_hub(
    results: Mapping[str, float | Result | BatchResult | None],
    repo_id: str,
    model_name: str = "",
    *,
    private: bool = False,
    token: str | None = None,
    revision: str | None = None,
) -> str:
    """Add one evaluation to a dataset, and return the commit's hash.

    Each push is a new file, so earlier ones stay, even when two people push at once.

    Args:
        results: For each task's name, its score, its result, or a batch whose mean is taken.
        repo_id: Such as `org/leaderboard`. It is created if need be.
        model_name: The model that was evaluated.
        private: Make a new repository private, and refuse a public one.
        token: By default, that of `hf auth login`.
        revision: A branch, which is created if need be.
    """
    if not isinstance(results, Mapping) or not results:
        raise ValueError("results must map the name of at least one task to its score")
    now = datetime.datetime.now(datetime.UTC)
    shared = {"model_name": model_name, "evaluated_at": now.isoformat(timespec="seconds")}
    rows = [{**shared, "env_name": str(name), **_figures(name, r)} for name, r in results.items()]
    repository = Repository(repo_id, revision, token)
    repository.open_for_writing(private=private)
    return repository.commit(
        f"{RESULTS_FOLDER}{now:%Y%m%d-%H%M%S}-{os.urandom(4).hex()}.jsonl", rows
    )


def _figures(name: str, result: object) -> dict[str, float | None]:
    """The counts show when a mean leaves out most of its batch."""
    if isinstance(result, BatchResult):
        unscored = result.scores.count(None)
        return {"score": result.avg_score, "total": result.total, "unscored": unscored}
    result = result.score if isinstance(result, Result) else result
    if result is not None and not (isinstance(result, numbers.Real) and math.isfinite(result)):
        raise ValueError(
            f"the score of {name!r} must be a finite number or None, not {result!r:.60}"
        )
    score = None if result is None else float(result)
    return {"score": score, "total": 1, "unscored": int(score is None)}
