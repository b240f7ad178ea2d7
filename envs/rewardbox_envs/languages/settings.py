"""What the judges are told, and what they record."""

from typing import NamedTuple


class CompileRequest(NamedTuple):
    """`sources` names those of `files` to compile. Only a shell takes a `command`."""

    files: dict[str, bytes]
    sources: list[str]
    command: str
    variables: dict[str, str]


class Compiled(NamedTuple):
    """The new files are in base64, and the large ones are `packed` by zlib first."""

    exit_code: int
    messages: str
    files: dict[str, str]
    packed: dict[str, str]


class Ran(NamedTuple):
    """How a command ended, and the last of what it printed."""

    exit_code: int
    output: str
    errors: str
