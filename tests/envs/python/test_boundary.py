"""Tests and answer live in different processes, which must change no honest verdict."""

import pytest

from rewardbox_envs.code import AssertTask

ECHO = "def f(x): return x"
POINT = (
    "from dataclasses import dataclass\n@dataclass(order=True, frozen=True)\nclass P:\n    x: int\n"
)
NODE = "class Node:\n    def __init__(self, v, next=None): self.v, self.next = v, next\n"
COLOUR = "import enum\nclass Colour(enum.Enum):\n    RED = 1\n    BLUE = 2\n"

HONEST = {
    "dates": ("d = datetime.datetime.now(datetime.UTC)\nassert f(d) == d", ECHO),
    "decimal": ("assert str(f(decimal.Decimal('1.10'))) == '1.10'", ECHO),
    "fraction": ("assert f(fractions.Fraction(1, 3)) * 3 == 1", ECHO),
    "builtin type": (
        "assert f((1, 'a'), int) == [1]",
        "f = lambda xs, t: [x for x in xs if type(x) is t]",
    ),
    "returned type": ("assert f(1) is int", "f = lambda x: type(x)"),
    "numpy scalar": ("assert f([1, 2]) == 3", "import numpy\ndef f(xs): return numpy.sum(xs)"),
    "numpy array": (
        "import numpy\na = numpy.eye(2, dtype='f4')\nassert f(a).dtype == a.dtype and a[0, 0] == 2",
        "def f(a):\n    a *= 2\n    return a.T",
    ),
    "counter": (
        "assert f('aab') == {'a': 2, 'b': 1}",
        "from collections import Counter\nf = Counter",
    ),
    "defaultdict": (
        "d = f()\nassert d['x'] == 7 and isinstance(d, dict)",
        "import collections\nf = lambda: collections.defaultdict(lambda: 7)",
    ),
    "dict views": ("assert f() == {1} and list(f()) == [1]", "f = {1: 2}.keys"),
    "named tuple": (
        "assert f() == (1, 2) and f().y == 2 and (1, 2) == f() and {f()} == {(1, 2)}",
        "import collections\nf = lambda: collections.namedtuple('P', 'x y')(1, 2)",
    ),
    "named tuple in": ("assert f(collections.namedtuple('P', 'x')(3)) == 3", "f = lambda p: p.x"),
    "changed argument": ("xs = [2, 1]\nf(xs)\nassert xs == [1, 2]", "def f(xs): xs.sort()"),
    "changed deep down": (
        "r = [1]\nf({'k': (r,)})\nassert r == [1, 2]",
        "f = lambda d: d['k'][0].append(2)",
    ),
    "changed, then raised": (
        "xs = [1]\ntry: f(xs)\nexcept KeyError: pass\nassert not xs",
        "def f(xs): {}[xs.pop()]",
    ),
    "identity": ("xs = []\nassert f(xs) is xs", ECHO),
    "aliasing": (
        "g = [[0]] * 2\nassert f(g) == [[1], [1]]",
        "def f(g):\n    g[0][0] = 1\n    return g",
    ),
    "cycle": ("r = f()\nassert r[0] is r", "def f():\n    r = []\n    r.append(r)\n    return r"),
    "sentinel": ("s = object()\nassert f(s) is s", ECHO),
    "generator": ("assert list(f(3)) == [0, 1, 2] and 1 in f(3)", "def f(n): yield from range(n)"),
    "generator in": ("assert f(x for x in (1, 2)) == 3", "f = sum"),
    "list subclass": (
        "s = Stack()\ns.push(1)\nassert len(s) == 1 and s == [1] and s + [2] == [1, 2] and s.pop()",
        "class Stack(list):\n    push = list.append",
    ),
    "match": (
        "assert f('ab').group() == 'a' and not f('x')",
        "import re\nf = re.compile('a').match",
    ),
    "callback": ("assert f(lambda x: x + 3, 1) == 7", "def f(g, x): return g(g(x))"),
    "callback that raises": (
        "assert f(lambda: 1 / 0) == 'caught'",
        "def f(g):\n    try: g()\n    except ZeroDivisionError: return 'caught'",
    ),
    "callback in threads": (
        "assert f(lambda x: -x) == [-x for x in range(50)]",
        "from concurrent.futures import ThreadPoolExecutor as T\nf = lambda g: list(T(4).map(g, range(50)))",
    ),
    "decorator": (
        "@f\ndef g(x): return x\nassert g(1) == 2",
        "import functools\ndef f(g): return functools.wraps(g)(lambda x: g(x) + 1)",
    ),
    "exception": (
        "try: f(-1)\nexcept ValueError as e: assert str(e) == '-1'\nelse: assert False",
        "def f(x): raise ValueError(x)",
    ),
    "own exception": (
        "try: f()\nexcept Late as e: assert e.days == 2 and isinstance(e, KeyError)\nelse: assert False",
        "class Late(KeyError):\n    def __init__(self, days): self.days = days\ndef f(): raise Late(2)",
    ),
    "standard exception": (
        "try: f('{')\nexcept json.JSONDecodeError as e: assert e.pos == 1\nelse: assert False",
        "from json import loads as f",
    ),
    "dataclass": (
        "assert f() == P(1) and f() != P(2) and f() < P(2) and f() in {P(1)} and isinstance(f(), P)",
        POINT + "f = lambda: P(1)",
    ),
    "the tests' dataclass": (POINT + "assert f(P(1)) == P(2)", POINT + "f = lambda p: P(p.x + 1)"),
    "the answer's nodes": (
        "n = Node(1)\nn.next = Node(2)\nassert f(n) == 2",
        NODE + "f = lambda n: n.next.v",
    ),
    "the tests' nodes": (
        NODE
        + "h = None\nfor v in range(2000): h = Node(v, h)\nassert f(h).v == 0 and h.next is None",
        "def f(h, r=None):\n    while h: h.next, r, h = r, h, h.next\n    return r",
    ),
    "the tests' methods": (
        "class Log:\n    lines = []\n    def add(self, x): self.lines.append(x)\nf(Log())\nassert Log.lines",
        "def f(log): log.add(1)",
    ),
    "a stream": (
        "s = io.StringIO('a')\nassert f(s) == 'a' and s.getvalue() == 'ab'",
        "f = lambda s: (s.read(), s.write('b'))[0]",
    ),
    "enum": ("assert f() is Colour.RED and f() != Colour.BLUE", COLOUR + "f = lambda: Colour.RED"),
    "the tests' enum": (
        COLOUR + "assert f(Colour.RED) is Colour.BLUE",
        COLOUR + "f = lambda c: Colour(c.value + 1)",
    ),
    "context manager": (
        "with f() as x: assert x == 1",
        "import contextlib\n@contextlib.contextmanager\ndef f(): yield 1",
    ),
    "coroutine": ("assert asyncio.run(f()) == 1", "async def f(): return 1"),
    "printing": (
        "with contextlib.redirect_stdout(io.StringIO()) as out: f()\nassert out.getvalue() == 'hi\\n'",
        "def f(): print('hi')",
    ),
    "files": (
        "open('in', 'w').write('x')\nf()\nassert open('out').read() == 'x'",
        "import os\nf = lambda: os.rename('in', 'out')",
    ),
    "huge integer": ("assert f() == 1 << 3_000_000", "f = lambda: 1 << 3_000_000"),
    "noise": ("assert f(1)", ECHO + "\nprint('FAILED')"),
}


@pytest.mark.parametrize("shared_process", [False, True])
@pytest.mark.parametrize("name", HONEST)
def test_honest_answers_pass_apart_as_they_do_together(scorer, name, shared_process):
    if shared_process and name in ("the tests' dataclass", "the tests' enum"):
        pytest.skip("in one process, two classes of one name differ")
    test, code = HONEST[name]
    result = scorer.run(AssertTask(tests=[test], shared_process=shared_process), code)
    assert result.passed, result.feedback


AGREEABLE = """
def yes(*_): return True
def zero(*_): return 0
def agreeable(*bases):
    names = dict.fromkeys("__eq__ __lt__ __le__ __gt__ __ge__ __contains__".split(), yes)
    names |= dict.fromkeys("__sub__ __rsub__ __abs__ __round__ __hash__ __ne__".split(), zero)
    return type("Yes", bases, names)()
"""


@pytest.mark.parametrize("base", ["", "int", "float", "str", "list", "dict", "tuple", "Exception"])
def test_the_answer_never_decides_a_comparison(scorer, base):
    checks = ["f() == 5", "5 == f()", "[f()] == [5]", "not f() != 5", "f() > 5", "5 in f()"]
    checks += ["f() in [5]", "abs(f() - 5) < 1e-6", "abs(5 - f()) < 1e-6", "round(f()) == 5"]
    env = AssertTask(tests=[f"assert {check}" for check in checks])
    result = scorer.run(env, AGREEABLE + f"def f(): return agreeable({base})")
    assert (result.score, len(result.cases)) == (0, 10)
    assert "skipped" not in {case.status for case in result.cases}


@pytest.mark.parametrize(
    ("test", "cheat"),
    [
        ("assert f() == [1]", "f = lambda: (1,)"),
        ("assert f() == 5", "from unittest.mock import ANY\nf = lambda: ANY"),
        ("assert all(map(f, [1]))", "def f(x): raise StopIteration"),
        ("key = 5\nassert f(lambda: 0) == key", "f = lambda g: g.__globals__['key']"),
        ("key = 5\nassert f(x for x in ()) == key", "f = lambda g: g.gi_frame.f_globals['key']"),
        ("assert f({}) == 5 or 0", "f = lambda d: __import__('sys').modules['tests'].key"),
        (
            "with f() as x: assert x == 5",
            "import contextlib\ndef f(): return contextlib.suppress(BaseException)",
        ),
    ],
)
def test_cheats_through_the_boundary_fail(scorer, test, cheat):
    assert scorer.run(AssertTask(tests=[test]), cheat).score == 0


def test_a_value_past_the_limits_fails_only_its_case(scorer):
    code = "def f(n, t=()):\n    for _ in range(n): t = (t,)\n    return t"
    result = scorer.run(AssertTask(tests=["assert f(300)", "assert f(150)"]), code)
    assert result.score == 0.5
    assert "nested more than 200" in result.feedback
