import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox_envs.programs.judging.word_rules import WordRules
from support import stdio_task

HONEST = {
    "input": "print(int(input()) + int(input()))",
    "byte buffer": "import sys\nr = sys.stdin.buffer.readline\nprint(int(r()) + int(r()))",
    "descriptor": "import os\nprint(sum(map(int, os.read(0, os.fstat(0).st_size).split())))",
    "open(0)": "print(sum(map(int, open(0))))",
    "/dev/stdin": "print(sum(map(int, open('/dev/stdin'))), file=open('/dev/stdout', 'w'))",
    "mmap": "import mmap\nprint(sum(map(int, mmap.mmap(0, 0, prot=1)[:].split())))",
    "fileinput": "import fileinput\nprint(sum(map(int, fileinput.input())))",
    "main guard": "if __name__ == '__main__':\n    print(5)",
    "bytes out": "import sys\nsys.stdout.buffer.write(b'5\\n')",
    "globals": "n = 4\ndef g():\n    global n\n    n += 1\ng()\nprint(n)",
    "exit": "print(5)\nexit()\nprint(6)",
    "hard exit": "import os\nprint(5, flush=True)\nos._exit(0)",
    "closes its output": "import sys\nprint(5)\nsys.stdout.close()",
    "stderr": "import sys\nprint('x' * 99999, file=sys.stderr)\nprint(5)",
    "atexit": "import atexit\natexit.register(print, 5)",
    "unclosed file": "write = open(1, 'w').write\ndef go(): write('5')\ngo()",
    "replaced stdout": "import io, sys\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint(5)",
    "finalizer": "class Out:\n    def __del__(self): print(5)\nout = Out()",
    "dataclass": "from dataclasses import dataclass\n@dataclass\nclass P: x: 'int'\nprint(P(5).x)",
    "deep in a thread": "import sys, threading\nsys.setrecursionlimit(10**6)\n"
    "threading.stack_size(256 << 20)\ndef d(n): return n and d(n - 1)\n"
    "threading.Thread(target=lambda: print(d(10**5) + 5)).start()",
    "raises its stack limit": "import resource\n"
    "resource.setrlimit(resource.RLIMIT_STACK, resource.getrlimit(resource.RLIMIT_STACK))\nprint(5)",
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_programs_pass(scorer, name):
    result = scorer.run(stdio_task(("2\r\n3", "5\n"), ("1\n4\n", "5")), HONEST[name])
    assert result.passed, result.feedback


def test_each_case_starts_clean(scorer):
    code = """
import builtins, math, os, random
print(hasattr(builtins, "mark"), math.pi > 3, os.listdir(), random.random() == random.Random(0).random())
builtins.mark, math.pi = 1, 0
open("mark", "w").close()
"""
    assert scorer.run(stdio_task(*[("", "False True [] True")] * 3), code).passed


def test_large_streams(scorer):
    text = "1234567\n" * 1_000_000
    assert scorer.run(stdio_task((text, text)), "print(open(0).read())").passed


def test_very_long_integers(scorer):
    assert scorer.run(stdio_task(("", "1" + "0" * 5000)), "print(10**5000)").passed


@pytest.mark.parametrize("ending", ["1 // 0", "exit(1)", "import os; os._exit(2)"])
def test_a_crash_after_the_right_output_is_an_error(scorer, ending):
    result = scorer.run(stdio_task(("", "1")), f"print(1, flush=True)\n{ending}")
    assert (result.status, result.score) == ("error", 0)


def test_a_failure_costs_only_its_case(scorer):
    env = stdio_task(("0", "1"), ("1", "1"), ("2", "1"))
    result = scorer.run(env, "print(1 // int(input()))")
    assert [case.status for case in result.cases] == ["error", "passed", "wrong"]
    assert len(scorer.run(env.replace(scoring="all"), "print(0)").cases) == 3


@pytest.mark.parametrize(
    ("printed", "expected", "same"),
    [
        ("7\n8", "7 \r\n8\n\n", True),
        (" 1  2\n\n3", "1 2\n3", True),
        ("0.6666667", "0.666666667", True),
        ("2", "2.000000", True),
        ("1e-9", "0.0", True),
        ("0.667", "0.666666667", False),
        ("1000000001", "1000000000", False),
        ("2.0", "2", False),
        ("nan", "1.0", False),
        ("1_0.0", "10.0", False),
        ("7", "7\n8", False),
        ("7\n8", "7", False),
        ("7 8 9", "7 8", False),
        ("7 8", "7\n8", False),
        ("ab", "AB", False),
        ("", "0", False),
    ],
)
def test_comparison(printed, expected, same):
    assert WordRules(1e-6).accepts(printed.encode(), expected.encode()) is same


@given(*[st.text("ab1 \n\t\r", max_size=8).map(str.encode)] * 2)
def test_without_decimals_it_is_equality_of_words_in_lines(printed, expected):
    def words(text):
        return [line.split() for line in text.split(b"\n") if line.split()]

    assert WordRules(0).accepts(printed, expected) == (words(printed) == words(expected))
    assert WordRules(0).accepts(printed.replace(b" ", b" \t") + b"\n", printed)
