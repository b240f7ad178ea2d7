import subprocess
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox.scoring import helpers
from rewardbox_envs.patch import PatchTask, changes_code
from rewardbox_envs.patch.similarity.code import languages, syntax
from support import ROOT, block

PATHS = ["a.py", "a.c", "a.cpp", "a.cu", "A.java", "a.js", "a.go", "a.rs"]
PIECES = [*"(){}[];,:'\"`\\#/*\n\t .=a1r", "'''", '"""', "//", "/*", "*/", "${", "if ", "def "]


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.py", "x = 'it\\'s'", 'x = "it\'s"'),
        ("a.py", "x = 'a' 'b'", 'x = (\n    "ab"\n)'),
        ("a.py", "x = r'\\d'", "x = '\\\\d'"),
        ("a.py", "x = f'{d[\"k\"]}'", "x = f\"{d['k']}\""),
        ("a.py", "from .. import (a,)", "from .. import a"),
        ("a.py", "x = 1.e3", "x = 1000.0"),
        ("a.py", "if x: a(); b()", "if (x):\n\ta()\n\tb()"),
        ("a.c", "int a[] = {1, 2,};", "int a[] = {\n  1,\n  2\n};"),
        ("a.cpp", "int n = 1'000; // it's\n", "int n = 1'000;"),
        ("a.js", "let a = 'x'\nlet b = /['\"]/", 'let a = "x"; let b = /[\'"]/;'),
        ("a.js", "x = `${f('a')}`", 'x = `${f("a")}`'),
        ("a.js", "return (\n  a + b\n);", "return a + b"),
        ("a.js", "if (a) { return; }", "if (a) {\n  return\n}"),
        ("a.go", "f(a, b)", "f(\n\ta,\n\tb,\n)"),
        ("a.rs", "fn f<'a>(x: &'a u8) { /* a /* b */ c */ }", "fn f<'a>(x: &'a u8) {}"),
    ],
)
def test_the_same_code_reads_alike(path, one, other):
    assert not changes_code(path, one, other)


@pytest.mark.parametrize(
    ("path", "one", "other"),
    [
        ("a.py", "x = (a,)", "x = (a)"),
        ("a.py", "x = d[a,]", "x = d[a]"),
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "f((a, b))", "f(a, b)"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.py", "x = '# a'", "x = '# b'"),
        ("a.py", "x = f'{a}'", "x = '{a}'"),
        ("a.py", "x = b'a'", "x = 'a'"),
        ("a.py", "x = 1", "x = 1.0"),
        ("a.py", "from .. import a", "from . import a"),
        ("a.py", "if x:\n    a()\n    b()", "if x:\n    a()\nb()"),
        ("a.py", "x = 'ab'[0,]", "x = 'ab'[0]"),
        ("a.py", "x = 1  # a", "x = 1  # a\rraise SystemExit"),
        ("A.java", "f(); // a", "f(); // a \\u000a g();"),
        ("A.java", "((Foo) x).bar();", "(Foo) x.bar();"),
        ("A.java", "y = !(x instanceof Foo);", "y = !x instanceof Foo;"),
        ("a.rs", "(self.f)(1);", "self.f(1);"),
        ("a.js", "x = (a, b)", "x = a, b"),
        ("a.js", "return x", "return\nx"),
        ("a.js", "f() // a", "f() // a\u2028g()"),
        ("a.go", "//go:embed a\nvar s string", "var s string"),
        ("a.c", "#define SQ(x) ((x)*(x))", "#define SQ(x) (x*x)"),
        ("a.c", "#define F(x) x", "#define F (x) x"),
        ("a.c", "#define N 4\nint z;", "#define N 4 int z;"),
        ("a.c", "x = 'a';", 'x = "a";'),
        ("a.c", 'x = "// a";', 'x = "// b";'),
        ("a.cpp", 'x = R"(" // a)";', 'x = R"(" // b)";'),
        ("a.js", "x = `${a}`", "x = '${a}'"),
        ("a.go", "x := `// a`", "x := `// b`"),
        ("a.rs", 'x = r#"" // a"#;', 'x = r#"" // b"#;'),
    ],
)
def test_other_code_reads_otherwise(path, one, other):
    assert changes_code(path, one, other)


def test_a_formatter_changes_no_code():
    options = ["--isolated", "--line-length=40", "--config", "format.quote-style='single'"]
    for file in sorted((ROOT / "core/rewardbox/rewards").glob("[a-z]*.py")):
        text = file.read_text()
        command = [sys.executable, "-m", "ruff", "format", *options, "-"]
        formatted = subprocess.check_output(command, input=text, text=True)
        assert formatted != text and not changes_code("a.py", text, formatted), file


@given(st.text(st.sampled_from("#'\"\\\n{}a ")), st.text(st.sampled_from("#'\"\\{a ")))
def test_a_string_stays_and_a_comment_goes(string, comment):
    line = f"x = {string!r}"
    assert not changes_code("a.py", line, f"{line}  #{comment}\n")
    assert changes_code("a.py", line, f"x = {string + '#'!r}")


@given(st.sampled_from(PATHS), st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gets_a_score(path, text):
    task = PatchTask(before_code="a;\n", after_code="b;\n", path=path)
    result = task.judge(block("a;\n", f"{text}c\n"))
    assert 0 <= result.score <= 1


@pytest.mark.parametrize("path", PATHS)
def test_hostile_text_is_read_in_linear_time(path):
    reader, started = languages.by_ending(path), time.process_time()
    for piece in PIECES:
        for statement in set(reader.statements(piece * 20_000)):
            reader.tokens(statement)
    assert time.process_time() - started < 20  # quadratic time would be minutes


def test_text_that_the_parser_cannot_bear_is_only_invalid():
    hostile = ["(" * 100_000, "-" * 100_000 + "1", "a" + ".b" * 100_000, "\0", "'\ud800'"]
    assert not any(syntax.parses("python", text) for text in hostile)
    assert syntax.parses("python", "x = '\\d'")


def test_a_text_that_takes_too_long_is_invalid():
    # The compiler copies a `finally` clause, so each level doubles its work.
    levels = "".join(f"{' ' * depth}try: pass\n{' ' * depth}finally:\n" for depth in range(19))
    slow = levels + " " * 19 + "x = f(1, 2);" * 200
    assert [syntax.parses("python", text) for text in (slow, "x = 5")] == [False, True]


@pytest.mark.parametrize(
    ("added", "is_broken"),
    [
        ("def g():\n    return lost\n", True),
        ("return 1\n", True),
        ("f(y=1, y=2)\n", True),
        ("print(lost__)\n", True),
        ("def g():\n    return [y for _ in z]\n", True),
        ("class A:\n    n = 1\n    def g(self):\n        return n\n", True),
        ("def g(y):\n    return os, f, len, __file__, [y for _ in y]\n", False),
        ("def g():\n    return h()\n\ndef h():\n    global n\n    n = 1\n\nprint(n)\n", False),
        ("def g(a: Later):\n    pass\n", False),
    ],
)
def test_a_name_is_broken_only_if_nothing_defines_it(added, is_broken):
    before = "from __future__ import annotations\nimport os\n\ndef f(y):\n    return y\n\n"
    assert syntax.is_broken("python", before + added, before, f"{before}n_ = 1\n") == is_broken


def test_to_delete_a_definition_that_is_used_breaks_a_file_unless_the_real_change_does_too():
    imports, used = "import os\n", "\n\ndef f():\n    return os.sep\n"
    assert syntax.is_broken("python", used, imports + used, f"{imports}x = 1\n{used}")
    assert not syntax.is_broken("python", used, imports + used, used.replace("os.sep", "'/'"))


def test_a_comment_in_a_directive_breaks_nothing():
    line = "#define N (2 {}+ 3)\nint x;\n"
    assert not syntax.is_broken("c", line.format("/* a */ "), "int x;\n", line.format(""))


def test_a_star_import_may_define_any_name_unless_the_answer_added_it():
    star = "from math import *\n"
    assert not syntax.is_broken("python", f"{star}x = pi\n", star, f"{star}x = 3\n")
    assert syntax.is_broken("python", f"{star}x = lost\n", "x = 1\n", "x = 3\n")


def test_a_check_that_cannot_run_is_not_the_answers_fault(scorer, monkeypatch, tmp_path):
    monkeypatch.setattr(helpers._helpers, "borrow", lambda: None)  # a helper has the real check
    monkeypatch.setattr(syntax, "_CHECKER", tmp_path / "absent.py")
    monkeypatch.setattr(syntax, "_idle", list)
    task = PatchTask(before_code="x = 1\n", after_code="x = abs(2)\n", path="f.py")
    assert scorer.run(task, block("x = 1\n", "x = abs(3)\n")).status == "unscored"
