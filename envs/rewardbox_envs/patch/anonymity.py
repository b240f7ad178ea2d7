"""Taking people's names and addresses out of commit messages and files."""

import re
from collections import defaultdict
from collections.abc import Iterable

_NAME, _ADDRESS = "[name]", "[address]"
_EMAIL = re.compile(r"(?<![\w.+%\[\]-])[\w.+%\[\]-]{1,100}+@[\w-]++(?:\.[\w-]++)*+")
_TRAILER = re.compile(r"^[ \t*]*+(?:[\w-]+-by|author|cc|from|thanks-to):.*\n?", re.I | re.M)
_MENTION = re.compile(r"(?<![\w`])@[\w-]++(?![.(]\w)")
_WORD = re.compile(r"\w+")


class Anonymiser:
    def __init__(self, people: Iterable[str]) -> None:
        """`people` holds the names and addresses that a history knows."""
        known = {person.strip() for person in people}
        self._addresses = {person.lower() for person in known if "@" in person}
        self._full_names = defaultdict(list)
        for name in sorted(known, key=lambda name: (-len(name), name)):
            if " " in name and (first := _WORD.search(name)):
                self._full_names[first[0]].append(name)

    def code(self, text: str) -> str:
        """Only what cannot be code goes: `x@w.T` looks like an address, and `max` like a name."""

        def address(match: re.Match[str]) -> str:
            in_brackets = text[match.start() - 1 : match.start()] == "<" and "." in match[0]
            return _ADDRESS if in_brackets or match[0].lower() in self._addresses else match[0]

        cleaned = _EMAIL.sub(address, text) if "@" in text else text
        words = sorted(self._full_names.keys() & set(_WORD.findall(cleaned)))
        return _without(cleaned, [name for word in words for name in self._full_names[word]])

    def message(self, text: str, authors: list[str]) -> str:
        text = _EMAIL.sub(_ADDRESS, self.code(_TRAILER.sub("", text)))
        return _without(_MENTION.sub(_NAME, text), authors).strip().rstrip("-").strip()


def _without(text: str, names: list[str]) -> str:
    for name in names:
        if name.strip() and name in text:
            text = re.sub(rf"(?<![\w\[]){re.escape(name)}(?!\w)", _NAME, text)
    return text
