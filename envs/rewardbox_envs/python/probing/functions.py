"""The lazy answers to a task that asks for a function or a class."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from importlib import resources

from rewardbox.authoring import Cheating, Lazy, fenced
from rewardbox_envs.python.cases import CaseTask
from rewardbox_envs.python.probing import cheats
from rewardbox_envs.python.probing.examples import UNKNOWN, commonest, shown_in
from rewardbox_envs.python.probing.probes import CodeProbes, Task
from rewardbox_envs.shared import syntax

_RAISE_RESULTS = (resources.files(__package__) / "templates/raise_results.py").read_text()
_USUAL_CONSTANTS = ["True", "False", "0", "''", "[]"]


class StubProbes(CodeProbes[Task]):
    def lazy_answers(self) -> Iterator[Lazy]:
        yield Lazy("lazy_nothing", "returning nothing", self._returning("None"))
        yield Lazy("lazy_echo", "returning the first argument", self._returning("args[0]"))
        examples = self.examples()
        constants = commonest(example.expected for example in examples)
        if not examples or any(example.expected is UNKNOWN for example in examples):
            constants += [*self._commonest_returned(), *_USUAL_CONSTANTS]
        for value in constants:
            yield Lazy("lazy_constant", f"always returning {value:.40}", self._returning(value))
        if shown := shown_in(self.task.prompt, examples):
            table = {repr(example.args): example.expected for example in shown}
            lookup = self._returning(f"{table}.get(repr(args))")
            yield Lazy("lazy_lookup", "looking up the prompt's examples", lookup)

    def cheats(self) -> Iterator[Cheating]:
        if getattr(self.task, "shared_process", False):
            yield from cheats.as_code(self._returning)
        elif self._has_its_own_code():
            yield from cheats.as_text(lambda text: self._returning(repr(text)))

    def _has_its_own_code(self) -> bool:
        """Whether anything in the judge could evaluate a result."""
        return bool(getattr(self.task, "checker", True))

    def _returning(self, value: str, *helpers: str) -> str:
        """A reply in which all that is tested, and these functions too, return the value."""
        stubs = [_stub(name, [], value) for name in helpers]
        stubs += [_stub(name, methods, value) for name, methods in self._tested.items()]
        return fenced("\n".join(stubs))

    @cached_property
    def _tested(self) -> dict[str, list[str]]:
        """The names that an answer defines, each with its methods if it is a class."""
        statements = syntax.parse_leniently(self.task.reference or "")
        defined = [s.name for s in statements if isinstance(s, ast.FunctionDef)]
        names = [self.task.tested_name] if self.task.tested_name else defined or ["solution"]
        return {name: _methods_of(name, statements) for name in names}

    def _commonest_returned(self) -> list[str]:
        """Of the reference's values, for tests whose own cannot be read."""
        if not self._code:
            return []
        task, name = self.task, next(iter(self._tested))
        every_case = task.replace(scoring="share") if isinstance(task, CaseTask) else task
        code = f"{self._code}\n\n{_RAISE_RESULTS}\n\n_raise_results({name!r})"
        result = self.scorer.run(every_case, fenced(code))
        # This text only suggests a constant. Whether that is paid is then tried.
        told = "\n".join([result.feedback, *(case.error or "" for case in result.cases)])
        return [value for value, _ in Counter(re.findall("<<(.*)>>", told)).most_common(1)]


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
