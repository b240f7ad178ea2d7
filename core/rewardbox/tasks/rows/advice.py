"""What to say of a row that fits no format.

Advice that is followed must not lead to a misread. So a column is named only if its value makes a
task as tests. Its name counts for nothing, and it is never offered as a label: any value makes one.
"""

import json
import shlex
import textwrap
from collections.abc import Collection

from rewardbox.environment import Environment
from rewardbox.tasks.rows.columns import Row
from rewardbox.tasks.rows.exported import TASK_COLUMN, is_marked_foreign
from rewardbox.tasks.rows.formats import find_format, known_formats

_NO_FORMAT = "no format fits the row"


def no_format_problem(row: Row, headings: Collection[str]) -> str:
    """What a clean row has, and what would fix it. `headings` includes its empty columns."""
    if is_marked_foreign(row):
        return f"its `{TASK_COLUMN}` is empty, which marks a row for another reward"
    columns = textwrap.shorten(", ".join(row), 100, placeholder=" and more") or "none"
    return f"{_NO_FORMAT}, whose columns are {columns}. {_near_miss(row, headings) or _tests(row)}"


def shared_cause(problem: str) -> str:
    """A row's problem, cut down to a few words if it is one that whole files of rows share.

    A command gives a problem in full only the first time that it meets its cause.
    """
    return _NO_FORMAT if _NO_FORMAT in problem else problem


def _near_miss(row: Row, headings: Collection[str]) -> str | None:
    gaps = {
        name: [column for column in layout.columns if column not in row]
        for name, layout in known_formats().items()
        if layout.columns
    }
    for name, missing in sorted(gaps.items(), key=lambda gap: len(gap[1])):
        needed = known_formats()[name].columns
        if not missing:
            return f"Its {' and '.join(needed)} are not of the shape that the format {name} takes."
        if all(column in headings for column in missing):
            return f"The nearest is {name}, but `{missing[0]}` is empty."
        if len(missing) == 1 and len(needed) > 2:  # one column in common is chance
            return f"The nearest is {name}: pass --column {missing[0]}=COLUMN, if it has that."
    return None


def _tests(row: Row) -> str:
    named = {"entry_point": row["entry_point"]} if "entry_point" in row else {}
    offers = [
        f"If `{column}` holds its tests, pass --column {shlex.quote(f'tests={column}')} "
        f"(columns={json.dumps({'tests': column}, ensure_ascii=False)}) for the kind {kind}."
        for column, value in row.items()
        if (kind := _kind_of({"tests": value, **named}))
    ]
    return " ".join(offers[:3]) or "No column holds tests in a shape that we know."


def _kind_of(row: Row) -> str | None:
    try:
        layout = find_format(row)
        return Environment.from_json(layout.fields(row)).kind if layout else None
    except Exception:  # a format that is handed another's column may fail in any way
        return None
