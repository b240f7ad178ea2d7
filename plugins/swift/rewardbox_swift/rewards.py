"""The translation between ms-swift's calls and a rewardbox reward function."""

from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from rewardbox import Result, RewardboxError, RewardFunction
from rewardbox.plugin import Found, SplitBatch, status_flags

# What ms-swift passes besides the dataset's columns.
NOT_COLUMNS = {
    "add_eos",
    "finish_reason",
    "is_truncated",
    "messages",
    "prompt_id",
    "request_id",
    "response_token_ids",
    "rollout_infos",
    "trainer_state",
    "trajectory_inputs",
}
_MOST_FLAGS = 16_384  # there may be no callback


class SwiftReward:
    """`flags` holds those of each result, until the callback takes them."""

    def __init__(self, reward: RewardFunction) -> None:
        self._reward = reward
        self.flags: deque[dict[str, float]] = deque(maxlen=_MOST_FLAGS)

    def __call__(self, completions: Sequence[str], **kwargs: Any) -> list[float | None]:
        reward, state = self._reward, kwargs.get("trainer_state")
        step = getattr(state, "global_step", None)
        with SplitBatch(
            reward.__name__, reward.unscored_reward, step=step, in_every_process=state is not None
        ) as split:
            prompts = [prompt_in(chat) for chat in kwargs["messages"]]
            columns = {name: values for name, values in kwargs.items() if name not in NOT_COLUMNS}
            found = reward.find_rows(len(completions), {"prompt": prompts, **columns})
            ours, key = reward.ours_among(found, prompts), episode_key(reward)
            played = [(infos or {}).get(key) for infos in ours.of(kwargs["rollout_infos"])]
            if any(episode is not None for episode in played):
                pairs = zip(ours.found, played, strict=True)
                results = [self._result_of(task, episode, step) for task, episode in pairs]
            else:
                results = reward.run_batch(ours.found, ours.of(completions), step=step).results
            self.flags.extend(map(status_flags, results))
            scores = [result.score for result in results]
            # ms-swift counts `None` as 0. Rows whose prompts are alike share a `prompt_id`.
            return ours.spread(split.fill(ours.found, ours.of(kwargs["prompt_id"]), scores))

    def _result_of(self, task: Found, played: Mapping[str, Any] | None, step: Any) -> Result:
        if not played:
            raise RewardboxError(
                "the scheduler was not given this row's columns, so it played no episode. "
                "With a rollout server, pass --vllm_server_pass_dataset true."
            )
        result = Result.model_validate_json(played["result"])
        return self._reward.record(task, played["reply"], result, step)


def episode_key(reward: RewardFunction) -> str:
    """Where in `rollout_infos` this reward's scheduler leaves the last reply and the result."""
    return f"{reward.__name__}_episode"


def prompt_in(chat: Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The messages before the model's first. ms-swift has moved a row's question into them."""
    roles = [message["role"] for message in chat]
    return list(chat[: roles.index("assistant")] if "assistant" in roles else chat)
