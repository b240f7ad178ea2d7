"""Running a program once, for a caller who judges what it prints."""

import binascii
import builtins
import contextlib
import os
import stat
import sys
import time

from rewardbox.sandbox.judging import CHANNEL, Run, unpack, write_files
from rewardbox_envs.programs.run_once.settings import SCRIPT_FILE, RunRequest
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.as_main import finish_program, open_stream_or_file

# Encoded, these must all fit in a run's records.
_OUTPUT_MIB, _ERRORS_MIB, _FETCHED_MIB = 16, 1, 16


class ExecutionJudge:
    def __init__(self, task: bytes) -> None:
        pass

    def __call__(self, packed: bytes, run: Run) -> None:
        request: RunRequest = unpack(packed)
        started = time.monotonic()
        if isinstance(request.runnable, dict):
            program = run.start_program(run_script, request.runnable)
        else:
            program = run.start_executable(request.runnable)
        exit_code, output, errors = program.run(request.stdin)
        seconds = time.monotonic() - started
        omissions: list[str] = []
        run.record(
            {
                "exit_code": exit_code,
                "seconds": seconds,
                "output": _as_base64(_cut(output, "stdout", _OUTPUT_MIB, omissions)),
                "errors": _cut(errors, "stderr", _ERRORS_MIB, omissions).decode(errors="replace"),
                "files": _fetch(request.fetch_files, omissions),
                "omissions": omissions,
            }
        )


def _cut(stream: bytes, name: str, mib: int, omissions: list[str]) -> bytes:
    if len(stream) > mib << 20:
        omissions.append(f"{name} is cut at {mib} MiB")
    return stream[: mib << 20]


def _fetch(paths: tuple[str, ...], omissions: list[str]) -> dict[str, str]:
    files, room = {}, _FETCHED_MIB << 20
    for path in paths:
        content = _read_plain_file(path, room + 1)
        if content is None:
            continue
        if len(content) > room:
            omissions.append(f"{path} is left out, as fetched files may take {_FETCHED_MIB} MiB")
        else:
            files[path] = _as_base64(content)
            room -= len(content)
    return files


def _read_plain_file(path: str, limit: int) -> bytes | None:
    """The program may have left a pipe under this name, or a link out of its folder."""
    with contextlib.suppress(OSError, RecursionError):
        is_inside = os.path.realpath(path).startswith(os.getcwd() + os.sep)
        if is_inside and stat.S_ISREG(os.stat(path).st_mode):
            with open(path, "rb") as file:
                return file.read(limit)
    return None


def _as_base64(content: bytes) -> str:
    return binascii.b2a_base64(content, newline=False).decode()


def run_script(files: dict[str, bytes]) -> None:
    """The program's side. It ends as `python FILE` would."""
    os.dup2(CHANNEL, 2)
    os.close(CHANNEL)
    exit_code = 0
    try:
        write_files(files)
        sys.argv[:] = [SCRIPT_FILE]
        sys.path.insert(0, os.getcwd())
        if any(b"/dev/std" in content for content in files.values()):
            builtins.open = open_stream_or_file
        code = compile(files[SCRIPT_FILE], SCRIPT_FILE, "exec", dont_inherit=True)
        loading.load([code], name="__main__", file=os.path.abspath(SCRIPT_FILE))
    except SystemExit as exit:
        exit_code = _exit_code(exit.code)
    except BaseException as error:
        exit_code = 1
        _print_traceback(error)
    finish_program()
    with contextlib.suppress(ValueError, AttributeError):  # the program has closed or replaced it
        sys.stderr.flush()
    os._exit(exit_code)


def _exit_code(given: object) -> int:
    if given is None or isinstance(given, int):
        return (given or 0) & 0xFF
    print(given, file=sys.stderr)
    return 1


def _print_traceback(error: BaseException) -> None:
    """Without the frames that are ours."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_code.co_filename != SCRIPT_FILE:
        trace = trace.tb_next
    sys.excepthook(type(error), error.with_traceback(trace), trace)
