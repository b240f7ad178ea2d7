"""`POST /reward/score`, and `POST /reward/batch` for OpenRLHF 0.9.0 and older."""

import asyncio
import json
import logging
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rewardbox import AsyncScorer, RewardboxError, RewardFunction, Scorer, TaskSpec
from rewardbox.plugin import describe_invalid, require
from rewardbox_openrlhf.abandoned import AbandonedWork, Reply
from rewardbox_openrlhf.rewards import OpenRlhfReward

if TYPE_CHECKING:
    from fastapi import APIRouter, Request

logger = logging.getLogger("rewardbox.openrlhf")

MAX_BODY_BYTES = 64 << 20
MAX_SAMPLES = 10_000
# Each waits for the sandbox, so there must be more of them than any machine has workers.
_THREADS = 512


class ScoreRequest(BaseModel):
    """`outputs` are responses alone. A `query`, as OpenRLHF sends it, starts with its prompt."""

    model_config = ConfigDict(defer_build=True, extra="forbid")

    outputs: list[str] | None = Field(default=None, max_length=MAX_SAMPLES)
    query: list[str] | None = Field(default=None, max_length=MAX_SAMPLES)
    prompts: list[str] = Field(default=[], max_length=MAX_SAMPLES)
    labels: list[Any] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.outputs is None) == (self.query is None):
            raise ValueError("query, outputs: give exactly one of them")
        count = len(self.query or self.outputs or [])
        if self.query is not None and len(self.prompts) != count:
            raise ValueError(
                f"prompts: expected {count}, one for each query, not {len(self.prompts)}"
            )
        if self.labels is not None and len(self.labels) != count:
            raise ValueError(
                f"labels: expected {count}, one for each sample, not {len(self.labels)}"
            )
        return self

    @property
    def prompt_of_each_output(self) -> list[str] | None:
        """One prompt stands for all the outputs. Any other number must pair up to tell anything."""
        count = len(self.outputs or [])
        prompts = self.prompts * count if len(self.prompts) == 1 else self.prompts
        return prompts if len(prompts) == count else None


def create_openrlhf_router(
    env: TaskSpec = None, scorer: Scorer | AsyncScorer | None = None, **options: Any
) -> "APIRouter":
    """Make a FastAPI router. The arguments are those of `make_openrlhf_reward_func`."""
    require("fastapi", extra="openrlhf")
    from fastapi import APIRouter, Request
    from fastapi.responses import JSONResponse, Response

    reward = OpenRlhfReward(RewardFunction(env, scorer, **options), is_shared=True)
    threads = ThreadPoolExecutor(_THREADS, "rewardbox-openrlhf")
    abandoned = AbandonedWork()
    router = APIRouter()
    body_schema = {"application/json": {"schema": ScoreRequest.model_json_schema()}}

    # The body is read by hand, to refuse a large one early and to parse it off the event loop.
    async def respond(request: Request, *, is_batch: bool) -> Response:
        # A web page can post to loopback, but not with this header.
        if "json" not in request.headers.get("content-type", "").partition(";")[0]:
            return JSONResponse({"detail": "Content-Type: expected application/json"}, 415)
        body = bytearray()
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                return JSONResponse({"detail": f"body: it is over {MAX_BODY_BYTES >> 20} MiB"}, 413)
        route = request.scope["path"]
        work = abandoned.take(route, body) or threads.submit(_answer, reward, body, is_batch)
        if await _hangs_up_before(request, work):
            abandoned.keep(route, body, work)
            return Response(status_code=408)
        status, reply = work.result()
        return Response(reply, status, media_type="application/json")

    @router.post("/reward/score", openapi_extra={"requestBody": {"content": body_schema}})
    async def score(request: Request) -> Response:
        return await respond(request, is_batch=False)

    @router.post("/reward/batch", openapi_extra={"requestBody": {"content": body_schema}})
    async def score_batch(request: Request) -> Response:
        return await respond(request, is_batch=True)

    return router


async def _hangs_up_before(request: "Request", work: Future[Reply]) -> bool:
    """Wait for the work, or until the client hangs up. Either way the work is finished."""
    # Once the body is read, the only message that is left to come is the one for a hang-up.
    hang_up = asyncio.ensure_future(request.receive())
    either: list[asyncio.Future[Any]] = [asyncio.wrap_future(work), hang_up]
    try:
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        return hang_up.done()
    finally:
        hang_up.cancel()


def _score(reward: OpenRlhfReward, request: ScoreRequest, is_batch: bool) -> dict[str, Any]:
    if request.query is None:
        prompts = request.prompt_of_each_output
        reply = reward.score_responses(request.outputs or [], request.labels, prompts)
    elif is_batch:
        reply = reward.score_queries(request.query, request.prompts, request.labels)
    else:
        reply = reward(request.query, request.prompts, request.labels)
    if is_batch:
        # Older releases pass these straight to `torch.cat`, which takes nothing in JSON.
        del reply["extra_logs"]
    return reply


def _answer(reward: OpenRlhfReward, body: bytearray, is_batch: bool) -> Reply:
    try:
        fields = json.loads(body)
        request = ScoreRequest.model_validate(fields)
        return 200, json.dumps(_score(reward, request, is_batch))
    except ValidationError as error:
        status, detail = 422, describe_invalid(error, "" if isinstance(fields, dict) else "body")
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        status, detail = 400, f"body: it is not JSON ({error})"
    except RewardboxError as error:
        status, detail = 503, str(error)
    # OpenRLHF logs a failed request only at INFO, so it is said aloud here.
    logger.error("Refused a request with %d: %r", status, detail)
    return status, json.dumps({"detail": detail})
