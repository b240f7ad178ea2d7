"""A stand-in for an object that lives in the other process."""

import operator
from collections import UserDict, UserList, UserString, deque
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any, Union

from rewardbox_envs.python.proxy import values

Request = Callable[..., Any]

# The plain type that an object compares as, if it is an instance of one of these.
_BASES: list[tuple[Any, type]] = [
    (list | UserList, list),
    (tuple, tuple),
    (Mapping | UserDict, dict),
    (frozenset, frozenset),
    (Set, set),
    (deque, deque),
    (str | UserString, str),
    (bytes, bytes),
    (int, int),
    (float, float),
]
BASE_TYPES = {values.type_name(base): base for _, base in _BASES}
# NumPy and others probe for dunder attributes that hold raw pointers, so few are passed on.
_DUNDERS = {"__name__", "__qualname__", "__doc__", "__dict__", "__wrapped__", "__module__"}


def base_type(value: object) -> type | None:
    return next((base for kinds, base in _BASES if isinstance(value, kinds)), None)


def base_value(value: Any) -> Any:
    base = base_type(value)
    if isinstance(value, str):
        return str.__str__(value)  # for an enum member, `str` gives its name
    return base(value) if base else None


def defines_equality(kind: Any) -> bool:
    return kind.__eq__ is not object.__eq__


def fields(value: Any) -> tuple[tuple[str, Any], ...] | None:
    """What a dataclass, or another object that defines equality, is compared by."""
    kind = type(value)
    if declared := getattr(kind, "__dataclass_fields__", None):
        if not kind.__dataclass_params__.eq:
            return None
        return tuple((name, getattr(value, name)) for name, f in declared.items() if f.compare)
    if defines_equality(kind) and getattr(value, "__dict__", None):
        return tuple(sorted(vars(value).items()))
    return None


class Handle:
    """Passes on calls, attributes and iteration. Comparison and arithmetic are done here.

    The other side is asked what the object holds, and never sees what it is compared with.
    """

    __slots__ = ("_rb_base", "_rb_class", "_rb_kind", "_rb_request", "_rb_traits")

    def __init__(
        self, request: Request, kind: str, base: type | None, looks_like: type | None, traits: str
    ) -> None:
        own = (base, looks_like or base or Handle, kind, request, traits.split())
        for slot, value in zip(Handle.__slots__, own, strict=True):
            object.__setattr__(self, slot, value)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:  # what `isinstance` believes
        return self._rb_class

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in _DUNDERS:
            raise AttributeError(name)
        return self._rb_request("getattr", self, name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._rb_request("call", self, args, tuple(kwargs.items()))

    def __iter__(self) -> Iterator[Any]:
        iterator = self if "iterator" in self._rb_traits else self._rb_request("iter", self)
        return iterator if type(iterator) is Handle else iter(iterator)

    def __contains__(self, item: object) -> bool:
        return item in _plain(self) if self._rb_base else any(x is item or x == item for x in self)

    def __mro_entries__(self, bases: object) -> None:
        raise TypeError("a class of the answer's can be subclassed only with shared_process=True")

    def __instancecheck__(self, instance: object) -> bool:
        return type(instance) is Handle and bool(self._rb_request("isinstance", instance, self))

    def __exit__(self, kind: object, error: object, trace: object) -> bool:
        # A manager may swallow the answer's errors, but never the failure of a test.
        swallowed = self._rb_request("exit", self, error)
        return bool(swallowed) and not isinstance(error, AssertionError)

    def __bool__(self) -> bool:
        return "true" in self._rb_traits or bool(self._rb_request("bool", self))

    def __hash__(self) -> int:
        if self._rb_base:
            return hash(_plain(self))
        return hash(_fields_of(self)) if "fields" in self._rb_traits else id(self)


def _plain(value: Any) -> Any:
    """The base value behind a handle, as it is now. Anything else is returned as it is."""
    if type(value) is not Handle or value._rb_base is None:
        return value
    plain = value._rb_request("base", value)
    if type(plain) is not value._rb_base:
        raise TypeError(f"a {value._rb_kind} has no base value")
    return plain


def _fields_of(value: Any) -> Any:
    if type(value) is not Handle:
        return fields(value)
    return value._rb_request("fields", value) if "fields" in value._rb_traits else None


def _binary(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Callable[..., Any]:
    def method(self: Handle, other: Any) -> Any:
        if operation is operator.or_ and "class" in self._rb_traits:  # as in an annotation
            return Union[self, other]  # noqa: UP007
        if self._rb_base is None:
            return NotImplemented
        mine, theirs = _plain(self), _plain(other)
        return operation(theirs, mine) if reflected else operation(mine, theirs)

    return method


def _comparison(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    by_base_value = _binary(operation)

    def method(self: Handle, other: Any) -> Any:
        kind = other._rb_kind if type(other) is Handle else type(other).__name__
        if self._rb_base is None and kind == self._rb_kind:
            mine, theirs = _fields_of(self), _fields_of(other)
            if mine and theirs:
                return operation(mine, theirs)
        return by_base_value(self, other)

    return method


def _unary(operation: Callable[[Any], Any]) -> Callable[..., Any]:
    def method(self: Handle, *args: Any) -> Any:
        if self._rb_base is None:
            raise TypeError(f"a {self._rb_kind} object cannot be used in arithmetic by a test")
        return operation(_plain(self), *args)

    return method


def _passed_on(name: str) -> Callable[..., Any]:
    return lambda self, *args: self._rb_request(name, self, *args)


PASSED_ON: dict[str, Callable[..., Any]] = {
    "setattr": setattr,
    "delattr": delattr,
    "getitem": operator.getitem,
    "setitem": operator.setitem,
    "delitem": operator.delitem,
    "len": len,
    "next": next,
    "reversed": reversed,
    "str": str,
    "repr": repr,
    "format": format,
    "int": int,
    "float": float,
    "index": operator.index,
    "enter": lambda manager: type(manager).__enter__(manager),
}

# This class has its own, so `__getattr__` would never be asked.
Handle.__doc__ = property(lambda self: self.__getattr__("__doc__"))  # type: ignore[assignment]
for _name in PASSED_ON:
    setattr(Handle, f"__{_name}__", _passed_on(_name))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Handle, f"__{_name}__", _comparison(getattr(operator, _name)))
for _name in "add sub mul truediv floordiv mod pow and or xor lshift rshift".split():
    setattr(Handle, f"__{_name}__", _binary(getattr(operator, f"__{_name}__")))
    setattr(Handle, f"__r{_name}__", _binary(getattr(operator, f"__{_name}__"), reflected=True))
for _name, _operation in {"neg": operator.neg, "abs": abs, "round": round}.items():
    setattr(Handle, f"__{_name}__", _unary(_operation))  # type: ignore[arg-type]
