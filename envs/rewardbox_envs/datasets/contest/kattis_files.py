"""Reading the files of a Kattis package, and finding the programs among them."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rewardbox.authoring import open_text, parse_python
from rewardbox_envs.languages.catalogue import PYTHON, known_languages, name_for_file
from rewardbox_envs.shared import syntax

_MOST_CHARACTERS = 256 << 20
_MOST_ENTRIES = 100_000
_CONSTANT = re.compile(r"\{\{(\w+)(?:\.value)?\}\}|\\constant\{(\w+)\}")
_PYTHON_2 = re.compile(r"\A#!.*(?:python|pypy)2")
_SCRIPTS = ("build", "run")


class Program(NamedTuple):
    """`code` is the source that has the entry point, and `files` are the others."""

    language: str
    code: str
    files: dict[str, str]


class Unusable(ValueError):
    """A program that we cannot build or run."""


class Package:
    """Names are paths within the package. A link may lead anywhere in it, and nowhere else.

    Attributes:
        constants: What to put for `{{name}}`, in all but the test data.
    """

    def __init__(self, folder: Path) -> None:
        self.constants: Mapping[str, object] = {}
        self._root = folder.resolve()
        self._characters_left, self._entries_left = _MOST_CHARACTERS, _MOST_ENTRIES

    def has(self, name: str) -> bool:
        path = self._root / name
        return path.exists() or path.is_symlink()

    def entries(self, name: str) -> list[str]:
        """What a folder holds, in order, without the hidden. Anything else holds nothing."""
        if not (self._root / name).is_dir():
            return []
        names = sorted(path.name for path in self._path(name).iterdir())
        self._entries_left -= len(names)
        if self._entries_left < 0:
            raise ValueError(f"it has over {_MOST_ENTRIES:,} files")
        return [f"{name}/{entry}" for entry in names if not entry.startswith((".", "__pycache__"))]

    def walk(self, name: str, above: tuple[Path, ...] = ()) -> Iterator[str]:
        """The files under a folder, in order."""
        for entry in self.entries(name):
            if not (self._root / entry).is_dir():
                yield entry
            elif (path := self._path(entry)) in above:
                raise ValueError(f"{entry:.100} is a link to a folder that holds it: remove it")
            else:
                yield from self.walk(entry, (*above, path))

    def data(self, name: str) -> str:
        """A file that must reach a program unchanged."""
        text = self._read(name)
        try:
            text.encode()
        except UnicodeError:
            raise ValueError(f"{name} is not UTF-8, and cases must be text") from None
        return text

    def text(self, name: str) -> str:
        """A source or a statement. Old ones have names in Latin-1, which do no harm."""

        def value(mention: re.Match[str]) -> str:
            return str(self.constants.get(mention[1] or mention[2], mention[0]))

        return _CONSTANT.sub(value, self._read(name).encode(errors="replace").decode())

    def settings(self, name: str) -> dict[str, Any]:
        """The keys of a YAML file that have a value. There are none if it is absent."""
        try:
            found = yaml.safe_load(self.text(name)) if self.has(name) else None
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError(f"{name} is not YAML: {' '.join(str(error).split()):.200}") from None
        if not isinstance(found, dict | None):
            raise ValueError(f"{name} must map keys to values")
        return {key: value for key, value in (found or {}).items() if value is not None}

    def program(self, name: str) -> Program:
        """The program that a file or a folder is. Raises `Unusable` with the reason."""
        names = [*self.walk(name)] if (self._root / name).is_dir() else [name]
        if any(path.rpartition("/")[2] in _SCRIPTS for path in names):
            raise Unusable("it has its own `build` or `run` script")
        languages = {language for path in names if (language := _language_of(path))}
        if len(languages) != 1:
            raise Unusable(f"it must be in one of {', '.join([PYTHON, *known_languages()])}")
        [language] = languages
        texts = {path: self.text(path) for path in names if not self._is_compiled(path)}
        sources = {path: text for path, text in texts.items() if _language_of(path)}
        if language == PYTHON and not all(map(_is_python_3, sources.values())):
            raise Unusable("it is not Python 3")
        main = _main_of(sources, language)
        folder = main.rpartition("/")[0] + "/"
        code = texts.pop(main)
        beside = (path for path in texts if path.startswith(folder))
        return Program(language, code, {path.removeprefix(folder): texts[path] for path in beside})

    def _is_compiled(self, name: str) -> bool:
        if _language_of(name):
            return False
        with self._file(name).open("rb") as file:
            return b"\0" in file.read(1024)

    def _read(self, name: str) -> str:
        with open_text(self._file(name)) as file:
            text = file.read(self._characters_left + 1)
        self._characters_left -= len(text)
        if self._characters_left < 0:
            raise ValueError(f"it holds over {_MOST_CHARACTERS >> 20} MiB: remove some cases")
        return text

    def _file(self, name: str) -> Path:
        if not (self._root / name).is_file():
            raise ValueError(f"{name} is missing, or is not a plain file")
        return self._path(name)

    def _path(self, name: str) -> Path:
        path = (self._root / name).resolve()
        if not path.is_relative_to(self._root):
            raise ValueError(f"{name} is a link that leads out of the package: copy it in")
        return path


def _language_of(path: str) -> str | None:
    return PYTHON if path.endswith(".py3") else name_for_file(path)


def _is_python_3(source: str) -> bool:
    try:
        parse_python(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    uses_old_names = any(
        re.search(rf"\b{name}\(", source) and not re.search(rf"\b{name} *=|def {name}\b", source)
        for name in ("raw_input", "xrange")
    )
    return not (uses_old_names or _PYTHON_2.match(source))


def _main_of(sources: dict[str, str], language: str) -> str:
    if len(sources) == 1:
        mains = [*sources]
    elif language == PYTHON:
        imported = {name for text in sources.values() for name in syntax.imported_modules(text)}
        mains = [path for path in sources if imported.isdisjoint(Path(path).with_suffix("").parts)]
    else:
        entry = known_languages()[language].entry
        mains = [path for path, text in sources.items() if re.search(entry, text)]
    if len(mains) != 1:
        raise Unusable(f"it must have one main program, and has {len(mains)}")
    return mains[0]
