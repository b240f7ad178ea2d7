"""The translation between OpenRLHF's calls and a rewardbox reward function."""

from collections.abc import Sequence
from typing import Any

from rewardbox import AsyncScorer, RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import label_columns, status_flags
from rewardbox_openrlhf.query import response_in


def make_openrlhf_reward_func(
    env: TaskSpec = None,
    scorer: Scorer | AsyncScorer | None = None,
    *,
    unscored_reward: float = 0.0,
    **options: Any,
) -> "OpenRlhfReward":
    """Make the `reward_func` for a `.py` file that OpenRLHF loads.

    Args:
        env: One task; a set, from which each label picks; or `None`, when each label holds a task
            or names a built-in one.
        scorer: Where and how to score. By default, locally.
        unscored_reward: What an unscored sample gets, since OpenRLHF cannot take `None`.
        options: As for `RewardFunction`, such as `timeout=`, `log_dir=` and `max_unscored_rate=`.
    """
    return OpenRlhfReward(RewardFunction(env, scorer, **options), float(unscored_reward))


class OpenRlhfReward:
    def __init__(self, reward: RewardFunction, fallback: float) -> None:
        self._reward, self._fallback = reward, fallback

    def __call__(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any] | None = None
    ) -> dict[str, Any]:
        """Score queries, each of which is its prompt and a response."""
        responses = [response_in(*pair) for pair in zip(queries, prompts, strict=True)]
        reply = self.score_responses(responses, labels)
        if len(queries) != 1:
            return reply
        # OpenRLHF sends one sample at a time, and logs only plain numbers.
        logs = {name: values[0] for name, values in reply["extra_logs"].items()}
        return {"rewards": reply["rewards"][0], "scores": reply["scores"][0], "extra_logs": logs}

    def score_responses(
        self, responses: Sequence[str], labels: Sequence[Any] | None = None
    ) -> dict[str, Any]:
        rows = [label_columns(label) for label in labels or [None] * len(responses)]
        columns = {name: [row.get(name) for row in rows] for name in ("ground_truth", "task_id")}
        results = self._reward.call_with_details(responses, **columns).results
        rewards = [self._fallback if result.score is None else result.score for result in results]
        flags = [status_flags(result) for result in results]
        logs = {status: [row[status] for row in flags] for status in status_flags(None)}
        return {"rewards": rewards, "scores": rewards, "extra_logs": logs}
