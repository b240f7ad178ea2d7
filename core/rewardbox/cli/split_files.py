"""Writing rows as two files: one to train on, and one that is held out."""

import argparse
import hashlib
import json
import logging
from collections.abc import Iterable
from pathlib import Path

from pydantic_core import PydanticSerializationError, to_jsonable_python

from rewardbox.cli.terminal import stdout
from rewardbox.errors import require
from rewardbox.files.column_types import ColumnTypes
from rewardbox.files.splits import Groups, hold_out
from rewardbox.files.spool import Spool
from rewardbox.tasks.rows.columns import Row
from rewardbox.tasks.training.foreign import as_columns

logger = logging.getLogger(__name__)

# The `datasets` library takes a JSON file's types from its first 10 MiB, and refuses any others.
_BYTES_THAT_DECIDE_TYPES = 8 << 20
_LONGEST_SAFE_LINE = 1 << 20
_FIX = "leave its column out with --drop"


def add_split_options(parser: argparse.ArgumentParser, units: str) -> None:
    add = parser.add_argument
    add("--out", metavar="FILE", type=Path, required=True, help="a .jsonl or .parquet file")
    add("--held-out", metavar="SHARE", type=float, default=0.1, help=f"of {units} (default: 0.1)")
    add("--seed", type=int, default=0, help=f"which {units} are held out (default: 0)")
    add("--overwrite", action="store_true", help="replace the files if they exist")


class SplitFiles:
    """Rows that share a key stay on one side."""

    def __init__(
        self, arguments: argparse.Namespace, source: str | None = None, *other_sources: str
    ) -> None:
        """Refuse bad options now, before the work of making the rows."""
        out = arguments.out
        self._paths = out, out.with_name(f"{out.stem}.held_out{out.suffix}")
        self._share, self._seed = arguments.held_out, arguments.seed
        self._rows, self._keys = Spool(), list[set[str]]()
        self._groups, self._key_with_tie = Groups(), dict[str, str]()
        if out.suffix not in (".jsonl", ".parquet"):
            raise ValueError(f"--out must end in .jsonl or .parquet, and is {out}")
        hold_out([], self._share, self._seed)
        inputs = [Path(each).resolve() for each in (source, *other_sources) if each]
        for path in filter(Path.exists, self._paths):
            if path.resolve() in inputs:
                raise ValueError(f"{path} is the input. Choose another --out.")
            if not arguments.overwrite:
                raise ValueError(f"{path} exists. Pass --overwrite to replace it.")
        if out.suffix == ".parquet":
            require("pyarrow", extra="parquet")

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, keys: Iterable[str], row: Row, *, tie: str | None = None) -> None:
        """Keep a row. The keys of all rows that have the same `tie` count as one key."""
        hashed = set(map(_hashed, keys))
        if tie is not None:
            for key in hashed:
                self._groups.join(key, self._key_with_tie.setdefault(tie, key))
        self._keys.append(hashed)
        self._rows.append(row)

    def join(self, key: str, other: str) -> None:
        """Count two keys as one."""
        self._groups.join(_hashed(key), _hashed(other))

    def write(self, types: ColumnTypes | None = None) -> None:
        """With `types`, the `datasets` library can load the files, whatever the rows' shapes."""
        leaders = [set(map(self._groups.leader, keys)) for keys in self._keys]
        apart = hold_out((key for keys in leaders for key in keys), self._share, self._seed)
        train = [number for number, keys in enumerate(leaders) if not keys & apart]
        held_out = [number for number, keys in enumerate(leaders) if keys <= apart]
        if not train:
            raise ValueError("no task would be left to train on: lower --held-out")
        if types is not None:
            for number in range(len(self)):
                types.add(self._rows[number])
            types.settle(for_table=self._paths[0].suffix == ".parquet")
        for path, numbers in zip(self._paths, (train, held_out), strict=True):
            if numbers:
                _write(path, self._in_order(path, numbers, types))
                stdout.print(f"{path}: {len(numbers):,} of {len(self):,} tasks")
            else:
                path.unlink(missing_ok=True)  # an older split would overlap the new training file
                is_one_group = self._share > 0 and len(self) > 1 and not apart
                reason = ", since all of the tasks must stay on one side" if is_one_group else ""
                stdout.print(f"Nothing is held out{reason}.")
        if on_both_sides := len(self) - len(train) - len(held_out):
            stdout.print(f"Left out {on_both_sides:,} tasks that would be on both sides.")

    def _in_order(self, path: Path, numbers: list[int], types: ColumnTypes | None) -> Iterable[Row]:
        if types is None:
            return map(self._rows.__getitem__, numbers)

        def fitted(chosen: list[int]) -> Iterable[Row]:
            return (types.fit(self._rows[number]) for number in chosen)

        if path.suffix == ".jsonl":
            first = _rows_to_put_first(fitted(numbers))
            numbers = [n for _, n in sorted(enumerate(numbers), key=lambda at: at[0] not in first)]
        return fitted(numbers)


def _hashed(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def _rows_to_put_first(rows: Iterable[Row]) -> set[int]:
    """Those that show a new column or type, if any of them would come too late to be seen."""
    types, novel, size, longest, is_late = ColumnTypes(), set[int](), 0, 0, False
    for place, row in enumerate(rows):
        length = len(_as_line(row))
        size, longest = size + length, max(longest, length)
        if types.add(row):
            novel.add(place)
            is_late |= size > _BYTES_THAT_DECIDE_TYPES
    if longest > _LONGEST_SAFE_LINE:
        logger.warning(
            "A row has %.1f MB, and the `datasets` library may refuse a JSON line over 1 MB. "
            "If it does, export to a .parquet file.",
            longest / 1e6,
        )
    return novel if is_late else set()


def _as_line(row: Row) -> str:
    try:
        return json.dumps(row, default=_as_json) + "\n"
    except PydanticSerializationError as error:
        raise ValueError(f"a row holds what JSON cannot ({error}): {_FIX}") from None


def _as_json(value: object) -> object:
    """For dates, decimals and bytes, which a Parquet file may hold."""
    return to_jsonable_python(value, bytes_mode="base64")


def _write(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        if path.suffix == ".parquet":
            _write_parquet(partial, rows)
        else:
            with partial.open("w") as file:
                file.writelines(map(_as_line, rows))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _write_parquet(path: Path, rows: Iterable[Row]) -> None:
    arrow, columns = require("pyarrow", extra="parquet"), {}
    for name, values in as_columns(list(rows)).items():
        try:
            columns[name] = arrow.array(values)
        except arrow.ArrowException as error:
            raise ValueError(f"Parquet cannot hold `{name}` ({error!s:.200}): {_FIX}") from None
    require("pyarrow.parquet", extra="parquet").write_table(arrow.table(columns), path)
