"""CSV that was typed with a space after each separator."""

import csv
import re
from collections.abc import Iterable, Iterator
from typing import Self

_QUOTED = re.compile(r'"[^"]*"')
_SPACES = re.compile(" *")


def is_padded(header: str, separator: str) -> bool:
    """Whether a space comes before each heading but the first."""
    headings = [text for text in _QUOTED.sub("_", header).split(separator)[1:] if text.strip()]
    return bool(headings) and all(text.startswith(" ") for text in headings)


class PaddedReader:
    """A `csv.reader` that drops the one space after each separator, in rows that have them all.

    `skipinitialspace` alone would drop the indentation of a function's body too.
    """

    def __init__(self, lines: Iterable[str], separator: str) -> None:
        self._row_lines: list[str] = []
        self._reader = csv.reader(
            self._noting(lines), delimiter=separator, strict=True, skipinitialspace=True
        )

    @property
    def line_num(self) -> int:
        return self._reader.line_num

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> list[str]:
        self._row_lines.clear()
        cells = next(self._reader)
        starts = list(_starts(cells, "".join(self._row_lines)))
        later = zip(cells[1:], starts[1:], strict=True)
        # Some writers put no space before a quote, since strict readers would trip over it.
        bare = [spaces for cell, (spaces, is_quoted) in later if cell and not is_quoted]
        padding = 1 if all(bare) else 0
        restored: list[str] = []
        for cell, (spaces, is_quoted) in zip(cells, starts, strict=True):
            indent = spaces - padding if restored else spaces
            restored.append(" " * indent + cell if cell and not is_quoted else cell)
        return restored

    def _noting(self, lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            self._row_lines.append(line)
            yield line


def _starts(cells: list[str], text: str) -> Iterator[tuple[int, bool]]:
    """For each cell of a row's text, the spaces that came before it, and whether it was quoted."""
    position = 0
    for cell in cells:
        start = _SPACES.match(text, position).end()  # type: ignore[union-attr]
        is_quoted = text.startswith('"', start)
        yield start - position, is_quoted
        quotes = cell.count('"') + 2 if is_quoted else 0
        position = start + len(cell) + quotes + 1
