"""Cutting a source into its top-level items. A source is hostile, so all this is linear."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from rewardbox_envs.languages.tokens import NAME

_WORD = re.compile(rf"(?<![\w$]){NAME}")
_VISIBLE = re.compile(r"\S")
_BRACE = re.compile(r"[{}]")
_OPENING, _CLOSING = frozenset("([{"), frozenset(")]}")


@dataclass(frozen=True)
class Item:
    """A stretch of source, such as a definition, an import or a statement.

    Attributes:
        text: As it is written.
        code: The same length, with comments and literals blanked.
        name: What it defines, if it may be left out when nothing mentions that name.
    """

    text: str
    code: str
    name: str = ""

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.code))

    @property
    def header(self) -> str:
        """What tells it from another definition of the same name."""
        return "".join(self.code.partition("{")[0].split())

    @property
    def head(self) -> "Item":
        """All that comes before its body."""
        end = len(self.code.partition("{")[0])
        return Item(self.text[:end], self.code[:end], self.name)

    def replace(self, pattern: str, new: str) -> "Item":
        """Replace a pattern wherever it is not in a comment or a literal."""
        texts, codes, position = [], [], 0
        for found in re.finditer(pattern, self.code):
            texts += [self.text[position : found.start()], found.expand(new)]
            codes += [self.code[position : found.start()], found.expand(new)]
            position = found.end()
        text, code = "".join(texts) + self.text[position:], "".join(codes) + self.code[position:]
        return Item(text, code, self.name)


class Syntax(NamedTuple):
    """As much of a language's grammar as it takes to find its items.

    Attributes:
        literals: Matches comments and literals.
        ends: Matches the marks at which an item ends, if they are outside all brackets.
        definition: Matches the start of an item that has a name, with the name as its last group.
    """

    literals: str
    ends: str
    definition: str

    def read(self, text: str) -> Item:
        """A whole source as one item."""
        return Item(text, re.sub(self.literals, _blanked, text))

    def items(self, text: str) -> list[Item]:
        """The items of a source. An unfinished one, or a stray closing bracket, ends the list."""
        code = self.read(text + "\n").code
        found = []
        for start, end in self._spans(code):
            if first := _VISIBLE.search(code, start, end):
                own = code[first.start() : end].rstrip()
                named = re.match(self.definition, own)
                name = named[named.lastindex or 0] if named else ""
                found.append(Item(text[first.start() : first.start() + len(own)], own, name))
        return found

    def _spans(self, code: str) -> Iterator[tuple[int, int]]:
        start = depth = 0
        for mark in re.finditer(rf"(?P<end>{self.ends})|[][(){{}}]", code, re.M):
            depth += (mark[0] in _OPENING) - (mark[0] in _CLOSING)
            if depth < 0:
                return
            if depth == 0 and mark["end"] is not None:
                yield start, mark.end()
                start = mark.end()


def open_braces(code: str) -> int:
    return code.count("{") - code.count("}")


def before_stray_brace(code: str) -> str:
    """The code up to the first brace that closes what it did not open."""
    depth = 0
    for brace in _BRACE.finditer(code):
        depth += 1 if brace[0] == "{" else -1
        if depth < 0:
            return code[: brace.start()]
    return code


def source_of(items: list[Item]) -> str:
    return "".join(f"{item.text}\n" for item in items)


def words_of(items: list[Item]) -> set[str]:
    return {word for item in items for word in item.words}


def needed_by(words: Iterable[str], items: list[Item]) -> set[str]:
    """These words, the words of the items that they name, and so on."""
    uses: dict[str, set[str]] = defaultdict(set)
    for item in items:
        uses[item.name] |= item.words
    return _reached(words, uses)


def callers_of(name: str, items: list[Item]) -> set[str]:
    """This name, the names of the items that mention it, and so on."""
    users: dict[str, set[str]] = defaultdict(set)
    for item in items:
        for word in item.words if item.name else ():
            users[word].add(item.name)
    return _reached([name], users)


def _reached(starts: Iterable[str], edges: Mapping[str, set[str]]) -> set[str]:
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        new = edges.get(waiting.pop(), set()) - reached
        reached |= new
        waiting += new
    return reached


def _blanked(literal: re.Match[str]) -> str:
    """A literal keeps a mark at each end, since a statement may begin or end with one."""
    text = literal[0]
    if text.startswith(("//", "/*")) or len(text) < 2:
        return " " * len(text)
    return '"' + " " * (len(text) - 2) + '"'
