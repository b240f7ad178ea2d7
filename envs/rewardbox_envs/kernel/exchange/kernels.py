"""Kernels as data: out of the answer's process, and into one that lets only Triton in."""

import ast
import builtins
import collections
import dis
import functools
import inspect
import linecache
import re
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import triton.language as tl
from triton.runtime.jit import ConstexprFunction, JITFunction
from triton.tools.tensor_descriptor import TensorDescriptor

from rewardbox.sandbox.judging import ANSWER_FILE
from rewardbox_envs.kernel.exchange import language, wire
from rewardbox_envs.kernel.exchange.gaps import Gap

_NOT_TRITON = (
    *(ast.Import, ast.ImportFrom, ast.Global, ast.Nonlocal, ast.Lambda, ast.ClassDef),
    *(ast.FunctionDef, ast.AsyncFunctionDef, ast.Try, ast.Yield, ast.YieldFrom, ast.Match),
)
_PLACES = {id(member): place for place, member in reversed(language.MEMBERS.items())}
# The decorator's other options are functions, which only name a kernel for a profiler.
_OPTIONS = inspect.signature(JITFunction).parameters.keys() - {"fn", "repr", "launch_metadata"}


class NotTriton(Exception):
    """A kernel holds something that only Python can run."""


class Exporter:
    """Describes the kernels that the answer launches, with whatever they use."""

    def __init__(self) -> None:
        self.kernels: list[dict[str, Any]] = []
        self._numbers: dict[Any, int] = {}

    def describe(self, value: Any, attributes: frozenset[str] = frozenset()) -> tuple[str, Any]:
        """A tag and its content, for a value that `wire` does not know.

        Of a module that is not Triton's, such as Inductor's helpers, only `attributes` are taken.
        """
        if id(value) in _PLACES:
            return "member", _PLACES[id(value)]
        match value:
            case ModuleType(__name__=name) if name in language.MODULES:
                return "module", name
            case ModuleType():
                names = sorted(attributes & vars(value).keys())
                return "namespace", {language.disguised(n): vars(value)[n] for n in names}
            case tl.constexpr(value=FunctionType() as function):  # it is used as a decorator
                return "kernel", self._number(ConstexprFunction(function))
            case tl.constexpr():
                return "constexpr", value.value
            case tl.pointer_type():
                return "pointer", value.element_ty
            case tl.dtype():
                return "dtype", value.name
            case JITFunction() | ConstexprFunction() if not _is_gluon(value):
                return "kernel", self._number(value)
            case TensorDescriptor():
                return "descriptor", vars(value)
            case tuple():
                return "named", [type(value), *value]
            case type(__name__=name, _fields=fields):  # type: ignore[misc]
                return "named_type", [name, fields]
            case type() | JITFunction():
                raise NotTriton(f"this task does not take {Gap.CLASSES}")
        raise NotTriton(f"a kernel cannot use a {type(value).__name__}")

    def _number(self, kernel: Any) -> int:
        if kernel.fn not in self._numbers:
            decorators = len(kernel.raw_src) - len(kernel.src.splitlines())
            source, attributes = _with_disguises(_with_plain_hints(kernel.src))
            entry = {"source": source, "line": kernel.starting_line_number + decorators}
            self._numbers[kernel.fn] = len(self.kernels)
            self.kernels.append(entry)
            if isinstance(kernel, JITFunction):
                entry["options"] = {name: getattr(kernel, name) for name in sorted(_OPTIONS)}
            scope = {"constexpr": tl.constexpr, **kernel.get_capture_scope()}
            entry["globals"], entry["refused"] = {}, {}
            for name in sorted(_global_names(source) & scope.keys()):
                describe = functools.partial(self.describe, attributes=frozenset(attributes[name]))
                try:
                    entry["globals"][name] = wire.encode(scope[name], _refuse_tensor, describe)
                except NotTriton as error:  # it may be in a branch that is never compiled
                    entry["refused"][name] = str(error)
        return self._numbers[kernel.fn]


class Importer:
    """Rebuilds them. What it is given is hostile, and nothing runs until it has been checked."""

    def __init__(self, kernels: list[dict[str, Any]]) -> None:
        self._described = kernels
        self._built: dict[int, Any] = {}
        # By a global's name, why it was left out. Each kernel has them all, for its errors.
        self._refused = {n: why for entry in kernels for n, why in entry["refused"].items()}

    def rebuild(self, tag: str, content: Any) -> Any:
        match tag:
            case "kernel":
                return self._built.get(content) or self._build(content)
            case "member":
                return language.MEMBERS[tuple(content)]
            case "module":
                return language.MODULES[content]
            case "namespace":
                module = ModuleType("namespace")
                vars(module).update({language.disguised(n): v for n, v in content.items()})
                return module
            case "constexpr":
                return tl.constexpr(content)
            case "pointer":
                return tl.pointer_type(content)
            case "dtype":
                return tl.dtype(content)
            case "descriptor":  # it is not validated, since a smaller size need not be aligned
                descriptor = object.__new__(TensorDescriptor)
                vars(descriptor).update({n: content[n] for n in TensorDescriptor.__match_args__})
                return descriptor
            case "named" if issubclass(content[0], tuple):
                return content[0](*content[1:])
            case "named_type":
                return _named_tuple(*content)
        raise NotTriton(f"a kernel cannot use a {tag}")

    def _build(self, number: int) -> Any:
        entry, file = self._described[number], f"{ANSWER_FILE}#{number}"
        # In its own place in a file of its own, so that errors give the answer's line numbers.
        source = "\n" * min(entry["line"] - 1, 100_000) + entry["source"]
        name, code = _checked(source, file, {*entry["globals"]})
        linecache.cache[file] = (len(source), None, source.splitlines(keepends=True), file)
        names = {n: wire.decode(value, [], self.rebuild) for n, value in entry["globals"].items()}
        names |= {"__builtins__": vars(builtins), "__name__": f"kernel_{number}"}
        exec(code, names)
        if "options" in entry:
            options = {option: entry["options"][option] for option in _OPTIONS}
            self._built[number] = JITFunction(names.pop(name), **options)
            self._built[number].refused = self._refused
        else:
            self._built[number] = ConstexprFunction(names[name])
        return self._built[number]


def _is_gluon(kernel: Any) -> bool:
    return isinstance(kernel, JITFunction) and kernel.is_gluon()


def _refuse_tensor(_: object) -> NoReturn:
    raise NotTriton("a kernel cannot use a global tensor: pass it as an argument")


@functools.cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    made: Any = collections.namedtuple(name, map(language.disguised, fields))  # type: ignore[misc]
    new = made.__new__

    def with_disguises(*args: Any, **kwargs: Any) -> Any:
        return new(*args, **{language.disguised(field): value for field, value in kwargs.items()})

    made.__new__ = with_disguises  # type: ignore[method-assign]
    return made


def _with_disguises(source: str) -> tuple[str, dict[str, set[str]]]:
    """Also the attributes that are taken of each name, and of its own attributes."""
    nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)]
    lines, attributes = source.encode().splitlines(keepends=True), collections.defaultdict(set)
    for node in sorted(nodes, key=lambda node: -(node.end_col_offset or 0)):
        attributes[ast.unparse(node).partition(".")[0]].add(node.attr)
        if not language.is_allowed(node.attr):
            row, end = (node.end_lineno or 0) - 1, node.end_col_offset
            lines[row] = lines[row][:end] + language.DISGUISE.encode() + lines[row][end:]
    return b"".join(lines).decode(), attributes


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
            not language.is_allowed(node.attr) or not isinstance(node.ctx, ast.Load)
        ):
            raise NotTriton(f"a kernel cannot use `{ast.unparse(node)}` (line {node.lineno})")
    code = compile(module, file, "exec", dont_inherit=True)
    names = _global_names(source)
    if barred := (names - known) & language.BARRED_BUILTINS | names & {"__builtins__"}:
        raise NotTriton(f"the kernel `{function.name}` cannot use `{min(barred)}`")
    return function.name, code


def _global_names(source: str) -> set[str]:
    """With those in the hints of local variables, which Python ignores and Triton does not."""
    codes = [compile(source, ANSWER_FILE, "exec", dont_inherit=True)]
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    steps = (step for code in codes for step in dis.get_instructions(code))
    hints = (n.annotation for n in ast.walk(ast.parse(source)) if isinstance(n, ast.AnnAssign))
    hinted = {node.id for hint in hints for node in ast.walk(hint) if isinstance(node, ast.Name)}
    return hinted | {step.argval for step in steps if step.opname in ("LOAD_NAME", "LOAD_GLOBAL")}
