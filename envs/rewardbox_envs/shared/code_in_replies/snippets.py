"""What the text of one block of Python shows: the names that it binds and reads, and its gaps.

The text is hostile, so it is read with linear patterns, and never parsed in the caller's process.
"""

import keyword
import re
from functools import cached_property

from rewardbox.authoring import PYTHON_LITERAL

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+")
_FIELD = re.compile(r"\{([^{}\n]*+)")
_CONTINUES = re.compile(r"[\s)\]}]|(?:else|elif|except|finally)\b|$")
_DEFINED = re.compile(r"\b(?:def|class) ++(\w++)")
_IMPORTED = re.compile(r"\bimport ++(\([^()]*+|[^\n;]*+)")
_ALIAS = re.compile(r"(?<![\w.])[\w.]++ ++as ")
# The patterns for targets start only where a statement or a clause does, which keeps them linear.
_ASSIGNED = re.compile(
    r"(?:^|;)[ \t]*+((?>[\w.,*()\[\] ]{1,200}+(?::[^=\n;]{1,200}+)?=(?!=))++)", re.M
)
_OTHERWISE_BOUND = re.compile(
    r"\bfor ([\w,*()\[\] ]{1,200}?) in\b|\bas (\w++)|\b(\w++) ?:=|\blambda ([^:\n]{0,200}+)"
)
_PARAMETERS = re.compile(r"\bdef \w++ ?\(((?>[^()]++|\([^()]*+\))*+)")
_PARAMETER = re.compile(r"(?:^|,)\s*+\**+(\w++)")
_NO_TARGET = re.compile(r"\b\w++(?:\.|\[[^\]]*+\]|\([^=]*+)|:[^=]*+")
_KEYWORD_ARGUMENT = re.compile(r"(?<=[(,])\s*+\w++=(?!=)")
_GLOBAL = re.compile(r"\bglobal ([\w, ]++)")
_DECLARES = re.compile(r"@|(?:async )?def |class ")
_ELISION = re.compile(r"(?:[^:\n]\n[ \t]*+|\breturn |[^=]= )\.\.\.$", re.M)
_EMPTY_BODY = re.compile(
    r':(?>\s*+(?:""|pass\b|\.\.\.|raise NotImplemented.*+|return(?: None)?$))*+', re.M
)
_HEADER = re.compile(r"^([ \t]*+)(?:(?:async )?def|class) (\w++)", re.M)
_DANGLES = re.compile(r"(?:[-+*/%&|^<>=:~@\\]|[^\d.]\.|\b(?:and|or|not|in|is|if|else|for))\Z")

_MAX_LINES = 2000  # a longer block is not worth taking apart


class Snippet:
    """A block of Python, or one statement of it.

    Attributes:
        code: Its text.
        may_be_cut: Whether the reply ends inside it, so that a limit may have cut it off.
    """

    def __init__(self, code: str, *, may_be_cut: bool = False) -> None:
        self.code, self.may_be_cut = code, may_be_cut

    @cached_property
    def skeleton(self) -> str:
        """The code, line for line, with no comments, and with `""` in the place of each string."""
        return PYTHON_LITERAL.sub(_emptied, self.code)

    @cached_property
    def lines(self) -> str:
        """The lines that do something, for comparison with another block's."""
        uncommented = PYTHON_LITERAL.sub(_uncommented, self.code)
        return "".join(f"{line.rstrip()}\n" for line in uncommented.split("\n") if line.strip())

    @cached_property
    def statements(self) -> list["Snippet"]:
        """Its statements at the left margin, each with its decorators and all that it holds."""
        if self.code.count("\n") > _MAX_LINES:
            return [self]
        groups: list[list[str]] = []
        depth, is_joined = 0, False
        for line, bones in zip(self.code.split("\n"), self.skeleton.split("\n"), strict=True):
            if not groups or not (depth > 0 or is_joined or _CONTINUES.match(bones)):
                groups.append([])
            groups[-1].append(line)
            depth += _open_brackets(bones)
            is_joined = bones.startswith("@") or bones.endswith("\\")
        return [Snippet("\n".join(group).removesuffix("\n") + "\n") for group in groups]

    @cached_property
    def binds(self) -> set[str]:
        """The names that it leaves in its module."""
        names: set[str] = set()
        for statement in self.statements:
            if statement.is_declaration:
                names.update(_DEFINED.findall(statement.skeleton)[:1])
            else:
                names |= _bound_in(statement.skeleton)
        return names

    @cached_property
    def lacks(self) -> set[str]:
        """The names that it reads and does not bind. Builtins are among them."""
        names: set[str] = set()
        for statement in self.statements:
            bones = statement.skeleton
            read = _NAME.findall(_KEYWORD_ARGUMENT.sub("", _IMPORTED.sub("", bones)))
            shared = _NAME.findall(" ".join(_GLOBAL.findall(bones)))
            if not bones.startswith(("import ", "from ")):
                names |= (set(read) - _bound_in(bones)).union(shared)
        return names - self.binds - set(keyword.kwlist)

    @cached_property
    def variables(self) -> set[str]:
        """The names that it assigns to in any scope, apart from constants in capitals."""
        return {name for name in _NAME.findall(_targets(self.skeleton)) if not name.isupper()}

    @property
    def is_declaration(self) -> bool:
        return bool(_DECLARES.match(self.skeleton.lstrip("\n")))

    @cached_property
    def is_unfinished(self) -> bool:
        """Whether it stops inside a string, brackets or an expression, or before a body."""
        bones = self.skeleton.rstrip()
        last_line = bones.rpartition("\n")[2]
        has_open_quote = any(quote in last_line.replace('""', "") for quote in "\"'")
        dangles = bool(_DANGLES.search(last_line[-10:])) and not last_line.endswith("import *")
        dangles = dangles or (self.may_be_cut and last_line.endswith(","))
        has_open_string = "'''" in bones or '"""' in bones.replace('""""', "")
        return dangles or has_open_quote or has_open_string or _open_brackets(bones) > 0

    def defines(self, name: str) -> bool:
        if not name or name not in self.code:
            return False
        pattern = rf"^[ \t]*+(?:(?:async )?def|class) {name}\b|^{name} ?=[^=]"
        return bool(re.search(pattern, self.skeleton, re.M))

    def has_gap(self, entry_point: str) -> bool:
        """Whether `...` stands for some of its lines, or what it must define has no body."""
        bones = "\n".join(line.rstrip() for line in self.skeleton.split("\n") if line.strip())
        if _ELISION.search(bones):
            return True
        headers = list(_HEADER.finditer(bones))
        wanted = [header for header in headers if header[2] == entry_point] or headers
        return bool(wanted) and _has_no_body(bones, wanted[-1])


def _emptied(literal: re.Match[str]) -> str:
    """Inside a string of several lines, each line is indented, so that it starts no statement."""
    text, start = literal[0], literal.start()
    if text[0] in "#\\":
        return "" if text[0] == "#" else text
    is_formatted = "f" in literal.string[max(start - 2, 0) : start].lower().rstrip("r")[-1:]
    fields = _NAME.findall(" ".join(_FIELD.findall(text))) if is_formatted else []
    return '""' + "".join(f" +{name}" for name in fields) + '\n ""' * text.count("\n")


def _uncommented(literal: re.Match[str]) -> str:
    is_docstring = literal.string.endswith("  ", 0, literal.start()) and literal[0][:3] == '"""'
    return "" if literal[0][0] == "#" or is_docstring else literal[0]


def _open_brackets(bones: str) -> int:
    return sum(map(bones.count, "([{")) - sum(map(bones.count, ")]}"))


def _targets(bones: str) -> str:
    """What stands left of each `=`, without the items and attributes that are set there."""
    return " ".join(_NO_TARGET.sub(" .", names) for names in _ASSIGNED.findall(bones))


def _bound_in(bones: str) -> set[str]:
    """The names that some code binds, in any of its scopes."""
    targets = _DEFINED.findall(bones)
    targets += [_ALIAS.sub("", names) for names in _IMPORTED.findall(bones)]
    targets.append(_targets(bones))
    targets += ["".join(groups) for groups in _OTHERWISE_BOUND.findall(bones)]
    for parameters in _PARAMETERS.findall(bones):
        targets += _PARAMETER.findall(parameters)
    return set(_NAME.findall(" ".join(targets)))


def _has_no_body(bones: str, header: re.Match[str]) -> bool:
    parameters = _PARAMETERS.match(bones, header.start(2) - len("def "))
    colon = bones.find(":", parameters.end() if parameters else header.end())
    if not (body := _EMPTY_BODY.match(bones, max(colon, 0))):
        return True
    rest = bones[body.end() :]
    return not rest or (rest[0] == "\n" and not rest[1 + len(header[1]) :][:1].isspace())
