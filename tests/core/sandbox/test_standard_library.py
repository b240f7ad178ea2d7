"""What works as in plain Python. `test_machines.py` runs this file again on stricter machines."""

import pytest

from rewardbox import MultiTurnEnvironment
from rewardbox_envs.code import AssertTask
from support import function_task, stdio_task

USES = {
    "sqlite": """
import sqlite3
for mode in ("delete", "wal"):
    first, second = sqlite3.connect(mode), sqlite3.connect(mode)
    assert first.execute(f"pragma journal_mode={mode}").fetchone() == (mode,)
    first.executescript("create table t(a); insert into t values (7); vacuum")
    assert second.execute("select a from t").fetchall() == [(7,)]
""",
    "file locks": "import fcntl\nfcntl.lockf(open('a', 'w'), fcntl.LOCK_EX)",
    "thread pool": """
from multiprocessing.pool import ThreadPool
with ThreadPool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
""",
    "semaphores": """
import multiprocessing
lock, queue, value = multiprocessing.Lock(), multiprocessing.Queue(), multiprocessing.Value("i", 3)
assert [lock.acquire(), lock.acquire(timeout=0.01)] == [True, False]
queue.put(value.value)
assert queue.get() == 3
""",
    "mimetypes": "import mimetypes\nassert mimetypes.guess_type('a.html')[0] == 'text/html'",
    "home": """
import getpass, grp, os, pathlib
(pathlib.Path.home() / "a").write_text("1")
assert open(os.path.expanduser("~/a")).read() == open("a").read()
assert pathlib.Path("a").owner() == getpass.getuser() and grp.getgrgid(os.getgid())
""",
    "truncate": """
import os, pathlib
pathlib.Path("a").write_text("abc")
os.truncate(pathlib.Path("a"), 1)
assert open("a").read() == "a"
""",
    "touch": "import os, pathlib\npathlib.Path('a').touch()\nassert os.path.isfile('a')",
    "missing files": """
import os, unittest
for call, argument in [(os.chmod, 0o600), (os.utime, None), (os.truncate, 0)]:
    unittest.TestCase().assertRaises(FileNotFoundError, call, "absent", argument)
""",
    "links": "import os\nopen('a', 'w')\nos.link('a', 'b')\nassert os.path.samefile('a', 'b')",
    "allocation": """
import os
os.posix_fallocate(os.open("a", os.O_RDWR | os.O_CREAT), 0, 9)
assert os.path.getsize("a") == 9
""",
    "locale": "import locale\nassert locale.setlocale(locale.LC_ALL, 'C.UTF-8') == 'C.UTF-8'",
    "anonymous maps": """
import mmap
for memory in (mmap.mmap(-1, 1 << 20), mmap.mmap(-1, 9, access=mmap.ACCESS_WRITE)):
    memory.write(b"ab")
    assert memory[:3] == b"ab\\0"
""",
    "itself": "import os\nos.getgroups(), os.getpgid(0), os.getsid(0), os.getpriority(0, 0)",
    "zeros": "assert open('/dev/zero', 'rb').read(2) == bytes(2)",
    "its file": "assert 'a comment' in open(__file__).read()  # a comment",
    "its source": "import inspect\ndef g(): return 5\nassert 'return 5' in inspect.getsource(g)",
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("kind", ["function", "program", "asserts", "action"])
def test_it_works(scorer, kind, use):
    env, ending = {
        "function": (function_task(([], 1)), "def f(): return 1"),
        "program": (stdio_task(("", "1"), ("", "1")), "print(1)"),
        "asserts": (AssertTask(tests=["assert f() == 1"]), "def f(): return 1"),
        "action": (
            MultiTurnEnvironment(final_verifier_code="print(open('out').read())"),
            "open('out', 'w').write('1')",
        ),
    }[kind]
    result = scorer.run(env, f"```python\n{USES[use]}\n{ending}\n```")
    assert result.passed, result.feedback


def test_an_action_leaves_no_file_of_its_own(scorer):
    env = MultiTurnEnvironment(final_verifier_code="import os\nprint(int(os.listdir() == ['a']))")
    assert scorer.run(env, "```python\nopen('a', 'w').write(open(__file__).read())\n```").passed


def test_the_builtins_are_a_module_in_a_program_and_a_dict_in_a_module(scorer):
    assert scorer.run(stdio_task(("", "2")), "print(__builtins__.len('ab'))").passed
    assert scorer.run(function_task(([], 2)), "def f(): return __builtins__['len']('ab')").passed


@pytest.mark.parametrize("key", ["int64(1)", "uint8(1)"])
def test_numpy_integers_may_be_keys_at_any_depth(scorer, key):
    code = f"import numpy\ndef f(): return [{{'a': {{numpy.{key}: numpy.arange(2)}}}}]"
    assert scorer.run(function_task(([], [{"a": {"1": [0, 1]}}])), code).passed
    assert scorer.run(function_task(([], [{"a": {"2": [0, 1]}}])), code).status == "wrong"
