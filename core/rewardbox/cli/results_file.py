"""The results file: one JSON row for each input row, in order, so any prefix of it is valid."""

import fcntl
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rewardbox.records import Result

FORMAT_VERSION = 1


def result_row(task_id: object, result: Result) -> dict[str, Any]:
    head = {"version": FORMAT_VERSION, "task_id": task_id, "status": result.status}
    return {**head, "passed": result.passed, **result.model_dump(), "input": ""}


class ResultsFile:
    """Appends rows as they come, and keeps other runs out meanwhile."""

    def __init__(self, path: Path, *, resume: bool, overwrite: bool) -> None:
        if path.suffix == ".gz":
            raise ValueError(f"{path}: results are written as plain JSONL, so drop the .gz")
        if path.is_file() and path.stat().st_size and not (resume or overwrite):
            raise ValueError(
                f"{path} exists. Pass --overwrite to replace it. `score` also takes --resume."
            )
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._overwrite = path, overwrite and path.is_file()
        self._file = path.open("ab")
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._file.close()
            raise ValueError(f"another run is writing to {path}") from None
        except OSError:
            pass  # some cluster file systems have no locks

    def kept_rows(self) -> Iterator[dict[str, Any]]:
        """The rows of an earlier run. A last line that a kill cut short is then dropped."""
        if self._overwrite or not self._path.is_file():
            return
        size = 0
        with self._path.open("rb") as lines:
            for number, line in enumerate(lines, start=1):
                if not line.endswith(b"\n") and b'{"version": '.startswith(line[:12]):
                    self._file.truncate(size)
                    return
                size += len(line)
                if line.strip():
                    yield _parse(line, f"{self._path}, line {number}")

    def append(self, row: dict[str, Any]) -> None:
        if self._overwrite:  # only now, so that a run that cannot start destroys nothing
            self._file.truncate(0)
            self._overwrite = False
        self._file.write(json.dumps(row).encode() + b"\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()


def _parse(line: bytes, place: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
    except (ValueError, RecursionError):
        row = None
    if not isinstance(row, dict) or not {"version", "input", "status", "score"} <= row.keys():
        raise ValueError(f"{place} is not a row of results. Choose another --out.")
    if row["version"] != FORMAT_VERSION:
        raise ValueError(f"{place} has format version {row['version']}: upgrade rewardbox")
    return row
