"""A source for each library, in which every answer is right."""

import ast
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.agreement.experts.bundler import bundle
from benchmarks.agreement.experts.libraries import LIBRARIES, OUR_PACKAGE, Library
from benchmarks.agreement.known_answers import Known, Source, fenced
from rewardbox import TaskSet, load_tasks
from rewardbox_envs.kernel import KernelTask


class Wrapper(NamedTuple):
    """One function of a file in `wrappers`, whose `defaults.py` says how they are written."""

    library: Library
    name: str
    statements: list[ast.stmt]
    fields: dict[str, Any]

    def task(self) -> KernelTask:
        code = bundle(self.library, self.statements, ["Model", "get_inputs", "get_init_inputs"])
        return KernelTask(name=self.name, code=code, **self.fields)

    def answer(self) -> str:
        return bundle(self.library, self.statements, ["ModelNew"])


def wrappers_of(library: Library) -> Iterator[Wrapper]:
    defaults, statements = (
        ast.parse(library.source_of(f"{OUR_PACKAGE}.wrappers.{name}")).body
        for name in ("defaults", library.package)
    )
    imports = [s for s in statements if isinstance(s, ast.Import | ast.ImportFrom)]
    for function in (s for s in statements if isinstance(s, ast.FunctionDef)):
        own = {getattr(statement, "name", None) for statement in function.body} - {None}
        inherited = [s for s in defaults if getattr(s, "name", None) not in own]
        pairs = zip(function.args.args, function.args.defaults, strict=True)
        fields = {parameter.arg: ast.literal_eval(value) for parameter, value in pairs}
        name = f"{library.name}/{function.name}"
        yield Wrapper(library, name, [*imports, *inherited, *function.body], fields)


def _tasks(library: Library, _: Path) -> TaskSet:
    return load_tasks({wrapper.name: wrapper.task() for wrapper in wrappers_of(library)})


def _answers(library: Library, _: TaskSet) -> Iterator[Known]:
    for wrapper in wrappers_of(library):
        yield Known(wrapper.name, fenced(wrapper.answer()), True)


def _source(library: Library) -> Source:
    answers, load = functools.partial(_answers, library), functools.partial(_tasks, library)
    return Source(f"Experts-{library.name}", library.repository, ".git", answers, load)


SOURCES = [_source(library) for library in LIBRARIES]
