"""Cutting code, once its literals are tamed, into statements and the braces around blocks."""

import re

from rewardbox_envs.patch.similarity.code.literals import CLOSES, OPENS

_DEEPEST = 24  # deeper brackets only move the cuts


def _nested(opening: str, closing: str, never: str = "") -> str:
    """A pattern for what is in brackets. It needs no closing one, so it never goes back."""
    group = opening_only = f"[{opening}]"
    for _ in range(_DEEPEST):
        group = f"{opening_only}(?>[^{opening}{closing}{never}]++|{group})*+[{closing}]?"
    return group


_BRACKETS = _nested(r"(\[{", r")\]}")
_COMPOUND = "if|elif|else|for|while|with|try|except|finally|def|class|async"
_PYTHON = re.compile(
    rf"(?>(\n[ \t]*+)?)[ \t\f]*+(?:((?:{_COMPOUND})\b(?>[^\n:;(\[{{]++|:=|{_BRACKETS})*+:)"
    rf"|((?>[^\n;(\[{{]++|{_BRACKETS})++))"
)
_BLANK_LINES = re.compile(r"\n[ \t\f]*+(?=\n|\Z)")
_DOCSTRING = re.compile(rf"(?>[rRuU]?{OPENS}[^{CLOSES}]*+{CLOSES}\s*+)++")

_PARENTHESES = _nested("(", ")", never="{}")
_WITH_SEMICOLONS = re.compile(
    r"[{};]|#(?!!?\[)(?>[^\n\\]++|\\.)*+"  # a directive ends with its line
    rf"|(?=\S)(?>[^\s;{{}}(]++|\s++(?!#\s*+\w)|{_PARENTHESES})++;?",
    re.S,
)
_ENDS_A_STATEMENT = rf"(?:(?<=[\w)\]{CLOSES}])|(?<=\+\+|--))[ \t]*+\n(?!\s*+[.?:&|])"
_WITHOUT_SEMICOLONS = re.compile(
    r"[{}]|(?:for|if|switch)\b[^\n{}(]*+"
    rf"|(?=[^\s;])(?>[^\s;{{}}(]++|(?!{_ENDS_A_STATEMENT})\s++|{_PARENTHESES})++"
)


def of_python(code: str) -> list[str]:
    """Indentation becomes braces, and a docstring is left out."""
    statements: list[str] = []
    widths, width, opens_a_block = [0], 0, False
    code = _BLANK_LINES.sub("", "\n" + code.replace("\\\n", " "))
    for indentation, header, simple in _PYTHON.findall(code):
        # Otherwise it follows another on its line, and is that one's body or its sibling.
        width = len(indentation) - 1 if indentation else width + opens_a_block
        opens_a_block = bool(header)
        if width > widths[-1]:
            widths.append(width)
            statements.append("{")
        while width < widths[-1]:
            widths.pop()
            statements.append("}")
        if header:
            statements.append(header)
        elif not _DOCSTRING.fullmatch(simple):
            statements.append(f"{simple};")
    return statements + ["}"] * (len(widths) - 1)


def with_semicolons(code: str) -> list[str]:
    return _WITH_SEMICOLONS.findall(code)


def without_semicolons(code: str) -> list[str]:
    """For a language in which a line's end may stand for one."""
    return _WITHOUT_SEMICOLONS.findall(code)
