"""The inputs and expected values that can be read from a task without running it."""

import ast
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rewardbox import Environment
from rewardbox.plugin import parse_python
from rewardbox_envs.code import AssertTask, FunctionTask, OracleTask, StdioTask

UNKNOWN = Ellipsis

_LONGEST_SHOWN = 500
_BEST_EFFORT = (SyntaxError, ValueError, TypeError, MemoryError, RecursionError)


class Example(NamedTuple):
    """For a program, `args` holds its input and `expected` is its output."""

    args: tuple[Any, ...]
    expected: Any


def parse(source: str) -> ast.Module | None:
    try:
        return parse_python(source)
    except _BEST_EFFORT:
        return None


def examples_of(env: Environment) -> list[Example]:
    if isinstance(env, FunctionTask):
        return [
            Example(case.args, case.expected if "expected" in case.model_fields_set else UNKNOWN)
            for case in env.cases
        ]
    if isinstance(env, StdioTask):
        return [Example((case.input,), case.output) for case in env.cases]
    if isinstance(env, OracleTask):
        pairs = [(value_of(case.args), value_of(case.expected or "...")) for case in env.cases]
        return [Example(tuple(args), wanted) for args, wanted in pairs if args is not UNKNOWN]
    if isinstance(env, AssertTask):
        scripts = [env.tests] if isinstance(env.tests, str) else env.tests
        names = {env.tested_name, "candidate"}
        return [found for tree in map(parse, scripts) if tree for found in _calls(tree, names)]
    return []


def spelt(value: object) -> str:
    """As Python, or as nothing if it holds an integer too long to print."""
    try:
        return repr(value)
    except ValueError:
        return ""


def shown_in(prompt: str, examples: list[Example]) -> list[Example]:
    """Those whose arguments the prompt gives, with the expected value soon after."""
    words = f" {_words(prompt)} "

    def is_shown(example: Example) -> bool:
        values = [*example.args, example.expected]
        texts = [value if isinstance(value, str) else spelt(value) for value in values]
        if example.expected is UNKNOWN or sum(map(len, texts)) > _LONGEST_SHOWN:
            return False
        parts = [f" {_words(text)}".rstrip() for text in texts]
        a_few_words = r"(?: \S++){0,3}?"
        return all(part in words for part in parts) and bool(
            re.search(a_few_words.join(map(re.escape, parts[:6])) + " ", words)
        )

    return [*filter(is_shown, examples)]


def _words(text: str) -> str:
    return " ".join(re.findall(r"-?\w+(?:\.\d+)?|[^\w\s,'\"`()\[\]=>#*:-]", text.lower()))


def _calls(tree: ast.Module, names: set[str]) -> Iterator[Example]:
    expected: dict[ast.AST, Any] = {}
    for node in ast.walk(tree):  # a parent comes before its children
        match node:
            case ast.Assert(test=ast.UnaryOp(op=ast.Not(), operand=call)):
                expected[call] = False
            case ast.Assert(test=call):
                expected[call] = True
            case (
                ast.Compare(left=one, ops=[ast.Eq() | ast.Is()], comparators=[other])
                | ast.Call(func=ast.Attribute(attr="assertEqual"), args=[one, other, *_])
            ):
                expected[one], expected[other] = literal(other), literal(one)
            case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if name in names:
                values = tuple(map(literal, args))
                if not any(value is UNKNOWN for value in values):
                    yield Example(values, expected.get(node, UNKNOWN))


def value_of(expression: str) -> Any:
    """The value that some text spells out, or `UNKNOWN`."""
    match parse(expression):
        case ast.Module(body=[ast.Expr(value=value)]):
            return literal(value)
    return UNKNOWN


def literal(node: ast.expr) -> Any:
    """The value that a node spells out, or `UNKNOWN`."""
    try:
        return ast.literal_eval(node)
    except _BEST_EFFORT:
        return UNKNOWN
