"""A reward for SQL. A row has a `schema` that also fills its tables, and a `reference` query."""

import contextlib
import re
import sqlite3
from collections import Counter
from typing import Any


def same_rows(answer: str, row: dict[str, Any]) -> bool:
    blocks = re.findall(r"```\w*\n(.*?)```", answer, re.DOTALL)
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.executescript(row["schema"])
        wanted = Counter(database.execute(row["reference"]))
        try:
            return Counter(database.execute(blocks[-1] if blocks else answer)) == wanted
        except sqlite3.Error:
            return False
