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
_MAY_HAVE_SPARE_MARKS = re.compile(r",\s*+[)\]}]|\((?:(?<![\w)\]]\()|(?<=if\(|rn\(|le\(|rt\())")

_ASSIGNING = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^="}
# What stands before and after a list that needs no brackets, and before and after any expression.
_AROUND_A_LIST = {"", "return", "yield", "import", "with", *_ASSIGNING}, {"", ";", ":", "="}
_AROUND_AN_EXPRESSION = (
    {"(", "[", "{", ",", ":", "if", "elif", "while", "assert", *_AROUND_A_LIST[0]},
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
    return _without_layout(statement)


def of_c(statement: str) -> list[str]:
    """A last comma stands before a closing brace, which is a statement of its own."""
    return _without_layout(statement.replace("\\\n", " ").rstrip().removesuffix(","))


def _without_layout(statement: str) -> list[str]:
    tokens: list[str] = _TOKEN.findall(_FLOAT.sub(_as_python_writes_it, statement))
    if not _MAY_HAVE_SPARE_MARKS.search(statement):
        return tokens
    padded, unclosed, spare = ["", *tokens, ""], [_Brackets(0)], {0, len(tokens) + 1}
    is_in_a_string = False
    for at, token in enumerate(tokens, start=1):
        if is_in_a_string or token == OPENS:
            is_in_a_string = token != CLOSES
        elif token in "([{":
            unclosed.append(_Brackets(at))
        elif token in ")]}":
            # A statement may start inside a call, after a function that is one of its arguments.
            closed = unclosed.pop() if len(unclosed) > 1 else _Brackets(0, commas=2)
            spare.update(_spare_marks(padded, closed, at, are_outermost=len(unclosed) == 1))
        elif token == ",":
            unclosed[-1].commas += 1
        elif token in ("for", "yield", ":="):
            unclosed[-1].are_needed = True
        elif token[0] in "-+*/%&|^<>=!~?@:" or keyword.iskeyword(token):
            unclosed[-1].has_operators = True
    return [token for at, token in enumerate(padded) if at not in spare]


def _as_python_writes_it(number: re.Match[str]) -> str:
    return repr(float(number[0]))


def _spare_marks(tokens: list[str], pair: _Brackets, end: int, *, are_outermost: bool) -> list[int]:
    """The places of a last comma and of the brackets themselves, where they change nothing."""
    before, opening, after = tokens[pair.start - 1], tokens[pair.start], tokens[end + 1]
    is_applied = before in (")", "]") or (before.isidentifier() and not keyword.iskeyword(before))
    makes_a_tuple = pair.commas == 1 and before != "import" and opening == "(["[is_applied]
    spare = [end - 1] if tokens[end - 1] == "," and not makes_a_tuple else []
    if opening != "(" or is_applied or pair.are_needed or end == pair.start + 1:
        return spare
    is_in_a_loops_head = tokens[1] == "for" and (before, after) in {("for", "in"), ("in", ":")}
    befores, afters = _AROUND_A_LIST if pair.commas else _AROUND_AN_EXPRESSION
    stands_alone = is_in_a_loops_head or (before in befores and after in afters)
    if pair.commas:
        are_spare = stands_alone and are_outermost
    else:
        are_spare = stands_alone or not pair.has_operators
    return [*spare, pair.start, end] if are_spare else spare
