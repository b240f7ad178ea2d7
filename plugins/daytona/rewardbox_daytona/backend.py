"""Keeping a few sandboxes, and running chunks in them."""

import asyncio
import concurrent.futures.thread  # noqa: F401 - see the last line
import contextlib
import hashlib
import json
import logging
import os
import sys
import threading
import time
import weakref
from collections.abc import AsyncIterator, Sequence
from typing import Any

from rewardbox import AccessDenied, Environment, IsolationUnavailable, Result, SandboxError
from rewardbox.plugin import Chunk, RemoteBackend, Sender, TryAgain, Verdicts, require
from rewardbox_daytona import bundle
from rewardbox_daytona.worker import UNCONFINABLE

logger = logging.getLogger("rewardbox.daytona")

_FOLDER = "/tmp/rewardbox"
# Daytona deletes a sandbox at this age, even if this process has been killed.
_LIFE_SECONDS = 3600
_CHUNK_SECONDS = 1200
_DELETE_TRIES = 5


class DaytonaBackend(RemoteBackend):
    """`workers` is the number of sandboxes. `image` names one of yours, with more libraries."""

    chunk_size = 128  # each costs two requests, and the start of an interpreter
    idle_seconds = 60.0

    def __init__(
        self,
        *,
        workers: int | None = None,
        isolation: str = "auto",
        api_key: str | None = None,
        image: str | None = None,
        deadline: float = 3600.0,
    ) -> None:
        super().__init__(deadline)
        self._sdk = require("daytona", extra="daytona")
        self._key = api_key or os.environ.get("DAYTONA_API_KEY")
        if not self._key:
            raise AccessDenied("mode='daytona' needs a key: set DAYTONA_API_KEY, or give api_key=")
        self.chunks_in_flight, self._isolation, self._image = workers or 4, isolation, image
        _open.add(self)

    @contextlib.asynccontextmanager
    async def session(self) -> AsyncIterator[None]:
        events = self._sdk.v2.SandboxEventsConfig(enabled=False)
        config = self._sdk.DaytonaConfig(api_key=self._key, otel_enabled=False, events=events)
        self._idle: list[Any] = []
        self._births: dict[Any, float] = {}
        self._creating, self._quiet_until = asyncio.Lock(), 0.0
        async with self._sdk.AsyncDaytona(config) as self._client:
            try:
                yield
            finally:
                await asyncio.gather(*map(self._delete, list(self._births)))

    async def exchange(self, items: Sequence[tuple[Environment, str]]) -> list[Result]:
        await asyncio.sleep(self._quiet_until - time.monotonic())
        try:
            return await Sender().exchange(items, self._run_chunk)
        except self._sdk.DaytonaAuthenticationError as error:
            raise AccessDenied(f"Daytona refused the key: {error}") from None
        except self._sdk.DaytonaRateLimitError as error:
            # Every chunk waits, since the limit is on the whole organisation.
            pause = getattr(error, "retry_after_seconds", None) or 1
            self._quiet_until = time.monotonic() + pause
            raise TryAgain(f"Daytona: {error}", busy=True) from None
        except self._sdk.DaytonaError as error:
            raise TryAgain(f"Daytona: {error}") from None

    async def _run_chunk(self, chunk: Chunk) -> Verdicts:
        box = await self._borrow()
        try:
            await self._write(box, "work.json", json.dumps(dict(chunk)).encode())
            done = await self._python(box, "rewardbox_daytona.worker", "work.json", self._isolation)
        except self._sdk.DaytonaRateLimitError:
            self._idle.append(box)
            raise
        except BaseException:
            await self._delete(box)  # what is running in it is not known
            raise
        self._idle.append(box)
        return Verdicts.model_validate(json.loads(done.stdout))

    async def _borrow(self) -> Any:
        while self._idle:
            box = self._idle.pop()
            if time.monotonic() - self._births[box] < _LIFE_SECONDS - _CHUNK_SECONDS - 60:
                return box
            await self._delete(box)
        # Shielded, so that a sandbox whose caller has cancelled is still known, and deleted.
        creation = asyncio.ensure_future(self._create())
        try:
            box = await asyncio.shield(creation)
        except asyncio.CancelledError:
            await asyncio.wait([creation])
            raise
        try:
            if box.state != "started":
                await box.wait()
            await self._write(box, "code.zip", await asyncio.to_thread(bundle.code))
            await self._python(box, "zipfile", "--extract", "code.zip", ".")
        except BaseException:
            await self._delete(box)
            raise
        return box

    async def _create(self) -> Any:
        async with self._creating:
            self._image = self._image or await self._build_image()
        box = await self._client.v2.create(
            self._image,
            labels={"made-by": "rewardbox"},
            network_policy={"block_all": True},
            lifecycle_policy={"timeout_seconds": _LIFE_SECONDS, "on_timeout": "delete"},
            wait_seconds=60,
        )
        self._births[box] = time.monotonic()
        return box

    async def _build_image(self) -> str:
        """A sandbox has no network to install from. This is built once for each set of pins."""
        base, pins = "python:{}.{}-slim".format(*sys.version_info), bundle.requirements()
        name = f"rewardbox-{hashlib.sha256(repr([base, pins]).encode()).hexdigest()[:12]}"
        images = self._client.v2.images
        image = await images.build(
            self._sdk.v2.ImageBuilder.from_registry(base).pip_install(*pins), name=name
        )
        if (image := await images.get(image.id, wait="ready", timeout=900)).status != "ready":
            raise SandboxError(f"Daytona could not build the image {name}: {image.error}")
        return name

    async def _write(self, box: Any, name: str, content: bytes) -> None:
        if errors := (await box.fs.write_many({f"{_FOLDER}/{name}": content})).errors:
            raise TryAgain(f"Daytona could not write {name}: {errors[0]}")

    async def _python(self, box: Any, *arguments: str) -> Any:
        done = await box.exec(
            argv=["python", "-m", *arguments],
            cwd=_FOLDER,
            execution_timeout=_CHUNK_SECONDS,
            timeout=_CHUNK_SECONDS + 30,
        )
        if done.exit_code == UNCONFINABLE:
            raise IsolationUnavailable(f"In Daytona's sandbox: {done.stderr.strip()}")
        if done.exit_code != 0:
            raise SandboxError(f"Daytona's sandbox failed ({done.reason}): {done.stderr[-500:]}")
        return done

    async def _delete(self, box: Any) -> None:
        for attempt in range(_DELETE_TRIES):
            try:
                await box.delete()
                break
            except self._sdk.DaytonaNotFoundError:
                break
            except self._sdk.DaytonaError as error:
                cause = str(error)
                await asyncio.sleep(getattr(error, "retry_after_seconds", None) or 0.2 * 2**attempt)
        else:
            logger.warning("%s was not deleted (%s). Daytona will, within the hour.", box.id, cause)
        del self._births[box]


def _close_all() -> None:
    for backend in list(_open):
        backend.close()


_open: weakref.WeakSet[DaytonaBackend] = weakref.WeakSet()
# The SDK refuses requests from `atexit`. This runs before it, and before thread pools are stopped.
threading._register_atexit(_close_all)  # type: ignore[attr-defined]
