"""`rewardbox serve`, from its options to its end."""

import argparse
import asyncio
import logging
import os
import signal
import socket
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import urlsplit

from rewardbox import RewardboxError, setup_logging
from rewardbox.commands import open_group, scorer_options, task_options
from rewardbox_server.service import Service
from rewardbox_server.transports.connections import check_key, check_url, is_loopback
from rewardbox_server.transports.over_http import HttpServer
from rewardbox_server.transports.over_zmq import ZmqServer

logger = logging.getLogger("rewardbox.server")

_KEY = "REWARDBOX_API_KEY"
_THREADS = 512  # each step of a rollout waits in one


def run(arguments: argparse.Namespace) -> int:
    key = os.environ.get(_KEY, "").strip() or None
    check_key(key or "")
    addresses = arguments.listen or ["http://127.0.0.1:8000"]
    for address in addresses:
        check_url(address)
        if address.startswith("https"):
            raise ValueError("the server has no TLS: listen on http://, behind a proxy that has")
        if not key and not is_loopback(address):
            raise ValueError(f"{address} is open to other machines, so set {_KEY} to a secret")
    endpoints: dict[str, set[str]] = defaultdict(set)
    for url, _, variable in (text.partition("=") for text in arguments.endpoint):
        if variable and not os.environ.get(variable):
            raise ValueError(f"--endpoint {url}: ${variable} is not set")
        endpoints[url.rstrip("/")].add(variable)

    service = Service(
        open_group(arguments) if arguments.tasks else None,
        scorer_options(arguments),
        key=key,
        max_queue=arguments.max_queue,
        libraries={"numpy", *arguments.library},
        overrides=task_options(arguments),
        endpoints=dict(endpoints),
    )
    setup_logging(log_file=arguments.log_file)
    asyncio.run(_serve(service, addresses, arguments.drain_seconds))
    return 0


async def _serve(service: Service, addresses: list[str], drain_seconds: float) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    if cause := (await service.health()).cause:
        raise RewardboxError(cause)
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    servers = dict(_listen(service, address) for address in addresses)
    running = [asyncio.create_task(server.listen()) for server in servers.values()]
    for task in running:
        task.add_done_callback(lambda _: stop.set())
    logger.info("Serving %s", " ".join(servers))
    print("Serving", *servers, flush=True)

    await stop.wait()
    logger.info("Draining, for up to %g s", drain_seconds)
    await service.drain(drain_seconds)
    for server in servers.values():
        server.stop()
    await asyncio.gather(*running)


def _listen(service: Service, address: str) -> tuple[str, Any]:
    """A server, and its address with the port that it was given."""
    if not address.startswith("http"):
        server = ZmqServer(service, address.replace("://localhost:", "://127.0.0.1:"))
        return server.address, server
    parts = urlsplit(address)
    host, port = parts.hostname or "", 80 if parts.port is None else parts.port
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family, backlog=4096)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    shown = f"[{host}]" if ":" in host else host
    return f"http://{shown}:{listener.getsockname()[1]}", HttpServer(service, listener)
