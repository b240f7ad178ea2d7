"""A short stand-in for a value that is too large to keep, or to send."""

import importlib
import marshal
from typing import Any

_WITHOUT_SHARING = 2  # later versions of the format depend on which equal parts are one object


def fingerprint(value: Any) -> str | None:
    """A hash of plain data, or `None` for other values.

    An answer may take its own result's: it can give the right one only by having the right result.
    """
    digest = importlib.import_module("hashlib").sha256(type(value).__name__.encode())
    try:
        for part in value if type(value) in (list, tuple) else [value]:
            digest.update(marshal.dumps(part, _WITHOUT_SHARING))
    except ValueError:
        return None
    return str(digest.hexdigest())
