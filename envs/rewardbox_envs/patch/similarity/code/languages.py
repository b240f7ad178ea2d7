"""The ways to read a file: as code in one of eight languages, as tokens, or as it is written."""

import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from rewardbox_envs.patch.similarity.code import literals, statements, tokens


class Reader(NamedTuple):
    """How a file is cut up.

    Attributes:
        name: As feedback gives it.
        statements: Cuts up a file. A block's braces are statements of their own.
        tokens: Cuts up a statement.
        definition: Matches the statement before a block that is a function, a class or the like.
        grammar: What `syntax` knows the language as, if it is one.
    """

    name: str
    statements: Callable[[str], list[str]]
    tokens: Callable[[str], list[str]]
    definition: re.Pattern[str] = re.compile(r"[^\s{}]")
    grammar: str = ""


def _cutter(
    literal: str, rewrite: Callable[[re.Match[str]], str], cut: Callable[[str], list[str]]
) -> Callable[[str], list[str]]:
    pattern = re.compile(literal, re.S)
    return lambda text: cut(pattern.sub(rewrite, text))


_NOT_CONTROL = re.compile(
    r"(?!(?:if|else|for|while|do|switch|case|default|try|catch|finally|synchronized)\b)[^{};]*+\Z"
)
_OF_C = _cutter(literals.C, literals.of_c, statements.with_semicolons)

PYTHON = Reader(
    "Python",
    _cutter(literals.PYTHON, literals.of_python, statements.of_python),
    tokens.of_python,
    re.compile(r"(?:async\s++)?(?:def|class)\b"),
    "python",
)
C = Reader("C", _OF_C, tokens.of_c, _NOT_CONTROL, "c")
CPP = C._replace(name="C++", grammar="cpp")
CUDA = C._replace(name="CUDA", grammar="cuda")
JAVA = Reader(
    "Java",
    _cutter(literals.JAVA, literals.of_c, statements.with_semicolons),
    tokens.of_c,
    _NOT_CONTROL,
    "java",
)
JAVASCRIPT = Reader(
    "JavaScript",
    _cutter(literals.JAVASCRIPT, literals.of_javascript, statements.without_semicolons),
    tokens.of_c,
    _NOT_CONTROL,
    "javascript",
)
GO = Reader(
    "Go",
    _cutter(literals.GO, literals.of_c, statements.without_semicolons),
    tokens.of_c,
    re.compile(r".*?\b(?:func|type)\b", re.S),
    "go",
)
RUST = Reader(
    "Rust",
    _cutter(literals.RUST, literals.of_c, statements.with_semicolons),
    tokens.of_c,
    re.compile(r".*?\b(?:fn|impl|trait|struct|enum|mod)\b", re.S),
    "rust",
)

TOKENS = Reader(
    "tokens",
    lambda text: [*filter(None, map(str.rstrip, text.split("\n")))],
    re.compile(r"^\s++|\w++|\S").findall,
)
VERBATIM = Reader(
    "text",
    lambda text: [f"{line}\n" for line in text.splitlines()],
    re.compile(r"\w++|[ \t]++|.", re.S).findall,
)

_ENDINGS = {
    PYTHON: ".py .pyi .pyw",
    C: ".c",
    CPP: ".h .cc .cpp .cxx .c++ .hh .hpp .hxx .inl",
    CUDA: ".cu .cuh .hip",
    JAVA: ".java",
    JAVASCRIPT: ".js .jsx .mjs .cjs",
    GO: ".go",
    RUST: ".rs",
}
LANGUAGES = tuple(_ENDINGS)
_BY_ENDING = {ending: reader for reader, endings in _ENDINGS.items() for ending in endings.split()}


def by_ending(path: str) -> Reader:
    return _BY_ENDING.get(PurePosixPath(path).suffix.lower(), TOKENS)
