"""What adapters for trainers have in common."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from rewardbox.environment import TaskOrError
from rewardbox.episodes.episode import Episode
from rewardbox.records import BatchResult, Result, Status
from rewardbox.replies.messages import as_chat
from rewardbox.rewards.function import AsyncRewardFunction, RewardFunction
from rewardbox.scoring.scorer import Scorer
from rewardbox.tasks.lookup.found import Found
from rewardbox.tasks.rows.columns import Row

_CONTROL_TOKEN = re.compile(r"<(?=[|\uff5c]|/?(?:s|[be]os|\w{1,9}_of_turn|tool_\w{1,9})>)")
_SCORER_KEYS = (
    "mode",
    "api_url",
    "api_key",
    "address",
    "deadline",
    "workers",
    "isolation",
    "retries",
)


class _FoundEpisode(Episode):
    """An episode that knows how its task was found, for the run log."""

    found: Found


def reward_from_config(config: Mapping[str, Any]) -> RewardFunction:
    """A reward from one flat mapping, such as a trainer's YAML gives.

    It may hold the arguments of `Scorer` and of `RewardFunction`, and overrides.

    >>> reward_from_config({"env": "two_sum", "workers": 1, "timeout": 2}).__name__
    'rewardbox_two_sum'
    """
    return RewardFunction(**_with_scorer(config))


def async_reward_from_config(config: Mapping[str, Any]) -> AsyncRewardFunction:
    """A reward to be awaited, from the mapping that `reward_from_config` takes."""
    return AsyncRewardFunction(**_with_scorer(config))


def _with_scorer(config: Mapping[str, Any]) -> dict[str, Any]:
    options = dict(config)
    scorer = Scorer(**{key: options.pop(key) for key in _SCORER_KEYS if key in options})
    return dict(scorer=scorer, **options)


def labelled_task(
    reward: RewardFunction, label: object, columns: Row | None = None, name: str | None = None
) -> TaskOrError:
    """The task that `reward.lookup.find_label` finds, without the way to it."""
    return reward.lookup.find_label(label, columns, name).task


def start_episode(reward: RewardFunction, task: Found | TaskOrError, **options: Any) -> Episode:
    """An episode on the reward's scorer. For a broken task, one that is over and unscored."""
    found = reward.lookup.identify(task)
    options.setdefault("starts_in_reasoning", reward.starts_in_reasoning)
    episode = _FoundEpisode(found.task, reward.scorer, **options)
    episode.found = found
    return episode


def opening_chat(episode: Episode, chat: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A dataset's prompt, whose last message goes on with what the episode's set-up printed."""
    messages = [dict(message) for message in chat]
    if output := (episode.observation.metadata or {}).get("setup_output"):
        messages[-1]["content"] += f"\n\n{output.rstrip()}"
    return messages


def reply_to(episode: Episode, text: str, *, starts_in_reasoning: bool | None = None) -> str:
    """Step with what a model wrote, and give text that is safe to put in its chat.

    `starts_in_reasoning` takes the place of the episode's own for this step. It is False for the
    argument of a tool call.
    """
    if episode.observation.done:
        return "The episode is over."
    reply = text if starts_in_reasoning is None else as_chat(text, starts_in_reasoning)
    seen = episode.step(reply)
    ending = "\nThe episode is over." if seen.done else ""
    # What an answer printed must not become the chat's own control tokens.
    return _CONTROL_TOKEN.sub("< ", seen.content.rstrip() or "It printed nothing.") + ending


def record_episode(reward: RewardFunction, episode: Episode) -> Result:
    """The episode's result, which goes in the reward's log and its watch on unscored samples."""
    task = episode.found if isinstance(episode, _FoundEpisode) else episode.env
    steps = episode.trajectory.steps
    last_action = steps[-1][1].content if steps else ""
    return record_result(reward, task, last_action, episode.result())


def record_result(
    reward: RewardFunction,
    task: Found | TaskOrError,
    completion: str,
    result: Result,
    step: Any = None,
) -> Result:
    """Put a result that another process has found in the reward's log and its watch."""
    reward.record([task], [completion], BatchResult(results=[result]), step)
    return result


def status_flags(result: Result | None) -> dict[str, float]:
    """1 for the result's status and 0 for the others. Trainers need the same keys every time."""
    return {
        status: float(result is not None and result.status == status) for status in get_args(Status)
    }
