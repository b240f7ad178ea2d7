"""Where the results of a function go in test code. In doubt, a variable holds them."""

import ast
from collections import Counter
from collections.abc import Iterator

from rewardbox_envs.python.judging.loading import MODULE
from rewardbox_envs.shared import syntax
from rewardbox_envs.shared.units import callee

_EQUALITIES = (ast.Eq, ast.Is)


class Flows:
    def __init__(self, statements: list[ast.stmt]) -> None:
        self._nodes = syntax.walk(statements)
        self._calls = [node for node in self._nodes if isinstance(node, ast.Call)]
        self._checks = [node for node in self._nodes if _is_a_check(node)]
        self._parameters = {
            node.name: _parameters_of(node)
            for node in self._nodes
            if isinstance(node, syntax.Function)
        }
        self._transfers = [each for node in self._nodes for each in self._transfers_in(node)]

    def judging(self, candidates: set[str], asked: set[str]) -> set[str]:
        """Those that are given a result of the `asked`, or make what one is compared with."""
        if not candidates:
            return set()
        results = self._holders_of(asked)
        expected = _names_in(
            *(side for node in self._nodes for side in _other_sides(node, results))
        )
        makers = {
            name for name in candidates if expected & self._holders_of({name}, calls_change=False)
        }
        return makers | (candidates & self.given_results_of(asked))

    def given_results_of(self, asked: set[str]) -> set[str]:
        results, found = self._holders_of(asked), set()
        for call in self._calls:
            if callee(call) not in asked and results & _names_in(*_arguments(call)):
                # As in `map(valid, results)`, it may be passed along and not called.
                passed = {each.id for each in call.args if isinstance(each, ast.Name)}
                found |= {callee(call), *passed}
        return found

    def checking_classes(self, classes: set[str], asked: set[str]) -> set[str]:
        """Those in a check such as `assert Checker().accepts(result)`."""
        results = self._holders_of(asked) if classes else set()
        calls = [node for node in syntax.walk(self._checks) if isinstance(node, ast.Call)]
        methods = [call for call in calls if isinstance(call.func, ast.Attribute)]
        given = (call.func for call in methods if results & _names_in(*_arguments(call)))
        return classes & _names_in(*given)

    def is_tested(self, name: str, others: set[str]) -> bool:
        """Whether a function is checked apart from the others, or no constant would pass for it."""
        own, theirs = self._holders_of({name}, calls_change=False), self._holders_of(others)
        checks = [check for check in self._checks if own & _names_in(check)]
        if any(theirs.isdisjoint(_names_in(check)) for check in checks):
            return True
        sides = [side for check in checks for side in _expected_in(check, own)]
        inputs = [each for call in self._calls if callee(call) in others for each in call.args]
        varying = _names_in(*inputs).union(*self._parameters.values())
        varying |= _names_in(*(n.target for n in self._nodes if isinstance(n, ast.For)))
        assigned = Counter(name for _, targets in self._transfers for name in targets)
        varying |= {name for name, count in assigned.items() if count > 1}
        values = {ast.dump(side) for side in sides if others.isdisjoint(_names_in(side))}
        is_a_round_trip = not values.isdisjoint(map(ast.dump, inputs))
        varies = any(_names_in(side) & varying and ast.dump(side) in values for side in sides)
        return len(values) > 1 or is_a_round_trip or varies

    def _holders_of(self, names: set[str], *, calls_change: bool = True) -> set[str]:
        """The names, and the variables that are given something made with them or by them."""
        holders = set(names)
        for node in self._nodes if calls_change else ():
            match node:
                case ast.Expr(value=ast.Call() as call) if callee(call) in names:
                    holders |= {each.id for each in call.args if isinstance(each, ast.Name)}
        while (
            more := set().union(*(to for source, to in self._transfers if source & holders))
            - holders
        ):
            holders |= more
        return holders

    def _transfers_in(self, node: ast.AST) -> Iterator[tuple[set[str], set[str]]]:
        """Pairs of the names that are read, and those that may then hold what they held."""
        match node:
            case ast.Assign(targets=targets, value=value):
                yield _names_in(value), _names_in(*targets)
            case (
                ast.AnnAssign(target=target, value=ast.expr() as value)
                | ast.AugAssign(target=target, value=value)
                | ast.NamedExpr(target=target, value=value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
                | ast.withitem(optional_vars=ast.expr() as target, context_expr=value)
            ):
                yield _names_in(value), _names_in(target)
            case ast.Call(func=function) if not _is_a_check(node):
                arguments = _arguments(node)
                name = getattr(function, "id", None) or getattr(function, "attr", "")
                lambdas = [
                    _parameters_of(each) for each in arguments if isinstance(each, ast.Lambda)
                ]
                yield _names_in(*arguments), self._parameters.get(name, set()).union(*lambdas)
            case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner)) as call):
                if not _is_a_check(call):  # as in `results.append(f(1))`
                    yield _names_in(*_arguments(call)), _names_in(owner)
            case ast.FunctionDef(name=name):
                returns = [
                    each for each in ast.walk(node) if isinstance(each, ast.Return | ast.Yield)
                ]
                yield _names_in(*returns), {name}


def _is_a_check(node: ast.AST) -> bool:
    method = getattr(getattr(node, "func", None), "attr", "")
    return isinstance(node, ast.Assert) or method.startswith("assert")


def _arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def _parameters_of(function: syntax.Function | ast.Lambda) -> set[str]:
    return {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)} - {"self"}


def _names_in(*nodes: ast.AST) -> set[str]:
    parts = syntax.walk(nodes)
    names = {part.id for part in parts if isinstance(part, ast.Name)}
    return (names | {callee(part) for part in parts if isinstance(part, ast.Call)}) - {"", MODULE}


def _other_sides(node: ast.AST, results: set[str]) -> list[ast.expr]:
    """The other side, if this is a comparison that has a result on one."""
    match node:
        case ast.Compare(left=left, comparators=[right]):
            sides = [left, right]
        case ast.Call(args=[left, right, *_]) if _is_a_check(node):
            sides = [left, right]
        case _:
            return []
    others = [side for side in sides if not results & _names_in(side)]
    return others if len(others) == 1 else []


def _expected_in(check: ast.AST, results: set[str]) -> list[ast.expr]:
    """What a check wants a result to equal. A bound, as in `error < 0.1`, is no such value."""
    match check:
        case ast.Assert(test=ast.Compare(ops=[operator]) as test):
            return _other_sides(test, results) if isinstance(operator, _EQUALITIES) else []
        case ast.Call(func=ast.Attribute(attr=method)) if method.endswith("Equal"):
            is_a_bound = any(word in method for word in ("Not", "Less", "Greater"))
            return [] if is_a_bound else _other_sides(check, results)
        case (
            ast.Assert(test=ast.UnaryOp(op=ast.Not()))
            | ast.Call(func=ast.Attribute(attr="assertFalse"))
        ):
            return [ast.Constant(False)]
        case ast.Assert(test=ast.Call()) | ast.Call(func=ast.Attribute(attr="assertTrue")):
            return [ast.Constant(True)]
    return []
