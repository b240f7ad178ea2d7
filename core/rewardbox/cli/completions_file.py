"""Reading a file of completions, whatever it calls its columns."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from rewardbox.cli.terminal import complain
from rewardbox.files import tables
from rewardbox.tasks.rows.columns import clean_row

_TEXT_COLUMNS = ("completion", "response", "output", "solution")


class CompletionsFile:
    """Rows with the text under `completion`. `columns` is what `--column` maps.

    One column holds the text for the whole file. Were it chosen for each row, a row that lacks its
    completion would be paid for a `solution` that is the dataset's own.

    Attributes:
        total: The number of rows, or `None` for a pipe, which can be read only once.
    """

    def __init__(self, path: Path, columns: Mapping[str, str]) -> None:
        mapped = {tables.column_name(a): tables.column_name(b) for a, b in columns.items()}
        self._path, self._id_column = path, mapped.get("task_id")
        self._choices = (mapped["completion"],) if "completion" in mapped else _TEXT_COLUMNS
        self._text_column: str | None = None
        self.total = None if path.is_fifo() else self._survey()

    def __iter__(self) -> Iterator[tables.Line]:
        for line in self._lines():
            row = clean_row({k: "" if value is None else value for k, value in line.row.items()})
            if self._text_column is None:
                self._choose([name for name in self._choices if name in row])
            if self._id_column and self._id_column in row:
                row.setdefault("task_id", row[self._id_column])
            if self._text_column and self._text_column in row:
                row["completion"] = row[self._text_column]
            else:
                row.pop("completion", None)
            yield line._replace(row=row)

    @property
    def text_column(self) -> str:
        return self._text_column or self._choices[0]

    def _lines(self) -> Iterator[tables.Line]:
        return tables.read_lines(self._path, lambda names: any(n in names for n in self._choices))

    def _survey(self) -> int:
        """Read the file through, so that a damaged or unrelated one is refused before any work."""
        count, first = 0, None
        named, filled = set[str](), set[str]()
        for line in self._lines():
            count, first = count + 1, first or line
            named.update(
                name for name in map(tables.column_name, line.row) if name in self._choices
            )
            filled.update(clean_row(line.row).keys() & named)
        if first is None:
            raise ValueError(f"{self._path} is empty")
        self._choose([name for name in self._choices if name in named])
        if self._text_column not in filled:
            found = first.problem or f"its columns are {', '.join(first.row):.200}"
            raise ValueError(
                f"no row has a completion in `{self.text_column}`. {first.place}: {found}. "
                "Name the column that holds them with --column completion=COLUMN."
            )
        return count

    def _choose(self, present: list[str]) -> None:
        if not present:
            return
        self._text_column, *others = present
        if others and self._text_column != "completion":
            complain(
                f"warning: scoring the column `{self._text_column}`. "
                f"To score `{others[0]}`, pass --column completion={others[0]}."
            )
