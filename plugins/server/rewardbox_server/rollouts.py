"""Playing a task against an OpenAI-compatible endpoint."""

import asyncio
import os
import random
from typing import Any

import httpx

from rewardbox import AsyncScorer, Environment, Episode, Result
from rewardbox.plugin import Template
from rewardbox_server.messages import Rollout, RolloutRequest
from rewardbox_server.retry_after import retry_after
from rewardbox_server.transports.connections import http_client

_PASSING_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_WAIT = 0.5, 30.0, 300.0
_FIRST_JITTER, _MOST_JITTER = 0.05, 2.0


class EndpointFailed(Exception):
    pass


class StillLimited(EndpointFailed):
    """The endpoint's rate limit has outlasted a request's patience."""


class _Patience:
    """Waits after each failure of one request, or raises `EndpointFailed` when it gives up."""

    def __init__(self, max_retries: int) -> None:
        self._max_retries, self._failures = max_retries, 0
        self._pause, self._waited, self._jitter = _FIRST_PAUSE, 0.0, _FIRST_JITTER

    async def after_failure(self, cause: str) -> None:
        """A wrong address fails in this way, so there are only a few tries."""
        self._failures += 1
        if self._failures > self._max_retries:
            raise EndpointFailed(cause) from None
        await self._sleep(min(_FIRST_PAUSE * 2 ** (self._failures - 1), 10))

    async def after_limit(self, cause: str, asked: float) -> None:
        """The endpoint is there, and has asked for a wait."""
        if not self._max_retries:
            raise EndpointFailed(cause)
        # The pause grows even if the waits asked for stay short, since refusals use up a limit too.
        wait = max(asked, self._pause)
        if self._waited + wait > _LONGEST_WAIT:
            raise StillLimited(
                f"its rate limit outlasts the {_LONGEST_WAIT:g} s that a request may wait "
                f"({self._waited:.0f} s so far, and {wait:,.0f} s to come). "
                f"Lower --concurrency, or try later: {cause}"
            )
        self._pause, self._waited = min(2 * self._pause, _LONGEST_PAUSE), self._waited + wait
        await self._sleep(wait)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds + self._jitter * random.SystemRandom().random())
        self._jitter = min(2 * self._jitter, _MOST_JITTER)


async def roll_out(
    env: Environment, request: RolloutRequest, scorer: AsyncScorer, template: Template
) -> list[Rollout]:
    """A failure of the endpoint is `unscored`, like any other that is not the model's."""
    async with http_client(request.client_config.base_url) as http:
        plays = [_play(env, request, scorer, template, http) for _ in range(request.count)]
        return await asyncio.gather(*plays)


async def _play(
    env: Environment,
    request: RolloutRequest,
    scorer: AsyncScorer,
    template: Template,
    http: httpx.AsyncClient,
) -> Rollout:
    steps = request.max_steps or env.own_steps or 1
    episode = await asyncio.to_thread(Episode, env, scorer, max_steps=steps)
    messages, text = [], episode.observation.content
    try:
        while not episode.observation.done:
            messages.append({"role": "user", "content": text})
            reply = template.read(await _complete(messages, request, http))
            messages.append({"role": "assistant", "content": reply[-1].text})
            text = await asyncio.to_thread(episode.reply_to, reply)
    except EndpointFailed as failure:
        cause = f"{request.client_config.base_url} gave no completion: {failure}"
        why: Any = "rate_limit" if isinstance(failure, StillLimited) else "failure"
        return Rollout(messages=messages, result=Result.unscored(cause), stopped_by=why)
    return Rollout(messages=messages, result=await asyncio.to_thread(episode.result))


async def _complete(
    messages: list[Any], request: RolloutRequest, http: httpx.AsyncClient
) -> dict[str, Any]:
    """The assistant's message."""
    config = request.client_config
    key = os.environ.get(config.api_key_var or "", "").strip()
    body = {**request.sampling_args, "model": request.model, "messages": messages, "stream": False}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    patience = _Patience(config.max_retries)
    while True:
        try:
            response = await http.post(
                "chat/completions", json=body, headers=headers, timeout=config.timeout
            )
        except httpx.HTTPError as error:
            await patience.after_failure(type(error).__name__)  # its message may quote a header
            continue
        except ValueError as error:
            raise EndpointFailed(f"the request cannot be sent ({type(error).__name__})") from None
        if response.is_success:
            return _message_in(response)
        said = response.text.replace(key, "KEY") if key else response.text
        cause = f"{response.status_code} {said[:200]!r}"
        if response.status_code not in _PASSING_STATUSES or _lacks_credit(response):
            raise EndpointFailed(cause)
        asked = retry_after(response.headers)
        if response.status_code == 429 or asked is not None:
            await patience.after_limit(cause, asked or 0.0)
        else:
            await patience.after_failure(cause)


def _lacks_credit(response: httpx.Response) -> bool:
    """OpenAI also sends 429 for an account that has no credit, which no wait mends."""
    try:
        error = response.json()["error"]
        return "insufficient_quota" in (error.get("code"), error.get("type"))
    except (ValueError, LookupError, TypeError, AttributeError):
        return False


def _message_in(response: httpx.Response) -> dict[str, Any]:
    try:
        message = response.json()["choices"][0]["message"]
        if not isinstance(message["content"], str | list | None):
            raise TypeError
    except (ValueError, LookupError, TypeError) as error:
        raise EndpointFailed(f"that is no chat completion ({type(error).__name__})") from None
    return {**message, "role": "assistant"}
