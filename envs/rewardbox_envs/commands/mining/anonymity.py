"""Taking people's names and addresses out of commit messages and files. Links stay whole."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rewardbox_envs.commands.mining.links import around_links

_NAME, _ADDRESS = "[name]", "[address]"
_EMAIL = re.compile(r"(?<![\w.+%-])[\w.+%-]{1,100}+(?:\[bot\])?@[\w-]++(?>\.[\w-]++)*+")
_HAS_A_DOMAIN = re.compile(r".*@.*\.[a-z]{2,}")
_CREDIT = (
    r"[\w-]+-by|(?:approved|pulled|reviewed|reverted)[ ]by"
    r"|authors?|reviewers?|subscribers|cc|thanks-to"
)
_TRAILER = re.compile(rf"^[ \t*]*+(?:{_CREDIT}):.*\n?", re.I | re.M)
_MENTION = re.compile(r"(?<![\w`])@[\w-]++(?![.(]\w)")
_DECORATOR = re.compile(r"^[ \t]*+(@\w++)", re.M)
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
        lowered = text.lower()
        words = sorted(self._names.keys() & {"", *_WORD.findall(lowered)})
        names = [name for word in words for name in self._names[word] if name in lowered]
        return around_links(lambda part: _without(self._without_addresses(part), names), text)

    def message(self, text: str, authors: list[str], code: str = "") -> str:
        """An @word that `code` has too is a decorator, and an author's name there is a variable."""
        identifiers, decorators = set(_WORD.findall(code.lower())), set(_DECORATOR.findall(code))
        names = [name for name in authors if name.lower() not in identifiers]

        def anonymous(part: str) -> str:
            part = _EMAIL.sub(lambda m: _ADDRESS if _HAS_A_DOMAIN.fullmatch(m[0]) else m[0], part)
            part = _MENTION.sub(lambda m: m[0] if m[0] in decorators else _NAME, part)
            return _without(part, names)

        return around_links(anonymous, self.code(without_credits(text))).strip()

    def _without_addresses(self, text: str) -> str:
        def address(match: re.Match[str]) -> str:
            in_brackets = text[match.start() - 1 : match.start()] == "<" and "." in match[0]
            return _ADDRESS if in_brackets or match[0].lower() in self._addresses else match[0]

        return _EMAIL.sub(address, text) if "@" in text else text


def without_credits(message: str) -> str:
    """Drop the lines that name who wrote, signed or reviewed a commit."""
    return _TRAILER.sub("", message)


def _without(text: str, names: list[str]) -> str:
    for name in names:
        if name.strip() and name.lower() != "name" and name.lower() in text.lower():
            text = re.sub(rf"(?<![a-z\d_]){re.escape(name)}(?![a-z\d_])", _NAME, text, flags=re.I)
    return text
