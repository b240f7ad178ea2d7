"""LiveCodeBench, whose private tests are JSON in a pickle, in zlib, in base64."""

import base64
import pickletools
import zlib
from collections.abc import Mapping
from typing import Any

from rewardbox import InvalidTask, RowFormat
from rewardbox_envs.datasets import conventions, shapes
from rewardbox_envs.shared import columns

MAX_UNPACKED_BYTES = 1 << 30

_TEXT = {"SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "UNICODE"}
_FRAMING = {"PROTO", "FRAME", "MEMOIZE", "BINPUT", "PUT", "STOP"}


def _fields(row: Mapping[str, Any]) -> dict[str, Any]:
    private = row.get("private_test_cases", "")
    if isinstance(private, str) and private.lstrip()[:1] not in ("", "["):
        row = {**row, "private_test_cases": unpack(private)}
    cases = columns.records(row, "public_test_cases") + columns.records(row, "private_test_cases")
    fields = shapes.read({**row, "tests": cases}, "tests", conventions.LIVECODEBENCH)
    return {"task": columns.text(row, "question_content"), **fields}


def unpack(packed: str) -> str:
    """The pickle is only disassembled, and must be one string, so nothing in it runs."""
    try:
        stream = zlib.decompressobj()
        pickled = stream.decompress(base64.b64decode(packed), MAX_UNPACKED_BYTES)
        if not stream.eof:
            raise ValueError(f"it is cut short, or holds over {MAX_UNPACKED_BYTES >> 30} GiB")
        texts: list[str] = []
        for operation, argument, _ in pickletools.genops(pickled):
            if operation.name not in _FRAMING:
                if operation.name not in _TEXT or texts:
                    raise ValueError("its pickle holds more than one string")
                texts.append(str(argument))
        return texts[0]
    except (ValueError, IndexError, zlib.error) as error:
        raise InvalidTask(f"private_test_cases: it cannot be unpacked: {error}") from None


FORMAT = RowFormat(("question_content", "public_test_cases"), _fields)
