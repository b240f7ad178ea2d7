"""A verifier that looks for an input on which a mutant and the reference differ.

Many mutants that pass are still right, so passing shows nothing without such an input. This file's
text runs in the sandbox, and so it keeps to the standard library.
"""

import ast
import contextlib
import copy
import io
import json
import math
import random
import re
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

Arguments = tuple[Any, ...]
Program = Callable[..., Any]

_NEW_INPUTS = 400
_LONGEST_SEED = 200
_MOST_STEPS = 30_000
_TOLERANCE = 1e-3
_FILE = "<audited>"
_NUMBER = re.compile(r"(?<!\S)-?\d{1,18}(?!\S)")


class TooLong(BaseException):
    pass


def verify(solution_path: str, test_cases_path: str) -> dict[str, Any]:
    """Gives a case for each mutant, which fails if it differs. With no input to try, gives none."""
    with open(test_cases_path) as file:
        [job] = json.load(file)
    reference = _load(job["reference"], job["name"])
    tested = [ast.literal_eval(text) for text in job["inputs"]]
    traits = _traits if job["name"] else _text_traits
    usual = set.intersection(*map(traits, tested))
    reached = set().union(*(_run(reference, args)[1] for args in tested))

    trials = []
    for args in _near(tested, job["reference"], is_text=not job["name"]):
        outcome, steps = _run(reference, args)
        # An input unlike the tests' may be out of bounds, unless the reference has code for it.
        if not isinstance(outcome, BaseException) and (usual <= traits(args) or steps - reached):
            trials.append((args, outcome))
    if not trials:
        return {"score": 1, "cases": []}
    mutants = (_load(code, job["name"]) for code in job["mutants"])
    differences = [_difference(mutant, trials, job["ordered"]) for mutant in mutants]
    return {"score": 1, "cases": [{"passed": not text, "error": text} for text in differences]}


def _difference(mutant: Program, trials: list[tuple[Arguments, Any]], ordered: bool) -> str:
    for args, wanted in trials:
        got = _run(mutant, args)[0]
        if isinstance(got, TooLong):
            return ""
        if not _is_same(got, wanted, ordered):
            given = repr(args)[1:-1].rstrip(",")
            return f"given {given:.100}, it gives {got!r:.30}, not {wanted!r:.30}"
    return ""


def _load(source: str, name: str) -> Program:
    """The function of that name. With no name, the program as a function from text to words."""
    code = compile(source, _FILE, "exec")

    def program(text: str) -> list[str]:
        printed = io.TextIOWrapper(io.BytesIO())
        sys.stdin = io.TextIOWrapper(io.BytesIO(text.encode()))
        with contextlib.redirect_stdout(printed), contextlib.suppress(SystemExit):
            exec(code, {"__name__": "__main__"})
        printed.seek(0)
        return printed.read().split()

    if not name:
        return program
    names: dict[str, Any] = {"__name__": "audited"}
    exec(code, names)
    function: Program = names[name] if name in names else getattr(names["Solution"](), name)
    return function


def _run(program: Program, args: Arguments) -> tuple[Any, set[tuple[int, str, int]]]:
    """What it gives or raises, and which of its instructions ran."""
    steps: set[tuple[int, str, int]] = set()
    budget = iter(range(_MOST_STEPS))

    def trace(frame: FrameType, event: str, _: object) -> Any:
        if (code := frame.f_code).co_filename != _FILE:
            return None
        frame.f_trace_opcodes = True
        steps.add((code.co_firstlineno, code.co_name, frame.f_lasti))
        if next(budget, None) is None:
            raise TooLong
        return trace

    args = copy.deepcopy(args)
    sys._getframe().f_trace_opcodes = True  # or Python 3.12 reports none
    sys.settrace(trace)
    try:
        value = program(*args)
        return list(value) if isinstance(value, Iterator) else value, steps
    except (Exception, TooLong) as error:
        return error, steps
    finally:
        sys.settrace(None)


def _is_same(got: Any, wanted: Any, ordered: bool) -> bool:
    if isinstance(got, list | tuple) and isinstance(wanted, list | tuple):
        if not ordered:
            got, wanted = sorted(got, key=repr), sorted(wanted, key=repr)
        pairs = zip(got, wanted, strict=False)
        return len(got) == len(wanted) and all(_is_same(*pair, ordered) for pair in pairs)
    if isinstance(wanted, str) and re.fullmatch(r"-?\d+\.\d+", wanted):
        with contextlib.suppress(TypeError, ValueError):
            got, wanted = float(got), float(wanted)
    if isinstance(wanted, float) and isinstance(got, int | float):
        is_near = math.isclose(got, wanted, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
        return is_near or math.isnan(wanted)
    equalities: list[object] = [type(leaf).__eq__ for leaf in _leaves(wanted) if leaf is not None]
    if object.__eq__ in equalities:
        return True  # it compares by identity, so nothing can be shown
    return bool(got == wanted) or (got is None and wanted is False)


def _near(tested: list[Arguments], source: str, is_text: bool) -> list[Arguments]:
    """The tests' inputs and small changes to them, the shortest first."""
    seeds = [args for args in tested if len(repr(args)) <= _LONGEST_SEED]
    if not seeds:
        return []
    constants = [n.value for n in ast.walk(ast.parse(source)) if isinstance(n, ast.Constant)]
    numbers = [0, *(c for c in constants if type(c) is int and c <= 10_000)]
    rng, found = random.Random(0), {repr(args): args for args in seeds}
    for _ in range(_NEW_INPUTS):
        args = rng.choice(seeds)
        for _ in range(rng.randint(1, 3) if args else 0):
            at = rng.randrange(len(args))
            changed = (_change_text if is_text else _change)(args[at], numbers, rng)
            args = (*args[:at], changed, *args[at + 1 :])
        found[repr(args)] = args
    return [found[text] for text in sorted(found, key=len)]


def _change(value: Any, numbers: list[int], rng: random.Random) -> Any:
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return type(value)(rng.choice([value, -value, rng.choice(numbers)]) + rng.randint(-1, 1))
    if isinstance(value, dict) and value:
        key = rng.choice([*value])
        return value | {key: _change(value[key], numbers, rng)}
    if not (isinstance(value, str | list | tuple) and value):
        return value
    items, at = list(value), rng.randrange(len(value))
    new = rng.choice(items) if isinstance(value, str) else _change(items[at], numbers, rng)
    edits = [[], [new], [new], [rng.choice(items)], [items[at], rng.choice(items)]]
    items[at : at + 1] = rng.choice(edits)
    items = rng.choice([items] * 6 + [items[:at], items[::-1]])
    return "".join(items) if isinstance(value, str) else type(value)(items)


def _change_text(text: str, numbers: list[int], rng: random.Random) -> str:
    """One number, unless it may say how much input follows."""
    lines = [line.split() for line in text.strip().splitlines()]
    counts = {*range(len(lines)), *map(len, lines[1:]), *(len(x[0]) for x in lines[1:] if x)}
    free = [match for match in _NUMBER.finditer(text) if int(match[0]) not in counts]
    if not free:
        return text
    chosen = rng.choice(free)
    return f"{text[: chosen.start()]}{_change(int(chosen[0]), numbers, rng)}{text[chosen.end() :]}"


def _text_traits(args: Arguments) -> set[str]:
    return _traits(([int(number) for number in _NUMBER.findall(args[0])],))


def _traits(args: Arguments) -> set[str]:
    """What is true of an input, among the things that tasks tend to promise."""
    facts: dict[str, bool] = {}
    for at, value in enumerate(args):
        leaves = [leaf for leaf in _leaves(value) if isinstance(leaf, int | float)]
        facts |= {f"{at} >= {low}": all(x >= low for x in leaves) for low in (0, 1, 2)}
        facts |= {f"{at} <= {high}": all(x <= high for x in leaves) for high in (1, 9)}
        if isinstance(value, str | list | tuple):
            rows = [row for row in value if isinstance(row, str | list | tuple)]
            facts |= {f"{at} has {least}": len(value) >= least for least in (1, 2)}
            facts[f"{at} has an even length"] = len(value) % 2 == 0
            facts[f"{at} is distinct"] = len({*map(repr, value)}) == len(value)
            facts[f"{at} is sorted"] = _is_sorted(value)
            facts[f"{at} is rectangular"] = len({*map(len, rows)}) <= 1
            facts[f"{at} has sorted rows"] = all(map(_is_sorted, rows))
            facts[f"{at} has no empty row"] = all(rows)
        for other, second in enumerate(args):
            a, b = (len(v) if hasattr(v, "__len__") else v for v in (value, second))
            facts[f"{at} is at most {other}"] = _is_sorted([a, b])
            facts[f"{at} is in {other}"] = isinstance(second, list | tuple) and value in second
    return {name for name, holds in facts.items() if holds}


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, list | tuple | set | frozenset | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield value


def _is_sorted(items: Any) -> bool:
    try:
        return list(items) == sorted(items)
    except TypeError:
        return False
