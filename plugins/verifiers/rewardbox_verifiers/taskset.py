"""The translation between verifiers' rollouts and episodes."""

import asyncio
import functools
from collections.abc import Iterator
from typing import Any

import verifiers.v1 as vf
from verifiers.v1.envs.single_agent.env import SingleAgentEnvConfig

from rewardbox import (
    Environment,
    Episode,
    Result,
    RewardboxError,
    RewardFunction,
    list_environments,
    load_environment,
    load_tasks,
)
from rewardbox.plugin import status_flags

_RESULT = "rewardbox_result"


class Config(vf.TasksetConfig):
    tasks: str = ""
    """A built-in task, a task folder or a dataset. By default, the built-in tasks of code."""
    max_steps: int | None = None
    """By default 1, or a multi-turn task's own."""
    safe_mode: bool = True
    """False allows shell actions."""
    starts_in_reasoning: bool | None = None
    """Whether the chat template opens the reasoning. By default, as the replies show."""
    overrides: dict[str, Any] = {}  # noqa: RUF012 - pydantic copies it
    """Fields to replace in every task, such as `timeout`."""


class Data(vf.TaskData):
    environment: str
    max_steps: int
    safe_mode: bool
    starts_in_reasoning: bool | None = None


class RewardboxTask(vf.Task[Data]):
    def start(self) -> Episode:
        data, reward = self.data, _reward(self.data.starts_in_reasoning)
        task = reward.find_task({"environment": data.environment})
        return reward.start_episode(task, max_steps=data.max_steps, safe_mode=data.safe_mode)

    def play(self, episode: Episode, message: Any) -> str:
        reasoning = message.reasoning_content or None
        return episode.reply_to({"content": message.content, "reasoning": reasoning})

    @vf.metric
    async def status(self, trace: vf.Trace) -> dict[str, float]:
        return status_flags(await self._result(trace))

    @vf.reward
    async def score_of_episode(self, trace: vf.Trace) -> float:
        result = await self._result(trace)
        if result.score is None:  # verifiers then counts the rollout as failed, not as a 0
            raise RewardboxError(f"unscored: {result.feedback}")
        return result.score

    async def _result(self, trace: vf.Trace) -> Result:
        """Under another loop than ours, the replies that the trace holds are played now."""
        if _RESULT not in trace.info:
            episode = await asyncio.to_thread(self.start)
            for message in trace.assistant_messages[-episode.max_steps :]:
                await asyncio.to_thread(self.play, episode, message)
            await self.keep(episode, trace)
        return Result.model_validate_json(trace.info[_RESULT])

    async def keep(self, episode: Episode, trace: vf.Trace) -> None:
        reward = _reward(self.data.starts_in_reasoning)
        result = await asyncio.to_thread(reward.record_episode, episode)
        trace.info[_RESULT] = result.model_dump_json()


class RewardboxTaskset(vf.Taskset[RewardboxTask, Config]):
    def load(self) -> Iterator[RewardboxTask]:
        config = self.config
        tasks = load_tasks(config.tasks or _code_tasks(), **config.overrides).valid()
        for task_id, env in tasks.items():
            data = Data(
                id=task_id,
                name=task_id,
                prompt=Episode(env).observation.content,
                environment=env.to_json(),
                max_steps=config.max_steps or env.own_steps or 1,
                safe_mode=config.safe_mode,
                starts_in_reasoning=config.starts_in_reasoning,
            )
            yield RewardboxTask(data, config.task)


class RewardboxEnv(vf.Env[SingleAgentEnvConfig]):
    """Answers each reply with its feedback, until the episode is over."""

    async def run(self, task: Any, agents: Any) -> None:
        episode, feedback = await asyncio.to_thread(task.start), None
        async with agents.agent.interaction(task) as interaction:
            while not episode.observation.done:
                segment = await interaction.turn(feedback)
                if segment.terminated:
                    break
                # `last_reply` is stripped, which would lose the indentation of a function's body.
                reply = interaction.trace.assistant_messages[-1]
                feedback = await asyncio.to_thread(task.play, episode, reply)
            await task.keep(episode, interaction.trace)


@functools.cache
def _reward(starts_in_reasoning: bool | None) -> RewardFunction:
    # Each unscored episode is an error already.
    return RewardFunction(max_unscored_rate=1, starts_in_reasoning=starts_in_reasoning)


def _code_tasks() -> list[Environment]:
    built_in = map(load_environment, list_environments())
    return [env for env in built_in if env.task_family == "code" and not env.own_steps]
