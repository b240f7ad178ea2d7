"""Reading JSON and JSONL as people really save them."""

import codecs
import decimal
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

MAX_LINE_CHARACTERS = 1 << 29
MAX_INTEGER_DIGITS = 100_000


class Line(NamedTuple):
    """One row of a file, or the reason why it is not one."""

    place: str
    row: dict[str, Any]
    problem: str | None = None


def loads(text: str | bytes) -> Any:
    """`json.loads` that reads the very long integers of contest data, and raises `ValueError`."""
    try:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError:
            raise
        except ValueError:
            return json.loads(text, strict=False, parse_int=_long_integer)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _long_integer(digits: str) -> int:
    if len(digits) > MAX_INTEGER_DIGITS:
        raise ValueError(f"an integer has more than {MAX_INTEGER_DIGITS:,} digits")
    return int(decimal.Decimal(digits))


def open_text(path: Path) -> io.TextIOWrapper:
    """Open UTF-8 or UTF-16 text, gzipped or not. Bad bytes come out as lone surrogates."""
    raw: Any = path.open("rb")
    if raw.peek(2)[:2] == b"\x1f\x8b":
        raw = gzip.GzipFile(fileobj=raw)
        raw.myfileobj = raw.fileobj  # so that closing it closes the file
    start = raw.peek(2)[:2]
    if start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return io.TextIOWrapper(raw, "utf-16", errors="surrogatepass")
    return io.TextIOWrapper(raw, "utf-8-sig", errors="surrogateescape")


def read_lines(path: Path) -> Iterator[Line]:
    """Yield each row that is not blank. Damage to the file as a whole raises `ValueError`."""
    try:
        with open_text(path) as file:
            lines = iter(lambda: file.readline(MAX_LINE_CHARACTERS), "")
            is_first = True
            for number, text in enumerate(lines, start=1):
                place = f"{path}, line {number}"
                if len(text) == MAX_LINE_CHARACTERS:
                    raise ValueError(f"{place} is longer than {MAX_LINE_CHARACTERS:,} characters")
                # Files that were joined end to end keep their byte order marks.
                if text := text.strip().lstrip("\ufeff"):
                    if is_first and text.startswith("["):
                        yield from _read_array(path, text + file.read(MAX_LINE_CHARACTERS))
                        return
                    is_first = False
                    yield _parse(place, text)
    except (EOFError, gzip.BadGzipFile, zlib.error, UnicodeError) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None


def _read_array(path: Path, text: str) -> Iterator[Line]:
    """A whole file that is one JSON array, in place of JSONL."""
    try:
        text.encode()
        rows = loads(text)
    except ValueError as error:
        raise ValueError(f"{path} is damaged: it starts as a JSON array, but {error}") from None
    for number, row in enumerate(rows, start=1):
        yield _as_line(f"{path}, item {number}", row)


def _as_line(place: str, row: object) -> Line:
    return Line(place, row) if isinstance(row, dict) else Line(place, {}, "it is not a JSON object")


def _parse(place: str, text: str) -> Line:
    try:
        if not text.isascii():
            text.encode()
        row = loads(text)
    except UnicodeError:
        return Line(place, {}, "it is not UTF-8: save the file as UTF-8")
    except json.JSONDecodeError as error:
        return Line(place, {}, f"it is not JSON ({error.msg}, at column {error.colno})")
    except ValueError as error:
        return Line(place, {}, str(error))
    return _as_line(place, row)
