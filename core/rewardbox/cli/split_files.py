"""Writing rows as two files: one to train on, and one that is held out."""

import argparse
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

from rewardbox.cli.terminal import stdout
from rewardbox.errors import require
from rewardbox.files.splits import Groups, hold_out
from rewardbox.files.spool import Spool
from rewardbox.tasks.foreign import as_columns
from rewardbox.tasks.rows import Row


def add_split_options(parser: argparse.ArgumentParser, units: str) -> None:
    add = parser.add_argument
    add("--out", metavar="FILE", type=Path, required=True, help="a .jsonl or .parquet file")
    add("--held-out", metavar="SHARE", type=float, default=0.1, help=f"of {units} (default: 0.1)")
    add("--seed", type=int, default=0, help=f"which {units} are held out (default: 0)")
    add("--overwrite", action="store_true", help="replace the files if they exist")


class SplitFiles:
    """Rows that share a key stay on one side."""

    def __init__(self, arguments: argparse.Namespace, source: str | None = None) -> None:
        """Refuse bad options now, before the work of making the rows."""
        out = arguments.out
        self._paths = out, out.with_name(f"{out.stem}.held_out{out.suffix}")
        self._share, self._seed = arguments.held_out, arguments.seed
        self._rows, self._keys = Spool(), list[set[str]]()
        self._groups, self._key_with_tie = Groups(), dict[str, str]()
        if out.suffix not in (".jsonl", ".parquet"):
            raise ValueError(f"--out must end in .jsonl or .parquet, and is {out}")
        hold_out([], self._share, self._seed)
        for path in filter(Path.exists, self._paths):
            if source and path.resolve() == Path(source).resolve():
                raise ValueError(f"{path} is the input. Choose another --out.")
            if not arguments.overwrite:
                raise ValueError(f"{path} exists. Pass --overwrite to replace it.")
        if out.suffix == ".parquet":
            require("pyarrow", extra="parquet")

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, keys: Iterable[str], row: Row, *, tie: str | None = None) -> None:
        """Keep a row. The keys of all rows that have the same `tie` count as one key."""
        hashed = {hashlib.sha256(key.encode()).hexdigest()[:16] for key in keys}
        if tie is not None:
            for key in hashed:
                self._groups.join(key, self._key_with_tie.setdefault(tie, key))
        self._keys.append(hashed)
        self._rows.append(row)

    def write(self) -> None:
        leaders = [set(map(self._groups.leader, keys)) for keys in self._keys]
        apart = hold_out((key for keys in leaders for key in keys), self._share, self._seed)
        train = [number for number, keys in enumerate(leaders) if not keys & apart]
        held_out = [number for number, keys in enumerate(leaders) if keys <= apart]
        if not train:
            raise ValueError("no task would be left to train on: lower --held-out")
        for path, numbers in zip(self._paths, (train, held_out), strict=True):
            if numbers:
                _write(path, map(self._rows.__getitem__, numbers))
                stdout.print(f"{path}: {len(numbers):,} of {len(self):,} tasks")
            else:
                path.unlink(missing_ok=True)  # an older split would overlap the new training file
                is_one_group = self._share > 0 and len(self) > 1 and not apart
                reason = ", since all of the tasks must stay on one side" if is_one_group else ""
                stdout.print(f"Nothing is held out{reason}.")
        if on_both_sides := len(self) - len(train) - len(held_out):
            stdout.print(f"Left out {on_both_sides:,} tasks that would be on both sides.")


def _write(path: Path, rows: Iterable[Row]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    try:
        if path.suffix == ".parquet":
            table = require("pyarrow", extra="parquet").Table.from_pydict(as_columns(list(rows)))
            require("pyarrow.parquet", extra="parquet").write_table(table, partial)
        else:
            with partial.open("w") as file:
                file.writelines(json.dumps(row) + "\n" for row in rows)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
