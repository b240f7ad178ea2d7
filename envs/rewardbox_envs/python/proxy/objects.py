"""How each side sends and receives the objects that are not plain values."""

import collections
import enum
import re
import sys
from collections.abc import Collection, Iterator
from types import CoroutineType, FunctionType, GeneratorType
from typing import Any

from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.proxy import handle, values
from rewardbox_envs.python.proxy.codec import INSTANCE
from rewardbox_envs.python.proxy.handle import Handle, Request

TESTS_MODULE = "tests"

_FAMILIAR_TYPES = {"generator": GeneratorType, "Match": re.Match}
_SCALARS = (int, float, str, bytes)


def came_from_answer(error: BaseException) -> bool:
    return "_rb_text" in vars(error) or GUARD.owners.raised_by_answer(error)


def refused_library(error: BaseException, imported: Collection[str]) -> str | None:
    """The library that is not allowed, if the task's code failed on one of its own `imported`."""
    if not isinstance(error, ModuleNotFoundError) or came_from_answer(error):
        return None
    name = (error.name or "").partition(".")[0]
    return name if name in imported else None


class Objects:
    """What both sides do alike: handles, enum members and exceptions.

    Args:
        request: Asks the other side to do something.
        names: This side's own definitions. A class is matched with the other side's by its name.
    """

    def __init__(self, request: Request, names: dict[str, Any]) -> None:
        self._request, self.names = request, names
        self._sent: dict[int, object] = {}
        self._received: dict[int, Any] = {}
        self._keys: dict[int, int] = {}  # from the id of a stand-in to the other side's key

    def take_apart(self, value: Any) -> tuple[Any, ...]:
        kind = type(value)
        if id(value) in self._keys:
            return "yours", self._keys[id(value)]
        if issubclass(kind, BaseException):
            return "exception", kind, str(value), value.args, tuple(vars(value).items())
        if issubclass(kind, type) and issubclass(value, BaseException):
            bases = tuple(base for base in value.__bases__ if issubclass(base, BaseException))
            return "exception_type", self._key(value), str(value.__module__), value.__name__, bases
        if issubclass(kind, enum.Enum):
            return "member", value.name, *self._describe(value)
        if issubclass(kind, _SCALARS):
            return "value", handle.base_value(value)
        return "handle", *self._describe(value)

    def put_together(self, tag: str, *parts: Any) -> object:
        return getattr(self, f"_receive_{tag}")(*parts)

    def _key(self, value: object) -> int:
        self._sent[id(value)] = value
        return id(value)

    def _describe(self, value: Any) -> tuple[int, str, str | None, str]:
        kind, base = type(value), handle.base_type(value)
        traits = {
            "iterator": isinstance(value, Iterator),
            "class": isinstance(value, type),
            "coroutine": kind is CoroutineType,
            "fields": handle.defines_equality(kind),
            "true": not hasattr(kind, "__bool__") and not hasattr(kind, "__len__"),
        }
        listed = " ".join(trait for trait, holds in traits.items() if holds)
        return self._key(value), kind.__name__, values.type_name(base) if base else None, listed

    def _remember(self, key: int, stand_in: Any) -> Any:
        self._received[key], self._keys[id(stand_in)] = stand_in, key
        return stand_in

    def _own_class(self, name: str, base: type = object) -> Any:
        found = self.names.get(name)
        return found if issubclass(type(found), type) and issubclass(found, base) else None  # type: ignore[arg-type]

    def _receive_value(self, value: object) -> object:
        return value

    def _receive_yours(self, key: int) -> object:
        return self._sent[key]

    def _receive_handle(self, key: int, kind: str, base: str | None, traits: str) -> object:
        if key not in self._received:
            looks_like = self._own_class(kind) or _FAMILIAR_TYPES.get(kind)
            base_type = handle.BASE_TYPES[base] if base else None
            self._remember(key, Handle(self._request, str(kind), base_type, looks_like, traits))
        return self._awaited(self._received[key]) if "coroutine" in traits else self._received[key]

    async def _awaited(self, coroutine: Handle) -> Any:
        return self._request("await", coroutine)

    def _receive_member(
        self, name: str, key: int, kind: str, base: str | None, traits: str
    ) -> object:
        own = self._own_class(kind, enum.Enum)
        if own and name in own.__members__:
            return own[name]
        return self._receive_handle(key, kind, base, traits)

    def _receive_exception_type(
        self, key: int, module: str, name: str, bases: tuple[Any, ...]
    ) -> type:
        # An answer that could raise unittest's own exceptions could have its tests skipped.
        standard = module.partition(".")[0] in sys.stdlib_module_names - {"unittest"}
        known = vars(sys.modules[module]).get(name) if standard and module in sys.modules else None
        if isinstance(known, type) and issubclass(known, BaseException):
            return RuntimeError if known in (KeyboardInterrupt, GeneratorExit) else known
        own = self._own_class(name, BaseException)
        if own and not own.__module__.startswith("unittest"):
            return own  # type: ignore[no-any-return]
        if key not in self._received:
            if not bases or not all(issubclass(base, BaseException) for base in bases):
                raise TypeError
            self._remember(key, type(name, bases, {"__str__": lambda error: error._rb_text}))
        return self._received[key]  # type: ignore[no-any-return]

    def _receive_exception(
        self, kind: Any, text: str, args: tuple[Any, ...], attributes: Any
    ) -> object:
        if not issubclass(kind, BaseException):
            raise TypeError
        try:
            error = kind(*args) if kind.__module__ == "builtins" else kind.__new__(kind, *args)
        except TypeError:
            error = RuntimeError(*args)
        vars(error).update({name: value for name, value in attributes if not name.startswith("_")})
        error._rb_text = str(text)
        return error


class JudgeObjects(Objects):
    """The answer may not look into the judge, so the tests' own objects are sent as copies."""

    def take_apart(self, value: Any) -> tuple[Any, ...]:
        kind = type(value)
        if kind is Handle or isinstance(value, BaseException | enum.Enum) or callable(value):
            return super().take_apart(value)
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            return "namedtuple", kind.__name__, kind._fields, tuple(value)
        if handle.base_type(value):
            return "value", handle.base_value(value)
        if kind.__module__ in (TESTS_MODULE, "types") and hasattr(value, "__dict__"):
            methods = tuple(
                (name, getattr(value, name))
                for base in reversed(kind.__mro__)
                for name, method in vars(base).items()
                if isinstance(method, FunctionType) and not name.startswith("_")
            )
            if not isinstance(value, Iterator):
                return INSTANCE, kind.__name__, methods
        return super().take_apart(value)


class AnswerObjects(Objects):
    def _receive_namedtuple(
        self, name: str, names: tuple[str, ...], items: tuple[Any, ...]
    ) -> object:
        kind = self._own_class(name, tuple) or collections.namedtuple(name, names, rename=True)
        return tuple.__new__(kind, items)

    def _receive_instance(self, name: str, methods: tuple[tuple[str, Handle], ...]) -> object:
        kind = self._own_class(name)
        if kind is None or not kind.__dictoffset__:
            kind = type(name, (), dict(methods))
        return object.__new__(kind)
