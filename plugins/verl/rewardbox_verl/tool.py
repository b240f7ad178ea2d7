"""Episodes in verl's tool agent loop."""

import asyncio
import weakref
from typing import Any

from rewardbox import Episode, RewardboxError
from rewardbox.plugin import installed_if_older, reward_from_config
from rewardbox_verl.rewards import EPISODE_RESULT

# Older releases lack these classes, or drop what a tool leaves for the reward function.
if version := installed_if_older("verl", "0.7.1"):
    raise RewardboxError(
        f"episodes need verl 0.7.1 or newer, and this is {version}. "
        'Run: pip install "verl>=0.7.1". compute_score works as it is.'
    )

from verl.tools.base_tool import BaseTool
from verl.tools.schemas import OpenAIFunctionToolSchema, ToolResponse

_SCHEMA = {
    "name": "submit",
    "description": "Run your code or your answer, and see what happens. The last one counts.",
    "parameters": {
        "type": "object",
        "properties": {
            "answer": {
                "type": "string",
                "description": "The code, or the answer in the form that the task asks for.",
            }
        },
        "required": ["answer"],
    },
}


class SubmitTool(BaseTool):
    """Its config may hold `max_steps`, `safe_mode`, `env`, `workers`, `isolation` and overrides.

    verl creates and releases a tool on every call, and never says that a rollout has ended. So an
    episode is kept beside its rollout's data, and each call leaves the result so far in that.
    """

    def __init__(self, config: dict[str, Any], tool_schema: Any = None) -> None:
        schema = {"type": "function", "function": _SCHEMA}
        super().__init__(config, tool_schema or OpenAIFunctionToolSchema.model_validate(schema))
        options = {name: value for name, value in config.items() if name != "type"}
        self._settings = {k: options.pop(k) for k in {"max_steps", "safe_mode"} & {*options}}
        self._reward = reward_from_config(options)
        self._rollouts: weakref.WeakKeyDictionary[Any, tuple[asyncio.Lock, list[Episode]]] = (
            weakref.WeakKeyDictionary()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.config, self.tool_schema)

    async def execute(
        self, instance_id: str, parameters: dict[str, Any], **kwargs: Any
    ) -> tuple[Any, float, dict[str, Any]]:
        rollout = kwargs["agent_data"]
        turn, started = self._rollouts.setdefault(rollout, (asyncio.Lock(), []))
        answer = parameters.get("answer") if isinstance(parameters, dict) else None
        async with turn:  # one message may hold several calls
            text, reward = await asyncio.to_thread(self._step, rollout, started, str(answer or ""))
        return ToolResponse(text=text), reward, {}

    def _step(self, rollout: Any, started: list[Episode], answer: str) -> tuple[str, float]:
        output = ""
        if not started:
            given = (rollout.tools_kwargs.get(self.name) or {}).get("create_kwargs") or {}
            task = self._reward.lookup.find_label(given.get("task"))
            started.append(self._reward.start_episode(task, **self._settings))
            output = started[0].setup_output
        [episode] = started
        taken = episode.observation.step
        text = output + episode.submit(answer)
        rollout.extra_fields[EPISODE_RESULT] = episode.result().model_dump_json()
        return text, sum(filter(None, episode.trajectory.step_rewards[taken:]), 0.0)
