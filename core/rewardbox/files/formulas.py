"""Writing CSV in which a spreadsheet finds no formula, and reading it back.

An apostrophe goes before each text that starts as a formula does. Other people's files have cells
such as `'-1'` that must stay as they are, so an empty column marks a file as one of ours.
"""

import csv
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TextIO

MARK = "formulas_escaped"

# Text that already looks escaped gets one more apostrophe, so that reading can always drop one.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
# By the time that a cell is read, its carriage returns have become line feeds.
_ESCAPED = re.compile(r"'+[=+\-@\t\n]")


def write_csv(
    file: TextIO, rows: Callable[[], Iterable[Mapping[str, object]]], separator: str = ","
) -> None:
    """Write rows of text and numbers so that `read_lines` gives them back. It reads them twice."""
    columns: dict[str, None] = {}
    has_formula = False
    for row in rows():
        columns |= dict.fromkeys(row)
        has_formula = has_formula or any(map(_needs_escape, [*row, *row.values()]))
    header = [*columns, MARK] if has_formula else [*columns]
    writer = csv.writer(file, delimiter=separator)
    writer.writerow(map(_escape, header))
    writer.writerows([_escape(row.get(name)) for name in header] for row in rows())


def unescape(cell: str) -> str:
    """A cell of a file that has the column `MARK`, as it was before it was written."""
    return cell[1:] if _ESCAPED.match(cell) else cell


def _needs_escape(cell: object) -> bool:
    return isinstance(cell, str) and bool(_FORMULA.match(cell) or _ESCAPED.match(cell))


def _escape(cell: object) -> object:
    return f"'{cell}" if _needs_escape(cell) else cell
