"""Triton's interpreter, in a process that imported Triton to compile, with its gaps filled."""

import ast
import builtins
import functools
import math
from collections.abc import Callable
from types import MethodType, SimpleNamespace
from typing import Any, NoReturn

import numpy as np
import triton
import triton.language as tl
from triton.language.extra import libdevice
from triton.language.extra.cuda import libdevice as cuda_libdevice
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle
from triton.runtime.jit import JITFunction

_SAME_IN_NUMPY = """cbrt ceil copysign cos cosh exp exp2 expm1 floor fmod hypot isinf isnan log
    log10 log1p log2 rint sin sinh sqrt tan tanh trunc abs"""
_LIBDEVICE: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in "sin cos tan tan2 sinh cosh tanh".split()},
    **{n: np.vectorize(getattr(math, n), otypes=[float]) for n in ("erf", "erfc", "lgamma")},
    "pow": np.power,
    "nearbyint": np.rint,
    "round": lambda x: np.trunc(x + np.copysign(0.5, x)),
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp10": lambda x: 10**x,
    "fma": lambda x, y, z: x * y + z,
    "fast_expf": np.exp,
    "fast_logf": np.log,
    "fast_tanhf": np.tanh,
    "fast_powf": np.power,
    "fast_dividef": np.divide,
    "div_rn": np.divide,
    "sqrt_rn": np.sqrt,
}


class Unsupported(Exception):
    """The interpreter cannot do something that a GPU can."""


def switch_on() -> None:
    """Make this process interpret. It can no longer compile."""
    triton.knobs.runtime.interpret = True
    triton.knobs.compilation.front_end_debugging = True  # so that errors come out as they are
    np.seterr(all="ignore")
    interpreter._patch_lang(SimpleNamespace(__globals__={"tl": tl, "core": tl.core}))
    interpreter._patch_lang = lambda function: interpreter._LangPatchScope()
    # Triton 3.6 takes `int` of an array here, which NumPy 2.4 refuses.
    tl.tensor.__index__ = lambda tensor: int(tensor.handle.data.item())
    JITFunction.__call__ = lambda self, *args, **kwargs: prepared(self.fn)(*args, **kwargs)
    JITFunction.__get__ = lambda self, tensor, _=None: (
        self if tensor is None else MethodType(self, tensor)
    )
    convert = interpreter._implicit_cvt
    interpreter._implicit_cvt = lambda x: (
        tl.full([], x, tl.float32) if type(x) is float else convert(x)
    )
    InterpreterBuilder.create_inline_asm = functools.partial(_unsupported, "inline assembly")
    _shim_bfloat16()
    _shim_tf32()
    for module in (libdevice, cuda_libdevice):
        for name in [n for n, value in vars(module).items() if callable(value)]:
            setattr(module, name, functools.partial(_call_libdevice, name))


class _Transformer(interpreter.ASTTransformer):  # type: ignore[misc]
    """On blocks, Triton's `and` and `or` work element by element, and Python's do not."""

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        nothing = ast.arguments([], [], None, [], [], None, [])
        operands: list[ast.expr] = [ast.Lambda(nothing, value) for value in node.values]
        is_and = ast.Constant(isinstance(node.op, ast.And))
        call = ast.Call(ast.Name("_logical", ast.Load()), [is_and, *operands], [])
        return ast.copy_location(call, node)


def _logical(is_and: bool, *operands: Callable[[], Any]) -> Any:
    combined = value = None
    for operand in operands:
        if isinstance(value := operand(), tl.tensor):
            truth = value != 0
            combined = (
                truth if combined is None else combined & truth if is_and else combined | truth
            )
        elif bool(value) != is_and:
            return value
    return value if combined is None else combined


def _extreme(plain: Any, name: str, *values: Any, **options: Any) -> Any:
    if not any(isinstance(value, tl.tensor) for value in values):
        return plain(*values, **options)
    return functools.reduce(getattr(tl, name), values)


# The interpreter copies its module's names into every kernel that it prepares.
interpreter.FunctionRewriter.ast_transformer = _Transformer()
vars(interpreter).update(
    _logical=_logical,
    min=functools.partial(_extreme, builtins.min, "minimum"),
    max=functools.partial(_extreme, builtins.max, "maximum"),
)


@functools.cache
def prepared(function: Any) -> Any:
    return interpreter.InterpretedFunction(function).rewrite()


def launch(kernel: Any, grid: tuple[int, ...], arguments: dict[str, Any]) -> None:
    interpreter.GridExecutor(prepared(kernel.fn), kernel.arg_names, grid)(**arguments)


def _unsupported(what: str, *_: object) -> NoReturn:
    raise Unsupported(f"{what} is not available where kernels are checked without a GPU")


def _call_libdevice(name: str, *args: Any) -> Any:
    if name not in _LIBDEVICE:
        _unsupported(f"libdevice.{name}")
    tensors = [interpreter.interpreter_semantic.to_tensor(argument) for argument in args]
    data = _LIBDEVICE[name](*(_widened(t.handle).data.astype(np.float64) for t in tensors))
    like = max(tensors, key=lambda tensor: len(tensor.shape))
    dtype = tl.int1 if data.dtype == bool else tl.float64 if like.dtype.is_fp64() else tl.float32
    handle = TensorHandle(data.astype(interpreter._get_np_dtype(dtype)), dtype)
    return tl.tensor(handle, like.type.with_element_ty(dtype) if like.type.is_block() else dtype)


def _shim_tf32() -> None:
    """Tensor cores drop the low 13 bits of a float32, so what fails on a GPU fails here too."""
    dot = InterpreterBuilder.create_dot

    def cut(handle: Any) -> Any:
        data = np.ascontiguousarray(handle.data).view(np.uint32) & np.uint32(0xFFFFE000)
        return TensorHandle(data.view(np.float32), tl.float32)

    def wrapper(builder: Any, a: Any, b: Any, total: Any, precision: Any, *rest: Any) -> Any:
        if precision.name == "TF32" and a.data.dtype == np.float32:
            a, b = cut(a), cut(b)
        return dot(builder, a, b, total, precision, *rest)

    InterpreterBuilder.create_dot = wrapper


def _is_bfloat16(value: Any) -> bool:
    return (
        isinstance(value, TensorHandle) and value.dtype == tl.bfloat16 and value.data.itemsize == 2
    )


def _widened(value: Any) -> Any:
    if not _is_bfloat16(value):
        return value
    return TensorHandle((value.data.astype(np.uint32) << 16).view(np.float32), tl.float32)


def _narrowed(handle: Any) -> Any:
    """To the nearest bfloat16, with ties to even."""
    data = np.asarray(handle.data, np.float32)
    bits = data.view(np.uint32)
    rounded = np.where(np.isnan(data), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
    return TensorHandle(rounded.astype(np.uint16), tl.bfloat16)


def _shim_bfloat16() -> None:
    """The interpreter holds bfloat16 as integers, and would do arithmetic on those."""

    def in_float32(method: Any, narrows: Callable[..., bool]) -> Any:
        def wrapper(builder: Any, *args: Any) -> Any:
            result = method(builder, *map(_widened, args))
            if result.data.dtype == bool:  # or a comparison keeps its operands' type
                return TensorHandle(result.data, tl.int1)
            return _narrowed(result) if narrows(*args) else result

        return wrapper

    rules: dict[str, Callable[..., bool]] = {
        "binary_op unary_op ternary_op create_fma": lambda *args: any(map(_is_bfloat16, args)),
        "create_dot": lambda a, b, total, *_: _is_bfloat16(total),
    }
    for names, narrows in rules.items():
        for name in names.split():
            setattr(
                InterpreterBuilder, name, in_float32(getattr(InterpreterBuilder, name), narrows)
            )
    cast, to_float, reduce, atomic = (
        InterpreterBuilder.cast_impl,
        InterpreterBuilder.create_fp_to_fp,
        interpreter.ReduceScanOpInterface.apply,
        InterpreterBuilder.create_atomic_rmw,
    )

    def converting(method: Any) -> Any:
        def wrapper(builder: Any, source: Any, dtype: Any, *rest: Any) -> Any:
            if dtype.scalar == tl.bfloat16:
                return _narrowed(_widened(source))
            if _is_bfloat16(source):
                return cast(builder, _widened(source), dtype)
            return method(builder, source, dtype, *rest)

        return wrapper

    def reducing(self: Any, given: Any) -> Any:
        if isinstance(given, tuple) or not given.dtype.is_bf16():
            return reduce(self, given)
        return reduce(self, given.to(tl.float32)).to(tl.bfloat16)

    def adding(builder: Any, operation: Any, pointer: Any, value: Any, *rest: Any) -> Any:
        if _is_bfloat16(value):
            _unsupported("an atomic operation on bfloat16")
        return atomic(builder, operation, pointer, value, *rest)

    InterpreterBuilder.get_bf16 = lambda builder, value: _narrowed(builder.get_fp32(value))
    InterpreterBuilder.cast_impl = converting(cast)
    InterpreterBuilder.create_fp_to_fp = converting(to_float)
    InterpreterBuilder.create_atomic_rmw = adding
    interpreter.ReduceScanOpInterface.apply = reducing
