"""The service over HTTP."""

import asyncio
import base64
import contextlib
import json
import socket
from collections.abc import Awaitable, Callable, Hashable, Iterator
from importlib import metadata
from typing import Any

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.openapi.utils import get_openapi
from fastapi.security import HTTPBearer
from pydantic.json_schema import models_json_schema
from starlette.requests import ClientDisconnect

from rewardbox_server.load import Load
from rewardbox_server.messages import (
    CLIENT_HEADER,
    HTTP_STATUSES,
    MAX_BODY_BYTES,
    METHODS,
    Nothing,
    Problem,
    ServerError,
    as_problem,
)
from rewardbox_server.service import Service
from rewardbox_server.transports.connections import is_loopback

_SCHEMAS = "#/components/schemas/{model}"
# verl tries a request again after this status only. After any other, the case counts as failed.
_RUN_CODE_TRY_AGAIN = 504
_SILENT_SECONDS, _UPLOAD_SECONDS = 10, 300


class HttpServer(uvicorn.Server):
    def __init__(self, service: Service, listener: socket.socket) -> None:
        options: dict[str, Any] = {"log_level": "warning", "access_log": False, "lifespan": "off"}
        options |= {"proxy_headers": False, "timeout_graceful_shutdown": 10, "backlog": 4096}
        super().__init__(uvicorn.Config(create_app(service), **options))
        self._listener = listener

    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # both transports must drain first

    async def listen(self) -> None:
        await self.serve([self._listener])

    def stop(self) -> None:
        self.should_exit = True


def create_app(service: Service) -> FastAPI:
    # The pages of docs would load scripts from another host.
    version = metadata.version("rewardbox")
    app = FastAPI(title="rewardbox", version=version, docs_url=None, redoc_url=None)
    refusals: Any = {status: {"model": Problem} for status in HTTP_STATUSES.values()}
    other_replies: Any = {
        "health": {503: {"model": METHODS["health"].reply}},
        "run_code": refusals | {_RUN_CODE_TRY_AGAIN: {"model": Problem}},
    }
    with_key = [Depends(HTTPBearer(auto_error=False))] if service.needs_key else []

    for name, method in METHODS.items():
        schema = {"$ref": _SCHEMAS.format(model=method.request.__name__)}
        body = {"required": True, "content": {"application/json": {"schema": schema}}}
        app.add_api_route(
            method.path,
            _endpoint(service, name),
            methods=["GET" if method.request is Nothing else "POST"],
            name=name,
            response_model=method.reply,
            responses=other_replies.get(name, refusals),
            dependencies=[] if name == "health" else with_key,
            openapi_extra=None if method.request is Nothing else {"requestBody": body},
        )

    @app.get("/metrics", response_class=Response, responses=refusals, dependencies=with_key)
    async def metrics(request: Request) -> Response:
        _check_caller(service, request)
        return Response(service.metrics.page(), media_type=service.metrics.content_type)

    @app.exception_handler(ServerError)
    async def refuse(request: Request, error: ServerError) -> Response:
        headers = {"Retry-After": "1"} if error.retryable else {}
        if error.type == "unauthorized":
            headers["WWW-Authenticate"] = "Bearer"
        if error.type == "too_slow":
            headers["Connection"] = "close"
        if error.retryable and request.scope["path"] == METHODS["run_code"].path:
            return _json(as_problem(error), _RUN_CODE_TRY_AGAIN, headers)
        return _json(as_problem(error), HTTP_STATUSES[error.type], headers)

    @app.exception_handler(404)
    async def no_such_path(request: Request, _: Exception) -> Response:
        return await refuse(request, ServerError("not_found", "there is no such path"))

    # Bodies are read by hand, so FastAPI does not know their schemas.
    requests: Any = [(method.request, "validation") for method in METHODS.values()]
    app.openapi_schema = get_openapi(title=app.title, version=version, routes=app.routes)
    definitions = models_json_schema(requests, ref_template=_SCHEMAS)[1]["$defs"]
    app.openapi_schema["components"]["schemas"] |= definitions
    app.openapi = lambda: app.openapi_schema or {}  # type: ignore[method-assign]
    return app


def _endpoint(service: Service, name: str) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        if name != "health":
            _check_caller(service, request)
        if request.method == "GET":
            reply = await service.call(name, {}, 0, _client_of(request))
            return _json(reply, 200 if reply.get("status", "ok") == "ok" else 503)
        body, size = await _read_body(request, service.load)
        call = asyncio.ensure_future(service.call(name, body, size, _client_of(request)))
        hang_up = asyncio.ensure_future(request.receive())
        hang_up.add_done_callback(lambda _: call.cancel())
        try:
            await asyncio.wait([call])
        finally:
            hang_up.cancel()
        if call.cancelled():
            raise ServerError("cancelled", "the client hung up")
        return _json(call.result(), 200)

    return endpoint


def _check_caller(service: Service, request: Request) -> None:
    """Before the body is read."""
    service.authorise(_offered_key(request))
    # A web page can point its own name at loopback, but cannot choose this header.
    host = request.headers.get("host", "localhost")
    if not service.needs_key and not is_loopback(f"http://{host}"):
        raise ServerError("forbidden", "a server with no key answers only to a loopback address")


def _offered_key(request: Request) -> str | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials
    # A URL's password arrives as Basic, for clients that can be given nothing but a URL.
    if scheme.lower() == "basic" and "x-api-key" not in request.headers:
        with contextlib.suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2]
    return request.headers.get("x-api-key")


def _client_of(request: Request) -> Hashable:
    """The name that a client gives itself, or else its connection."""
    return request.headers.get(CLIENT_HEADER) or request.client


async def _read_body(request: Request, load: Load) -> tuple[object, int]:
    if "json" not in request.headers.get("content-type", "").partition(";")[0]:
        raise ServerError("malformed", "Content-Type must be application/json")
    too_large = ServerError("too_large", f"the body is over {MAX_BODY_BYTES >> 20} MiB")
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    body, now = bytearray(), asyncio.get_running_loop().time
    deadline = now() + _UPLOAD_SECONDS
    try:
        with load.upload() as receive:
            async with asyncio.timeout(_SILENT_SECONDS) as patience:
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > MAX_BODY_BYTES:
                        raise too_large
                    receive(len(chunk))
                    patience.reschedule(min(now() + _SILENT_SECONDS, deadline))
        return json.loads(body), len(body)
    except TimeoutError:
        limits = f"within {_UPLOAD_SECONDS} s, with no pause of {_SILENT_SECONDS} s"
        raise ServerError("too_slow", f"the body must arrive {limits}") from None
    except ClientDisconnect:
        raise ServerError("cancelled", "the client hung up") from None
    except (ValueError, RecursionError) as error:
        raise ServerError("malformed", f"the body is not JSON: {error!s:.200}") from None
    finally:
        body.clear()  # an error's traceback would keep it until the next collection


def _json(content: object, status: int, headers: dict[str, str] | None = None) -> Response:
    # As ASCII, since a completion may hold half of a surrogate pair.
    return Response(json.dumps(content), status, headers, "application/json")
