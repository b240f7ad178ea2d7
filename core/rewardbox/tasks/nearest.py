"""What to say of a row that fits no format: which one is nearest, and how to get there."""

import difflib
import functools
import json
import shlex
import textwrap
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rewardbox.environment import Environment

_NO_FORMAT = "no format fits the row"
_ALIKE = 0.55
_CLOSELY_ALIKE = 0.8
_MAX_TRIALS = 20


class _Guess(NamedTuple):
    closeness: float
    format_name: str
    mapping: dict[str, str]


def no_format_problem(
    row: Mapping[str, Any],
    headings: Collection[str],
    formats: Mapping[str, Sequence[str]],
    trial: Callable[[dict[str, str]], Environment | None],
) -> str:
    """Two sentences: what the row has, and what would fix it.

    Args:
        row: A clean row.
        headings: Its columns, with those that it has no value in.
        formats: The columns that identify each format, by its name.
        trial: The task that the row makes with these columns mapped, if any. Names alone mislead:
            `test_code` looks more like `test_cases` than like `test`.
    """
    columns = textwrap.shorten(", ".join(row), 100, placeholder=" and more") or "none"
    problem = f"{_NO_FORMAT}, whose columns are {columns}."
    for name, needed in formats.items():
        missing = [column for column in needed if column not in row]
        if missing and all(column in headings for column in missing):
            return f"{problem} The nearest is {name}, but `{missing[0]}` is empty."
    guesses = [guess for item in formats.items() for guess in _guesses(row, *item)]
    guesses.sort(key=lambda guess: -guess.closeness)
    for guess in guesses[:_MAX_TRIALS]:
        if env := trial(guess.mapping):
            unmapped = row.keys() - guess.mapping.values()
            if env.lacks_problem and any(isinstance(row[column], str) for column in unmapped):
                return f"{problem} {_advice(guess)}, and task=COLUMN for the problem."
            return f"{problem} {_advice(guess)}."
    return f"{problem} {_advice(_with_blanks(row, formats))}."


def _advice(guess: _Guess) -> str:
    _, name, mapping = guess
    flags = " ".join(f"--column {shlex.quote(f'{a}={b}')}" for a, b in mapping.items())
    keyword = json.dumps(mapping, ensure_ascii=False)
    return f"The nearest is {name}: pass {flags} (columns={keyword})"


def shared_cause(problem: str) -> str:
    """A row's problem, cut down to a few words if it is one that whole files of rows share.

    A command gives a problem in full only the first time that it meets its cause.
    """
    return _NO_FORMAT if _NO_FORMAT in problem else problem


def _guesses(row: Mapping[str, Any], name: str, needed: Sequence[str]) -> Iterator[_Guess]:
    missing = [column for column in needed if column not in row]
    spare = [column for column in row if column not in needed]
    present = len(needed) - len(missing)
    if len(missing) == 1:
        for theirs in spare:
            likeness = _likeness(missing[0], theirs)
            if likeness >= _ALIKE or _may_hold_tests(row[theirs]):
                yield _Guess(present + likeness, name, {missing[0]: theirs})
    elif len(missing) <= len(spare):
        mapping = {ours: max(spare, key=functools.partial(_likeness, ours)) for ours in missing}
        least = min((_likeness(*pair) for pair in mapping.items()), default=0)
        if least >= _ALIKE and len(set(mapping.values())) == len(missing):
            yield _Guess(present + least, name, mapping)


def _with_blanks(row: Mapping[str, Any], formats: Mapping[str, Sequence[str]]) -> _Guess:
    """The format that lacks least. One column in common is chance, and then plain `tests` win."""

    def distance(name: str) -> tuple[int, int, bool]:
        missing = [column for column in formats[name] if column not in row]
        present = len(formats[name]) - len(missing)
        return len(missing), -max(present, 1), missing != ["tests"]

    name = min(formats, key=distance)
    return _Guess(0, name, {column: "COLUMN" for column in formats[name] if column not in row})


@functools.lru_cache(maxsize=4096)
def _likeness(ours: str, theirs: str) -> float:
    likeness = difflib.SequenceMatcher(None, ours, theirs[:100]).ratio()
    # Plain `tests` suit any column of tests better than a dataset's name that is only a bit alike.
    return max(likeness, _CLOSELY_ALIKE) if ours == "tests" and "test" in theirs else likeness


def _may_hold_tests(value: object) -> bool:
    if isinstance(value, str):
        return value.startswith(("[", "{")) or "assert" in value
    return isinstance(value, list | dict)
