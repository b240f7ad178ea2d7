"""What several test files need. The modules beside this one hold stand-ins and programs."""

import contextlib
import gzip
import http.server
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

from rewardbox import MultiTurnEnvironment, Scorer
from rewardbox_envs.code import AssertTask, Call, FunctionTask, StdioCase, StdioTask
from rewardbox_envs.patch import PatchTask

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
PROGRAMS = Path(__file__).resolve().with_name("programs")
REWARDBOX = Path(sys.executable).with_name("rewardbox")

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"

ADD_TESTS = ["assert add(2, 3) == 5", "assert add(7, 0) == 7"]
ADD = AssertTask(name="add", tests=ADD_TESTS)
RIGHT = "def add(a, b):\n    return a + b\n"
HALF_RIGHT = "def add(a, b):\n    return a - b\n"
WRONG = "def add(a, b):\n    return 0\n"

PATCH = PatchTask(before_code="x = 1\n", after_code="x = 2\n")

ROOT_ROW = {
    "task_id": "root",
    "prompt": 'import math\n\n\ndef root(x):\n    """Whole square root."""\n',
    "entry_point": "root",
    "canonical_solution": "    return math.isqrt(x)\n",
    "test": "def check(candidate):\n    assert candidate(9) == 3\n    assert candidate(17) == 4\n",
}

NOTES = MultiTurnEnvironment(
    name="notes",
    task="Write two lines to notes.",
    setup_code="print('The folder is empty.')",
    final_verifier_code="print(len(open('notes').readlines()) / 2)",
)
APPEND = "print('x', file=open('notes', 'a'))\nprint('wrote')"


def function_task(*cases, **fields):
    calls = [Call(args=args, expected=expected) for args, expected in cases]
    return FunctionTask(entry_point="f", cases=calls, **fields)


def stdio_task(*cases, **fields):
    return StdioTask(cases=[StdioCase(input=i, output=o) for i, o in cases], **fields)


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    content = path.read_bytes()
    content = gzip.decompress(content) if path.suffix == ".gz" else content
    return [json.loads(line) for line in content.splitlines()]


def run(*command, **options):
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)
    return result


def children(pid):
    found = []
    with contextlib.suppress(OSError):  # any process or thread may end meanwhile
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):
                found += map(int, Path(f"/proc/{pid}/task/{thread}/children").read_text().split())
    return found


def descendants(pid):
    return [found for child in children(pid) for found in [child, *descendants(child)]]


def resident_mb(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") >> 20


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class JsonHandler(http.server.BaseHTTPRequestHandler):
    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(content)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def on_loopback(handler, **state):
    """Serve with a handler that has `state` as its attributes. Gives the server's URL."""
    bound = type(handler.__name__, (handler,), state)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), bound) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.url
        finally:
            server.shutdown()


def block(search, replace):
    return f"<<<<<<< SEARCH\n{search}=======\n{replace}>>>>>>> REPLACE\n"


def good_reply(env):
    if env.kind == "maths":
        return f"\\boxed{{{env.label}}}"
    return (
        env.reference
        if env.kind in ("patch", "launch_config")
        else f"```python\n{env.reference}\n```"
    )


def good_score(env):
    """What `good_reply` earns, which is more than 1 where its speed is estimated."""
    if not getattr(env, "speed", None):
        return 1
    score = Scorer(workers=1).run(env, good_reply(env)).score
    assert score > 1
    return score


@contextlib.contextmanager
def crowded_core():
    """New workers get one core, and share it with four busy programs."""
    everywhere, hogs = os.sched_getaffinity(0), []
    try:
        os.sched_setaffinity(0, {min(everywhere)})
        command = ["timeout", "30", "yes"]
        for _ in range(4):
            hogs.append(
                subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)
            )
        yield
    finally:
        os.sched_setaffinity(0, everywhere)
        for hog in hogs:
            hog.terminate()
            hog.wait()


def name_this_process(text):
    return str(os.getpid())
