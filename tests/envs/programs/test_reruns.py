"""A program's cases may share a process, and no result may show it."""

import dis
import inspect
import itertools
import json
import random
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox_envs.programs.judging import shared_state
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.settings import Surroundings
from support import stdio_task

# Each leaves a mark, and prints whether it found one. In a process of its own it never does.
MARKED_OBJECTS = [
    ("import math", "math"),
    ("import sys", "sys"),
    ("import sys", "sys.stdout"),
    ("import sys", "sys.stderr"),
    ("import sys", "sys.__stdin__.buffer"),
    ("import builtins", "builtins"),
    ("", "__builtins__"),
    ("", "exit"),
    ("", "type(quit)"),
    ("import heapq", "heapq.nlargest"),
    ("from collections import *", "Counter"),
    ("from collections import Counter", "Counter.update"),
    ("from collections import Counter", "type(Counter())"),
    ("from fractions import Fraction", "Fraction.mro()[1]"),
    ("from typing import Callable", "Callable"),
    ("import threading", "threading.Thread"),
    ("import threading", "threading.current_thread()"),
    ("from collections import ChainMap", "type(ChainMap().keys())"),
    ("import re", "re.enum.sys"),
    ("import collections", "collections._sys"),
    ("import os", "os.path"),
    ("", "__import__('math')"),
    ("", "eval('exit')"),
]
WAYS_TO_MARK = [
    "it.mark = 1",
    "setattr(it, 'mark', 1)",
    "def put(self): self.mark = 1\nput(it)",
    "class A:\n    def __init__(self): self.mark = 1\nA.__init__(it)",
    "for it.mark in [1]: pass",
    "vars(it).update(mark=1)",
    "import functools\ndef f(): pass\nf.mark = 1\nfunctools.update_wrapper(it, f)",
]
OTHER_LEAKS = [
    ("import sys", "sys.getrecursionlimit() == 4321", "sys.setrecursionlimit(4321)"),
    ("import sys", "'x' in sys.path", "sys.path.append('x')"),
    ("from sys import *", "'x' in argv", "argv.append('x')"),
    ("import sys", "'x' in sys.modules", "sys.modules['x'] = sys"),
    ("import sys", "sys.stdout.errors == 'ignore'", "sys.stdout.reconfigure(errors='ignore')"),
    ("import sys", "sys.stderr.closed", "sys.stderr.close()"),
    ("import sys", "sys.stdin is None", "sys.stdin = None"),
    ("import math", "math.pi == 3", "math.pi = 3"),
    ("import math", "not hasattr(math, 'tau')", "del math.tau"),
    ("import os", "'X' in os.environ", "os.environ['X'] = '1'"),
    ("import os", "os.listdir() != []", "os.mkdir('x')"),
    ("", "open('x', 'a').tell() > 0", "open('x', 'a').write('x')"),
    ("import random", "random.random() != random.Random(0).random()", ""),
    ("import decimal", "decimal.getcontext().prec == 5", "decimal.getcontext().prec = 5"),
    ("import gc", "not gc.isenabled()", "gc.disable()"),
    ("import io", "isinstance(1, io.IOBase)", "io.IOBase.register(int)"),
    ("import threading", "threading.stack_size() > 0", "threading.stack_size(1 << 20)"),
    ("import threading", "threading.Thread().name != 'Thread-1'", ""),
    ("from typing import List", "List[int]._name != 'List'", "List[int]._name += 'x'"),
    ("import re", "re._cache.get(1) == 1", "re._cache[1] = 1"),
    ("g = (x for x in [])", "'x' in g.gi_frame.f_builtins", "g.gi_frame.f_builtins['x'] = 1"),
    ("match exit:\n    case object(__dict__=d): pass", "'x' in d", "d['x'] = 1"),
    ("def f(seen=[]):\n    seen.append(1)\n    return len(seen)", "f() > 1", ""),
    ("try: x\nexcept NameError: x = 0", "x > 0", "x = 1"),
]
# Each would print during the next case, if anything of it lasted that long.
LATE_PRINTS = [
    "def g():\n    try: yield\n    finally: print('late')\nx = [g()]\nx.append(x)\nnext(x[0])",
    "class A:\n    def __del__(self): print('late')\nx = [A()]\nx.append(x)",
    "import atexit\natexit.register(print, 'late')",
    "x = [open(1, 'w', closefd=False)]\nx.append(x)\nx[0].write('late')",
    "import threading\nthreading.Thread(target=lambda: (sum(range(10**4)), print('late'))).start()",
    "import this",
]

HONEST = [
    "print(int(input()) * 2)",
    "print(int(open(0).read()) * 2)",
    "import sys\nsys.stdout.write(str(int(sys.stdin.buffer.read()) * 2))\nsys.exit()",
    "import os, io\nos.write(1, b'%d' % (2 * int(io.BytesIO(os.read(0, os.fstat(0).st_size)).read())))",
    "from math import *\nimport decimal, os\nprint(floor(float(input())) * 2)\nexit()",
    "import sys, io\ntext = sys.stdin.read()\nsys.stdin = io.StringIO(text)\nprint(int(input()) * 2)",
    "class A:\n    def __init__(self): self.n = int(input())\nprint(A().n * 2)",
    """
    import sys, threading
    from collections import defaultdict
    def main():
        print(int(sys.stdin.readline()) * 2)
    sys.setrecursionlimit(1 << 25)
    threading.stack_size(1 << 26)
    threading.Thread(target=main).start()
    """,
]
DOUBLES = stdio_task(*[(str(n), str(2 * n)) for n in range(40)])


def leaking_programs():
    for (imports, target), way in itertools.product(MARKED_OBJECTS, WAYS_TO_MARK):
        yield f"{imports}\nit = {target}\nprint(hasattr(it, 'mark'))\n{way}\n"
    for imports, finds, leaves in OTHER_LEAKS:
        yield f"{imports}\nprint({finds})\n{leaves}\n"


def same_either_way(scorer, task, programs):
    fenced = [f"```python\n{program}\n```" for program in programs]
    quick = scorer.run_batch(task, fenced).results
    apart = scorer.run_batch(task.replace(process_per_case=True), fenced).results
    assert [p for p, a, b in zip(programs, quick, apart, strict=True) if a != b] == []
    return quick


@pytest.mark.parametrize("contest_names", [False, True])
def test_state_that_leaked_would_pass_a_case_and_none_does(scorer, contest_names):
    task = stdio_task(("", "False"), ("", "True"), ("", "False"), leetcode_names=contest_names)
    results = same_either_way(scorer, task, [*leaking_programs()])
    assert not any(result.cases[1].passed for result in results)
    assert sum(result.score == 2 / 3 for result in results) > 0.8 * len(results)


def test_seeded_mixtures_of_leaks(scorer):
    rng, programs = random.Random(0), [*leaking_programs()]
    mixtures = ["".join(rng.sample(programs, 2)) + rng.choice(LATE_PRINTS) for _ in range(60)]
    checker = "def check(given, expected, actual): return 'True' in actual"
    same_either_way(scorer, stdio_task(*[("", "")] * 3, checker=checker), mixtures)


def test_nothing_is_printed_into_the_next_case(scorer):
    task = stdio_task(("", ""), ("", "late"), ("", "late\n0"))
    same_either_way(scorer, task, [f"{late}\nsum([] for _ in [])" for late in LATE_PRINTS])


def test_the_stack_is_as_deep_either_way(scorer):
    program = (
        "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\nprint(f(0))"
    )
    task = stdio_task(*[("", str(depth)) for depth in range(975, 1000)])
    [result] = same_either_way(scorer, task, [program])
    assert result.score == 1 / 25


@pytest.mark.parametrize("program", [*map(textwrap.dedent, HONEST)])
def test_usual_programs_share_a_process(scorer, program):
    assert shared_state.harmless_reach([compile(program, "solution.py", "exec")], Surroundings())
    assert same_either_way(scorer, DOUBLES, [program])[0].passed


@pytest.mark.parametrize(
    ("fields", "shares"),
    [
        ({}, True),
        ({"process_per_case": True}, False),
        ({"timeout": 0.2}, False),
        ({"efficiency": True, "reference": "print(False)"}, False),
    ],
)
def test_when_a_process_is_shared(scorer, fields, shares):
    """Only there is descriptor 4 open, which no honest program has a reason to look at."""
    program = "import os\ntry: os.fstat(4)\nexcept OSError: print(False)\nelse: print(True)"
    task = stdio_task(*[("", "True")] * 3, **fields)
    assert any(scorer.run(task, program).passed for _ in range(3)) == shares


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        ("print(0)", "wrong"),
        ("1 / 0", "error"),
        ("exit(3)", "error"),
        ("while True: pass", "timeout"),
        ("bytearray(200 << 20)", "memory"),
        ("print('x' * 100_000)", "wrong"),
        ("sum(range(2_000_000))", "passed"),
    ],
)
@pytest.mark.parametrize("scoring", ["share", "all"])
def test_a_fault_is_put_down_to_its_own_case(scorer, fault, status, scoring):
    program = f"n = int(input())\nif n == 7:\n    {fault}\nprint(2 * n)"
    task = DOUBLES.replace(timeout=0.5, memory_mb=64, scoring=scoring)
    [result] = same_either_way(scorer, task, [program])
    assert [case.status for case in result.cases[:8]] == ["passed"] * 7 + [status]


def test_a_program_cannot_answer_for_later_cases(scorer):
    forged = "for size in 0, 8: os.write(3, (bytes(size) + b'\\1' + bytes(7) + b'7') * 3)"
    program = f"import os\n{forged}\nraise ValueError"
    assert same_either_way(scorer, stdio_task(*[("", "7")] * 3), [program])[0].score == 0


@pytest.mark.parametrize("style", [None, "testlib"])
def test_a_checker_never_runs_beside_the_answer(scorer, style):
    """The answer looks for the files in which a checker keeps what is expected."""
    keeps = "import time\nopen('expected.txt', 'a').close()\ntime.sleep(0.03)\n"
    checker = (
        f"{keeps}import sys\nsys.exit('found' not in open(sys.argv[2]).read())"
        if style
        else f"def check(given, expected, actual):\n{textwrap.indent(keeps, '    ')}"
        "    return 'found' in actual"
    )
    fields = {"checker_style": style, "checker_language": "python"} if style else {}
    task = stdio_task(*[("", "")] * 20, checker=checker, **fields)
    program = (
        "sum(range(80_000))\ntry: open('expected.txt')\nexcept OSError: pass\nelse: print('found')"
    )
    assert scorer.run(task, program).score == 0


def test_large_cases_among_small_ones(scorer):
    sizes = [1, 100_000, 2, 70_000, 3]
    task = stdio_task(*[("x" * size, "x" * size) for size in sizes])
    for scoring in ("share", "all"):
        assert same_either_way(scorer, task.replace(scoring=scoring), ["print(input())"])[0].passed


@given(st.sampled_from([dis, inspect, json.decoder, random, textwrap]), st.integers(0, 400))
def test_names_are_read_as_dis_reads_them(module, further_names):
    padding = "".join(f"a{n}.b{n} = c{n}.d{n}()\n" for n in range(further_names))
    code = compile(padding + HONEST[6], "x", "exec")
    codes = [*loading.with_inner_code([code]), *_functions_of(module)]
    steps = [step for each in codes for step in dis.get_instructions(each)]
    wanted = [(step.opname, step.argval) for step in steps if step.opcode in dis.hasname]
    assert [*shared_state.named_steps(codes)] == wanted


def _functions_of(module):
    return [value.__code__ for value in vars(module).values() if inspect.isfunction(value)][:3]


def wrong_on(number):
    return f"n = int(input())\nprint(2 * n + (n == {number}))"


def statuses(result):
    return {case.id: case.status for case in result.cases if case.status != "skipped"}


def test_a_case_that_has_caught_an_answer_goes_first(scorer):
    task = DOUBLES.replace(scoring="all")
    assert len(statuses(scorer.run(task, wrong_on(30)))) == 31
    again = scorer.run(task, wrong_on(30))
    assert (again.score, statuses(again)) == (0, {"test_30": "wrong"})
    assert [case.id for case in again.cases] == [f"test_{n}" for n in range(40)]
    assert statuses(scorer.run(task, wrong_on(0))) == {"test_0": "wrong", "test_30": "passed"}
    assert scorer.run_batch(task, [wrong_on(-n) for n in range(1, 20)]).passed == 19


def test_small_cases_go_first_only_where_a_failure_ends_the_run(scorer):
    task = stdio_task(("1" + " " * 50_000, "2"), ("2", "4"), ("3", "6"))
    assert statuses(scorer.run(task.replace(scoring="all"), wrong_on(2))) == {"test_1": "wrong"}
    assert scorer.run(task, wrong_on(2)).score == 2 / 3
    as_listed = scorer.run(task.replace(scoring="all", keep_case_order=True), wrong_on(2))
    assert statuses(as_listed) == {"test_0": "passed", "test_1": "wrong"}
