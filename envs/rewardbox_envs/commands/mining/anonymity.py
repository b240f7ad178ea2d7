"""Taking people's names and addresses out of commit messages and files."""

import re
from collections import defaultdict
from collections.abc import Iterable

_NAME, _ADDRESS = "[name]", "[address]"
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,100}+(?:\[bot\])?@[\w-]++(?>\.[\w-]++)*+")
_HAS_A_DOMAIN = re.compile(r".*@.*\.[a-z]{2,}")
_TRAILER = re.compile(r"^[ \t*]*+(?:[\w-]+-by|authors?|reviewers?|cc|thanks-to):.*\n?", re.I | re.M)
_MENTION = re.compile(r"(?<![\w`])@[\w-]++(?![.(]\w)")
_WORD = re.compile(r"\w+", re.ASCII)


class Anonymiser:
    def __init__(self, people: Iterable[str]) -> None:
        """`people` holds the names and addresses that a history knows, apart or as `A <b>`."""
        known = {part.strip().lower() for person in people for part in re.split("[<>\n]", person)}
        self._addresses = {person for person in known if "@" in person}
        # Each under its first word, or under "" if it is in a script that has no spaces.
        self._names = defaultdict(list)
        for name in sorted(known - self._addresses, key=lambda name: (-len(name), name)):
            could_be_code = name.isascii() and name.replace("_", "").isalpha()
            if len(name) > 1 and any(map(str.isalpha, name)) and not could_be_code:
                self._names[first[0] if (first := _WORD.search(name)) else ""].append(name)

    def code(self, text: str) -> str:
        """Only what cannot be code goes: `x@w.T` looks like an address, and `max` like a name."""

        def address(match: re.Match[str]) -> str:
            in_brackets = text[match.start() - 1 : match.start()] == "<" and "." in match[0]
            return _ADDRESS if in_brackets or match[0].lower() in self._addresses else match[0]

        cleaned = _EMAIL.sub(address, text) if "@" in text else text
        words = sorted(self._names.keys() & {"", *_WORD.findall(cleaned.lower())})
        return _without(cleaned, [name for word in words for name in self._names[word]])

    def message(self, text: str, authors: list[str], code: str = "") -> str:
        """An @word that `code` has too is a decorator."""
        text = self.code(_TRAILER.sub("", text))
        text = _EMAIL.sub(lambda m: _ADDRESS if _HAS_A_DOMAIN.fullmatch(m[0]) else m[0], text)
        text = _MENTION.sub(lambda m: m[0] if f"{m[0]}\n" in code else _NAME, text)
        return _without(text, authors).strip().rstrip("-").strip()


def _without(text: str, names: list[str]) -> str:
    for name in names:
        if name.strip() and name.lower() != "name" and name.lower() in text.lower():
            text = re.sub(rf"(?<![a-z\d_]){re.escape(name)}(?![a-z\d_])", _NAME, text, flags=re.I)
    return text
