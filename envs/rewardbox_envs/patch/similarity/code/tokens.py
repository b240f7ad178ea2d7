"""A statement's tokens, without the commas and parentheses that only its layout calls for."""

import keyword
import re
from dataclasses import dataclass

from rewardbox_envs.patch.similarity.code.literals import CLOSES, OPENS

_TOKEN = re.compile(r"\d[\w.]*+|\w++|[-+*/%&|^<>=!:]=|\+\+|--|&&|\|\||->|=>|::|\S")
_FLOAT = re.compile(
    r"[\d.](?<![\w.].)(?:(?<=\.)\d++|(?<=\d)\d*+(?:\.\d*+|(?=e)))(?:e[-+]?\d++)?(?![\w.])"
)
_PYTHONS_PREFIX = re.compile(rf"(?<!\w)(?:[rfu]{{1,2}}|r?(b)r?)(?={OPENS})", re.I)
_BETWEEN_STRINGS = re.compile(rf"{CLOSES}\s*+b?{OPENS}")
# A last comma, or a parenthesis that is no call's. Most statements have neither.
_MAY_HAVE_SPARE_MARKS = re.compile(
    r",\s*+[)\]}]|\((?:(?<![\w)\]]\()|(?<=if\()|(?<=return\(|assert\()|(?<=while\())"
)
_MACRO_WITH_ARGUMENTS = re.compile(r"#\s*+define\s++\w++\(")

_ASSIGNING = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}
# What stands before and after a list that needs no brackets, and before and after any expression.
_AROUND_A_LIST = {"", "return", "yield", "import", "with", *_ASSIGNING}, {"", ";", ":", "="}
_AROUND_AN_EXPRESSION = (
    {"(", "[", "{", ",", ":", "->", "if", "elif", "while", "assert", *_AROUND_A_LIST[0]},
    {")", "]", "}", ",", *_AROUND_A_LIST[1]},
)


@dataclass
class _Brackets:
    start: int
    commas: int = 0
    has_operators: bool = False
    are_needed: bool = False


def of_python(statement: str) -> list[str]:
    if OPENS in statement:
        statement = _BETWEEN_STRINGS.sub("", _PYTHONS_PREFIX.sub(r"\1", statement))
    return _without_layout(statement, is_python=True)


def of_c(statement: str) -> list[str]:
    """A last comma stands before a closing brace, which is a statement of its own."""
    statement = statement.replace("\\\n", " ").rstrip()
    if statement.startswith("#") and not statement.startswith(("#[", "#![")):
        end = "(end of a macro)" if _MACRO_WITH_ARGUMENTS.match(statement) else "(end of a line)"
        return [*_TOKEN.findall(statement), end]
    return _without_layout(statement.removesuffix(","), is_python=False)


def _without_layout(statement: str, *, is_python: bool) -> list[str]:
    tokens: list[str] = _TOKEN.findall(_FLOAT.sub(_as_python_writes_it, statement))
    if not _MAY_HAVE_SPARE_MARKS.search(statement):
        return tokens
    padded, unclosed, spare = ["", *tokens, ""], [_Brackets(0)], {0, len(tokens) + 1}
    is_in_a_string, last = False, len(tokens) - (tokens[-1] == ";")
    for at, token in enumerate(tokens, start=1):
        if is_in_a_string or token == OPENS:
            is_in_a_string = token != CLOSES
        elif token in "([{":
            unclosed.append(_Brackets(at))
        elif token in ")]}":
            # A statement may start inside a call, after a function that is one of its arguments.
            closed = unclosed.pop() if len(unclosed) > 1 else _Brackets(0, commas=2)
            if _has_a_spare_comma(padded, closed, at):
                spare.add(at - 1)
            # Elsewhere, casts and macros give most parentheses a meaning.
            may_be_spare = is_python or (padded[closed.start - 1] == "return" and at >= last)
            if may_be_spare and _are_spare(padded, closed, at, are_outermost=len(unclosed) == 1):
                spare.update((closed.start, at))
        elif token == ",":
            unclosed[-1].commas += 1
        elif token in ("for", "yield"):
            unclosed[-1].are_needed = True
        elif token[0] in "-+*/%&|^<>=!~?@:" or keyword.iskeyword(token):
            unclosed[-1].has_operators = True
    return [token for at, token in enumerate(padded) if at not in spare]


def _as_python_writes_it(number: re.Match[str]) -> str:
    return repr(float(number[0]))


def _is_applied(before: str) -> bool:
    """Whether brackets after this token are those of a call or an index."""
    return before in (")", "]", CLOSES) or (before.isidentifier() and not keyword.iskeyword(before))


def _has_a_spare_comma(tokens: list[str], pair: _Brackets, end: int) -> bool:
    before, opening = tokens[pair.start - 1], tokens[pair.start]
    of_a_tuple = "[" if _is_applied(before) else "("
    makes_a_tuple = pair.commas == 1 and before != "import" and opening == of_a_tuple
    return tokens[end - 1] == "," and not makes_a_tuple


def _are_spare(tokens: list[str], pair: _Brackets, end: int, *, are_outermost: bool) -> bool:
    before, opening, after = tokens[pair.start - 1], tokens[pair.start], tokens[end + 1]
    if opening != "(" or _is_applied(before) or pair.are_needed or end == pair.start + 1:
        return False
    is_in_a_loops_head = tokens[1] == "for" and (before, after) in {("for", "in"), ("in", ":")}
    befores, afters = _AROUND_A_LIST if pair.commas else _AROUND_AN_EXPRESSION
    stands_alone = is_in_a_loops_head or (before in befores and after in afters)
    if pair.commas:
        return stands_alone and are_outermost
    return stands_alone or not pair.has_operators
