"""One rollout in SkyRL, as an episode of `generator.max_turns` steps."""

import asyncio
import threading
import warnings
from collections.abc import Mapping
from typing import Any

from skyrl_gym.envs.base_text_env import BaseTextEnv

from rewardbox import Environment, Result, RewardFunction
from rewardbox.plugin import NeutralRewards, status_flags

Chat = list[dict[str, Any]]

# SkyRL steps all of its environments in 32 threads, and those that are waited for need some.
_waiting_threads = threading.Semaphore(16)


class RewardboxEnv(BaseTextEnv):
    reward: RewardFunction
    neutral: NeutralRewards
    safe_mode: bool

    def __init__(self, env_config: Any = None, extras: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        if env_config:
            raise ValueError("give the environment's options to register_with_skyrl")
        self._row = dict(extras or {})
        self.max_turns = self._row.pop("max_turns", 1)
        self._result: Result | None = None
        self._paid = 0.0
        self._pending = self.neutral.expect([], [])

    def init(self, prompt: Chat) -> tuple[Chat, dict[str, Any]]:
        """The work starts here, since SkyRL builds an environment on its event loop."""
        row = dict(self._row)
        # Its own datasets have `reward_spec`, and those made for verl have `reward_model`.
        spec = row.pop("reward_spec", None) or row.pop("reward_model", None) or {}
        info = row.pop("extra_info", None) or {}
        found = self.reward.lookup.find_label(spec.get("ground_truth"), {**info, **row})
        options = {"max_steps": self.max_turns, "safe_mode": self.safe_mode}
        self._pending = self.neutral.expect([found], [hash(repr(prompt))])
        self._episode = self.reward.start_episode(found, **options)
        return self._episode.opening_chat(prompt), {}

    def step(self, action: str) -> dict[str, Any]:
        feedback = self._episode.reply_to(action)
        done, task = self._episode.observation.done, self._episode.env
        if done:
            due = self._final_reward()
        else:
            # SkyRL may end a rollout without another step. That must not beat giving no answer.
            assert isinstance(task, Environment)
            due = task.no_answer("").score or 0.0
        reward, self._paid = due - self._paid, due  # SkyRL adds up the turns
        observations = [] if done else [{"role": "user", "content": feedback}]
        return {"observations": observations, "reward": reward, "done": done, "metadata": {}}

    def close(self) -> None:
        if self._result is None:
            self._pending.report([self._paid])
            warnings.warn(
                "SkyRL ended an episode early, so it is paid as if it gave no answer. "
                "Set generator.batched=false, and raise generator.max_input_length.",
                stacklevel=1,
            )

    def get_metrics(self) -> dict[str, float]:
        """SkyRL ends a rollout that outgrows its context, and that one is `cut_short`."""
        progress = {"steps": self._episode.observation.step, "cut_short": self._result is None}
        return status_flags(self._result) | {name: float(n) for name, n in progress.items()}

    def _final_reward(self) -> float:
        with self._pending as pending:
            self._result = self.reward.record_episode(self._episode)
            pending.report([self._result.score])
        if not pending.is_ready() and not _is_on_event_loop() and _waiting_threads.acquire(False):
            try:
                pending.wait()
            finally:
                _waiting_threads.release()
        return pending.rewards()[0]


def _is_on_event_loop() -> bool:
    """With `max_env_workers=0` a step is, and no other rollout can go on until it returns."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
