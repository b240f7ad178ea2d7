"""The client's end of each transport."""

import asyncio
import contextlib
import functools
import ipaddress
import itertools
import json
import ssl
import uuid
from typing import Any, Protocol
from urllib.parse import SplitResult, urlsplit

import httpx
import zmq
import zmq.asyncio
from zmq.utils.monitor import parse_monitor_message

from rewardbox.plugin import TryAgain
from rewardbox_server.messages import CLIENT_HEADER, MAX_BODY_BYTES, METHODS, Nothing, ServerError
from rewardbox_server.transports import frames

_CONNECT_SECONDS = 2.0
_FIRST_REPLY_SECONDS = 20.0


class Connection(Protocol):
    async def call(self, method: str, body: dict[str, Any]) -> Any:
        """The reply. Raises `ServerError` for a refusal, and `TryAgain` if there is neither."""

    async def close(self) -> None: ...


def connect(url: str, key: str | None) -> Connection:
    return (HttpConnection if url.startswith("http") else ZmqConnection)(url, key)


def check_url(url: str) -> str:
    """The URL without its password, if it has one."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if url.startswith(parts.scheme) and _is_complete(url, parts):
            return url.replace(parts.netloc, parts.netloc.rpartition("@")[2], 1)
    raise ValueError(f"expected http://HOST:PORT, tcp://HOST:PORT or ipc://PATH, not {url!r}")


def _is_complete(url: str, parts: SplitResult) -> bool:
    if parts.scheme == "ipc":
        return len(url) > len("ipc://")
    has_port = parts.port is not None  # raises `ValueError` for a bad one
    if parts.scheme == "tcp":
        return bool(parts.hostname) and has_port and not parts.path
    return bool(parts.hostname) and parts.scheme in ("http", "https")


def check_key(key: str) -> None:
    if not (key.isascii() and key.isprintable()):
        raise ValueError("the key must be printable ASCII, since it goes in a header")


def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname
        return (
            url.startswith("ipc://")
            or host == "localhost"
            or ipaddress.ip_address(host or "").is_loopback
        )
    except ValueError:
        return False


def http_client(url: str) -> httpx.AsyncClient:
    return httpx.AsyncClient(
        base_url=url,
        verify=_tls(),
        trust_env=not is_loopback(url),  # no proxy can reach this machine's loopback
        timeout=httpx.Timeout(None, connect=5 * _CONNECT_SECONDS),
        limits=httpx.Limits(max_connections=None, max_keepalive_connections=64, keepalive_expiry=2),
    )


@functools.cache
def _tls() -> ssl.SSLContext:
    """Reading the certificates takes longer than many requests."""
    return httpx.create_ssl_context()


def _check_size(payload: bytes) -> bytes:
    if len(payload) > MAX_BODY_BYTES:
        raise ServerError("too_large", f"the request is over {MAX_BODY_BYTES >> 20} MiB")
    return payload


class HttpConnection:
    def __init__(self, url: str, key: str | None) -> None:
        self._name, self._http = check_url(url), http_client(url)
        self._headers = {"Content-Type": "application/json", CLIENT_HEADER: uuid.uuid4().hex}
        if key:
            self._headers["Authorization"] = f"Bearer {key}"
        self._has_replied = False

    async def call(self, method: str, body: dict[str, Any]) -> Any:
        path, request, _ = METHODS[method]
        content = None if request is Nothing else _check_size(json.dumps(body).encode())
        try:
            if not self._has_replied:  # a call may take long, so it would not show a wrong port
                await self._http.head("/openapi.json", timeout=_FIRST_REPLY_SECONDS)
                self._has_replied = True
            response = await self._http.request(
                "POST" if content else "GET", path, content=content, headers=self._headers
            )
        except httpx.TransportError as error:
            cause = f"the server at {self._name} cannot be reached ({type(error).__name__})"
            raise TryAgain(cause) from None
        with contextlib.suppress(ValueError, LookupError, TypeError):
            reply = response.json()
            if response.is_success or (method == "health" and "status" in reply):
                return reply
            raise ServerError(reply["type"], reply["message"])
        cause = f"the server at {self._name} answered {response.status_code}, and not as rewardbox"
        if response.status_code in (429, 502, 503, 504):  # from a proxy
            raise TryAgain(cause, busy=response.status_code == 429)
        raise ServerError("unauthorized" if response.status_code == 401 else "malformed", cause)

    async def close(self) -> None:
        await self._http.aclose()


class ZmqConnection:
    """ZeroMQ reconnects in silence, so a monitor fails the requests that were lost meanwhile."""

    def __init__(self, url: str, key: str | None) -> None:
        self._url, self._key = url, key
        self._socket = zmq.asyncio.Context.instance().socket(zmq.DEALER)
        self._socket.sndhwm = self._socket.rcvhwm = self._socket.linger = 0
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 5_000, 30_000
        self._socket.ipv6 = "[" in url
        events = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
        self._monitor = self._socket.get_monitor_socket(events)
        self._socket.connect(url)
        self._connected, self._numbers = asyncio.Event(), itertools.count()
        self._waiting: dict[bytes, asyncio.Future[bytes]] = {}
        self._readers = [asyncio.create_task(read()) for read in (self._watch, self._receive)]

    async def call(self, method: str, body: dict[str, Any]) -> Any:
        payload = _check_size(frames.pack(method=method, key=self._key, body=body))
        if not self._connected.is_set():
            try:
                await asyncio.wait_for(self._connected.wait(), _CONNECT_SECONDS)
            except TimeoutError:
                raise self._unreachable() from None
        call = b"%d" % next(self._numbers)
        self._waiting[call] = asyncio.get_running_loop().create_future()
        try:
            await self._socket.send_multipart([call, payload])
            reply = frames.unpack(await self._waiting[call])
        except asyncio.CancelledError:
            self._socket.send_multipart([call, frames.pack(method="cancel", key=self._key)])
            raise
        finally:
            del self._waiting[call]
        if "error" in reply:
            raise ServerError(reply["error"]["type"], reply["error"]["message"])
        return reply["ok"]

    async def close(self) -> None:
        for reader in self._readers:
            reader.cancel()
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(200 if self._connected.is_set() else 0)  # time for a last `cancel`

    async def _receive(self) -> None:
        while True:
            call, *rest = await self._socket.recv_multipart()
            if rest and (future := self._waiting.get(call)) and not future.done():
                future.set_result(rest[0])

    async def _watch(self) -> None:
        while True:
            event = parse_monitor_message(await self._monitor.recv_multipart())["event"]
            if event == zmq.EVENT_HANDSHAKE_SUCCEEDED:
                self._connected.set()
                continue
            self._connected.clear()
            for future in self._waiting.values():
                if not future.done():
                    future.set_exception(self._unreachable())

    def _unreachable(self) -> TryAgain:
        return TryAgain(f"the server at {self._url} cannot be reached")
