"""The names that a kernel may use. They are read from Triton itself.

The compiler runs a kernel's constant parts as Python, so these names must lead only to Triton's
language. Any other attribute is given an ending that nothing of Python's has.
"""

import builtins
import importlib
import math
import pkgutil
from types import ModuleType

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

DISGUISE = "__disguised"

_PURE_BUILTINS = """abs all any bool dict divmod enumerate float hasattr int isinstance len list max
    min pow print range reversed round set sorted str sum tuple zip"""
BARRED_BUILTINS = {
    name
    for name, value in vars(builtins).items()
    if name not in _PURE_BUILTINS.split()
    and not (isinstance(value, type) and issubclass(value, Exception))
}

_PARTS = [
    importlib.import_module(part.name)
    for part in pkgutil.walk_packages(tl.__path__, "triton.language.")
    if part.name != "triton.language.semantic"  # it is the compiler's side of the language
]
MODULES = {module.__name__: module for module in (triton, tl, *_PARTS, math)}


def _public(owner: object) -> set[str]:
    return {n for n in dir(owner) if n[0] != "_" and not isinstance(getattr(owner, n), ModuleType)}


def _members_of(module: ModuleType) -> set[str]:
    """Without what it only imports for its own use."""
    if module is triton:
        return {"cdiv", "next_power_of_2"}
    if module in (tl, math):
        return _public(module)
    homes = {name: getattr(getattr(module, name), "__module__", "") for name in _public(module)}
    return {name for name, home in homes.items() if str(home).startswith(tl.__name__)}


MEMBERS = {
    (path, name): getattr(module, name)
    for path, module in MODULES.items()
    for name in sorted(_members_of(module))
}
_VALUES = (
    *(tl.int32, tl.float32, tl.pointer_type(tl.int32), tl.block_type(tl.int32, [1])),
    *(tl.tensor, tl.tuple([]), tl.constexpr(0), tl.tensor_descriptor, tl.PropagateNan),
    *(GPUTarget("cuda", 90, 32), int, float, str, list, dict),
)
_SET_BY_CONSTRUCTORS = {"dtype", "numel", "shape", "strides", "type"}
_LEADING_OUT = {"to_ir", "str_to_ty", "format", "format_map"}
ATTRIBUTES = (
    {name for _, name in MEMBERS}
    | {path.rpartition(".")[2] for path in MODULES}
    | _SET_BY_CONSTRUCTORS.union(*map(_public, _VALUES))
) - _LEADING_OUT


def is_allowed(attribute: str) -> bool:
    return attribute in ATTRIBUTES or attribute.endswith(DISGUISE)


def disguised(attribute: str) -> str:
    return attribute if is_allowed(attribute) else attribute + DISGUISE
