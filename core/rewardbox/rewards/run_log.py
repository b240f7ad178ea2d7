"""The run log: every completion that a reward function scores, with its result."""

import contextlib
import json
import logging
import os
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from rewardbox.environment import Environment
from rewardbox.once import PerProcess
from rewardbox.records import Result
from rewardbox.replies.messages import Reply
from rewardbox.replies.template import as_chat
from rewardbox.tasks.lookup.found import Found

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1


def append(
    folder: Path,
    reward: str,
    step: int | None,
    seconds: float | None,
    rows: Iterable[tuple[Found, Reply, Result]],
) -> None:
    """Log one call. A failure to write is a warning, since training matters more than its log."""
    shared = {
        "version": FORMAT_VERSION,
        "time": round(time.time(), 3),
        "reward": reward,
        "step": step,
        "seconds": seconds and round(seconds, 4),
    }
    lines = []
    for found, reply, result in rows:
        row: dict[str, object] = {
            **shared,
            "member": found.member,
            "task_id": found.task_id,
            "task_hash": found.task.digest if isinstance(found.task, Environment) else None,
            "completion": reply[-1].text,
        }
        if found.family not in (found.member, "code"):
            row["family"] = found.family
        if len(reply) > 1 or reply[0].opening:  # the text alone would mislead
            row["replies"] = as_chat(reply)
        # pydantic writes the result several times faster than `json` would.
        lines.append(f'{json.dumps(row)[:-1]}, "result": {result.model_dump_json()}}}\n')
    _writer().write(folder, "".join(lines).encode())


class _Writer:
    """Each process has a file to itself, so a kill can tear only the last line of one file."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._name = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}-{os.urandom(3).hex()}.jsonl"
        self._failing: set[Path] = set()

    def write(self, folder: Path, lines: bytes) -> None:
        with self._lock:
            try:
                self._append(folder, lines)
                self._failing.discard(folder)
            except OSError as error:
                if folder not in self._failing:
                    self._failing.add(folder)
                    logger.warning(
                        "Rows are being left out of the run log in %s: %s", folder, error
                    )

    def _append(self, folder: Path, lines: bytes) -> None:
        path = os.path.join(folder, self._name)
        if not os.path.exists(path):
            folder.mkdir(parents=True, exist_ok=True)
        with open(path, "ab", buffering=0) as file:
            size, unwritten = file.tell(), memoryview(lines)
            try:
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
            except OSError:
                with contextlib.suppress(OSError):
                    file.truncate(size)  # or the next row would be joined to half of this one
                raise


_writer = PerProcess(_Writer)
