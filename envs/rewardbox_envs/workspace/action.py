"""Running one action, or the set-up, on a workspace."""

import contextlib
import linecache
import os
import sys
import traceback
from typing import Any

from rewardbox.sandbox.judging import CHANNEL, Run, death, unpack
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.as_main import finish_program
from rewardbox_envs.workspace import snapshot
from rewardbox_envs.workspace.settings import ActionRequest

MAX_OUTPUT_BYTES = 16_000

_MAX_COMMAND_BYTES = 100_000  # the kernel takes 128 KiB in one argument
# Found before confinement, which may hide the link that leads to this Python.
_PATH = f"{os.path.dirname(os.path.realpath(sys.executable))}:/usr/bin:/bin"
# The sandbox has added the task's libraries to this Python's own folders.
_OWN_FOLDERS = (os.path.join(sys.base_prefix, "lib"), os.path.join(sys.base_exec_prefix, "lib"))
_PYTHONPATH = ":".join(folder for folder in sys.path if not folder.startswith(_OWN_FOLDERS))
_ACTION_FILE = "<action>"


class ActionJudge:
    """It is given no task, so no verifier is anywhere near an action."""

    def __init__(self, task: bytes) -> None:
        pass

    def __call__(self, packed: bytes, run: Run) -> None:
        request: ActionRequest = unpack(packed)
        restore(request.state, run)
        if request.is_shell:
            if not any(map(os.path.exists, ["/bin/bash", "/usr/bin/bash"])):
                run.void("shell actions need bash, which is not installed")
            child = run.start_shell(run_shell, request.code)
        else:
            child = run.start(run_action, request.code, request.variables)
        exit_code, printed = child.finish(MAX_OUTPUT_BYTES)
        with contextlib.suppress(OSError):
            os.unlink(_ACTION_FILE)
        # The folder's name is another at each step.
        output = printed.decode(errors="replace").replace(os.getcwd(), ".")
        if exit_code < 0 or (exit_code and not output):
            output += f"[{death(exit_code)[1]}]\n"
        try:
            run.record({"state": snapshot.take(), "output": output, "exit_code": exit_code})
        except snapshot.CannotKeep as problem:
            run.record({"problem": str(problem)})


def restore(state: str, run: Run) -> None:
    try:
        snapshot.restore(state)
    except OSError as error:
        run.void(f"the workspace could not be written: {error.strerror}")


def run_action(code: str, variables: dict[str, str]) -> None:
    """The action's side. Its own file is not in the workspace until it opens that."""
    path = os.path.abspath(_ACTION_FILE)
    unwritten = [code.encode(errors="replace")]

    def write_when_opened(event: str, args: tuple[Any, ...]) -> None:
        if event == "open" and unwritten and str(args[0]).endswith(_ACTION_FILE):
            text = unwritten.pop()
            with open(path, "wb") as file:
                file.write(text)

    if "__file__" in code:
        sys.addaudithook(write_when_opened)
    _print_to_the_judge()
    os.environ.update(variables)
    sys.path.insert(0, os.getcwd())
    status: Any = 0
    try:
        loading.load([compile_shown(code, _ACTION_FILE)], name="__main__", file=_ACTION_FILE)
    except SystemExit as exit:
        status = exit.code or 0
    except BaseException as error:
        status = format_traceback(error)
    if not isinstance(status, int):
        print(str(status).rstrip("\n"), file=sys.stderr)
    finish_program()
    os._exit(status & 0xFF if isinstance(status, int) else 1)


def run_shell(commands: str) -> None:
    """The action's side."""
    _print_to_the_judge()
    variables = {"PATH": _PATH, "LC_ALL": "C.UTF-8", "PYTHONHASHSEED": "0"}
    variables |= {"HOME": os.getcwd(), "TMPDIR": os.getcwd(), "PYTHONDONTWRITEBYTECODE": "1"}
    variables |= {"GIT_CONFIG_NOSYSTEM": "1", "PYTHONPATH": _PYTHONPATH}
    # Or NumPy would start a thread for each of the machine's cores.
    variables |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")}
    variables |= {"BASH_FUNC_python%%": '() { python3 "$@"; }'}  # Debian has only that name
    if len(commands.encode()) > _MAX_COMMAND_BYTES or "\0" in commands:
        print(f"Commands must be text, of at most {_MAX_COMMAND_BYTES:,} bytes.", flush=True)
        os._exit(1)
    os.execvpe("bash", ["bash", "--norc", "-c", commands], variables)


def compile_shown(code: str, name: str) -> Any:
    """Compile code so that tracebacks show its lines."""
    linecache.cache[name] = len(code), None, code.splitlines(keepends=True), name
    return compile(code, name, "exec", dont_inherit=True)


def format_traceback(error: BaseException) -> str:
    """Without our own frames, or the import machinery's."""
    report = traceback.TracebackException.from_exception(error, limit=-20)
    ours = ("rewardbox_envs", "<frozen ")
    report.stack[:] = [f for f in report.stack if not any(part in f.filename for part in ours)]
    return "".join(report.format())


def _print_to_the_judge() -> None:
    os.dup2(CHANNEL, 1)
    os.dup2(CHANNEL, 2)
    os.close(CHANNEL)
    # New streams: the old ones believe that they can seek, and would not keep their order.
    sys.stdout = sys.stderr = open(1, "w", buffering=1, errors="replace", closefd=False)  # noqa: SIM115
