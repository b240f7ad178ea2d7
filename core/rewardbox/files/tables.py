"""Reading rows from JSONL, JSON, CSV and Parquet files, as people really save them."""

import csv
import gzip
import io
import itertools
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from rewardbox.errors import require
from rewardbox.files import formulas, long_json

MAX_ROW_CHARACTERS = 1 << 29
SUFFIXES = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet")

_CHUNK = 1 << 20
_SEPARATORS = ",;\t|"
_MAX_LINES_BEFORE_HEADER = 20
_BETWEEN_ITEMS = re.compile(r"[\s,\ufeff]*")

IsHeader = Callable[[list[str]], bool]


class Line(NamedTuple):
    """One row of a file, or the reason why it is not one."""

    place: str
    row: dict[str, Any]
    problem: str | None = None


def read_lines(path: Path, is_header: IsHeader = lambda cells: False) -> Iterator[Line]:
    """Yield each row that is not blank. Damage to the file as a whole raises `ValueError`.

    Args:
        path: Its suffix says what it holds, or else its first character does.
        is_header: Tells a CSV file's header from a title, by its cells' `column_name`s.
    """
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == ".parquet":
        yield from _read_parquet(path)
        return
    if suffix in (".xlsx", ".xls", ".ods", ".zip"):
        raise ValueError(f"{path} is not text. Save it as CSV or JSONL.")
    try:
        with open_text(path) as file:
            skipped = 0
            # Files that were joined end to end keep their byte order marks.
            while (start := file.readline(_CHUNK)) and not start.strip().lstrip("\ufeff"):
                skipped += 1
            opening = start.lstrip("\ufeff \t")
            if suffix in (".csv", ".tsv") or not ("json" in suffix or opening[:1] in "[{"):
                yield from _read_csv(path, _numbered(path, file, start, skipped), is_header)
            elif opening.startswith("[") or opening.rstrip() == "{":
                yield from _read_items(path, file, opening)
            else:
                lines = _numbered(path, file, start, skipped)
                texts = ((n, text.strip().lstrip("\ufeff")) for n, text in lines)
                yield from (_parse(f"{path}, line {n}", text) for n, text in texts if text)
    except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None


def open_text(path: Path) -> io.TextIOWrapper:
    """Open UTF-8 or UTF-16 text, gzipped or not. Bad bytes come out as lone surrogates."""
    raw: Any = path.open("rb")
    if raw.peek(2)[:2] == b"\x1f\x8b":
        raw = gzip.GzipFile(fileobj=raw)
        raw.myfileobj = raw.fileobj  # so that closing it closes the file
    return io.TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), "surrogateescape")


def column_name(heading: object) -> str:
    """`Task ID` and `task-id` are `task_id`."""
    return "_".join(str(heading).lower().replace("-", " ").split())


def as_line(place: str, row: object) -> Line:
    if hasattr(row, "items"):
        return Line(place, dict(row.items()))
    return Line(place, {}, f"a row must map columns to values, not be a {type(row).__name__}")


def _numbered(path: Path, file: TextIO, start: str, skipped: int) -> Iterator[tuple[int, str]]:
    first = start if start.endswith("\n") else start + file.readline(MAX_ROW_CHARACTERS)
    lines = itertools.chain([first], iter(lambda: file.readline(MAX_ROW_CHARACTERS), ""))
    for number, text in enumerate(lines, start=skipped + 1):
        if len(text) >= MAX_ROW_CHARACTERS:
            raise ValueError(f"{path}, line {number} is over {MAX_ROW_CHARACTERS:,} characters")
        yield number, text


def encoding_problem(*texts: str) -> str | None:
    try:
        for text in itertools.filterfalse(str.isascii, texts):
            text.encode()
    except UnicodeError:
        return "it is not UTF-8: save the file as UTF-8"
    return None


def _parse(place: str, text: str) -> Line:
    if problem := encoding_problem(text):
        return Line(place, {}, problem)
    try:
        return as_line(place, long_json.loads(text.removesuffix(",")))
    except json.JSONDecodeError as error:
        return Line(place, {}, f"it is not JSON ({error.msg}, at column {error.colno})")
    except ValueError as error:
        return Line(place, {}, str(error))


def _read_items(path: Path, file: TextIO, text: str) -> Iterator[Line]:
    """One JSON array, or objects that each take several lines. It is never all in memory."""
    is_array = text.startswith("[")
    position, number = int(is_array), 1
    while True:
        position = _BETWEEN_ITEMS.match(text, position).end()  # type: ignore[union-attr]
        if is_array and text.startswith("]", position):
            if (text[position + 1 :] + file.read(_CHUNK)).strip():
                raise ValueError(f"{path} is damaged: it has more text after its JSON array")
            return
        try:
            row, end = long_json.DECODER.raw_decode(text, position)
        except (ValueError, RecursionError) as error:
            text, position = text[position:], 0
            # Doubling keeps the parses of one long item linear in all.
            if len(text) < MAX_ROW_CHARACTERS and (more := file.read(max(_CHUNK, len(text)))):
                text += more
                continue
            if text or is_array:
                cause = getattr(error, "msg", error)
                raise ValueError(
                    f"{path} is damaged: item {number} is not JSON ({cause})"
                ) from None
            return
        place, problem = f"{path}, item {number}", encoding_problem(text[position:end])
        yield Line(place, {}, problem) if problem else as_line(place, row)
        position, number = end, number + 1


def _read_csv(path: Path, lines: Iterator[tuple[int, str]], is_header: IsHeader) -> Iterator[Line]:
    opening = list(itertools.islice(lines, _MAX_LINES_BEFORE_HEADER))
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_CHARACTERS))
    at, separator = _find_header((text for _, text in opening), is_header)
    texts = (text for _, text in itertools.chain(opening[at:], lines))
    # Under any other header, the spaces before a cell may be the indentation of some code.
    is_padded = {name[0] for name in opening[at][1].split(separator)[1:] if name.strip()} == {" "}
    reader = csv.reader(texts, delimiter=separator, strict=True, skipinitialspace=is_padded)
    header: list[str] = []
    is_escaped = False
    while True:
        place = f"{path}, line {opening[at][0] + reader.line_num}"
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise ValueError(f"{place} is damaged: its quotes do not pair up ({error})") from None
        if cells is None:
            return
        if not header:
            is_escaped = formulas.MARK in cells
        if is_escaped:
            cells = [formulas.unescape(cell) for cell in cells]
        if not header:
            header = [column_name(cell.strip(' "')) for cell in cells]
            if twice := {name for name in header if name and header.count(name) > 1}:
                raise ValueError(f"{place} is damaged: two columns are called {min(twice)!r}")
        elif any(map(str.strip, cells)):
            problem = encoding_problem(*cells)
            if any(cells[len(header) :]):
                problem = f"it has more cells than the header: quote those that hold {separator!r}"
            row = {name: cell or None for name, cell in zip(header, cells, strict=False) if name}
            row.pop(formulas.MARK, None)
            yield Line(place, {} if problem else row, problem)


def _find_header(lines: Iterable[str], is_header: IsHeader) -> tuple[int, str]:
    """The header's index and separator. Failing `is_header`, the first line with two names."""
    choices = []
    for index, line in enumerate(lines):
        for separator in _SEPARATORS:
            cells = [
                column_name(cell.strip().strip('"')) for cell in line[:_CHUNK].split(separator)
            ]
            names = [cell for cell in cells if cell]
            rank = is_header(names), len(names) > 1, -index, len(names)
            choices.append((rank, index, separator))
    return max(choices, key=lambda choice: choice[0])[1:]


def _read_parquet(path: Path) -> Iterator[Line]:
    arrow, parquet = (require(name, extra="parquet") for name in ("pyarrow", "pyarrow.parquet"))
    try:
        with parquet.ParquetFile(path, buffer_size=_CHUNK, pre_buffer=False) as file:
            rows = (row for batch in file.iter_batches(64) for row in batch.to_pylist())
            for number, row in enumerate(rows, start=1):
                yield Line(f"{path}, row {number}", row)
    except arrow.ArrowException as error:
        raise ValueError(f"{path} is damaged, or is not Parquet: {error}") from None
