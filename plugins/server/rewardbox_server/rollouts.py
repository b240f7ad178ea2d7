"""Playing a task against an OpenAI-compatible endpoint."""

import asyncio
import os
from typing import Any

import httpx

from rewardbox import Environment, Episode, InvalidTask, MultiTurnEnvironment, Result, Scorer
from rewardbox.plugin import reply_to
from rewardbox_server.connections import http_client
from rewardbox_server.messages import Rollout, RolloutRequest

NO_COMPLETION = "gave no completion"

_PASSING_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504}


class EndpointFailed(Exception):
    pass


async def roll_out(
    env: Environment | InvalidTask, request: RolloutRequest, scorer: Scorer
) -> list[Rollout]:
    """A failure of the endpoint is `unscored`, like any other that is not the model's."""
    async with http_client(request.client_config.base_url) as http:
        plays = [_play(env, request, scorer, http) for _ in range(request.count)]
        return await asyncio.gather(*plays)


async def _play(
    env: Environment | InvalidTask, request: RolloutRequest, scorer: Scorer, http: httpx.AsyncClient
) -> Rollout:
    steps = request.max_steps or (None if isinstance(env, MultiTurnEnvironment) else 1)
    episode = await asyncio.to_thread(Episode, env, scorer, max_steps=steps)
    messages, text = [], episode.observation.content
    try:
        while not episode.observation.done:
            messages.append({"role": "user", "content": text})
            reply = await _complete(messages, request, http)
            messages.append({"role": "assistant", "content": reply})
            text = await asyncio.to_thread(reply_to, episode, reply)
    except EndpointFailed as failure:
        cause = f"{request.client_config.base_url} {NO_COMPLETION}: {failure}"
        return Rollout(messages=messages, result=Result.unscored(cause))
    return Rollout(messages=messages, result=await asyncio.to_thread(episode.result))


async def _complete(messages: list[Any], request: RolloutRequest, http: httpx.AsyncClient) -> str:
    config = request.client_config
    key = os.environ.get(config.api_key_var or "", "").strip()
    body = {**request.sampling_args, "model": request.model, "messages": messages, "stream": False}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    for attempt in range(config.max_retries + 1):
        await asyncio.sleep(attempt and min(0.25 * 2**attempt, 10))
        try:
            response = await http.post(
                "chat/completions", json=body, headers=headers, timeout=config.timeout
            )
            if response.is_success:
                content = response.json()["choices"][0]["message"]["content"] or ""
                parts = [content] if isinstance(content, str) else [p.get("text") for p in content]
                return "".join(filter(None, parts))
        except httpx.HTTPError as error:
            cause = type(error).__name__  # its message may quote a header
            continue
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise EndpointFailed(f"that is no chat completion ({type(error).__name__})") from None
        said = response.text.replace(key, "KEY") if key else response.text
        cause = f"{response.status_code} {said[:200]!r}"
        if response.status_code not in _PASSING_STATUSES:
            break
    raise EndpointFailed(cause)
