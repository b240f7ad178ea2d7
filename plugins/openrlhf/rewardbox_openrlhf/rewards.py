"""The translation between OpenRLHF's calls and a rewardbox reward function."""

from collections.abc import Callable, Sequence
from typing import Any

from rewardbox import AsyncScorer, InvalidTask, RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import NeutralRewards, installed_if_older, status_flags
from rewardbox_openrlhf.query import response_in


def make_openrlhf_reward_func(
    env: TaskSpec = None, scorer: Scorer | AsyncScorer | None = None, **options: Any
) -> Callable[..., Any]:
    """Make the `reward_func` for a `.py` file, in the form that the installed OpenRLHF takes.

    Args:
        env: One task; a set, from which each label picks; or `None`, when each label holds a task
            or names a built-in one.
        scorer: Where and how to score. By default, locally.
        options: As for `RewardFunction`, such as `timeout=`, `log_dir=` and `unscored_reward=`.
    """
    reward = OpenRlhfReward(RewardFunction(env, scorer, **options))
    if installed_if_older("openrlhf", "0.9.1"):
        return _as_ray_task(reward, rewards_alone=bool(installed_if_older("openrlhf", "0.8.3")))
    return reward


def _as_ray_task(reward: "OpenRlhfReward", *, rewards_alone: bool) -> Callable[..., Any]:
    """`ray.remote` takes only a plain function, and OpenRLHF joins replies with `torch.cat`."""

    def reward_func(
        queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any] | None = None
    ) -> Any:
        import torch

        reply = reward.score_queries(queries, prompts, labels)
        rewards = torch.tensor(reply["rewards"])
        if rewards_alone:
            return rewards
        logs = {name: torch.tensor(values) for name, values in reply["extra_logs"].items()}
        return {"rewards": rewards, "scores": rewards, "extra_logs": logs}

    return reward_func


class OpenRlhfReward:
    """With `is_shared`, calls may be for different models, and each is read by itself."""

    def __init__(self, reward: RewardFunction, *, is_shared: bool = False) -> None:
        self._is_shared = is_shared
        self._reward, self._neutral = reward, NeutralRewards(reward.unscored_reward)

    def __call__(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any] | None = None
    ) -> dict[str, Any]:
        """Score queries. The reply holds numbers for one query, and lists for more."""
        reply = self.score_queries(queries, prompts, labels)
        if len(queries) != 1:
            return reply
        # OpenRLHF sends one sample at a time, and logs only plain numbers.
        logs = {name: values[0] for name, values in reply["extra_logs"].items()}
        return {"rewards": reply["rewards"][0], "scores": reply["scores"][0], "extra_logs": logs}

    def score_queries(
        self, queries: Sequence[str], prompts: Sequence[str], labels: Sequence[Any] | None = None
    ) -> dict[str, Any]:
        """Score queries, each of which is its prompt and a response. The reply holds lists."""
        responses = [response_in(*pair) for pair in zip(queries, prompts, strict=True)]
        return self.score_responses(responses, labels, prompts)

    def score_responses(
        self,
        responses: Sequence[str | None],
        labels: Sequence[Any] | None,
        prompts: Sequence[str] | None,
    ) -> dict[str, Any]:
        """A response is `None` if its query does not start with its prompt."""
        tasks = [*map(self._reward.lookup.find_label, labels or [None] * len(responses))]
        mismatch = InvalidTask("the query does not start with its prompt")
        judged = [
            found._replace(task=mismatch) if response is None else found
            for found, response in zip(tasks, responses, strict=True)
        ]
        groups = [hash(prompt) for prompt in prompts or [""] * len(tasks)]
        template = self._reward.template.afresh() if self._is_shared else self._reward.template
        with self._neutral.expect(tasks, groups) as pending:
            batch = self._reward.run_batch(judged, template.read_all(responses, prompts))
            pending.report(batch.scores)
        pending.wait()
        rewards = pending.rewards()
        flags = [status_flags(result) for result in batch.results]
        logs = {status: [row[status] for row in flags] for status in status_flags(None)}
        return {"rewards": rewards, "scores": rewards, "extra_logs": logs}
