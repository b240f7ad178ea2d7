"""A client for KernelGYM's HTTP API. It gives the same report as our own judge.

A reply cannot say whose fault a failure is. The server picks `error_code` by searching a message
that the answer may have written, and it reports the reference's exceptions, and its own, as the
kernel's. So the blame is settled by sending answers that are known to be good.
"""

import hashlib
import http.client
import json
import urllib.error
import urllib.request
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple

from rewardbox import SandboxError
from rewardbox.authoring import Once
from rewardbox.sandbox.judging import clip
from rewardbox_envs.kernel import problem_files
from rewardbox_envs.kernel.report import Report
from rewardbox_envs.kernel.scaling import scaled_down

_SHORTEST, _LONGEST = 10, 100_000
_MAX_REPLY_BYTES = 16 << 20
_MAX_MESSAGE = 300
_SECONDS_IN_ITS_QUEUE = 3600
_TINY_ELEMENTS, _TINY_TRIALS, _TINY_SECONDS = 4096, 2, 300
_LEAST_MILLISECONDS, _MOST_MILLISECONDS = 1e-6, 1e9
_TURNED_AWAY = (429, 503)

# After a task's code, this makes the task's own `Model` an answer to it.
_MODEL_AS_ANSWER = "\n\nclass {0}New({0}): ...\n"
_LONGEST_TASK = _LONGEST - len(_MODEL_AS_ANSWER)

# The commonest failures, none of which an ailing server causes. Listing them only saves requests:
# an answer that fakes one gets the score that it would have got after the checks.
_MISTAKES_IN_CODE = (
    "compile_error",  # a syntax error
    "builtins.AttributeError",
    "builtins.IndexError",
    "builtins.NameError",
    "builtins.TypeError",
    "triton.compiler.errors.CompilationError",
    "triton.compiler.errors.UnsupportedLanguageConstruct",
)
_OUT_OF_MEMORY = ("torch.OutOfMemoryError", "torch.cuda.OutOfMemoryError", "builtins.MemoryError")

_checks = Once[Once[Exception | None]]()  # each that has passed or is running, with its outcome


class _Task(NamedTuple):
    url: str
    code: str
    trials: int
    seconds: float
    entry_point: str = "Model"


class _BrokenTask(Exception):
    """The task fails on a server that is working."""


def evaluate(
    url: str, reference: str, answer: str, trials: int, seconds: float, entry_point: str = "Model"
) -> Report:
    """Have the server at `url` judge `answer` to the task whose code is `reference`.

    Raises `SandboxError` for a failure of the server's, which is then tried again.
    """
    if len(reference.strip()) < _SHORTEST or len(reference) > _LONGEST_TASK:
        return Report(
            fault=f"KernelGYM takes a task of {_SHORTEST} to {_LONGEST_TASK:,} characters"
        )
    task = _Task(url.rstrip("/"), reference, trials, seconds, entry_point)
    _once(task.url, lambda: _check_server(task.url))
    if len(answer.strip()) < _SHORTEST or len(answer) > _LONGEST:
        return Report(failure=("error", f"it must have {_SHORTEST} to {_LONGEST:,} characters"))
    report = _judge(task, answer)
    try:
        if report.is_in_doubt:
            _check_server(task.url)
            _check_task(task)
            # The trouble may have passed before the checks, so only a second failure counts.
            report = _judge(task, answer)
        elif report.failure:
            _once(repr(task), lambda: _check_task(task))
    except _BrokenTask as error:
        return Report(fault=str(error))
    return report


def _once(name: str, check: Callable[[], None]) -> None:
    """Run a check unless it has passed. Threads that come meanwhile share even a failure."""

    def outcome() -> Exception | None:
        try:
            check()
        except (SandboxError, _BrokenTask) as error:
            _checks.forget(key)
            return error
        return None

    key = hashlib.sha256(name.encode()).digest()
    if error := _checks.get(key, Once).get(key, outcome):
        raise error


def _check_server(url: str) -> None:
    relu = problem_files.fields("relu")
    tiny = _Task(url, scaled_down(relu["code"], _TINY_ELEMENTS), _TINY_TRIALS, _TINY_SECONDS)
    if failure := _judge(tiny, relu["reference"]).failure:
        raise SandboxError(
            "KernelGYM failed a kernel that is known to be right, so check kernelgym_url and "
            f"the server's log: {failure[1]}"
        )


def _check_task(task: _Task) -> None:
    report = _judge(task, task.code + _MODEL_AS_ANSWER.format(task.entry_point), uses_triton=False)
    if failure := report.failure:
        _check_server(task.url)
        raise _BrokenTask(f"the task's reference fails on KernelGYM: {failure[1]}")


def _judge(task: _Task, answer: str, *, uses_triton: bool = True) -> Report:
    body = {
        "task_id": uuid.uuid4().hex,  # an id that is used again gets its first result back
        "reference_code": task.code,
        "kernel_code": answer.encode(errors="replace").decode(),
        "backend": "triton",
        "entry_point": task.entry_point,
        "num_correct_trials": min(task.trials, 20),
        "timeout": min(max(round(task.seconds), 10), 3600),
        "enable_triton_detection": uses_triton,
    }
    if not uses_triton:
        body["enable_profiling"] = False  # without the detector, profiling breaks the timing
    return _read(_post(f"{task.url}/evaluate", body), task.trials)


def _post(url: str, body: dict[str, Any]) -> dict[str, Any]:
    """Raises only if the request was not taken. After that, an answer can spoil the reply."""
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    seconds = body["timeout"] + _SECONDS_IN_ITS_QUEUE
    try:
        with urllib.request.urlopen(request, timeout=seconds) as reply:
            return dict(json.loads(reply.read(_MAX_REPLY_BYTES)))
    except urllib.error.HTTPError as error:
        error.close()
        if error.code in _TURNED_AWAY:
            raise SandboxError(f"KernelGYM is not taking work: {error}") from None
        return {"error_message": str(error)}
    except urllib.error.URLError as error:
        raise SandboxError(
            f"KernelGYM cannot be reached, so check kernelgym_url: {error.reason}"
        ) from None
    except (OSError, http.client.HTTPException, ValueError, TypeError) as error:
        return {"error_message": f"no reply could be read: {error}"}


def _read(reply: dict[str, Any], trials: int) -> Report:
    metadata = reply.get("metadata") or {}
    if reply.get("decoy_kernel"):  # which is called correct too
        return Report(failure=("wrong", "its output does not come from its kernels"))
    if not reply.get("correctness"):
        return _read_failure(reply, metadata)
    # A crash of the decoy detector may show only as a failure to time the kernel.
    if "error_in_triton_detection" in metadata or not _is_time(reply.get("kernel_runtime")):
        cause = metadata.get("error_in_triton_detection", metadata.get("error_during_performance"))
        failure = "error", f"its kernels could not be found or timed: {_ending(cause)}"
        return Report(failure=failure, is_in_doubt=True)
    # The reference is timed in a job of its own, and only a correct answer gets this far.
    if not _is_time(reply.get("reference_runtime")):
        cause = reply.get("error_message") or metadata.get("error_during_performance")
        raise SandboxError(f"KernelGYM could not time the task's reference: {_ending(cause)}")
    milliseconds, baseline = reply["kernel_runtime"], reply["reference_runtime"]
    return Report(compiled=True, passes=trials, milliseconds=milliseconds, baseline=baseline)


def _read_failure(reply: dict[str, Any], metadata: dict[str, Any]) -> Report:
    code, compiled = reply.get("error_code"), bool(reply.get("compiled"))
    raised = metadata.get("runtime_error_name") or metadata.get("compilation_error_name")
    ran = compiled and code == "CORRECTNESS_ERROR"
    if ran:
        status = "wrong"
    elif code == "TIMEOUT_ERROR":
        status = "timeout"
    else:
        status = "memory" if raised in _OUT_OF_MEMORY else "error"
    is_plain = ran or code == "VALIDATION_ERROR" or raised in _MISTAKES_IN_CODE
    failure = status, _ending(reply.get("error_message"))
    return Report(compiled=compiled, ran=ran, failure=failure, is_in_doubt=not is_plain)


def _is_time(value: object) -> bool:
    """The server sends -1 for no time. The bounds keep the ratio of two times finite."""
    return isinstance(value, int | float) and _LEAST_MILLISECONDS < value < _MOST_MILLISECONDS


def _ending(message: object) -> str:
    """A message may hold a whole traceback, whose last lines say the most."""
    text = str(message or "no cause was given").strip()
    if len(text) > _MAX_MESSAGE:
        text = "..." + text[3 - _MAX_MESSAGE :]
    return clip(text, _MAX_MESSAGE)
