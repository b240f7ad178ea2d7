"""How each file of a task is read, and what the real change does to it when it is read so."""

import functools
from collections.abc import Mapping
from typing import NamedTuple

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.edits.paths import UNNAMED
from rewardbox_envs.patch.similarity.blend.changes import Change, OldFile, Statement, tokens_in
from rewardbox_envs.patch.similarity.blend.resemblance import Bags, bags_of
from rewardbox_envs.patch.similarity.code import languages, syntax
from rewardbox_envs.patch.similarity.code.languages import PYTHON, TOKENS, VERBATIM, Reader

Files = Mapping[str, str]

_PROSE = (".md", ".mdx", ".rst", ".adoc")
_FILES_KEPT = 64  # a task's replies come together, and each needs the same readings


class Reading(NamedTuple):
    """A file, and the real change to it.

    Attributes:
        grammar: What an answer's version must parse as. Empty if the file itself does not.
        note: Why the file is not read as code, if it is not.
    """

    old: OldFile
    real: list[Statement]
    changes: list[Change]
    bags: list[Bags]
    grammar: str
    note: str


def of_files(before: Files, true: Files, *others: Files) -> dict[str, Reading]:
    """The reading of each file that the real change, or one of the others, edits.

    Prose counts only if the real change has no code, and comments only if it has no prose either.
    """
    edited = {
        path
        for files in (true, *others)
        for path in {*before, *files}
        if files.get(path, "") != before.get(path, "")
    }
    versions = {path: (before.get(path, ""), true.get(path, "")) for path in sorted(edited)}
    readings = {path: _reading(path, *texts) for path, texts in versions.items()}
    code = {path: each for path, each in readings.items() if not path.lower().endswith(_PROSE)}
    for chosen in (code, readings):
        if any(reading.changes for reading in chosen.values()):
            return chosen
    return {path: _verbatim(path, *texts) for path, texts in versions.items()}


def notes(before: Files, true: Files) -> list[str]:
    return [*dict.fromkeys(file.note for file in of_files(before, true).values() if file.note)]


def changes_code(path: str, before: str, after: str) -> bool:
    """Whether two versions of a file differ by more than comments, docstrings, quotes and layout.

    >>> changes_code("a.py", "x = 'a'", 'x = "a"  # a note')
    False
    """
    old = OldFile(before, languages.by_ending(path))
    return tokens_in(old.statements) != tokens_in(old.read(after))


def language_of(path: str, before: str, true: str) -> Reader:
    """By the path's ending. With no path, it is the first in which the file parses."""
    if path != UNNAMED:
        return languages.by_ending(path)
    text = before if before.strip() else true
    likely = languages.LANGUAGES if "{" in text else (PYTHON,)
    return next((reader for reader in likely if syntax.parses(reader.grammar, text)), TOKENS)


@functools.lru_cache(_FILES_KEPT)
def _reading(path: str, before: str, true: str) -> Reading:
    language = language_of(path, before, true)
    if language is TOKENS:
        cause = f"{path} is in no" if path else "The file parses in no"
        note = f"{cause} language that is read as code, so it is compared as tokens."
        return _read_by(TOKENS, before, true, "", note)
    if path == UNNAMED or syntax.parses(language.grammar, before):
        return _read_by(language, before, true, language.grammar, "")
    note = (
        f"{path} does not parse as {language.name} before the change, so it is compared as tokens."
    )
    # Macros defeat the other parsers on good files too, whose comments can still be left out.
    return _read_by(TOKENS if language is PYTHON else language, before, true, "", note)


@functools.lru_cache(_FILES_KEPT)
def _verbatim(path: str, before: str, true: str) -> Reading:
    note = "The real change is only to comments, quotes or layout, so those count."
    return _read_by(VERBATIM, before, true, _reading(path, before, true).grammar, note)


def _read_by(reader: Reader, before: str, true: str, grammar: str, note: str) -> Reading:
    old = OldFile(before, reader)
    real = old.read(true)
    changes = old.changes_to(real, Budget())
    bags = [bags_of(change, old.statements) for change in changes]
    return Reading(old, real, changes, bags, grammar, note)
