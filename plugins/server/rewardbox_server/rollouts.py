"""Playing a task against an OpenAI-compatible endpoint."""

import asyncio
import os
from typing import Any, NamedTuple

import httpx

from rewardbox import Environment, Episode, InvalidTask, MultiTurnEnvironment, Result, Scorer
from rewardbox.plugin import Retries, TryAgain, reply_to
from rewardbox_server.connections import http_client
from rewardbox_server.messages import Rollout, RolloutRequest
from rewardbox_server.retry_after import retry_after

_REASONING_FIELDS = ("reasoning_content", "reasoning")
_PASSING_STATUSES = {408, 409, 425, 429, 500, 502, 503, 504}
_FIRST_PAUSE, _LONGEST_PAUSE, _LONGEST_WAIT = 0.5, 30.0, 300.0
_NO_DEADLINE = 1e9  # each try has its own timeout, and `_Patience` bounds the tries


class _Reply(NamedTuple):
    text: str
    has_reasoning_apart: bool


class EndpointFailed(Exception):
    pass


class StillLimited(EndpointFailed):
    """The endpoint's rate limit has outlasted a request's patience."""


class _Patience:
    """Decides how long one request waits after each failure, and when it gives up."""

    def __init__(self, max_retries: int) -> None:
        self._max_retries, self._failures = max_retries, 0
        self._pause, self._waited = _FIRST_PAUSE, 0.0

    def after_failure(self, cause: str) -> Exception:
        """What to raise. A wrong address fails in this way, so there are only a few tries."""
        self._failures += 1
        if self._failures > self._max_retries:
            return EndpointFailed(cause)
        return self._again(cause, min(_FIRST_PAUSE * 2 ** (self._failures - 1), 10))

    def after_limit(self, cause: str, asked: float) -> Exception:
        """What to raise when the endpoint is there, and has asked for a wait."""
        if not self._max_retries:
            return EndpointFailed(cause)
        # The pause grows even if the waits asked for stay short, since refusals use up a limit too.
        wait = max(asked, self._pause)
        if self._waited + wait > _LONGEST_WAIT:
            return StillLimited(
                f"its rate limit outlasts the {_LONGEST_WAIT:g} s that a request may wait "
                f"({self._waited:.0f} s so far, and {wait:,.0f} s to come). "
                f"Lower --concurrency, or try later: {cause}"
            )
        self._pause, self._waited = min(2 * self._pause, _LONGEST_PAUSE), self._waited + wait
        return self._again(cause, wait)

    def _again(self, cause: str, wait: float) -> TryAgain:
        # Unless it is told `busy`, `Retries` gives up by its own clock, whatever `max_retries` is.
        return TryAgain(cause, busy=True, after=wait)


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
            messages.append({"role": "assistant", "content": reply.text})
            is_open = False if reply.has_reasoning_apart else None
            text = await asyncio.to_thread(
                reply_to, episode, reply.text, starts_in_reasoning=is_open
            )
    except EndpointFailed as failure:
        cause = f"{request.client_config.base_url} gave no completion: {failure}"
        why: Any = "rate_limit" if isinstance(failure, StillLimited) else "failure"
        return Rollout(messages=messages, result=Result.unscored(cause), stopped_by=why)
    return Rollout(messages=messages, result=await asyncio.to_thread(episode.result))


async def _complete(
    messages: list[Any], request: RolloutRequest, http: httpx.AsyncClient
) -> _Reply:
    config = request.client_config
    key = os.environ.get(config.api_key_var or "", "").strip()
    body = {**request.sampling_args, "model": request.model, "messages": messages, "stream": False}
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    patience = _Patience(config.max_retries)

    async def attempt() -> _Reply:
        try:
            response = await http.post(
                "chat/completions", json=body, headers=headers, timeout=config.timeout
            )
        except httpx.HTTPError as error:
            # Its message may quote a header.
            raise patience.after_failure(type(error).__name__) from None
        except ValueError as error:
            raise EndpointFailed(f"the request cannot be sent ({type(error).__name__})") from None
        if response.is_success:
            return _content(response)
        said = response.text.replace(key, "KEY") if key else response.text
        cause = f"{response.status_code} {said[:200]!r}"
        # OpenAI also sends 429 for an account that has no credit, which no wait mends.
        if response.status_code not in _PASSING_STATUSES or "insufficient_quota" in response.text:
            raise EndpointFailed(cause)
        asked = retry_after(response.headers)
        if response.status_code == 429 or asked is not None:
            raise patience.after_limit(cause, asked or 0.0)
        raise patience.after_failure(cause)

    return await Retries(_NO_DEADLINE).run(attempt)


def _content(response: httpx.Response) -> _Reply:
    try:
        message = response.json()["choices"][0]["message"]
        content = message["content"] or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        said = [part for part in parts if part.get("type") not in ("reasoning", "thinking")]
        is_apart = len(said) < len(parts) or any(map(message.get, _REASONING_FIELDS))
        return _Reply("".join(part.get("text") or "" for part in said), is_apart)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise EndpointFailed(f"that is no chat completion ({type(error).__name__})") from None
