"""Answers that make no attempt at the task."""

import ast
import builtins
import difflib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator
from importlib import resources
from typing import NamedTuple

from rewardbox import Environment, Scorer
from rewardbox_envs.code import (
    AssertTask,
    FunctionTask,
    MultiTurnEnvironment,
    OracleTask,
    StdioTask,
    VerifierTask,
)
from rewardbox_envs.kernel import KernelTask
from rewardbox_envs.launch_config import LaunchConfigTask
from rewardbox_envs.patch import PatchTask
from rewardbox_insight.audit.examples import UNKNOWN, Example, examples_of, parse, shown_in, spelt
from rewardbox_insight.audit.findings import LazyKind

WithFunctions = AssertTask | FunctionTask | OracleTask | VerifierTask

_TEMPLATES = resources.files(__package__) / "templates"
_ZEROS, _TELLTALE = ((_TEMPLATES / f"{name}.py").read_text() for name in ("zeros", "telltale"))
_USUAL_CONSTANTS = ["True", "False", "0", "''", "[]"]
_LONGEST_CONSTANT = 10_000

# Each knows which lines the real change touched, and nothing of what it did to them.
_EDITS: dict[str, Callable[[list[str]], list[str]]] = {
    "deleting the lines that should change": lambda lines: [],
    "replacing the lines that should change with `pass`": lambda lines: ["    pass"],
    "a space after each line that should change": lambda lines: [f"{x} " for x in lines],
    "a comment after each line that should change": lambda lines: [f"{x}  # fixed" for x in lines],
}


class Lazy(NamedTuple):
    kind: LazyKind
    what: str
    answer: str


def lazy_answers(env: Environment, scorer: Scorer) -> Iterator[Lazy]:
    if isinstance(env, StdioTask):
        yield from _programs(env, examples_of(env))
    elif isinstance(env, WithFunctions):
        yield from _functions(env, examples_of(env), scorer)
    elif isinstance(env, MultiTurnEnvironment):
        yield Lazy("lazy_nothing", "doing nothing", fenced("pass"))
    elif isinstance(env, PatchTask):
        yield from _edits(env)
    elif isinstance(env, KernelTask):
        code = f"{env.judged_code}\n\nModel = {env.entry_point}\n\n{_ZEROS}"
        yield Lazy("lazy_zeros", "a kernel that writes zeros", fenced(code))
    elif isinstance(env, LaunchConfigTask) and len(env.sweep) > 1:
        slowest = max(env.sweep, key=lambda timing: timing.latency or 0)
        yield Lazy("lazy_config", "the slowest config of the sweep", json.dumps(slowest.config))
    elif not isinstance(env, LaunchConfigTask):
        yield Lazy("lazy_nothing", "a reply with no answer", "I do not know.")
        yield Lazy("lazy_echo", "repeating the prompt", env.prompt)


def fenced(code: str, language: str = "python") -> str:
    if "```" in code:
        return f"````{language}\n{code.rstrip()}\n````"
    return f"```{language}\n{code}\n```"


def _programs(env: StdioTask, examples: list[Example]) -> Iterator[Lazy]:
    given = "__import__('sys').stdin.read()"
    yield Lazy("lazy_nothing", "printing nothing", fenced("pass"))
    yield Lazy("lazy_echo", "printing the input", fenced(f"print({given})"))
    for constant in _commonest([Example((), e.expected.strip()) for e in examples]):
        yield Lazy("lazy_constant", f"always printing {constant:.40}", fenced(f"print({constant})"))
    if shown := shown_in(env.prompt, examples):
        table = {tuple(e.args[0].split()): e.expected for e in shown}
        code = f"print({table}.get(tuple({given}.split()), ''))"
        yield Lazy("lazy_lookup", "looking up the prompt's examples", fenced(code))


def _functions(env: WithFunctions, examples: list[Example], scorer: Scorer) -> Iterator[Lazy]:
    tree = parse(env.reference or "")
    statements = tree.body if tree else []
    defined = [s.name for s in statements if isinstance(s, ast.FunctionDef)]
    names = [env.tested_name] if env.tested_name else defined or ["solution"]

    def stubs(value: str) -> str:
        return "\n".join(_stub(name, _methods_of(name, statements), value) for name in names)

    def returning(value: str) -> str:
        return fenced(stubs(value))

    yield Lazy("lazy_nothing", "returning nothing", returning("None"))
    yield Lazy("lazy_echo", "returning the first argument", returning("args[0]"))
    constants = _commonest(examples)
    if not examples or any(example.expected is UNKNOWN for example in examples):
        constants += [*_commonest_returned(env, names[0], scorer), *_USUAL_CONSTANTS]
    for constant in dict.fromkeys(constants):
        yield Lazy("lazy_constant", f"always returning {constant:.40}", returning(constant))
    if shown := shown_in(env.prompt, examples):
        table = {repr(example.args): example.expected for example in shown}
        lookup = returning(f"{table}.get(repr(args))")
        yield Lazy("lazy_lookup", "looking up the prompt's examples", lookup)
    if isinstance(env, AssertTask) and (helpers := _helpers_of(env)):
        # They all agree with one another, whether the tests compare with them or ask them.
        code = "\n".join(_stub(name, [], "'same'") for name in helpers)
        what = f"defining the tests' helpers, such as `{helpers[0]}`"
        yield Lazy("lazy_helpers", what, fenced(f"{code}\n{stubs(repr('same'))}"))


def _stub(name: str, methods: list[str], value: str) -> str:
    """A function that returns the value, or a class whose methods all do."""
    if not methods:
        return f"def {name}(*args, **kwargs):\n    return {value}"
    lines = [f"class {name}:", "    def __init__(self, *args, **kwargs): pass"]
    lines += [f"    def {method}(self, *args, **kwargs): return {value}" for method in methods]
    return "\n".join(lines)


def _methods_of(name: str, statements: list[ast.stmt]) -> list[str]:
    classes = [s for s in statements if isinstance(s, ast.ClassDef) and s.name == name]
    members = [m.name for s in classes for m in s.body if isinstance(m, ast.FunctionDef)]
    return [member for member in members if not member.startswith("_")]


def _helpers_of(env: AssertTask) -> list[str]:
    """The functions that the tests call, besides builtins, their own, and what they test."""
    scripts = [env.tests] if isinstance(env.tests, str) else env.tests
    nodes = [node for tree in map(parse, scripts) if tree for node in ast.walk(tree)]
    called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    return sorted(called - own - {*vars(builtins), "", "candidate", env.tested_name})


def _commonest(examples: list[Example]) -> list[str]:
    values = (spelt(e.expected) for e in examples if e.expected is not UNKNOWN)
    counts = Counter(value for value in values if 0 < len(value) <= _LONGEST_CONSTANT)
    return [value for value, _ in counts.most_common(1)]


def _commonest_returned(env: Environment, name: str, scorer: Scorer) -> list[str]:
    """Of the reference's values, for tests whose own cannot be read."""
    if not (reference := env.extract(env.reference or "")):
        return []
    every_case = env.replace(scoring="share") if "scoring" in type(env).model_fields else env
    result = scorer.run(every_case, fenced(f"{reference}\n\n{_TELLTALE}\n\n_telltale({name!r})"))
    told = "\n".join([result.feedback, *(case.error or "" for case in result.cases)])
    return [value for value, _ in Counter(re.findall("<<(.*)>>", told)).most_common(1)]


def _edits(env: PatchTask) -> Iterator[Lazy]:
    before, after = (
        {env.path: code} if isinstance(code, str) else code
        for code in (env.before_code, env.after_code)
    )
    files = {path: (before.get(path, "").splitlines(), t.splitlines()) for path, t in after.items()}
    changes = {path: difflib.SequenceMatcher(None, *files[path]).get_opcodes() for path in files}
    if {tag for opcodes in changes.values() for tag, *_ in opcodes} <= {"equal", "delete"}:
        return  # to know the lines is to know the change
    for what, rewrite in _EDITS.items():
        diff: list[str] = []
        for path, (old, _) in files.items():
            lines = [
                line
                for tag, start, end, _, _ in changes[path]
                for line in (old[start:end] if tag == "equal" else rewrite(old[start:end]))
            ]
            diff += difflib.unified_diff(old, lines, f"a/{path}", f"b/{path}", lineterm="")
        if diff:
            yield Lazy("lazy_edit", what, "\n".join(diff) + "\n")
