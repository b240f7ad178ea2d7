"""Rows that are kept for later without being kept in memory."""

import os
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Mapping
from typing import IO, Any

Row = Mapping[str, Any]

_MAX_BYTES_IN_MEMORY = 16 << 20


class Spool:
    """A list of rows, which moves to a nameless file once it is large. Threads may read it."""

    def __init__(self) -> None:
        self._ends = array("q", [0])
        self._memory = bytearray()
        self._file: IO[bytes] | None = None
        self._bytes_in_file = 0

    def append(self, row: Row) -> int:
        """Returns the row's number."""
        self._memory += pickle.dumps(row)
        self._ends.append(self._bytes_in_file + len(self._memory))
        if len(self._memory) > _MAX_BYTES_IN_MEMORY:
            self._spill()
        return len(self._ends) - 2

    def __getitem__(self, number: int) -> Row:
        row: Row = pickle.loads(self._read(self._ends[number], self._ends[number + 1]))
        return row

    def __getstate__(self) -> dict[str, Any]:
        # The other process may be on another machine, so the rows travel too.
        spilt = self._read(0, self._bytes_in_file)
        return {"ends": self._ends, "content": spilt + self._memory}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Spool.__init__(self)
        self._ends, self._memory = state["ends"], bytearray(state["content"])
        if len(self._memory) > _MAX_BYTES_IN_MEMORY:
            self._spill()

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile(prefix="rewardbox-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._file.write(self._memory)
        self._file.flush()
        self._bytes_in_file += len(self._memory)
        self._memory = bytearray()

    def _read(self, start: int, end: int) -> bytes:
        if self._file is None or start >= self._bytes_in_file:
            return bytes(self._memory[start - self._bytes_in_file : end - self._bytes_in_file])
        parts = []
        while start < end:  # one read gives at most 2 GiB
            parts.append(os.pread(self._file.fileno(), end - start, start))
            start += len(parts[-1])
        return b"".join(parts)
