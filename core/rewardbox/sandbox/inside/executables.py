"""Turning a confined child into another program, such as a compiled answer."""

import _signal  # type: ignore[import-not-found]
import os
from typing import NamedTuple

from rewardbox.sandbox.inside.protocol import CHANNEL, write_all
from rewardbox.sandbox.inside.view import STDIN_COPY


class Command(NamedTuple):
    """A program to run in the scratch folder.

    Attributes:
        argv: Its path, and then its arguments.
        variables: All of its environment.
        files: What to write into the folder first, by relative paths. Each may be run.
    """

    argv: list[str]
    variables: dict[str, str]
    files: dict[str, bytes]


def become_program(argv: list[str], variables: dict[str, str], files: dict[str, bytes]) -> None:
    """Its standard input and output are in place, and its errors go to `CHANNEL`."""
    if not os.path.exists("/dev/stdin"):  # there is no /proc, so that is a link into the folder
        files = files | {STDIN_COPY: os.pread(0, os.fstat(0).st_size, 0)}
    _become(argv, variables, files)


def become_assistant(
    argv: list[str], variables: dict[str, str], files: dict[str, bytes], stdin: str | None
) -> None:
    """All of its streams are `CHANNEL`, unless it reads the file `stdin`."""
    os.dup2(CHANNEL, 0)
    os.dup2(CHANNEL, 1)
    _become(argv, variables, files, stdin)


def write_files(files: dict[str, bytes]) -> None:
    """Put new files into the scratch folder. `chmod` does nothing there, so each may be run."""
    for name, content in files.items():
        if "/" in name:
            os.makedirs(os.path.dirname(name), exist_ok=True)
        file = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o755)
        write_all(file, content)
        os.close(file)


def _become(
    argv: list[str], variables: dict[str, str], files: dict[str, bytes], stdin: str | None = None
) -> None:
    os.dup2(CHANNEL, 2)
    os.close(CHANNEL)
    try:
        write_files(files)
        if stdin:
            os.dup2(os.open(stdin, os.O_RDONLY), 0)
        # Python ignores these, and a program that prints without end would then never stop.
        _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
        _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
        folder = os.getcwd()
        os.execve(argv[0], argv, {"HOME": folder, "TMPDIR": folder} | variables)
    except OSError as error:
        os.write(2, f"it could not start: {error}".encode(errors="replace"))
        os._exit(127)
