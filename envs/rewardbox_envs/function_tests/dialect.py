"""What function tests must know of a language, beyond how to compile it."""

import os
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from string import Template
from typing import NamedTuple

from rewardbox_envs.function_tests.outline import Item, Syntax, needed_by, words_of
from rewardbox_envs.languages.language import Language

# The first line of a source that is built as a library. No item begins with a comment.
LIBRARY = "// A library.\n"


def template(name: str) -> Template:
    return Template((Path(__file__).parent / "dialects/harnesses" / name).read_text())


class Package(NamedTuple):
    """A third-party package that the public datasets name.

    Attributes:
        name: What people call it.
        imported: Matches the text of an import of it.
        used: Matches code that uses it.
        path: What is there if it is installed. It is empty if we cannot use the package at all.
        debian: The Debian package that installs it.
    """

    name: str
    imported: str
    used: str = ""
    path: str = ""
    debian: str = ""

    @property
    def is_installed(self) -> bool:
        return os.path.exists(self.path)

    def is_needed_by(self, items: list[Item]) -> bool:
        others = [item for item in items if not re.match(self.imported, item.text)]
        return len(others) < len(items) and any(re.search(self.used, i.code) for i in others)


class Parts(NamedTuple):
    """What a program is made of.

    Attributes:
        given: The items of the starter that the answer leaves standing.
        own: The items of the answer.
        tests: The items of the tests. There are none if the answer is only to be compiled.
        mark: A word that no answer holds, which makes names that are the program's own.
        entry_point: The function that the tests call.
        starter: All the items of the starter.
        key: A secret number. When the tests have run to their end, the program prints `proof`.
        lock: Another. An executable holds only these two, since the answer may read it.
        description: What the model is told of the task, with the starter.
    """

    given: list[Item]
    own: list[Item]
    tests: list[Item]
    mark: str
    entry_point: str
    starter: list[Item]
    key: int
    lock: int
    description: str

    @property
    def proof(self) -> int:
        return self.key ^ self.lock

    @property
    def declared(self) -> Item | None:
        """The head of the starter's function, unless the starter has none of that name, or two."""
        found = [item for item in self.starter if item.name == self.entry_point]
        return found[0].head if len(found) == 1 else None

    def private_tests(self) -> list[Item]:
        """The tests, with the mark after each name that they define, such as `main`."""
        names = sorted({re.escape(item.name) for item in self.tests if item.name})
        if not names:
            return self.tests
        pattern = rf"(?<![\w$.])(?:{'|'.join(names)})(?![\w$])"
        return [item.replace(pattern, rf"\g<0>{self.mark}") for item in self.tests]


class Source(NamedTuple):
    """What to build. `files` are further sources."""

    language: Language
    text: str
    files: Mapping[str, bytes] | None = None


class Halves(NamedTuple):
    """How to compile the tests and the answer apart, so that neither sees the other's names.

    Attributes:
        tests: Makes a program that loads an answer, and calls it as the starter declares. It is
            compiled once for a task. It gives `None` if the two must share more than that call.
        answer: Makes what that program loads.
    """

    tests: Callable[[Parts], Source | None]
    answer: Callable[[Parts], Source]


class Dialect(NamedTuple):
    """How one language's function tests are put together.

    Attributes:
        syntax: How to find its items.
        defines: Matches a definition of the function whose name stands for `NAME`.
        main: Matches an item of the tests that is run, though nothing calls it.
        stub: A body that compiles in any function.
        failed_test: Matches what a program says when a test has failed.
        program: Makes one source of the answer and the tests, and says what compiles and runs it.
        halves: Takes the place of `program` for each task that allows it.
        packages: Those that its tasks may need.
        is_statement: Whether an item does something at the top level, as an example call does.
        in_class: Whether its functions are members of a class.
    """

    syntax: Syntax
    defines: str
    main: str
    stub: str
    failed_test: str
    program: Callable[[Parts], Source]
    halves: Halves | None = None
    packages: tuple[Package, ...] = ()
    is_statement: Callable[[Item], bool] = lambda item: False
    in_class: bool = False

    def is_tested(self, name: str, tests: list[Item]) -> bool:
        """Whether the tests that run lead to a function. If they do not, any answer would pass."""
        runs = [item for item in tests if not item.name or re.search(self.main, item.code)]
        return name in needed_by(words_of(runs), tests)

    def definition_of(self, name: str) -> str:
        return self.defines.replace("NAME", re.escape(name))
