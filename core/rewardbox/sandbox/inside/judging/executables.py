"""Turning a confined child into another program, such as a compiled answer."""

import _signal  # type: ignore[import-not-found]
import os
import resource
from typing import Any, NamedTuple

from rewardbox.sandbox.inside.confine.confinement import limit
from rewardbox.sandbox.inside.confine.view import STDIN_COPY
from rewardbox.sandbox.inside.protocol import CHANNEL, MAX_FILE_BYTES, write_all
from rewardbox.sandbox.inside.signals import shield_program

_PIECE_BYTES = 4096


class Command(NamedTuple):
    """A program to run in the scratch folder.

    Attributes:
        argv: Its path, and then its arguments.
        variables: All of its environment.
        files: What to write into the folder first, by relative paths. Each may be run.
        packed: Further such files, as zlib has compressed them.
    """

    argv: list[str]
    variables: dict[str, str]
    files: dict[str, bytes]
    packed: dict[str, bytes]


def become_program(*fields: Any) -> None:
    """Takes a `Command`'s. Its input and output are in place, and its errors go to `CHANNEL`."""
    command = Command(*fields)
    if not os.path.exists("/dev/stdin"):  # there is no /proc, so that is a link into the folder
        command.files[STDIN_COPY] = os.pread(0, os.fstat(0).st_size, 0)
    _become(command)


def become_assistant(stdin: str | None, *fields: Any) -> None:
    """All of its streams are `CHANNEL`, unless it reads the file `stdin`."""
    shield_program()
    os.dup2(CHANNEL, 0)
    os.dup2(CHANNEL, 1)
    _become(Command(*fields), stdin)


def write_files(files: dict[str, bytes]) -> None:
    """Put new files into the scratch folder. `chmod` does nothing there, so each may be run."""
    for name, content in files.items():
        write_all(file := _create(name), content)
        os.close(file)


def _create(name: str) -> int:
    if "/" in name:
        os.makedirs(os.path.dirname(name), exist_ok=True)
    return os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755)


def _unpack(name: str, packed: bytes) -> None:
    """In small pieces, since what is held here would count as the program's memory."""
    import zlib

    stream, file = zlib.decompressobj(), _create(name)
    for start in range(0, len(packed), _PIECE_BYTES):
        write_all(file, stream.decompress(packed[start : start + _PIECE_BYTES]))
    os.close(file)


def _become(command: Command, stdin: str | None = None) -> None:
    os.dup2(CHANNEL, 2)
    os.close(CHANNEL)
    try:
        write_files(command.files)
        for name, packed in command.packed.items():
            _unpack(name, packed)
        # The job's own limit may be higher, but that is for these files and not for output.
        limit(resource.RLIMIT_FSIZE, MAX_FILE_BYTES)
        if stdin:
            os.dup2(os.open(stdin, os.O_RDONLY), 0)
        # Python ignores these, and a program that prints without end would then never stop.
        _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
        _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
        folder = os.getcwd()
        variables = {"HOME": folder, "TMPDIR": folder} | command.variables
        os.execve(command.argv[0], command.argv, variables)
    except OSError as error:
        os.write(2, f"it could not start: {error}".encode(errors="replace"))
        os._exit(127)
