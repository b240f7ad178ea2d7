"""Episodes in OpenRLHF's multi-turn executor."""

import asyncio
import copy
from typing import Any

from rewardbox import RewardboxError, RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import NeutralRewards, installed_if_older, status_flags

# Older releases have no `MultiTurnAgentExecutor`.
if version := installed_if_older("openrlhf", "0.9.1"):
    raise RewardboxError(
        f"episodes need OpenRLHF 0.9.1 or newer, and this is {version}. "
        'Run: pip install "openrlhf>=0.9.1". The reward server and reward_func work as they are.'
    )

import torch
from openrlhf.utils.agent import AgentExecutorBase, AgentInstanceBase, MultiTurnAgentExecutor

_MARK = "REWARDBOX-REPLY"


class EpisodeExecutor(AgentExecutorBase):
    """The base of an agent file's `AgentExecutor`. Each label holds or names its task.

    Args:
        env: One task; a set, from which each label picks; or `None`.
        scorer: Where and how to score. By default, locally.
        max_steps: As for `Episode`.
        safe_mode: As for `Episode`.
        options: As for `RewardFunction`, such as `timeout=`, `log_dir=` and `unscored_reward=`.
    """

    def __init__(
        self,
        env: TaskSpec = None,
        scorer: Scorer | None = None,
        *,
        max_steps: int | None = None,
        safe_mode: bool = True,
        **options: Any,
    ) -> None:
        self._reward = RewardFunction(env, scorer, **options)
        self._settings = {"max_steps": max_steps, "safe_mode": safe_mode}
        # One executor is given all the rollouts of a prompt, at the same time.
        self._neutral = NeutralRewards(self._reward.unscored_reward, pause=0)

    async def execute(
        self,
        prompt: str,
        label: Any,
        sampling_params: Any,
        max_length: int,
        hf_tokenizer: Any,
        llm_engine: Any,
        images: Any = None,
    ) -> dict[str, Any]:
        task = await asyncio.to_thread(self._reward.lookup.find_label, label)
        with self._neutral.expect([task], [hash(prompt)]) as pending:
            episode = await asyncio.to_thread(self._reward.start_episode, task, **self._settings)
            engine = _TurnLimit(llm_engine, sampling_params.max_tokens)
            # OpenRLHF builds its agent with no arguments, so they go in the class.
            given = {"episode": episode, "tokenizer": hf_tokenizer, "engine": engine}
            executor = MultiTurnAgentExecutor(type("Agent", (_Agent,), given))
            # It writes to these, and all the rollouts of a prompt are given the same object.
            sampling_params = copy.copy(sampling_params)
            # Releases before 0.10 have no such argument.
            pictures = {} if images is None else {"images": images}
            rollout: dict[str, Any] = await executor.execute(
                prompt, label, sampling_params, max_length, hf_tokenizer, engine, **pictures
            )
            # It adds up the turns, which would pay for stalling. It may also run out of tokens.
            result = await asyncio.to_thread(self._reward.record_episode, episode)
            pending.report([result.score])
        while not pending.is_ready():  # not in a thread, since the others need those
            await asyncio.sleep(pending.poll_seconds)
        [reward] = pending.rewards()
        logs = status_flags(result) | {"steps": float(episode.observation.step)}
        return rollout | {"reward": reward, "scores": reward, "extra_logs": logs}


class _TurnLimit:
    """An engine that holds each turn to `max_new_tokens`.

    The executor replaces that limit with all the room that is left, which one turn could use up.
    """

    def __init__(self, engine: Any, max_tokens: int | None) -> None:
        self._engine, self._max_tokens = engine, max_tokens
        self.was_cut_short = False

    async def generate(self, tokens: list[int], sampling_params: Any, **options: Any) -> Any:
        if self._max_tokens is not None:
            sampling_params.max_tokens = min(sampling_params.max_tokens, self._max_tokens)
        generated = await self._engine.generate(tokens, sampling_params, **options)
        self.was_cut_short = generated.outputs[0].finish_reason == "length"
        return generated


class _Agent(AgentInstanceBase):
    engine: _TurnLimit
    episode: Any
    tokenizer: Any

    def __init__(self) -> None:
        self._prompt = ""

    async def reset(self, states: dict[str, Any], **_: Any) -> dict[str, Any]:
        first, self._prompt = self.episode.observation, states["observation"]
        if self.episode.setup_output:
            prompt = self.episode.env.prompt
            return {"observation": states["observation"].replace(prompt, first.content, 1)}
        return states

    async def step(self, states: dict[str, Any], **_: Any) -> dict[str, Any]:
        text = await asyncio.to_thread(self.episode.reply_to, states["action_text"], self._prompt)
        done = self.episode.observation.done
        feedback = "" if done else self._as_next_message(text)
        self._prompt = feedback
        return {"rewards": torch.tensor(0.0), "environment_feedback": feedback, "done": done}

    def _as_next_message(self, text: str) -> str:
        """OpenRLHF appends feedback as it is, so the chat template is applied here."""
        if not self.tokenizer.chat_template:
            return f"\n\n{text}\n\n"
        chat = [("user", "."), ("assistant", _MARK), ("user", text)]
        whole: str = self.tokenizer.apply_chat_template(
            [{"role": role, "content": content} for role, content in chat],
            tokenize=False,
            add_generation_prompt=True,
        )
        following = whole.partition(_MARK)[2]
        if self.engine.was_cut_short:
            return following
        # The model's own tokens have ended its message.
        return following.removeprefix(self.tokenizer.eos_token or "")
