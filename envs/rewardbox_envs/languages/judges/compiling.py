"""Compiling a source. Each judge takes a `CompileRequest`, and records a `Compiled`."""

import binascii
import contextlib
import os
import re
import signal
import stat
import zlib

from rewardbox.sandbox.judging import CHANNEL, Child, Command, Run, unpack, write_all, write_files
from rewardbox_envs.languages.settings import Compiled, CompileRequest

_MESSAGE_BYTES = 16_000
_LARGEST_UNPACKED_BYTES, _MOST_RECORDED_BYTES = 8 << 20, 60 << 20
_REPLY = re.compile(rb"(\d+) (\d+)\n")


class ShellJudge:
    """Runs a shell command for each source."""

    def __init__(self, task: bytes) -> None:
        pass

    def __call__(self, packed: bytes, run: Run) -> None:
        request: CompileRequest = unpack(packed)
        files, sources, command, variables = request
        _write_sources(files, run)
        argv = ["/bin/sh", "-c", command, "sh", *sources]
        exit_code, messages = run.start_shell(run_compiler, argv, variables).finish(_MESSAGE_BYTES)
        _record(exit_code, messages, files, run)


class ServerJudge:
    """Keeps one compiler running, and starts another if a source makes it fail."""

    def __init__(self, task: bytes) -> None:
        self._command: Command = unpack(task)
        self._server: Child | None = None

    def __call__(self, packed: bytes, run: Run) -> None:
        files, sources, *_ = unpack(packed)
        was_running = self._server is not None
        reply = self._ask(files, sources, run)
        if was_running and self._server is None:  # earlier sources may have used up its memory
            reply = self._ask(files, sources, run)
        _record(*reply, files, run)

    def _ask(self, files: dict[str, bytes], sources: list[str], run: Run) -> tuple[int, bytes]:
        server = self._server = self._server or run.start_assistant(self._command)
        _write_sources(files, run)
        said = bytearray()
        with contextlib.suppress(ConnectionError):  # its death is found out like any other
            write_all(server.channel, "\t".join(sources).encode() + b"\n")
        while chunk := server.read():
            said += chunk
            if (reply := _REPLY.match(said)) and len(said) >= reply.end() + int(reply[2]):
                return int(reply[1]), bytes(said[reply.end() :][:_MESSAGE_BYTES])
        self._server = None
        return server.wait() or 1, b"the compiler crashed: " + said[:500]


def run_compiler(argv: list[str], variables: dict[str, str]) -> None:
    """The compiler's side."""
    os.dup2(CHANNEL, 1)
    os.dup2(CHANNEL, 2)
    os.close(CHANNEL)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execve(argv[0], argv, {"HOME": os.getcwd(), "TMPDIR": os.getcwd()} | variables)


def _write_sources(files: dict[str, bytes], run: Run) -> None:
    try:
        write_files(files)
    except OSError as error:
        run.void(f"the sources could not be written: {error.strerror}")


def _record(exit_code: int, messages: bytes, sources: dict[str, bytes], run: Run) -> None:
    files: dict[str, str] = {}
    packed: dict[str, str] = {}
    if exit_code == 0:
        for name in _new_files(sources):
            with open(name, "rb") as file:
                content = file.read()
            if len(content) > _LARGEST_UNPACKED_BYTES:
                packed[name] = _as_base64(zlib.compress(content, 1))
            else:
                files[name] = _as_base64(content)
    if sum(map(len, (files | packed).values())) > _MOST_RECORDED_BYTES:
        exit_code, messages, files, packed = 1, b"the compiled program is too large", {}, {}
    text = messages.decode(errors="replace").replace(os.getcwd(), ".")
    run.record(Compiled(exit_code, text, files, packed))


def _new_files(sources: dict[str, bytes]) -> list[str]:
    """The plain files that the compiler has made, perhaps in the place of one that it was given."""
    paths = [os.path.join(folder, name)[2:] for folder, _, names in os.walk(".") for name in names]
    sizes = {name: len(content) for name, content in sources.items()}
    found = {path: os.lstat(path) for path in paths}
    return [p for p, s in found.items() if stat.S_ISREG(s.st_mode) and s.st_size != sizes.get(p)]


def _as_base64(content: bytes) -> str:
    return binascii.b2a_base64(content, newline=False).decode()
