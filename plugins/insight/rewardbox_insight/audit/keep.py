"""Writing a dataset's rows back out, with their own columns."""

import csv
import gzip
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TextIO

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


def write_rows(path: Path, partial: Path, rows: Rows) -> None:
    """Write to `partial`, in the form that the name of `path` says."""
    suffix = check_suffix(path)
    if suffix == ".parquet":
        columns = {name: [row.get(name) for row in rows()] for name in _columns(rows)}
        table = require("pyarrow", extra="parquet").table(columns)
        require("pyarrow.parquet", extra="parquet").write_table(table, partial)
        return
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(partial, "wt", encoding="utf-8", newline="") as file:
        if suffix in (".csv", ".tsv"):
            _write_table(file, rows, "\t" if suffix == ".tsv" else ",")
        elif suffix == ".json":
            file.write("[")
            file.writelines(f"{',' * bool(n)}\n{_json(row)}" for n, row in enumerate(rows()))
            file.write("\n]\n")
        else:
            file.writelines(f"{_json(row)}\n" for row in rows())


def _write_table(file: TextIO, rows: Rows, separator: str) -> None:
    writer = csv.DictWriter(file, _columns(rows), delimiter=separator)
    writer.writeheader()
    for row in rows():
        writer.writerow({k: _json(v) if isinstance(v, list | dict) else v for k, v in row.items()})


def _columns(rows: Rows) -> list[str]:
    return list(dict.fromkeys(name for row in rows() for name in row))


def _json(value: object) -> str:
    return json.dumps(value, default=str)
