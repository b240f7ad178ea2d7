"""The service over ZeroMQ: a ROUTER socket, with many requests in flight."""

import asyncio
import contextlib
import os
import socket
from typing import Any

import zmq
import zmq.asyncio
from zmq.utils.monitor import parse_monitor_message

from rewardbox_server.messages import MAX_BODY_BYTES, ServerError, as_problem
from rewardbox_server.service import Service
from rewardbox_server.transports import frames

_MAX_ID_BYTES = 64


class ZmqServer:
    def __init__(self, service: Service, address: str) -> None:
        self._service, self._context = service, zmq.asyncio.Context()
        self._socket = self._context.socket(zmq.ROUTER)
        # Past this, ZeroMQ hangs up. Between the two limits, the client is told why.
        self._socket.maxmsgsize = 2 * MAX_BODY_BYTES
        self._socket.rcvhwm, self._socket.sndhwm = 16, 100_000
        self._socket.ipv6 = "[" in address
        self._socket.heartbeat_ivl, self._socket.heartbeat_timeout = 5_000, 60_000
        self._monitor = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._calls: dict[tuple[bytes, bytes], asyncio.Task[None]] = {}
        self._peers: dict[int, set[bytes]] = {}  # by descriptor, which is all that a hang-up names
        self._path = address.removeprefix("ipc://") if address.startswith("ipc://") else None
        try:
            if self._path and _is_taken(self._path):  # ZeroMQ would remove it without a word
                raise ValueError(f"cannot listen on {address}: something else is there")
            self._socket.bind(address)
        except (zmq.ZMQError, ValueError) as error:
            self._context.destroy(0)
            raise ValueError(str(error)) from None
        self.address = self._socket.getsockopt_string(zmq.LAST_ENDPOINT)

    async def listen(self) -> None:
        self._receiving = asyncio.ensure_future(self._receive())
        try:
            await asyncio.wait([self._receiving])
            await asyncio.gather(*self._calls.values(), return_exceptions=True)
        finally:
            self._context.destroy(linger=2000)
            if self._path:
                with contextlib.suppress(OSError):
                    os.unlink(self._path)
        if not self._receiving.cancelled():
            self._receiving.result()

    def stop(self) -> None:
        self._receiving.cancel()

    async def _forget(self, descriptor: int) -> None:
        """Stop the work of a client that has hung up."""
        peers = self._peers.pop(descriptor, set())
        for call in [call for call in self._calls if call[0] in peers]:
            if running := self._calls.pop(call, None):
                running.cancel()
                # A new client may have got the same descriptor just now.
                again = ServerError("overloaded", "a connection was lost: try again")
                await self._reply(call, error=as_problem(again))

    async def _receive(self) -> None:
        news = zmq.asyncio.Poller()
        for each in (self._monitor, self._socket):
            news.register(each, zmq.POLLIN)
        while True:
            # Messages go first, since some may be from a client that has hung up since.
            if not int(self._socket.get(zmq.EVENTS)) & zmq.POLLIN:
                if self._socket not in dict(await news.poll()):
                    hang_up = parse_monitor_message(await self._monitor.recv_multipart())
                    await self._forget(hang_up["value"])
                continue
            received = await self._socket.recv_multipart(copy=False)
            peer, *parts = (frame.bytes for frame in received)
            self._peers.setdefault(int(received[-1].get(zmq.SRCFD)), set()).add(peer)
            call = peer, parts[0][:_MAX_ID_BYTES] if len(parts) > 1 else b""
            try:
                await self._start(call, parts)
            except ServerError as error:
                await self._reply(call, error=as_problem(error))
            await asyncio.sleep(0)  # a message that is waiting is received without yielding

    async def _start(self, call: tuple[bytes, bytes], parts: list[bytes]) -> None:
        if len(parts) != 2 or len(parts[0]) > _MAX_ID_BYTES:
            raise ServerError("malformed", "a request is two frames: a short id, and msgpack")
        request = frames.unpack(parts[1])
        method = str(request.get("method"))
        if method != "health":
            self._service.authorise(request.get("key"))
        if method == "cancel":
            if running := self._calls.pop(call, None):
                running.cancel()
                raise ServerError("cancelled", "the client cancelled it")
        elif call in self._calls:
            raise ServerError("malformed", "a request with this id is in flight")
        else:
            answer = self._answer(call, method, request.get("body", {}), len(parts[1]))
            self._calls[call] = asyncio.create_task(answer)

    async def _answer(self, call: tuple[bytes, bytes], method: str, body: Any, size: int) -> None:
        try:
            reply = {"ok": await self._service.call(method, body, size, call[0])}
        except ServerError as error:
            reply = {"error": as_problem(error)}
        try:
            await self._reply(call, **reply)
        finally:
            self._calls.pop(call, None)

    async def _reply(self, call: tuple[bytes, bytes], **fields: Any) -> None:
        await self._socket.send_multipart([*call, frames.pack(**fields)])


def _is_taken(path: str) -> bool:
    """By a file, or by a socket that someone is listening on."""
    with socket.socket(socket.AF_UNIX) as probe:
        return os.path.isfile(path) or probe.connect_ex(path) == 0
