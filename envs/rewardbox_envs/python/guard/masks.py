"""Showing an answer blank frames and functions in place of its judge's.

No audit event tells of `f_back` or `f_locals`, and honest code takes frames to warn and to log. So
the attributes themselves are replaced. Names and line numbers stay, and the values go.
"""

import ctypes
import gc
import sys
from collections.abc import Callable
from types import CellType, CodeType, FrameType, FunctionType
from typing import Any

from rewardbox_envs.python.guard.owners import Owners, code_of_function


def _without_constants(code: CodeType) -> CodeType:
    return code.replace(co_consts=(None,) * len(code.co_consts))


def _name_only(names: dict[str, Any]) -> dict[str, Any]:
    return {name: names[name] for name in ("__name__", "__file__") if name in names}


_BLANKS: dict[type, dict[str, Callable[[Any], object]]] = {
    FrameType: {
        "f_code": _without_constants,
        "f_globals": _name_only,
        "f_locals": _name_only,
        "f_builtins": _name_only,
    },
    FunctionType: {
        "__code__": _without_constants,
        "__globals__": _name_only,
        "__builtins__": _name_only,
        "__closure__": lambda cells: cells and tuple(CellType(None) for _ in cells),
    },
}


def put_on(owners: Owners, on_read: Callable[[str], None]) -> None:
    """`on_read` is told each attribute that the answer's own code reads, and gets blank."""

    def is_hidden(subject: Any, reader: FrameType | None) -> bool:
        if type(subject) is FrameType:
            is_answers = owners.acts_for_answer(reader)
            return is_answers and not owners.is_answers(owners.caller_of(subject))
        code = code_of_function(subject)
        is_the_judges = id(code) in owners.tasks or owners.is_ours(code)
        return is_the_judges and owners.acts_for_answer(reader)

    def masked(name: str, real: Any, blank: Callable[[Any], object]) -> property:
        def read(subject: Any) -> object:
            reader = sys._getframe().f_back
            if not is_hidden(subject, reader):
                return real.__get__(subject)
            if owners.is_answers(reader):
                on_read(name)
            return blank(real.__get__(subject))

        return property(read, real.__set__)

    for kind, blanks in _BLANKS.items():
        [attributes] = gc.get_referents(vars(kind))  # the dict behind the read-only view
        for name, blank in blanks.items():
            attributes[name] = masked(name, attributes[name], blank)
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))
