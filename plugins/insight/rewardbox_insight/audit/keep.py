"""Writing a dataset's rows back out, with their own columns."""

import contextlib
import gzip
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from rewardbox.commands import write_csv
from rewardbox.plugin import require

Rows = Callable[[], Iterator[Mapping[str, Any]]]

_SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")


def check_suffix(path: Path) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix not in _SUFFIXES:
        raise ValueError(f"--keep must end in one of {', '.join(_SUFFIXES)}, and is {path}")
    if suffix == ".parquet":
        require("pyarrow", extra="parquet")
    return suffix


def write_rows(path: Path, rows: Rows) -> None:
    """In the form that the file's name says."""
    suffix = check_suffix(path)
    if suffix == ".parquet":
        return _write_parquet(path, lambda: map(_flat, rows()))
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as file:
        if suffix in (".csv", ".tsv"):
            write_csv(file, lambda: map(_as_cells, rows()), "\t" if suffix == ".tsv" else ",")
        elif suffix == ".json":
            file.write("[")
            for number, row in enumerate(rows()):
                file.write((",\n" if number else "\n") + _json(row))
            file.write("\n]\n")
        else:
            file.writelines(f"{_json(row)}\n" for row in rows())


def _flat(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """A stored task goes in one cell, since its fields are not read from text."""
    is_stored = row.keys() >= {"version", "kind"}
    return {"task_id": row.get("name") or None, "environment": _json(row)} if is_stored else row


def _write_parquet(path: Path, rows: Rows) -> None:
    arrow, columns = require("pyarrow", extra="parquet"), {}
    for name in dict.fromkeys(name for row in rows() for name in row):
        values = [row.get(name) for row in rows()]
        # Arrow gives a column one type, and would make 1 into 1.0 to get it.
        with contextlib.suppress(arrow.ArrowException, OverflowError):
            if repr(arrow.array(values).to_pylist()) == repr(values):
                columns[name] = values
        if name not in columns:
            columns[name] = [v if isinstance(v, str | None) else _json(v) for v in values]
    require("pyarrow.parquet", extra="parquet").write_table(arrow.table(columns), path)


def _as_cells(row: Mapping[str, Any]) -> Mapping[str, Any]:
    return {k: _json(v) if isinstance(v, list | dict) else v for k, v in _flat(row).items()}


def _json(value: object) -> str:
    return json.dumps(value, default=str)
