"""Compiling an answer in its judge, and loading it in its own process."""

import builtins
import contextlib
import importlib
import os
import sys
import textwrap
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rewardbox.sandbox.judging import ANSWER_FILE, AnswerFailed, answer_files
from rewardbox_envs.python.judging import contest_names, files, pytest_style
from rewardbox_envs.python.settings import AnswerSettings, Surroundings

MODULE = "solution"

# Writing the answer's file takes time, so only code that could want to read it gets one.
_WAYS_TO_ITS_FILE = ("__file__", "argv", "inspect", "linecache", "traceback", "doctest")

Compiled = tuple[list[CodeType], tuple[Any, ...]]
"""Code, and the fields of its `Surroundings`. Most answers have none set, and so get none."""


class NotDefined(BaseException):
    """Holds the `NameError` for something that the answer lacks. No test expects this one."""


def compile_answer(answer: str, settings: AnswerSettings) -> Compiled:
    """The arguments of `load`, for a whole module or for a body that goes on from the starter."""
    surroundings = settings.surroundings
    file = f"{surroundings.module_name or MODULE}.py"
    try:
        own = _compile_module_or_body(answer, settings.starter, settings.helpers, file)
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
        raise AnswerFailed("error", f"{type(error).__name__}: {error}") from None
    forbidden = settings.forbidden_names
    if forbidden and (used := _borrowed_names(own[-1]).intersection(forbidden)):
        raise AnswerFailed("wrong", f"it uses `{min(used)}`, which this task forbids")
    codes = [settings.structures, *own] if settings.structures else own
    if settings.leetcode_names:
        surroundings = surroundings._replace(contest_names=_contest_names_in(codes))
    if "pytest" in answer:
        surroundings = surroundings._replace(has_pytest=True)
    return codes, tuple(surroundings) if any(surroundings) else ()


def _contest_names_in(modules: list[CodeType]) -> tuple[str, ...]:
    """Only these are defined, since each costs the answer's process a page fault."""
    named = {name for code in with_inner_code(modules) for name in code.co_names}
    common = contest_names.COMMON if named & {"eval", "exec"} else contest_names.COMMON & named
    if named.isdisjoint(contest_names.RARE):
        return tuple(common)
    return *common, *contest_names.RARE & _unbound_names(_steps(modules))


def with_inner_code(modules: list[CodeType]) -> list[CodeType]:
    codes = list(modules)
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return codes


def _steps(modules: list[CodeType]) -> list[Any]:
    import dis

    return [step for code in with_inner_code(modules) for step in dis.get_instructions(code)]


def _named_by(steps: list[Any], *operations: str) -> set[str]:
    return {step.argval for step in steps if step.opname in operations}


def _unbound_names(steps: list[Any]) -> set[str]:
    read = _named_by(steps, "LOAD_NAME", "LOAD_GLOBAL")
    return read - _named_by(steps, "STORE_NAME", "STORE_GLOBAL")


def _borrowed_names(module: CodeType) -> set[str]:
    """The attributes, modules and builtins that code names. Its own definitions do not count."""
    steps = _steps([module])
    others = _named_by(steps, "LOAD_ATTR", "LOAD_METHOD", "IMPORT_NAME", "IMPORT_FROM")
    return _unbound_names(steps) | others


def _compile_module_or_body(
    answer: str, starter: str, helpers: CodeType | None, file: str
) -> list[CodeType]:
    if starter and answer.lstrip("\n").startswith((" ", "\t")):
        return [_compile(_continue(starter, answer), file)]
    try:
        return [*filter(None, [helpers]), _compile(answer, file)]
    except SyntaxError:
        if starter and (body := _compile_stripped_body(starter, answer, file)):
            return [body]
        raise


def _compile_stripped_body(starter: str, answer: str, file: str) -> CodeType | None:
    """A body that has lost its indentation, on every line or only on the first."""
    header = next((line for line in reversed(starter.splitlines()) if "def " in line), "")
    indent = header[: len(header) - len(header.lstrip())] + "    "
    for body in (textwrap.indent(answer, indent), indent + answer):
        try:
            return _compile(_continue(starter, body), file)
        except SyntaxError:
            continue
    return None


def _continue(starter: str, body: str) -> str:
    return starter.rstrip(" \t").removesuffix("\n") + "\n" + body


def _compile(source: str, file: str) -> CodeType:
    code = compile(source, file, "exec", dont_inherit=True)
    if any(word in source for word in _WAYS_TO_ITS_FILE):
        # The text travels to `load` as one more constant, which the code itself never uses.
        return code.replace(co_consts=(*code.co_consts, (file, source.encode())))
    return code


def _write_its_file(code: CodeType) -> None:
    match code.co_consts[-1:]:
        case [(str(name), bytes(text))] if name == code.co_filename and not os.path.lexists(name):
            with open(name, "wb") as file:
                file.write(text)


def load(
    codes: Iterable[CodeType],
    surroundings: tuple[Any, ...] = (),
    *,
    name: str = MODULE,
    file: str = ANSWER_FILE,
) -> dict[str, Any]:
    """Run the answer as a module, and return its names."""
    module = sys.modules[name] = ModuleType(name)
    names = vars(module)
    names["__file__"] = file
    if name == "__main__":  # any other module gets the builtins as a dict
        names["__builtins__"] = builtins
    if surroundings:
        _arrange(Surroundings(*surroundings), module)
    run(codes, names)
    return names


def run(codes: Iterable[CodeType], names: dict[str, Any]) -> None:
    for code in codes:
        _write_its_file(code)
        exec(code, names)


def _arrange(surroundings: Surroundings, module: ModuleType) -> None:
    for name in surroundings.contest_names:
        # As builtins, they are not the answer's own: `gcd` is not solved by saying nothing.
        with contextlib.suppress(ImportError):  # the task has left that library out
            setattr(builtins, name, contest_names.value_of(name))
    if surroundings.recursion_limit:
        sys.setrecursionlimit(surroundings.recursion_limit)
    if surroundings.module_name:
        module.__name__ = surroundings.module_name
        module.__file__ = f"{module.__name__}.py"
        sys.modules[module.__name__] = module
        answer_files.add(module.__file__)
    if surroundings.files:
        files.write(surroundings.files)
        files.offer_modules(surroundings.files)
    if surroundings.has_pytest:  # answers often end with tests of their own, which nothing runs
        sys.modules.setdefault("pytest", pytest_style)


def import_file(name: str, path: str, folders: list[str]) -> ModuleType:
    """Import one file of a workspace, which can in turn import from `folders`."""
    util = importlib.import_module("importlib.util")
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    if not hasattr(sys.modules.get(MODULE), "__cached__"):
        sys.modules.pop(MODULE, None)  # ours, which would hide a file of that name
    if getattr(sys.modules.get(name), "__file__", None) != path:
        spec = util.spec_from_file_location(name, path)
        sys.modules[name] = util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    return sys.modules[name]


def look_up(names: dict[str, Any], name: str) -> Any:
    """What the answer calls `name`: a top-level definition, or a method of its `Solution`."""
    if "Solution" not in names and _is_method(names.get(name)):  # given without its class
        names["Solution"] = type("Solution", (), {k: v for k, v in names.items() if _is_method(v)})
    if hasattr(names.get("Solution"), name):
        # A new object for each call, as on LeetCode, so that cases share no state.
        return lambda *args, **kwargs: getattr(names["Solution"](), name)(*args, **kwargs)
    if name not in names:
        raise NameError(f"the answer does not define {name!r}")
    return names[name]


def _is_method(value: object) -> bool:
    return type(value) is FunctionType and value.__code__.co_varnames[:1] == ("self",)
