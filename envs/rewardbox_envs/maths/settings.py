"""What the judge is told, and what it records."""

from typing import NamedTuple


class Comparison(NamedTuple):
    label: str
    answers: list[str]


class Progress(NamedTuple):
    """`is_equal` is `None` until that is known."""

    has_read_label: bool = False
    is_equal: bool | None = None
