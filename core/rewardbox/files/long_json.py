"""JSON as datasets have it."""

import decimal
import json
from typing import Any

MAX_INTEGER_DIGITS = 100_000


def loads(text: str | bytes) -> Any:
    """`json.loads` that reads the very long integers of contest data, and raises `ValueError`."""
    try:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError:
            raise
        except ValueError:
            return json.loads(text, strict=False, parse_int=_long_integer)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def _long_integer(digits: str) -> int:
    if len(digits) > MAX_INTEGER_DIGITS:
        raise ValueError(f"an integer has more than {MAX_INTEGER_DIGITS:,} digits")
    return int(digits) if len(digits) < 600 else int(decimal.Decimal(digits))


DECODER = json.JSONDecoder(strict=False, parse_int=_long_integer)
