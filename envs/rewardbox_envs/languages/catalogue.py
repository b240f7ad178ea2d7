"""The languages that this process knows. A task only names one, so it can bring no command."""

import re
from typing import Annotated

from pydantic import AfterValidator

from rewardbox.authoring import registered, suggest
from rewardbox_envs.languages.builtin import BUILT_IN
from rewardbox_envs.languages.language import Language

PYTHON = "python"

_NAMES_OF_PYTHON = re.compile(r"(?:py|python|pypy) ?(?:3[\d.]*)?")
# As in C++17, c++2a, Java 8 and Codeforces' "GNU C11" and "C++17 (GCC 7-32)".
_EDITION = re.compile(r"^gnu |(?<=[+a-z]) ?\d[\da-z]?(?: \(.*\))?$")

_added: dict[str, Language] = {}


def add_language(language: Language) -> None:
    """Make a language known to this process. It replaces one of the same name.

    For servers, Ray and commands, register it under the entry point `rewardbox.languages`.
    """
    if not isinstance(language, Language):
        raise TypeError(f"expected a Language, not {language!r:.60}")
    if any(map(_NAMES_OF_PYTHON.fullmatch, language.names)):
        raise ValueError("Python is judged in its own way, so choose another name")
    _added[language.name] = language


def known_languages() -> dict[str, Language]:
    """All but Python, by name."""
    languages = [*BUILT_IN, *registered("languages", Language).values(), *_added.values()]
    return {language.name: language for language in languages}


def find_name(spelling: str) -> str | None:
    """The name of the language, Python included, that a dataset or a code block spells so."""
    spelling = spelling.strip().lower()[:100]
    if _NAMES_OF_PYTHON.fullmatch(spelling):
        return PYTHON
    names = {other: name for name, known in known_languages().items() for other in known.names}
    return names.get(spelling) or names.get(_EDITION.sub("", spelling))


def checked_name(spelling: str) -> str:
    """Like `find_name`, but raises `ValueError` for a language that is unknown."""
    if name := find_name(spelling):
        return name
    names = [PYTHON, *known_languages()]
    raise ValueError(
        f"{spelling!r:.40} is not a known language.{suggest(spelling, names)} "
        f"Choose from {', '.join(names)}, or add it with `add_language`"
    )


LanguageName = Annotated[str, AfterValidator(checked_name)]


def name_for_file(path: str) -> str | None:
    """The name of the language, Python included, in which a file with this suffix is written."""
    if path.endswith(".py"):
        return PYTHON
    languages = known_languages().values()
    return next((known.name for known in languages if path.endswith(known.source_suffixes)), None)
