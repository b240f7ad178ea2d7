"""Whether one run of a program could leave anything behind that a later run would notice.

A program reaches nothing but through the names in its code. If all of those are known to be
harmless, it may be run again in the same process. A doubt costs only speed.
"""

import importlib
import opcode
import sys
from collections.abc import Iterable, Iterator
from types import CodeType
from typing import NamedTuple

from rewardbox_envs.python.judging import contest_names, loading
from rewardbox_envs.python.settings import Surroundings

# The names of each module that keep no state, or only such as `reruns` puts back.
_HARMLESS = {
    "array": "array",
    "bisect": "bisect bisect_left bisect_right insort insort_left insort_right",
    "collections": "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    "copy": "copy deepcopy",
    "fractions": "Fraction",
    "functools": "cache cmp_to_key lru_cache partial reduce",
    "heapq": "heapify heappop heappush heappushpop heapreplace merge nlargest nsmallest",
    "io": "BytesIO IOBase StringIO",
    "operator": "abs add and_ eq floordiv ge gt index itemgetter le lt mod mul ne neg or_ pow sub "
    "truediv xor",
    "os": "fstat read write",
    "re": "compile escape findall finditer fullmatch match search split sub subn",
    "string": "ascii_letters ascii_lowercase ascii_uppercase digits hexdigits punctuation",
    "sys": "__stderr__ __stdin__ __stdout__ exit float_info getrecursionlimit maxsize "
    "set_int_max_str_digits setrecursionlimit stderr stdin stdout",
    "threading": "Thread stack_size",
    "typing": "Any Callable DefaultDict Deque Dict Iterable Iterator List Optional Sequence Set "
    "Tuple Union",
    # Templates import these, and seldom use them.
    **dict.fromkeys(["decimal", "random", "time"], ""),
}
_WHOLLY_HARMLESS = ("cmath", "itertools", "math")
_NAMES = {module: frozenset(names.split()) for module, names in _HARMLESS.items()}

# These reach what the code does not name, or tell one run from another.
_RISKY_GLOBALS = frozenset(
    "breakpoint compile delattr eval exec getattr globals help locals setattr vars".split()
)
_RISKY_ATTRIBUTES = frozenset(
    "ag_code ag_frame cr_code cr_frame gi_code gi_frame mro obj register tb_frame".split()
)
_PLAIN_DUNDERS = frozenset(
    f"__{name}__"
    for name in "abs add and annotations bool call classcell classdictcell contains delitem doc eq "
    "firstlineno floordiv ge getitem gt hash iadd imul init isub iter le len lt matmul mod module "
    "mul name ne neg next or pow qualname radd repr reversed rmul rsub setitem slots "
    "static_attributes stderr stdin stdout str sub truediv xor".split()
)
_ABSENT = object()

STREAMS = ("stdin", "stdout", "stderr")

# From Python 3.12 on, these have flags in the low bits of their argument.
_FLAG_BITS = {"LOAD_GLOBAL": 1, "LOAD_SUPER_ATTR": 2, "LOAD_ATTR": int(sys.version_info >= (3, 12))}
_TAKES_A_NAME = {
    number: (opcode.opname[number], _FLAG_BITS.get(opcode.opname[number], 0))
    for number in opcode.hasname
}
# A class pattern reads attributes whose names are constants.
_MATCH_CLASS = opcode.opmap["MATCH_CLASS"]


class Reach(NamedTuple):
    """The modules that a program imports, and the attributes that it reads and that it sets."""

    modules: list[str]
    reads: list[str]
    sets: list[str]


def harmless_reach(codes: list[CodeType], surroundings: Surroundings) -> Reach | None:
    """What a program touches, or `None` unless all of that is known to be harmless."""
    inner = loading.with_inner_code(codes)
    if surroundings.files or surroundings.module_name or surroundings.has_pytest:
        return None
    if any(_MATCH_CLASS in code.co_code[::2] for code in inner):
        return None
    modules, reads, sets, globals_ = set[str](), set[str](), set[str](), set[str]()
    for operation, name in named_steps(inner):
        if operation == "IMPORT_NAME":
            modules.add(name)
        elif operation in ("STORE_ATTR", "DELETE_ATTR"):
            sets.add(name)
        elif operation.endswith(("_NAME", "_GLOBAL", "_GLOBALS")):
            globals_.add(name)
        else:
            reads.add(name)
    dunders = {
        name for name in reads | sets | globals_ if name.startswith("__") and name[-1] == "_"
    }
    if dunders - _PLAIN_DUNDERS or dunders & sets:
        return None
    if globals_ & _RISKY_GLOBALS or reads & _RISKY_ATTRIBUTES:
        return None
    for name in globals_.intersection(surroundings.contest_names):
        modules.add(contest_names.module_of(name))
        reads.add(name)
    # `SharedAttributes` cannot see the class of what a call returns, nor what `typing` caches.
    if sets and "type" in globals_:
        return None
    if "typing" in modules and any(name.startswith("_") for name in sets):
        return None
    if any(("*",) in code.co_consts for code in inner):  # perhaps `from module import *`
        reads |= globals_
    if not all(_is_harmless(module, reads) for module in modules):
        return None
    return Reach(sorted(modules), sorted(reads), sorted(sets))


def named_steps(codes: Iterable[CodeType]) -> Iterator[tuple[str, str]]:
    """Each instruction that takes a name, with that name. `dis` would take twenty times as long."""
    for code in codes:
        packed, extension = code.co_code, 0
        for number, argument in zip(packed[::2], packed[1::2], strict=True):
            if number in _TAKES_A_NAME:
                operation, flag_bits = _TAKES_A_NAME[number]
                yield operation, code.co_names[(extension | argument) >> flag_bits]
            extension = (extension | argument) << 8 if number == opcode.EXTENDED_ARG else 0


def _is_harmless(name: str, reads: set[str]) -> bool:
    """Any attribute that the program reads might be read from this module."""
    if name in _WHOLLY_HARMLESS:
        return True
    if name not in _NAMES:
        return False
    theirs = reads & vars(importlib.import_module(name)).keys()
    return not theirs - _NAMES[name] - _PLAIN_DUNDERS


class SharedAttributes:
    """What a program would change if it set its attributes on a library's objects.

    Its text does not show whether `node.next = ...` means an object of its own.
    """

    def __init__(self, reach: Reach) -> None:
        pending: list[object] = [exit, quit, *(sys.modules[name] for name in reach.modules)]
        found: dict[int, object] = {}
        ways = [*reach.reads, "__class__", "__origin__"]  # an alias in `typing` sets on its origin
        while pending and reach.sets:
            each = pending.pop()
            if id(each) not in found and hasattr(each, "__dict__"):
                found[id(each)] = each
                pending += [getattr(each, name, None) for name in ways]
        self._places = [
            (vars(each), name, vars(each).get(name, _ABSENT))
            for each in found.values()
            for name in reach.sets
            if not (each is sys and name in STREAMS)  # each run gets new ones
        ]

    def have_changed(self) -> bool:
        return any(space.get(name, _ABSENT) is not was for space, name, was in self._places)
