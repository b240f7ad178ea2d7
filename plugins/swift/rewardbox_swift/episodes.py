"""Episodes for `--multi_turn_scheduler`."""

import asyncio
from typing import Any

from swift.rollout.multi_turn import MultiTurnScheduler

from rewardbox import Environment, Episode, RewardboxError, RewardFunction
from rewardbox.plugin import ForeignRow, opening_chat, reply_to, start_episode
from rewardbox_swift.rewards import PLAYED, prompt_in


class EpisodeScheduler(MultiTurnScheduler):
    """Plays each episode, and leaves its result for the reward, which may be in another process.

    ms-swift's own scheduler for environments adds up the turns, and cannot leave one unscored.
    """

    def __init__(self, reward: RewardFunction, safe_mode: bool, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._reward, self._safe_mode = reward, safe_mode
        self._episodes: dict[str, Episode] = {}
        self._feedback: dict[str, str] = {}

    async def on_trajectory_start(self, requests: list[Any]) -> None:
        await asyncio.gather(*(asyncio.to_thread(self._start, request) for request in requests))

    async def on_turn_end(self, request: Any, choice: Any, turn: int) -> dict[str, Any]:
        episode = self._episodes.get(request.uuid)
        if episode is None:
            return {"done": True}  # the row is for another reward
        reply = choice.message.content
        feedback = await asyncio.to_thread(reply_to, episode, reply)
        if not episode.observation.done and not self.check_finished(request, choice, turn):
            self._feedback[request.uuid] = feedback
            return {"done": False}
        del self._episodes[request.uuid]
        result = await asyncio.to_thread(episode.result)
        played = {"reply": reply, "result": result.model_dump_json()}
        return {"done": True, "rollout_infos": {PLAYED: played}}

    def step(self, request: Any, choice: Any, turn: int) -> dict[str, Any]:
        request.messages.append({"role": "user", "content": self._feedback.pop(request.uuid)})
        return {"infer_request": request}

    def _start(self, request: Any) -> None:
        if not request.data_dict and not isinstance(self._reward.lookup.given, Environment):
            raise RewardboxError(
                "the scheduler was given none of the dataset's columns, so it cannot find the "
                "task. Pass --vllm_server_pass_dataset true."
            )
        found = self._reward.find_task({"prompt": prompt_in(request.messages), **request.data_dict})
        if not isinstance(found.task, ForeignRow):
            options = {"max_steps": self.max_turns, "safe_mode": self._safe_mode}
            episode = self._episodes[request.uuid] = start_episode(self._reward, found, **options)
            request.messages[:] = opening_chat(episode, request.messages)
