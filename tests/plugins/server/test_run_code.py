import base64
import json
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask
from rewardbox_envs.code import ProgramTask
from support import PROGRAMS, wait_until
from support.serving import served

KEY = "a/secret:1"
ADDS = {
    "python": "print(sum(map(int, input().split())))",
    "cpp": "#include <cstdio>\n"
    'int main() { int a, b; scanf("%d %d", &a, &b); printf("%d\\n", a + b); }',
    "nodejs": "const [a, b] = require('fs').readFileSync(0, 'utf8').split(' ');"
    "console.log(+a + +b)",
    "go": 'package main\nimport "fmt"\n'
    "func main() { var a, b int; fmt.Scan(&a, &b); fmt.Println(a + b) }",
    "java": "public class Main { public static void main(String[] x) {"
    "var s = new java.util.Scanner(System.in); System.out.println(s.nextInt() + s.nextInt()); }}",
    "rust": "fn main() { let mut s = String::new(); std::io::stdin().read_line(&mut s).unwrap();"
    "println!(\"{}\", s.split(' ').map(|n| n.parse::<i32>().unwrap()).sum::<i32>()); }",
}
TOOLS = {"cpp": "g++", "nodejs": "node", "go": "go", "java": "javac", "rust": "rustc"}


def need(language):
    if language in TOOLS and not shutil.which(TOOLS[language]):
        pytest.skip(f"{TOOLS[language]} is not installed")


def post(server, code, language="python", **fields):
    body = json.dumps({"code": code, "language": language, **fields})
    headers = {"Content-Type": "application/json"}
    return httpx.post(f"{server.http}/run_code", content=body, headers=headers, timeout=600)


def run_code(server, *program, **fields):
    return post(server, *program, **fields).raise_for_status().json()


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    """A server with a key, a library and two further languages. Its URL holds the key."""
    folder = tmp_path_factory.mktemp("installed")
    shutil.copy(PROGRAMS / "odd_languages.py", folder)
    (about := folder / "odd_languages-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: odd-languages\nVersion: 1\n")
    (about / "entry_points.txt").write_text(
        "[rewardbox.languages]\nstamp = odd_languages:STAMP\nabsent = odd_languages:ABSENT\n"
    )
    log = folder / "log"
    options = "--library=msgpack", "--workers=2", f"--log-file={log}"
    with served(*options, REWARDBOX_API_KEY=KEY, PYTHONPATH=str(folder)) as running:
        running.plain, running.log = running.http, log
        running.http = running.http.replace("//", "//me:a%2Fsecret%3A1@")
        yield running


def test_a_reply_has_the_shape_of_sandboxfusions(server):
    reply = run_code(server, "print('é')", stdin=None, memory_limit_MB=-1, files={"a": None})
    assert reply["run_result"].pop("execution_time") > 0
    assert reply == {
        "status": "Success",
        "message": "",
        "compile_result": None,
        "run_result": {"status": "Finished", "return_code": 0, "stdout": "é\n", "stderr": ""},
        "executor_pod_name": None,
        "files": {},
    }


@pytest.mark.parametrize("language", ADDS)
def test_each_language_reads_its_input(server, language):
    need(language)
    reply = run_code(server, ADDS[language], language, stdin="2 3")
    assert (reply["status"], reply["run_result"]["stdout"]) == ("Success", "5\n")
    assert (reply["compile_result"] is None) == (language in ("python", "nodejs"))


@pytest.mark.parametrize(
    "code",
    [
        "",
        "def f():\n    print('so far')\n    1 / 0\nf()",
        "x = = 1",
        "import sys\nprint('a', end='', file=sys.stderr)\nsys.exit(259)",
        "exit('no good')",
        "import os\nprint(1, flush=True)\nos._exit(7)",
        "import sys\nprint(repr(sys.stdin.read()))",
        "print(open('/dev/stdin').read())",
        "import atexit\natexit.register(print, 'last')\nraise ValueError('\\ud800')",
        "import threading\nthreading.Timer(0.01, print, ['late']).start()",
        "\ufeffprint(__name__)\r\n",
        "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.fail()\n"
        "unittest.main(testRunner=unittest.TextTestRunner(open('log', 'w')))",
    ],
)
def test_python_ends_as_the_interpreter_does(server, code, tmp_path):
    stdin = "<think>a\r\nb "
    (script := tmp_path / "__main__.py").write_bytes(code.encode())
    command = [sys.executable, "-S", "-X", "utf8", script]
    if code.startswith("exit"):
        command.remove("-S")
    real = subprocess.run(command, input=stdin.encode(), capture_output=True, cwd=tmp_path)
    reply = run_code(server, code, stdin=stdin)
    ours = reply["run_result"]
    assert (ours["return_code"], ours["stdout"]) == (real.returncode, real.stdout.decode())
    assert ours["stderr"] == real.stderr.decode().replace(f"{tmp_path}/", "")
    assert reply["status"] == ("Failed" if real.returncode else "Success")


def test_limits_are_the_programs_failure(server):
    slow = run_code(server, "import time\ntime.sleep(60)", run_timeout=0.1)
    assert (slow["status"], slow["run_result"]["status"]) == ("Failed", "TimeLimitExceeded")
    assert slow["run_result"]["return_code"] is None
    hungry = "x = b'a' * (100 << 20)"
    large = run_code(server, hungry, memory_limit_MB=32)
    assert (large["status"], large["run_result"]["return_code"]) == ("Failed", -9)
    assert "memory" in large["run_result"]["stderr"]
    assert run_code(server, hungry)["status"] == "Success"


def test_a_compiler_that_fails_or_is_slow_leaves_no_run(server):
    need("cpp")
    broken = run_code(server, "int main() { return x; }", "cpp")
    assert (broken["status"], broken["run_result"]) == ("Failed", None)
    assert broken["compile_result"]["return_code"] == 1
    assert "not declared" in broken["compile_result"]["stderr"]
    slow = run_code(server, '#include <regex>\nstd::regex r{"a"};', "cpp", compile_timeout=0.01)
    assert (slow["status"], slow["compile_result"]["status"]) == ("Failed", "TimeLimitExceeded")


def test_files_go_in_and_come_out(server):
    files = {"solution.py": encoded("import numpy\nn = numpy.sqrt(4)"), "./a/b": encoded("x")}
    code = "from solution import n\nout = open('a/c', 'w')\nout.write(open('a/b').read() * int(n))"
    reply = run_code(server, code, files=files, fetch_files=["a/c", "./a/b", "a", "absent"])
    assert reply["files"] == {"a/c": encoded("xx"), "./a/b": encoded("x")}


def test_a_compiler_and_its_program_both_see_the_files(server):
    need("cpp")
    code = '#include <cstdio>\n#include "name.h"\nint main() { return rename(NAME, "moved"); }'
    files = {"name.h": encoded('#define NAME "data"'), "data": encoded("x")}
    reply = run_code(server, code, "cpp", files=files, fetch_files=["moved"])
    assert reply["files"] == {"moved": encoded("x")}


def test_nothing_outside_the_folder_is_read_or_fetched(server, tmp_path):
    (canary := tmp_path / "canary").write_text("tweet")
    code = (
        "import contextlib, os\n"
        f"with contextlib.suppress(OSError): os.symlink({str(canary)!r}, 'canary')\n"
        "with contextlib.suppress(OSError): os.symlink(os.__file__, 'readable')\n"
        "with contextlib.suppress(OSError): os.mkfifo('pipe')\n"
        f"print(open({str(canary)!r}).read())"
    )
    reply = run_code(server, code, fetch_files=["canary", "readable", "pipe"])
    assert (reply["status"], reply["files"], reply["run_result"]["stdout"]) == ("Failed", {}, "")


def test_what_is_left_out_or_unused_is_named(server):
    code = "text = 'a' * (17 << 20)\nprint(text)\nopen('big', 'w').write(text)"
    reply = run_code(server, code, fetch_files=["big"], count="many", answers=7)
    assert (len(reply["run_result"]["stdout"]), reply["files"]) == (16 << 20, {})
    for words in ("stdout is cut at 16 MiB", "big is left out", "unused: count, answers"):
        assert words in reply["message"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"language": "php"}, "'php' is not a known language"),
        ({"run_timeout": 0}, "run_timeout: Input should be greater than 0"),
        ({"compile_timeout": 1e9}, "less than or equal to 3600"),
        ({"run_timeout": float("nan")}, "run_timeout"),
        ({"memory_limit_MB": 1}, "memory_limit_MB: give -1, or 16"),
        ({"files": {"a": "not base64!"}}, "'a' is not base64"),
        ({"files": {"../a": ""}}, "relative path"),
        ({"files": {"a\nb.java": ""}}, "relative path"),
        ({"files": {"a": "", "a/b": ""}}, "the name a is taken"),
        ({"files": {"./main.cpp": ""}, "language": "cpp"}, "the name main.cpp is taken"),
        ({"files": {str(n): "" for n in range(1001)}}, "at most 1000"),
        ({"fetch_files": ["/a"]}, "relative path"),
        ({"code": "#" * (17 << 20)}, "16 MiB in all"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(server, fields, words):
    response = post(server, **{"code": "", **fields})
    assert response.status_code == 422
    assert words in response.json()["message"]


@given(st.lists(st.text("a./\0\n\ud800é", max_size=6), max_size=4, unique=True))
def test_paths_that_are_accepted_can_all_be_written_inside_the_folder(tmp_path_factory, names):
    try:
        task = ProgramTask(code=b"", files=dict.fromkeys(names, b""))
    except InvalidTask:
        return
    folder = tmp_path_factory.mktemp("files")
    for name in task.files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}/{name}", "x"):
            pass
    assert sum(path.is_file() for path in folder.rglob("*")) == len(names)


def test_python_imports_only_the_servers_libraries(server, guarded):
    assert run_code(server, "import numpy, sortedcontainers")["status"] == "Success"
    assert "No module named" in run_code(server, "import msgpack")["run_result"]["stderr"]
    assert run_code(guarded, "import msgpack, numpy")["status"] == "Success"
    loaded = "import sys\nprint({'num' 'py', 'msg' 'pack'} & {*sys.modules})"
    assert run_code(guarded, loaded)["run_result"]["stdout"] == "set()\n"


def test_the_cases_of_one_program_share_a_build(guarded):
    def stamp(code, stdin):
        return run_code(guarded, code, "stamp", stdin=stdin)["run_result"]["stdout"]

    with ThreadPoolExecutor(8) as threads:
        stamps = set(threads.map(stamp, ["one"] * 8, "abcdefgh"))
    assert stamps == {stamp("one", "later")} != {stamp("another", "")}


def test_a_missing_toolchain_is_the_servers_failure(guarded):
    reply = run_code(guarded, "", "absent")
    assert (reply["status"], reply["run_result"]) == ("SandboxError", None)
    assert "apt install absent" in reply["message"]
    assert "apt install absent" in guarded.log.read_text()
    assert 'programs_total{status="SandboxError"} 1' in httpx.get(f"{guarded.http}/metrics").text


@pytest.mark.parametrize("header", ["", "Basic ???", f"Basic {encoded('me:wrong')}", "Basic /w=="])
def test_the_route_needs_the_key(guarded, header):
    body, headers = {"code": "", "language": "python"}, {"Authorization": header}
    assert httpx.post(f"{guarded.plain}/run_code", json=body, headers=headers).status_code == 401


def test_a_full_or_stopping_server_answers_with_the_status_that_verl_retries():
    def in_hand():
        return httpx.get(f"{busy.http}/health").json()["answers_in_hand"]

    with served("--max-queue=1", "--drain-seconds=0") as busy, ThreadPoolExecutor() as threads:
        first = threads.submit(post, busy, "import time\ntime.sleep(60)", run_timeout=60)
        wait_until(in_hand)
        refused = post(busy, "")
        assert (refused.status_code, refused.json()["type"]) == (504, "overloaded")
        busy.process.send_signal(signal.SIGTERM)
        assert (first.result().status_code, first.result().json()["type"]) == (504, "draining")


@pytest.mark.framework
@pytest.mark.parametrize(
    ("code", "cases", "score"),
    [
        (ADDS["python"], {"inputs": ["1 2", "3 4"] * 20, "outputs": ["3", "8"] * 20}, 0.5),
        (
            "class Solution:\n    def joined(self, a: List[int], b): return a + [b]",
            {"fn_name": "joined", "inputs": ["[1]\n2"], "outputs": ["[1, 2]"]},
            1.0,
        ),
        ("x = 1", {"assert_case": ["assert x == 1", "assert x == 2"]}, 0.5),
    ],
)
def test_verls_scorer_needs_only_the_url(guarded, code, cases, score):
    from verl.utils.reward_score import default_compute_score

    url = f"{guarded.http}/run_code"
    reply = f"```python\n{code}\n```"
    options = {"sandbox_fusion_url": url, "memory_limit_mb": 1024}
    assert default_compute_score("taco", reply, json.dumps(cases), **options) == score
    assert "secret" not in guarded.log.read_text()


@pytest.mark.framework
@pytest.mark.parametrize(
    ("language", "code", "verdict"),
    [
        ("cpp", ADDS["cpp"], True),
        ("cpp", "int main() {}", False),
        ("cpp", "int main() { return 1; }", -2),
        ("python", "while True: pass", -3),
        ("cpp", "int main(", -4),
    ],
)
def test_verl_tells_each_kind_of_failure(guarded, language, code, verdict):
    from verl.utils.reward_score.sandbox_fusion.utils import check_correctness

    need(language)
    run_code(guarded, ADDS[language], language)  # verl would not wait for a first use's set-up
    url, cases = f"{guarded.http}/run_code", {"inputs": ["2 3"], "outputs": ["5"]}
    timeout = 0.2 if verdict == -3 else 10
    assert check_correctness(url, cases, code, timeout, language=language)[0] == [verdict]


@pytest.mark.framework
def test_the_sandbox_fusion_client_works(guarded):
    import sandbox_fusion as client

    files = {"files": {"a": encoded("x")}, "fetch_files": ["a"]}
    request = client.RunCodeRequest(code=ADDS["python"], language="python", stdin="2 3", **files)
    reply = client.run_code(request, endpoint=guarded.http, max_attempts=1)
    assert (reply.status, reply.run_result.stdout) == (client.RunStatus.Success, "5\n")
    assert reply.files == files["files"]
