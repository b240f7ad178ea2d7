"""The types that cross between judge and answer by value, and how each comes apart.

Types are named, not imported, so that a warm parent loads none that a task does not use.
"""

import importlib
from collections.abc import Callable
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

Parts = Callable[[Any], Any]


class Immutable(NamedTuple):
    parts: Parts
    build: Callable[..., Any] = lambda kind, *parts: kind(*parts)


class Mutable(NamedTuple):
    """Built empty and then filled, so that it can hold itself and be changed in place later."""

    parts: Parts
    fill: Callable[[Any, list[Any]], object]
    shape: Parts = lambda value: ()
    build: Callable[..., Any] = lambda kind, *shape: kind(*shape)


def type_name(kind: type) -> str:
    return f"{str(kind.__module__).partition('.')[0]}.{kind.__name__}"


def load_type(name: str) -> Any:
    """The type behind a name that the caller has found in one of the tables here."""
    module, _, attribute = name.partition(".")
    if attribute == "NoneType":
        return type(None)
    return getattr(importlib.import_module(module), attribute)


def pairs(mapping: Any) -> list[Any]:
    return list(chain.from_iterable(mapping.items()))


def fill_mapping(mapping: Any, parts: list[Any]) -> None:
    mapping.clear()
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        mapping[key] = value


def _fill_sequence(sequence: Any, parts: list[Any]) -> None:
    del sequence[:]
    sequence.extend(parts)


def _fill_deque(items: Any, parts: list[Any]) -> None:
    items.clear()
    items.extend(parts)


def _fill_set(items: set[Any], parts: list[Any]) -> None:
    items.clear()
    items.update(parts)


def _array_parts(array: Any) -> list[Any]:
    return list(array.flat) if array.dtype.hasobject else [array.tobytes()]


def _fill_array(array: Any, parts: list[Any]) -> None:
    if array.dtype.hasobject:
        for index, part in zip(load_type("numpy.ndindex")(array.shape), parts, strict=True):
            array[index] = part
    elif parts[0] != array.tobytes():
        array[...] = load_type("numpy.frombuffer")(parts[0], array.dtype).reshape(array.shape)


def _numpy_scalar(_: Any, dtype: str, data: bytes) -> Any:
    return load_type("numpy.frombuffer")(data, dtype)[0]


def _with_fold(kind: Any, *parts: Any) -> Any:
    return kind(*parts[:-1], fold=parts[-1])


_DATE, _TIME = (
    ("year", "month", "day"),
    ("hour", "minute", "second", "microsecond", "tzinfo", "fold"),
)
_COLLECTION = Immutable(iter, lambda kind, *items: kind(items))
_TEXT = Immutable(lambda value: [str(value)])
_SPAN = Immutable(attrgetter("start", "stop", "step"))
_MAPPING = Mutable(pairs, fill_mapping)
_NUMPY_NUMBERS = """bool bool_ int8 int16 int32 int64 longlong uint8 uint16 uint32 uint64 ulonglong
    float16 float32 float64 longdouble complex64 complex128 datetime64 timedelta64"""

IMMUTABLE: dict[str, Immutable] = {
    "builtins.tuple": _COLLECTION,
    "builtins.frozenset": _COLLECTION,
    "builtins.int": Immutable(lambda n: [hex(n)], lambda _, digits: int(digits, 16)),
    "builtins.complex": Immutable(attrgetter("real", "imag")),
    "builtins.bytes": Immutable(lambda b: [b.decode("latin-1")], lambda _, s: s.encode("latin-1")),
    "builtins.range": _SPAN,
    "builtins.slice": _SPAN,
    "decimal.Decimal": _TEXT,
    "fractions.Fraction": Immutable(attrgetter("numerator", "denominator")),
    "datetime.date": Immutable(attrgetter(*_DATE)),
    "datetime.time": Immutable(attrgetter(*_TIME), _with_fold),
    "datetime.datetime": Immutable(attrgetter(*_DATE, *_TIME), _with_fold),
    "datetime.timedelta": Immutable(attrgetter("days", "seconds", "microseconds")),
    "datetime.timezone": Immutable(lambda zone: zone.__getinitargs__()),
    "zoneinfo.ZoneInfo": _TEXT,
    "pathlib.PosixPath": _TEXT,
    "pathlib.PurePosixPath": _TEXT,
    "uuid.UUID": _TEXT,
    "re.Pattern": Immutable(
        attrgetter("pattern", "flags"), lambda _, *parts: load_type("re.compile")(*parts)
    ),
    "numpy.dtype": Immutable(lambda dtype: [dtype.str], lambda kind, text: kind(str(text))),
    **{
        f"numpy.{name}": Immutable(
            lambda number: (number.dtype.str, number.tobytes()), _numpy_scalar
        )
        for name in _NUMPY_NUMBERS.split()
    },
}

MUTABLE: dict[str, Mutable] = {
    "builtins.list": Mutable(list, _fill_sequence),
    "builtins.dict": _MAPPING,
    "builtins.set": Mutable(list, _fill_set),
    "builtins.bytearray": Mutable(list, _fill_sequence),
    "collections.Counter": _MAPPING,
    "collections.OrderedDict": _MAPPING,
    "collections.defaultdict": _MAPPING._replace(shape=lambda mapping: [mapping.default_factory]),
    "collections.deque": Mutable(list, _fill_deque, lambda items: ((), items.maxlen)),
    "array.array": Mutable(list, _fill_sequence, lambda array: [array.typecode]),
    "numpy.ndarray": Mutable(
        _array_parts,
        _fill_array,
        lambda array: (array.shape, array.dtype.str),
        # An array that was merely allocated would show what the judge's memory held before.
        lambda _, shape, dtype: load_type("numpy.zeros")(shape, dtype),
    ),
}

# Types that cross as themselves. Calling `ndarray` can reach raw memory, so it is left out.
TYPES = {
    "builtins.NoneType",
    "builtins.bool",
    "builtins.float",
    "builtins.str",
    *IMMUTABLE,
    *MUTABLE,
}
TYPES -= {"numpy.ndarray"}


def value_name(value: Any) -> str:
    """The name under which to look `value` up in the tables."""
    name = type_name(type(value))
    if name.startswith("numpy.") and name.endswith("DType"):
        return "numpy.dtype" if value.names is None else ""
    return "" if name == "numpy.ndarray" and value.dtype.names else name
