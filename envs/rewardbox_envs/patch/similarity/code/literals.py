"""Comments and strings: where each ends, and one way to write a string, whatever its quotes.

No pattern needs its closing mark, so none reads a text twice.
"""

import re
import string

# A string's own marks and spaces move to a private plane of Unicode, so none is taken for code.
_PLANE = 0xF0000
OPENS, CLOSES = chr(_PLANE), chr(_PLANE + 1)
_MOVED = {ord(c): _PLANE + ord(c) for c in {*string.punctuation, *string.whitespace} - {"_"}}


def _quoted(mark: str, unless: str = "\n") -> str:
    return rf"{mark}(?>[^{mark}\\{unless}]++|\\.)*+{mark}?"


def _triple(mark: str) -> str:
    return rf"{mark * 3}(?>[^{mark}\\]++|\\.|{mark}(?!{mark * 2}))*+(?:{mark * 3})?"


def _block_comment(nesting: int = 0) -> str:
    inner = f"{_block_comment(nesting - 1)}|" if nesting else ""
    return rf"/\*(?>{inner}[^*/]++|/|\*(?!/))*+(?:\*/)?"


def _any(*patterns: str) -> str:
    return "|".join(patterns)


_LINE_COMMENT = r"//[^\n]*+"
_CHARACTER = r"'(?>\\.[^'\n]{0,8}+|[^\\'\n])'"  # so not a lifetime, nor the marks in 1'000'000
_C_RAW = r'"(?<=R")(?P<tag>\w{0,16})\(.*?(?:\)(?P=tag)"|\Z)'
_RUST_RAW = r'"(?<=r")[^"]*+"?|#(?<=r#)(?P<tag>#*+)".*?(?:"#(?P=tag)|\Z)'
_REGULAR_EXPRESSION = (
    r"/(?:(?<=[(,=:\[!&|?;]/)|(?<=[(,=:\[!&|?;>\s]\s/)|(?<=return /))"
    r"(?>[^/\\\[\n]++|\\.|\[(?>[^\]\\\n]++|\\.)*+\]?)*+/?"
)

PYTHON = _any(r"#[^\n]*+", _triple('"'), _triple("'"), _quoted('"'), _quoted("'"))
C = _any(r"//(?>[^\n\\]++|\\.)*+", _block_comment(), _C_RAW, _quoted('"'), _CHARACTER)
JAVA = _any(_LINE_COMMENT, _block_comment(), _triple('"'), _quoted('"'), _CHARACTER)
GO = _any(_LINE_COMMENT, _block_comment(), "`[^`]*+`?", _quoted('"'), _CHARACTER)
RUST = _any(_LINE_COMMENT, _block_comment(nesting=4), _RUST_RAW, _quoted('"', ""), _CHARACTER)
JAVASCRIPT = _any(
    _LINE_COMMENT,
    _block_comment(),
    _REGULAR_EXPRESSION,
    *(_quoted('"'), _quoted("'"), _quoted("`", "")),
)

_PYTHONS_PREFIX = re.compile(r"(?<!\w)[rbfu]{1,2}\Z", re.I)
_ESCAPE = re.compile(r"""\\(?:(["'`])|\n)|(\\.)""", re.S)
_FIELD = re.compile(r"\{\{|\{[^{}]*+")


def of_python(found: re.Match[str]) -> str:
    """Nothing for a comment. A string is written as an f-string, so that pieces can be joined."""
    if found[0][0] == "#":
        return ""
    prefix = _PYTHONS_PREFIX.search(found.string, max(found.start() - 2, 0), found.start())
    return _python_string(prefix[0].lower() if prefix else "", found[0])


def of_javascript(found: re.Match[str]) -> str:
    text = found[0]
    if text[0] in "'\"" or (text[0] == "`" and "${" not in text):
        return _written(_unescaped(text[1:].removesuffix(text[0])))
    return of_c(found)


def of_c(found: re.Match[str]) -> str:
    """The sort of quote stays, since it gives a literal its type."""
    return " " if found[0].startswith(("//", "/*")) else _written(found[0])


def _python_string(prefix: str, text: str) -> str:
    quotes = text[:3] if text[:3] == text[0] * 3 else text[0]
    text = text.removeprefix(quotes).removesuffix(quotes)
    text = _unescaped(text.replace("\\", "\\\\") if "r" in prefix else text)
    if "f" in prefix:
        return _written(_FIELD.sub(lambda field: field[0].replace("'", '"'), text))
    return _written(text.replace("{", "{{").replace("}", "}}"))


def _unescaped(text: str) -> str:
    """Without the escapes that only one sort of quote needs."""
    return (_ESCAPE.sub(r"\1\2", text) if "\\" in text else text).replace("\n", "\\n")


def _written(text: str) -> str:
    return f"{OPENS}{text.translate(_MOVED)}{CLOSES}"
