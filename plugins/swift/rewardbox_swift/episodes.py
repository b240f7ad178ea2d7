"""Episodes for `--multi_turn_scheduler`."""

import asyncio
from typing import Any

from swift.rollout.multi_turn import MultiTurnScheduler

from rewardbox import Episode, RewardFunction
from rewardbox.plugin import ForeignRow
from rewardbox_swift.rewards import episode_key, prompt_in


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
            return self._ending({})  # the row is for another reward
        reply = choice.message.content
        feedback = await asyncio.to_thread(episode.reply_to, reply)
        if not episode.observation.done and not self.check_finished(request, choice, turn):
            self._feedback[request.uuid] = feedback
            return {"done": False}
        del self._episodes[request.uuid]
        result = await asyncio.to_thread(episode.result)
        return self._ending({"reply": episode.last_action, "result": result.model_dump_json()})

    def step(self, request: Any, choice: Any, turn: int) -> dict[str, Any]:
        request.messages.append({"role": "user", "content": self._feedback.pop(request.uuid)})
        return {"infer_request": request}

    def _ending(self, played: dict[str, Any]) -> dict[str, Any]:
        return {"done": True, "rollout_infos": {episode_key(self._reward): played}}

    def _start(self, request: Any) -> None:
        found = self._reward.find_task({"prompt": prompt_in(request.messages), **request.data_dict})
        if not isinstance(found.task, ForeignRow):
            options = {"max_steps": self.max_turns, "safe_mode": self._safe_mode}
            episode = self._episodes[request.uuid] = self._reward.start_episode(found, **options)
            request.messages[:] = episode.opening_chat(request.messages)
