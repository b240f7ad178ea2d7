"""The second frame of a ZeroMQ message. The first is the request's id."""

from typing import Any

import msgpack

from rewardbox_server.messages import MAX_BODY_BYTES, VERSION, ServerError

# A completion may hold half of a surrogate pair.
_ERRORS = "surrogatepass"


def pack(**fields: Any) -> bytes:
    packed: bytes = msgpack.packb({"version": VERSION, **fields}, unicode_errors=_ERRORS)
    return packed


def unpack(frame: bytes) -> dict[str, Any]:
    """Raises `ServerError`, whatever is wrong."""
    if len(frame) > MAX_BODY_BYTES:
        raise ServerError("too_large", f"the frame is over {MAX_BODY_BYTES >> 20} MiB")
    try:
        fields = msgpack.unpackb(frame, unicode_errors=_ERRORS, max_ext_len=0)
    except (ValueError, TypeError, msgpack.UnpackException) as error:
        raise ServerError("malformed", f"the frame is not msgpack: {error!r:.100}") from None
    if not isinstance(fields, dict) or fields.get("version") != VERSION:
        raise ServerError("malformed", f"the frame must be a map whose version is {VERSION}")
    return fields
