"""A client for KernelGYM's HTTP API. It gives the same notes as our own judge."""

import json
import urllib.error
import urllib.request
import uuid
from typing import Any

from rewardbox import SandboxError
from rewardbox.sandbox.inside.failures import clip

_SHORTEST, _LONGEST = 10, 100_000
_MAX_REPLY_BYTES = 16 << 20
_SECONDS_IN_ITS_QUEUE = 3600
_ANSWERS_FAULTS = {"COMPILATION_ERROR", "RUNTIME_ERROR", "CORRECTNESS_ERROR"}


def evaluate(url: str, reference: str, answer: str, trials: int, seconds: float) -> dict[str, Any]:
    """Raises `SandboxError` for a failure of the server's, which is then tried again."""
    if not _SHORTEST <= len(reference) <= _LONGEST:
        return {"fault": f"KernelGYM takes a task of at most {_LONGEST:,} characters"}
    if not _SHORTEST <= len(answer) <= _LONGEST:
        return {"failure": ("error", f"it must have from {_SHORTEST} to {_LONGEST:,} characters")}
    request = {
        "task_id": uuid.uuid4().hex,  # an id that is used again gets its first result back
        "reference_code": reference,
        "kernel_code": answer.encode(errors="replace").decode(),
        "backend": "triton",
        "entry_point": "Model",
        "num_correct_trials": min(trials, 20),
        "timeout": min(max(round(seconds), 10), 3600),
        "enable_triton_detection": True,
    }
    return _read(_post(f"{url.rstrip('/')}/evaluate", request), trials)


def _post(url: str, body: dict[str, Any]) -> dict[str, Any]:
    request = urllib.request.Request(
        url, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.urlopen(
            request, timeout=body["timeout"] + _SECONDS_IN_ITS_QUEUE
        ) as reply:
            return dict(json.loads(reply.read(_MAX_REPLY_BYTES)))
    except (OSError, ValueError, TypeError) as error:
        raise SandboxError(f"KernelGYM did not answer: {error}") from None


def _read(reply: dict[str, Any], trials: int) -> dict[str, Any]:
    status, code = reply.get("status"), reply.get("error_code")
    message = clip(str(reply.get("error_message") or ""))
    if message.startswith("Reference timing failed"):
        return {"fault": f"the task's reference cannot be used: {message}"}
    if status == "timeout":
        return {"failure": ("timeout", "it ran out of time")}
    if status != "completed" and code not in _ANSWERS_FAULTS:
        raise SandboxError(f"KernelGYM failed ({status}, {code}): {message}")
    notes: dict[str, Any] = {"compiled": bool(reply.get("compiled"))}
    if reply.get("decoy_kernel"):  # which can be called correct too
        return notes | {
            "failure": ("wrong", "its output does not come from its kernels"),
            "cheats": True,
        }
    if not (status == "completed" and reply.get("correctness")):
        ran = notes["compiled"] and code in (None, "CORRECTNESS_ERROR")
        return notes | {
            "ran": ran,
            "failure": ("wrong" if ran else "error", message or "it is wrong"),
        }
    if problem := (reply.get("metadata") or {}).get("error_in_triton_detection"):
        # An answer could crash the detector on purpose, so this cannot be `unscored`.
        return notes | {
            "failure": ("error", clip(f"its kernels could not be found: {problem}")),
            "cheats": True,
        }
    times = {
        "milliseconds": reply.get("kernel_runtime"),
        "baseline": reply.get("reference_runtime"),
    }
    if not all(isinstance(time, int | float) and time > 0 for time in times.values()):
        raise SandboxError("KernelGYM did not time a correct answer")
    return notes | times | {"passes": trials, "compiled": True}
