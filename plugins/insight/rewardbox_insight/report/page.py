"""What a page holds, and its HTML. Everything from a file goes in as data, never as markup."""

import base64
import hashlib
import json
import re
import zlib
from collections.abc import Sequence
from importlib import resources
from string import Template
from typing import Any, NamedTuple

from rewardbox.plugin import require

Chart = dict[str, Any]

MOST_TABLE_ROWS = 200

# Control characters but tab and line feed, marks that reorder text, and half surrogate pairs.
_INVISIBLE = re.compile(
    "[\0-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_LONGEST_NAME = 200
_ASSETS = resources.files(__package__)


class Table(NamedTuple):
    """If the first column is `Task`, a click on a row filters the entries."""

    title: str
    note: str
    columns: list[str]
    rows: list[Any]


class Page(NamedTuple):
    title: str
    notes: list[str]
    figures: dict[str, str]
    charts: list[Chart]
    tables: list[Table]
    entries_title: str
    entries: list[dict[str, Any]]
    alarms: Sequence[str] = ()
    worth_reading: Sequence[dict[str, Any]] = ()


def visible(text: str, most: int) -> str:
    """Cut to length, and with what a reader could not see spelt out."""
    ending = f"… ({len(text):,} characters)" if len(text) > most else ""
    shown = text[:most].replace("\r\n", "\n")
    return _INVISIBLE.sub(lambda match: ascii(match[0])[1:-1], shown) + ending


def visible_name(name: str) -> str:
    """Names that are cut short must still differ."""
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 9]}…{zlib.crc32(name.encode(errors='replace')):08x}"
    return visible(name, _LONGEST_NAME)


def embedded(data: object) -> str:
    """JSON that cannot end the element which holds it."""
    return json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def plotly_script() -> str:
    return str(require("plotly.offline", extra="insight").get_plotlyjs())


def to_html(page: Page, plotly: str) -> str:
    scripts = {"plotly": plotly, "script": (_ASSETS / "page.js").read_text("utf-8")}
    digests = (hashlib.sha256(script.encode()).digest() for script in scripts.values())
    data = page._asdict() | {"tables": [table._asdict() for table in page.tables]}
    return Template((_ASSETS / "page.html").read_text("utf-8")).substitute(
        scripts,
        hashes=" ".join(f"'sha256-{base64.b64encode(digest).decode()}'" for digest in digests),
        style=(_ASSETS / "page.css").read_text("utf-8"),
        data=embedded(data),
    )
