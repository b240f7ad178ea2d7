"""The reward server behind `rewardbox openrlhf serve`."""

import base64
import ipaddress
import logging
import secrets
import socket
from typing import Any

import uvicorn
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request

logger = logging.getLogger("rewardbox.openrlhf")

# OpenRLHF opens a connection for each sample, and may open those of a whole batch at once.
_BACKLOG = 4096


def serve(router: APIRouter, host: str, port: int, credentials: str | None) -> None:
    """Serve until SIGTERM or Ctrl-C. `credentials` is `user:password`, for Basic auth."""
    app = FastAPI(title="rewardbox", docs_url=None, redoc_url=None, openapi_url=None)
    app.include_router(router, dependencies=[Depends(_guard(credentials))] if credentials else [])

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family, backlog=_BACKLOG) as listener:
        address, port = listener.getsockname()[:2]
        if not credentials and not ipaddress.ip_address(address).is_loopback:
            logger.warning(
                "Anyone who reaches %s can run code in the sandbox. Set a password.", host
            )
        shown = f"[{address}]" if family == socket.AF_INET6 else address
        print(f"Serving http://{shown}:{port}/reward/score", flush=True)
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, proxy_headers=False, backlog=_BACKLOG
        )
        uvicorn.Server(config).run([listener])


def _guard(credentials: str) -> Any:
    # aiohttp, which OpenRLHF uses, has encoded passwords in both of these.
    encodings = [credentials.encode(), credentials.encode("latin-1", errors="xmlcharrefreplace")]
    accepted = [base64.b64encode(encoded) for encoded in encodings]

    async def check(request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        matches = [secrets.compare_digest(given.encode(), token) for token in accepted]
        if scheme.lower() != "basic" or not any(matches):
            raise HTTPException(
                401, "Authorization: wrong or missing", {"WWW-Authenticate": "Basic"}
            )

    return check
