"""Kernels as data: out of the answer's process, and into one that lets only Triton in."""

import ast
import builtins
import dis
import importlib
import linecache
import math
import re
import sys
from types import CodeType, ModuleType
from typing import Any

import triton.language as tl
from triton.runtime.jit import JITFunction

from rewardbox.sandbox.judging import ANSWER_FILE
from rewardbox_envs.kernel.exchange import wire

_LANGUAGE = [f"triton.language{part}" for part in ("", ".math", ".extra.libdevice")]
_LANGUAGE += ["triton.language.extra.cuda.libdevice"]
_MODULES = {*_LANGUAGE, "triton", "triton.language.extra", "triton.language.extra.cuda", "math"}
_BUILTINS = "abs bool float int isinstance len list max min print range tuple".split()
_NOT_TRITON = (
    *(ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Lambda, ast.ClassDef),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Try, ast.Yield, ast.YieldFrom, ast.Match),
)


def _public(owner: object) -> set[str]:
    return {n for n in dir(owner) if n[0] != "_" and not isinstance(getattr(owner, n), ModuleType)}


# The compiler runs a kernel's constant parts as Python. These names lead only to Triton's own.
_ATTRIBUTES = set().union(
    *map(_public, [*map(importlib.import_module, _LANGUAGE), math, tl.tensor, tl.float32]),
    *map(_public, [tl.PropagateNan, tl.tensor_descriptor]),
    "language core standard math extra cuda libdevice element_ty shape type value numel".split(),
    ["next_power_of_2"],
) - {"handle", "to_ir", "str_to_ty"}


class NotTriton(Exception):
    """A kernel holds something that only Python can run."""


class Exporter:
    """Describes the kernels that the answer launches, with whatever they use."""

    def __init__(self) -> None:
        self.kernels: list[dict[str, Any]] = []
        self._numbers: dict[Any, int] = {}

    def encode(self, value: Any) -> Any:
        """For the values that `wire` does not know."""
        if isinstance(value, ModuleType):
            return {"module": value.__name__}
        if isinstance(value, tl.constexpr):
            return {"constexpr": self._encode_any(value.value)}
        for module in _LANGUAGE:
            for name, member in vars(sys.modules[module]).items():
                if member is value:
                    return {"member": [module, name]}
        if isinstance(value, JITFunction):
            return {"kernel": self._number(value)}
        raise NotTriton(f"a kernel cannot use a {type(value).__name__}")

    def _encode_any(self, value: Any) -> Any:
        return wire.encode(value, self.encode, self.encode)

    def _number(self, kernel: Any) -> int:
        if kernel.fn not in self._numbers:
            decorators = len(kernel.raw_src) - len(kernel.src.splitlines())
            entry = {
                "source": _with_plain_hints(kernel.src),
                "line": kernel.starting_line_number + decorators,
            }
            self._numbers[kernel.fn] = len(self.kernels)
            self.kernels.append(entry)
            scope = {"constexpr": tl.constexpr, **kernel.get_capture_scope()}
            names = _global_names(compile(entry["source"], ANSWER_FILE, "exec"))
            entry["globals"] = {n: self._encode_any(scope[n]) for n in sorted(names) if n in scope}
        return self._numbers[kernel.fn]


class Importer:
    """Rebuilds them. What it is given is hostile, and nothing runs until it has been checked."""

    def __init__(self, kernels: list[dict[str, Any]]) -> None:
        self._described = kernels
        self._built: dict[int, Any] = {}

    def decode(self, tag: str, content: Any) -> Any:
        if tag == "kernel":
            return self._built.get(content) or self._build(content)
        if tag == "constexpr":
            return tl.constexpr(wire.decode(content, [], self.decode))
        module, name = content if tag == "member" else (content, None)
        if module not in _MODULES or (name is not None and name not in _ATTRIBUTES):
            raise NotTriton(f"a kernel cannot use {name or module}")
        return getattr(sys.modules[module], name) if name else sys.modules[module]

    def _build(self, number: int) -> Any:
        entry, file = self._described[number], f"{ANSWER_FILE}#{number}"
        # In its own place in a file of its own, so that errors give the answer's line numbers.
        source = "\n" * min(entry["line"] - 1, 100_000) + entry["source"]
        name, code = _checked(source, file, {*entry["globals"], *_BUILTINS})
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        names = {n: wire.decode(value, [], self.decode) for n, value in entry["globals"].items()}
        names |= {"__builtins__": vars(builtins), "__name__": f"kernel_{number}"}
        exec(code, names)
        self._built[number] = JITFunction(names.pop(name))
        return self._built[number]


def _with_plain_hints(source: str) -> str:
    """Triton ignores a parameter's hint of a torch type, and takes `constexpr` as text too."""
    source = re.sub(r""":\s*(["'])(?:\w+\.)*constexpr\1""", ": constexpr", source)
    return re.sub(r"(?<=\w):[ \t]*torch\.\w+(?=\s*[,)=])", "", source)


def _checked(source: str, file: str, known: set[str]) -> tuple[str, CodeType]:
    module = ast.parse(source)
    [function] = module.body
    if not isinstance(function, ast.FunctionDef) or function.decorator_list:
        raise NotTriton("a kernel must be one function")
    for node in ast.walk(function):
        if isinstance(node, _NOT_TRITON) and node is not function:
            raise NotTriton(f"a kernel cannot hold `{type(node).__name__}` (line {node.lineno})")
        if isinstance(node, ast.Attribute) and (
            node.attr not in _ATTRIBUTES or not isinstance(node.ctx, ast.Load)
        ):
            raise NotTriton(f"Triton has no `{node.attr}` for kernels (line {node.lineno})")
    code = compile(module, file, "exec", dont_inherit=True)
    if unknown := _global_names(code) - known:
        raise NotTriton(f"the kernel `{function.name}` cannot use `{min(unknown)}`")
    return function.name, code


def _global_names(module: CodeType) -> set[str]:
    codes = [module]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = (step for code in codes for step in dis.get_instructions(code))
    return {step.argval for step in steps if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
