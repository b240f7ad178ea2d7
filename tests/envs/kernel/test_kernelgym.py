"""The KernelGYM client, against a stand-in that follows the server's source at commit 3a84417."""

import ast
import json
import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from rewardbox import SandboxError, load_environment
from rewardbox.authoring import Once
from rewardbox_envs.kernel import kernelgym
from support import JsonHandler, on_loopback
from support.kernels import answer, task

# Some of the phrases by which the server gives a message its code. The first match wins.
PHRASES = {
    "validation failed": "VALIDATION_ERROR",
    "compilation failed": "COMPILATION_ERROR",
    "out of memory": "RUNTIME_ERROR",
    "cuda error": "RUNTIME_ERROR",
    "output mismatch": "CORRECTNESS_ERROR",
    "timeout": "TIMEOUT_ERROR",
    "system error": "SYSTEM_ERROR",
    "queue full": "RESOURCE_ERROR",
}


def code_for(message):
    return next(
        (code for text, code in PHRASES.items() if text in message.lower()), "RUNTIME_ERROR"
    )


def completed(**fields):
    usual = {"status": "completed", "compiled": True, "correctness": True, "decoy_kernel": False}
    times = {"reference_runtime": -1.0, "kernel_runtime": -1.0}
    return usual | times | {"metadata": {}, "error_message": None, "error_code": None} | fields


def incorrect(message, code, **metadata):
    return completed(correctness=False, error_message=message, error_code=code, metadata=metadata)


def failed(message, code, **metadata):
    return incorrect(message, code, **metadata) | {"status": "failed", "compiled": False}


def worker_failed(text):
    return failed(f"Task processing failed: {text}", code_for(text))


def worker_reported(message, code, **metadata):
    """A failure that mentions CUDA is raised again by the worker, and classified anew."""
    if "cuda" in message.lower():
        return worker_failed(f"RuntimeError: CUDA error detected: {message}")
    return failed(message, code, **metadata)


def run_kernel(request, event, kind="builtins.RuntimeError", text=""):
    """The reply of the first of a request's two jobs, which checks and times the kernel."""
    described = f"Traceback (most recent call last):\n{'  a frame' * 60}\n{kind}: {text}"
    match event:
        case "import":
            if "lock" in text:  # taken for a lock file's fault, which trips up the server itself
                return run_kernel(
                    request, "init", text="'NoneType' object has no attribute 'metadata'"
                )
            message = f"Kernel compilation failed: {described}"
            return worker_reported(message, "COMPILATION_ERROR", compilation_error_name=kind)
        case "init":  # only a `RuntimeError` is caught nearer
            return worker_reported(f"Kernel evaluation failed: {text}", code_for(text))
        case "forward":
            message = f"Kernel execution failed: {described}"
            return incorrect(message, "RUNTIME_ERROR", runtime_error_name=kind)
        case "mismatch":
            return incorrect("Kernel produced incorrect results", "CORRECTNESS_ERROR")
        case "hang" | "segfault":  # nothing watches the process, so its death is a hang too
            job = f"{request['task_id']}_kernel"
            return worker_failed(f"[GPU 0] Task {job} timeout after {request['timeout']}s.")
        case "no idle worker":
            return worker_failed("[GPU 0] Task failed after 2 retries. Last error: None")
        case "profiler":
            return worker_failed("RuntimeError: PROFILER_NO_CUDA_EVENTS")
        case "shutdown":
            return failed("Worker shutdown", None)
        case "timing":
            return completed(metadata={"error_during_performance": text})
        case "detector":
            return completed(kernel_runtime=1.0, metadata={"error_in_triton_detection": text})
    if "@triton.jit" not in request["kernel_code"]:
        if request.get("enable_triton_detection", True):
            return completed(decoy_kernel=True)
        if request.get("enable_profiling", True):  # it looks for what the detector has left
            return run_kernel(request, "timing", text="'triton_profiler_matches'")
    return completed(kernel_runtime=float(text) if event == "takes" else 1.0)


def run_workflow(request, trouble):
    reference, kernel = request["reference_code"], request["kernel_code"]
    for who, code, name in [("Reference", reference, "Model"), ("Kernel", kernel, "ModelNew")]:
        if f"class {name}" not in code:
            return failed(f"{who} code validation failed: no {name}", "VALIDATION_ERROR")
    try:
        ast.parse(kernel)
    except SyntaxError as error:
        return run_kernel(request, "import", "compile_error", str(error))
    event = trouble or marked(reference) or marked(kernel) or ("works",)
    reply = run_kernel(request, *event)
    if not reply["correctness"] or event == ("reference raises when timed",):
        return reply
    if event == ("reference hangs when timed",):
        message = "Reference timing failed: Task processing failed: timeout"
        return reply | {"status": "failed", "error_message": message, "error_code": "TIMEOUT_ERROR"}
    return reply | {"reference_runtime": 4.0}


def does(*event):
    """A comment that says what the code would do on the server, since the stand-in runs none."""
    return f"# does {event!a}"


def marked(code):
    found = re.search("# does (.*)", code)
    return found and ast.literal_eval(found[1])


class KernelGym(JsonHandler):
    """`gym.trouble(request)` gives an event or an HTTP status that is the server's own doing."""

    def do_POST(self):
        request = json.loads(self.body())
        self.gym.requests.append(request)
        codes = request["reference_code"], request["kernel_code"]
        is_valid = (
            all(len(code.strip()) >= 10 and len(code) <= 100_000 for code in codes)
            and 1 <= len(request["task_id"]) <= 100
            and 1 <= request["num_correct_trials"] <= 20
            and 10 <= request["timeout"] <= 3600
        )
        if self.path != "/evaluate":
            return self.reply({"detail": "Not Found"}, 404)
        if not is_valid:
            return self.reply({"error_code": "VALIDATION_ERROR"}, 400)
        trouble = self.gym.trouble(request)
        if isinstance(trouble, int):
            return self.reply({"detail": "no Redis"}, trouble)
        if ("hang up",) in (trouble, marked(codes[1])):
            return None
        reply = self.gym.stored.setdefault(request["task_id"], run_workflow(request, trouble))
        try:
            self.reply(json.dumps(reply, ensure_ascii=False).encode())
        except UnicodeEncodeError:
            self.reply({"error": "InternalServerError"}, 500)


@contextmanager
def serving():
    gym = SimpleNamespace(requests=[], stored={}, trouble=lambda request: None)
    with on_loopback(KernelGym, gym=gym) as gym.url:
        yield gym


@pytest.fixture
def gym(monkeypatch):
    monkeypatch.setattr(kernelgym, "_checks", Once())  # a port may come up again
    with serving() as gym:
        yield gym


def is_our_kernel(request):
    return request["kernel_code"] == load_environment("triton_relu").reference


def doing(*event):
    return answer(top=does(*event))


def score(scorer, gym, code, **fields):
    return scorer.run(task(kernelgym_url=gym.url, **fields), f"```python\n{code}\n```")


def evaluate(gym):
    return kernelgym.evaluate(gym.url, task().code, answer(), 3, 300)


ILLEGAL_ACCESS = "CUDA error: an illegal memory access was encountered"
OUT_OF_MEMORY = "forward", "torch.OutOfMemoryError", "CUDA out of memory."
ANSWERS = {
    "fast": (answer(), "passed", 2),
    "slow": (doing("takes", "", "40"), "passed", 1),
    "mismatch": (doing("mismatch"), "wrong", 0),
    "decoy": (answer().replace("@triton.jit", ""), "wrong", 0),
    "no ModelNew": (answer().replace("class ModelNew", "class Other"), "error", 0),
    "syntax error": (answer(top="def ("), "error", 0),
    "short once stripped": ("x = 1" + " " * 20, "error", 0),
    "too long": (answer() + "#" * 100_000, "error", 0),
    "bad import": (doing("import", "builtins.ImportError", "no such module"), "error", 0),
    "says block": (doing("import", "builtins.NameError", "block"), "error", 0),
    "raises": (doing("forward", "builtins.TypeError", "no"), "error", 0),
    "illegal access": (doing("init", "", ILLEGAL_ACCESS), "error", 0),
    "out of memory": (doing(*OUT_OF_MEMORY), "memory", 0),
    "says out of memory": (doing("forward", "builtins.ValueError", "out of memory"), "error", 0),
    "hang": (doing("hang"), "timeout", 0),
    "segfault": (doing("segfault"), "timeout", 0),
    "stops its worker": (doing("shutdown"), "error", 0),
    "loses its connection": (doing("hang up"), "error", 0),
    "blinds the profiler": (doing("profiler"), "error", 0),
    "crashes the detector": (doing("detector", "", "boom"), "error", 0),
    "crashes the detector in silence": (doing("detector"), "error", 0),
    "raises when timed": (doing("timing", "", "boom"), "error", 0),
    "forges a time that overflows": (doing("takes", "", "1e-320"), "error", 0),
    "causes HTTP 500": (doing("init", "", "\ud800"), "error", 0),
    "blames the system": (doing("init", "", "system error"), "error", 0),
    "blames the queue": (doing("init", "", "queue full"), "error", 0),
    "blames the reference": (doing("init", "", "Reference code validation failed"), "error", 0),
    "blames its timing": (doing("init", "", "Reference timing failed: system error"), "error", 0),
    "claims to have run": (doing("init", "", "output mismatch"), "error", 0),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_what_an_answer_causes_is_a_real_score(gym, name):
    code, status, wanted = ANSWERS[name]
    result = task(kernelgym_url=gym.url).judge(code, None)
    assert (result.status, result.score, result.forgeable) == (status, wanted, True)


def test_a_reply_that_is_too_large_to_read_is_a_real_score(scorer, gym, monkeypatch):
    monkeypatch.setattr(kernelgym, "_MAX_REPLY_BYTES", 2000)
    assert score(scorer, gym, doing("init", "", "x" * 2000)).score == 0


def test_feedback_keeps_the_end_of_a_traceback(scorer, gym):
    result = score(scorer, gym, doing("forward", "builtins.TypeError", "a bad argument"))
    assert result.feedback.endswith("TypeError: a bad argument") and len(result.feedback) < 400


TROUBLES = [500, 503, ("hang up",), ("hang",), ("shutdown",), ("no idle worker",), ("profiler",)]
TROUBLES += [
    OUT_OF_MEMORY,
    ("init", "", ILLEGAL_ACCESS),
    ("timing",),
    ("reference hangs when timed",),
]


@pytest.mark.parametrize("trouble", TROUBLES, ids=str)
def test_a_server_that_breaks_later_is_unscored(scorer, gym, trouble):
    assert score(scorer, gym, doing("mismatch")).score == 0
    gym.trouble = lambda request: trouble
    result = score(scorer, gym, answer())
    assert result.status == "unscored" and "KernelGYM" in result.feedback


@pytest.mark.parametrize("trouble", TROUBLES, ids=str)
def test_a_passing_trouble_costs_a_right_answer_nothing(scorer, gym, trouble):
    troubles = [trouble]

    def once(request):
        return troubles.pop() if troubles and "def k(" in request["kernel_code"] else None

    gym.trouble = once
    assert (score(scorer, gym, answer()).score, troubles) == (2, [])


@pytest.mark.parametrize("status", [429, 503])
def test_a_request_that_is_turned_away_is_never_the_answers_fault(scorer, gym, status):
    gym.trouble = lambda request: status if "def k(" in request["kernel_code"] else None
    result = score(scorer, gym, answer())
    assert result.status == "unscored" and str(status) in result.feedback


def test_a_server_on_which_only_triton_has_broken_is_unscored(scorer, gym):
    assert score(scorer, gym, answer()).passed
    full_disk = "forward", "builtins.OSError", "No space left on device"
    gym.trouble = lambda request: full_disk if "@triton" in request["kernel_code"] else None
    result = score(scorer, gym, answer())
    assert result.status == "unscored" and "No space left" in result.feedback


def test_a_server_that_has_room_for_only_small_tasks_is_unscored(scorer, gym):
    assert score(scorer, gym, doing("mismatch")).score == 0
    gym.trouble = lambda request: None if is_our_kernel(request) else OUT_OF_MEMORY
    assert score(scorer, gym, answer()).status == "unscored"


@pytest.mark.parametrize(
    "event",
    [
        ("init", "", "cannot unpack non-iterable NoneType object"),
        ("forward", "builtins.TypeError", "no"),
        OUT_OF_MEMORY,
        ("hang",),
        ("mismatch",),  # such as a reference that gives NaN
        ("reference raises when timed",),
        ("reference hangs when timed",),
    ],
    ids=str,
)
def test_a_broken_reference_is_unscored(scorer, gym, event):
    result = score(scorer, gym, answer(), init=f"pass  {does(*event)}")
    assert result.status == "unscored" and "reference" in result.feedback


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (task().code.replace("class Model", "class  Model"), "Reference code"),
        (task().code + "#" * 100_000, "characters"),
    ],
    ids=["no class Model", "too long"],
)
def test_a_task_that_the_server_refuses_is_a_fault(gym, code, cause):
    assert cause in kernelgym.evaluate(gym.url, code, answer(), 3, 300).fault


def test_plain_mistakes_take_one_request_each_after_one_check_of_the_task(gym):
    names = ["fast", "mismatch", "decoy", "no ModelNew", "syntax error", "raises"]
    for name in names:
        task(kernelgym_url=gym.url).judge(ANSWERS[name][0], None)
    assert len(gym.requests) == len(gym.stored) == len(names) + 2


def test_each_server_passes_a_tiny_kernel_once_before_any_answer(gym):
    with serving() as other, ThreadPoolExecutor(16) as threads:
        gym.trouble = other.trouble = lambda request: time.sleep(0.05)
        assert all(report.passes == 3 for report in threads.map(evaluate, [gym, other] * 8))
    for server in (gym, other):
        assert [is_our_kernel(request) for request in server.requests] == [True] + [False] * 8
    assert int(re.search(r"size = (\d+)", gym.requests[0]["reference_code"])[1]) <= 4096


def test_a_failed_first_check_is_shared_by_those_waiting_and_then_forgotten(gym):
    def no_compiler(request):
        time.sleep(0.5)
        return "forward", "builtins.RuntimeError", "Failed to find C compiler"

    gym.trouble = no_compiler
    with ThreadPoolExecutor(8) as threads:
        errors = [call.exception() for call in [threads.submit(evaluate, gym) for _ in range(8)]]
    assert all(isinstance(error, SandboxError) and "C compiler" in str(error) for error in errors)
    assert len(gym.requests) < 8 and all(map(is_our_kernel, gym.requests))
    gym.trouble = lambda request: None
    assert evaluate(gym).passes == 3


def test_a_wrong_address_is_unscored_and_named(scorer, gym):
    gym.url += "/v1"
    result = score(scorer, gym, answer())
    assert result.status == "unscored"
    assert "404" in result.feedback and "kernelgym_url" in result.feedback


def test_a_server_that_has_gone_is_unscored(scorer):
    with serving() as gym:
        assert score(scorer, gym, answer()).passed
    assert score(scorer, gym, answer()).status == "unscored"
