"""Compiling an answer in its judge, and loading it in its own process."""

import builtins
import importlib
import os
import sys
import textwrap
from collections.abc import Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

from rewardbox.sandbox.judging import ANSWER_FILE, AnswerFailed

MODULE = "solution"

# Writing the answer's file takes time, so only code that could want to read it gets one.
_WAYS_TO_ITS_FILE = ("__file__", "argv", "inspect", "linecache", "traceback", "doctest")

# What LeetCode defines for its answers. Most honest answers import from these too, so having them
# in the warm parent saves each the import.
_LEETCODE_STARS = "typing string collections heapq bisect copy math itertools functools".split()
_LEETCODE_MODULES = [*_LEETCODE_STARS, "re", "random", "operator", "json", "sys"]


def _leetcode_names() -> dict[str, Any]:
    modules = {name: importlib.import_module(name) for name in _LEETCODE_MODULES}
    starred = {
        name: getattr(module, name)
        for module in map(modules.__getitem__, _LEETCODE_STARS)
        for name in getattr(module, "__all__", dir(module))
        if not name.startswith("_") and name != "pow"  # math.pow takes no modulus
    }
    return starred | modules


LEETCODE_NAMES = _leetcode_names()


def compile_answer(answer: str, task: dict[str, Any]) -> list[CodeType]:
    """The code to run: a whole module after the starter's helpers, or a body after the starter."""
    try:
        codes = _compile_module_or_body(answer, task["starter"], task["helpers"])
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError) as error:
        raise AnswerFailed("error", f"{type(error).__name__}: {error}") from None
    if task["forbidden"] and (used := _borrowed_names(codes[-1]) & set(task["forbidden"])):
        raise AnswerFailed("wrong", f"it uses `{min(used)}`, which this task forbids")
    return [code for code in [task["structures"], *codes] if code]


def _borrowed_names(module: CodeType) -> set[str]:
    """The attributes, modules and builtins that code names. Its own definitions do not count."""
    import dis

    codes = [module]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = [step for code in codes for step in dis.get_instructions(code)]

    def named_by(*operations: str) -> set[str]:
        return {step.argval for step in steps if step.opname in operations}

    unbound = named_by("LOAD_NAME", "LOAD_GLOBAL") - named_by("STORE_NAME", "STORE_GLOBAL")
    return unbound | named_by("LOAD_ATTR", "LOAD_METHOD", "IMPORT_NAME", "IMPORT_FROM")


def _compile_module_or_body(answer: str, starter: str, helpers: CodeType) -> list[CodeType]:
    if starter and answer.lstrip("\n").startswith((" ", "\t")):
        return [_compile(_continue(starter, answer))]
    try:
        return [helpers, _compile(answer)]
    except SyntaxError:
        if starter and (body := _compile_stripped_body(starter, answer)):
            return [body]
        raise


def _compile_stripped_body(starter: str, answer: str) -> CodeType | None:
    """A body that has lost its indentation, on every line or only on the first."""
    header = next((line for line in reversed(starter.splitlines()) if "def " in line), "")
    indent = header[: len(header) - len(header.lstrip())] + "    "
    for body in (textwrap.indent(answer, indent), indent + answer):
        try:
            return _compile(_continue(starter, body))
        except SyntaxError:
            continue
    return None


def _continue(starter: str, body: str) -> str:
    return starter.rstrip(" \t").removesuffix("\n") + "\n" + body


def _compile(source: str) -> CodeType:
    code = compile(source, ANSWER_FILE, "exec", dont_inherit=True)
    if any(word in source for word in _WAYS_TO_ITS_FILE):
        # The text travels to `load` as one more constant, which the code itself never uses.
        return code.replace(co_consts=(*code.co_consts, (ANSWER_FILE, source.encode())))
    return code


def _write_its_file(code: CodeType) -> None:
    match code.co_consts[-1:]:
        case [(str(name), bytes(text))] if name == ANSWER_FILE and not os.path.lexists(name):
            with open(name, "wb") as file:
                file.write(text)


def load(
    codes: Iterable[CodeType],
    *,
    name: str = MODULE,
    file: str = ANSWER_FILE,
    leetcode: bool = False,
) -> dict[str, Any]:
    """Run the answer as a module, and return its names."""
    module = sys.modules[name] = ModuleType(name)
    names = vars(module)
    names["__file__"] = file
    if name == "__main__":  # any other module gets the builtins as a dict
        names["__builtins__"] = builtins
    if leetcode:
        # As builtins, they are not the answer's own: `gcd` is not solved by saying nothing.
        vars(builtins).update(LEETCODE_NAMES)
    for code in codes:
        _write_its_file(code)
        exec(code, names)
    return names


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
