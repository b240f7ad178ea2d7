"""What the audit tries on a task that is checked by test code."""

import ast
import builtins
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from rewardbox.authoring import Lazy
from rewardbox_envs.python.asserts.task import AssertTask
from rewardbox_envs.python.probing.examples import UNKNOWN, Example, literal
from rewardbox_envs.python.probing.functions import StubProbes
from rewardbox_envs.shared import syntax

_IGNORE_ORDER = {"sorted", "set", "frozenset", "Counter", "assertCountEqual"}


class AssertProbes(StubProbes[AssertTask]):
    def lazy_answers(self) -> Iterator[Lazy]:
        yield from super().lazy_answers()
        called = {function.id for function in self._called if isinstance(function, ast.Name)}
        own = {node.name for node in self._nodes if isinstance(node, syntax.Definition)}
        if helpers := sorted(called - own - vars(builtins).keys() - self._tested_names):
            # They all agree with one another, whether the tests compare with them or ask them.
            what = f"defining the tests' helpers, such as `{helpers[0]}`"
            yield Lazy("lazy_helpers", what, self._returning("'same'", *helpers))

    def examples(self) -> list[Example]:
        examples, expected = [], dict[ast.AST, Any]()
        for node in self._nodes:  # a parent comes before its children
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
                case ast.Call(func=ast.Name(id=name), keywords=[]) if name in self._tested_names:
                    values = tuple(map(literal, node.args))
                    if not any(value is UNKNOWN for value in values):
                        examples.append(Example(values, expected.get(node, UNKNOWN)))
        return examples

    def ignores_order(self) -> bool:
        names = {f.attr if isinstance(f, ast.Attribute) else ast.unparse(f) for f in self._called}
        return bool((names - self._tested_names) & _IGNORE_ORDER)

    @property
    def _tested_names(self) -> set[str]:
        return {self.task.tested_name, "candidate"}

    @property
    def _called(self) -> list[ast.expr]:
        return [node.func for node in self._nodes if isinstance(node, ast.Call)]

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        scripts = [self.task.tests] if isinstance(self.task.tests, str) else self.task.tests
        return syntax.walk(ast.Module(syntax.parse_leniently(script), []) for script in scripts)
