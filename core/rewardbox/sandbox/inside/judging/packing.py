"""A judge's settings as bytes. Never unpack what an answer has sent."""

import marshal
from typing import Any

from rewardbox.sandbox.inside.protocol import find


def pack(settings: tuple[Any, ...]) -> bytes:
    """Takes a `NamedTuple` whose module the judge imports. Its fields are plain data, or others."""
    # Later versions of marshal depend on how many references a value has.
    return marshal.dumps(_flatten(settings), 2)


def unpack(packed: bytes) -> Any:
    return _restore(marshal.loads(packed))


def _flatten(value: Any) -> Any:
    if not hasattr(value, "_fields"):
        return value
    return ..., type(value).__module__, type(value).__name__, *map(_flatten, value)


def _restore(value: Any) -> Any:
    if type(value) is not tuple or value[:1] != (...,):
        return value
    _, module, name, *fields = value
    return find(module, name)(*map(_restore, fields))
