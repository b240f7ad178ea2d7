import difflib
import textwrap

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rewardbox import InvalidTask, RewardFunction, environment_from_row
from rewardbox_envs.patch import PatchTask, apply_edits, patch_reward
from rewardbox_envs.patch.similarity.metrics import METRICS
from support import block

TWO = {"src/a.py": "x = 1\nsame\n", "src/b.py": "y = 1\nsame\n"}


@pytest.mark.parametrize(
    ("code", "reply", "wanted"),
    [
        ("max = 1\nx = 1\n", block("x = 1\n", "x = 2\n"), "max = 1\nx = 2\n"),
        ("y = f(1) + f(1)\n", block("f(1)\n", "g\n"), "y = g + f(1)\n"),
        ("a\nb\nc\n", block("b\n", ""), "a\nc\n"),
        ("a\nb\nc\n", block("b\n", "\n"), "a\n\nc\n"),
        ("a\nb", block("b\n", "c\nd\n"), "a\nc\nd"),
        ("\ufeffa\r\nb\r\n", block("a\nb\n", "c\nd\n"), "\ufeffc\r\nd\r\n"),
        ("a\nb\n", block("a\nb\n", "c\n").replace("\n", "\r\n"), "c\n"),
        ("", block("", "a\n"), "a\n"),
        ("a\n", block("a\n", "b\n").replace("SEARCH", "SEARCH>"), "b\n"),
        ("a\n", block("a\n", "b\n").replace("REPLACE", "REPLACE>"), "b\n"),
        ("a\n", block("a\n", "b\n") + block("b\n", "c\n"), "c\n"),
        (
            "a\n",
            f"<think>{block('a' + chr(10), 'z' + chr(10))}</think>" + block("a\n", "b\n"),
            "b\n",
        ),
        ("a\n", "Plan\n=======\nHere: " + block("a\n", "b").rstrip() + "```<|im_end|>", "b\n"),
        (
            "a\n",
            "<solution>\n```py\n### any.py\n" + block("a\n", "b\n") + "```\n</solution>",
            "b\n",
        ),
        ("a\n", block("a\n", "b\n") + "<<<<<<< SEARCH\nb\n=======\ncut sh", "b\n"),
        ("x\ny\nx\n", "@@ -3 +3 @@\n-x\n+z\n", "x\ny\nz\n"),
        (
            "x\n1\n2\n3\nx\n",
            "```diff\n@@ -4,7 +4,9 @@\n-x\n+z\n```\n- It works.",
            "x\n1\n2\n3\nz\n",
        ),
        ("a\n\nb\n", "@@ ... @@\n a\n\n-b\n+c\n\nDone.", "a\n\nc\n"),
        ("a\n", "@@ -1 +1 @@\n-a\n+b\n\n- a bullet\n", "b\n"),
        ("a\n", "@@ -1 +1 @@\n-a\n+b\n-- \n2.39\n", "b\n"),
        ("a\n\nb\n", "@@ -1,1 +1,1 @@\n-a\n+x\n\n-b\n+y\n", "x\n\ny\n"),
        ("a\nm\nb\n", "@@ -1,3 +1,3 @@\n-a\n+x\nm\n-b\n+y\n", "x\nm\ny\n"),
        ("a\nm\nb\n", "```\n@@\n-a\n+x\nm\n-b\n+y\n```", "x\nm\ny\n"),
        ("a\n", "@@ -1,9 +1,9 @@\n-a\n+b\n\n- a bullet\n", "b\n"),
        ("def f():\n 1\ndef g():\n 1\n", "@@ def g():\n- 1\n+ 2\n", "def f():\n 1\ndef g():\n 2\n"),
        ("a\nb\nc\n", block("b\n\n", "B\n"), "a\nB\nc\n"),
        ("if a:\n    b\n    c\n", block("b\n", ""), "if a:\n    c\n"),
        ("a\n", "End with `>>>>>>> REPLACE`.\n" + block("a\n", "b\n"), "b\n"),
        ("a\n", "1. Do:\n" + textwrap.indent(block("a\n", " b\n"), "   "), " b\n"),
        ("a\nb\n", "@@ -1,0 +2 @@\n+new\n", "a\nnew\nb\n"),
        ("-- x\n", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n--- x\n+++ y\n", "++ y\n"),
        ("a\n", "@@ -1 +1 @@\n-a\n+b\n\\ No newline at end of file\n", "b"),
        ("a", "@@ -1 +1 @@\n-a\n\\ No newline at end of file\n+b\n", "b\n"),
        ("a\n", "@@ -1 +1 @@\n-a\n+b\n\n     \n", "b\n"),
        ("a\n", "@@ -1 +1,2 @@\n a\n+<<<<<<< SEARCH\n", "a\n<<<<<<< SEARCH\n"),
    ],
)
def test_edits_apply(code, reply, wanted):
    assert apply_edits(code, reply) == wanted


@pytest.mark.parametrize(
    ("reply", "changes"),
    [
        ("### src/b.py\n" + block("same\n", "z\n"), {"src/b.py": "y = 1\nz\n"}),
        ("**src/b.py**\n```python\n" + block("same\n", "z\n"), {"src/b.py": "y = 1\nz\n"}),
        ("In `b.py`, do this:\n\n" + block("same\n", "z\n"), {"src/b.py": "y = 1\nz\n"}),
        (block("y = 1\n", "") + block("same\n", "z\n"), {"src/b.py": "z\n"}),
        (
            "### 2. b.py\nNot a.pyc, and `tl.load`:\n" + block("same\n", "z\n"),
            {"src/b.py": "y = 1\nz\n"},
        ),
        ("```python:/testbed/src/b.py\n" + block("same\n", "z\n"), {"src/b.py": "y = 1\nz\n"}),
        ("Use `tl.load` here:\n" + block("y = 1\n", ""), {"src/b.py": "same\n"}),
        ("Create src/c.py (new file):\n" + block("", "n\n"), {"src/c.py": "n\n"}),
        ("--- a/n.py\n+++ b/n.py\n@@ -0,0 +1 @@\n+n\n", {"n.py": "n\n"}),
        ("File: new.txt\n" + block("", "n\n"), {"new.txt": "n\n"}),
        (
            "diff --git a/src/a.py b/src/a.py\n--- a/src/a.py\n+++ /dev/null\n@@ -1,2 +0,0 @@\n"
            "-x = 1\n-same\n--- /dev/null\n+++ b/Makefile\n@@ -0,0 +1 @@\n+all:\n",
            {"src/a.py": "", "Makefile": "all:\n"},
        ),
    ],
)
def test_several_files(reply, changes):
    assert apply_edits(TWO, reply) == TWO | changes
    assert patch_reward(reply, TWO, changes) == 1


@pytest.mark.parametrize(
    ("reply", "status", "reason"),
    [
        ("Change x.", "no_answer", "No answer"),
        ("<think>" + block("x = 1\n", "x = 2\n"), "no_answer", "No answer"),
        (block("z\n", "y\n"), "error", "edit 1: the text to replace is not in"),
        (block("\n", "import os\n"), "error", "only for a new or empty file"),
        ("<<<<<<< SEARCH\nx\n" + block("x\n", "y\n"), "error", "where `=======` is due"),
        (block("x\n=======\nx\n", "y\n"), "error", "where `>>>>>>> REPLACE` is due"),
        ("<<<<<<< SEARCH\nx\n=======\n", "error", "no complete edit"),
        (block("x\n", "x\n") * 201, "error", "more than 200 edits"),
        (block("x\n", "y\n" * 30_000), "error", "over 25,000 lines"),
        ("@@ -1 +1 @@\n-x\n+y\n", "error", "not in the file"),
        (block("x\n", "x\n"), "wrong", "change nothing"),
        (block("x\n", "q\n") + block("q\n", "x\n"), "wrong", "change nothing"),
    ],
    ids=lambda value: value[:20],
)
def test_useless_edits_score_minus_one(scorer, reply, status, reason):
    result = scorer.run(PatchTask(before_code="x = 1\n", after_code="x = 2\n"), reply)
    assert (result.status, result.score, result.isolation) == (status, -1, None)
    assert reason in result.feedback
    assert patch_reward(reply, "x = 1\n", "x = 2\n") == -1


@pytest.mark.parametrize("heading", ["", "### absent.py\n"])
def test_an_edit_that_could_be_for_either_file_is_refused(heading):
    assert apply_edits(TWO, heading + block("same\n", "z\n")) is None


@pytest.mark.parametrize("heading", ["Solution:", "k.py", "I add `tl.load`:"])
def test_the_one_new_file_needs_no_heading(scorer, heading):
    task = PatchTask(before_code="", after_code="x = 1\n", path="pkg/k.py")
    assert scorer.run(task, f"{heading}\n" + block("", "x = 1\n")).passed


def test_a_message_that_quotes_the_code_does_not_stand_for_it():
    task = PatchTask(task="Rename x = 1 to y", before_code="x = 1\n", after_code="y = 1\n")
    assert "```\nx = 1\n```" in task.prompt


def test_an_ambiguous_match_is_refused_on_request():
    reply = block("x\n", "y\n")
    assert apply_edits("x\nx\n", reply) == "y\nx\n"
    assert apply_edits("x\nx\n", reply, unique_match=True) is None
    assert apply_edits("max\nx\n", reply, unique_match=True) == "max\ny\n"


files = st.lists(st.sampled_from(["a", "b", "", " a", "-- a", "++ a", "@@", "\\"]), max_size=8)


@given(files, files, st.integers(0, 3))
def test_any_real_diff_applies(old, new, context):
    assume(old != new)
    before, after = ("".join(f"{line}\n" for line in lines) for lines in (old, new))
    diff = "\n".join(difflib.unified_diff(old, new, "a/f", "b/f", n=context, lineterm=""))
    assume("--- a\n+++ a\n@@" not in diff)  # no reader that forgives miscounts can tell this apart
    assert apply_edits(before, diff) == after


pieces = ["<<<<<<< SEARCH\n", "=======\n", ">>>>>>> REPLACE\n", "@@ -1 +1 @@\n", "@@ -0,0 +9 @@\n"]
pieces += ["--- a\n", "+++ b\n", "-same\n", "+", " ", "\\", "\n", "same\n", "b.py\n", "\ud800", "`"]


pieces += ["*** Update File: b.py\n", "*** Add File: n.py\n", "*** End of File\n", "@@ y\n", "@@\n"]


@given(st.lists(st.sampled_from(pieces)).map("".join), st.sampled_from([*METRICS]))
def test_no_reply_raises(reply, metric):
    score = patch_reward(reply, TWO, {"src/a.py": "x = 2\n"}, metric=metric)
    assert score == -1 or 0 <= score <= 1


def test_other_kinds_of_completion():
    reply = [{"role": "assistant", "content": block("a\n", "b\n")}]
    assert [patch_reward(c, "a\n", "b\n") for c in (reply, None, "x" * 3_000_000)] == [1, -1, -1]


@pytest.mark.parametrize(
    ("before", "after", "fields", "message"),
    [
        ("a\n", "a\n", {}, "changes nothing"),
        ("a\r\n", "a", {}, "changes nothing"),
        ("a+b\n", "a + b\n", {"metric": "tokens"}, "only spacing"),
        ("a\n", {"f": "b\n"}, {}, "both be text"),
        ("a\n" * 20_001, "b\n", {}, "over 20,000 lines"),
        ("a\n", "b\n", {"metric": "words"}, "metric"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_broken_tasks(before, after, fields, message):
    with pytest.raises(InvalidTask, match=message):
        patch_reward("", before, after, **fields)


def test_a_row_gives_a_prompt_and_a_reference(scorer):
    row = {"message": "Fence it.", "path": "a.md", "before_code": "```\n", "after_code": "~~~\n"}
    env = environment_from_row(row)
    assert env.prompt.startswith("Fence it.\n\n### a.md\n````\n```\n````")
    assert "~~~" not in env.prompt
    assert environment_from_row(row | {"message": None, "prompt": env.prompt}).prompt == env.prompt
    assert scorer.run(env, env.reference).reward_components == {"applies": 1, "similarity": 1}
    reward = RewardFunction(metric="tokens")
    assert reward([block("```\n", "``` \n")], **{k: [v] for k, v in row.items()}) == [0]


def envelope(*lines):
    return "\n".join(["*** Begin Patch", *lines, "*** End Patch"])


RENAME = (
    "diff --git a/src/a.py b/c.py\nsimilarity index 90%\nrename from src/a.py\nrename to c.py\n"
)


@pytest.mark.parametrize(
    ("reply", "changes"),
    [
        (envelope("*** Update File: src/b.py", "@@", "-same", "+z"), {"src/b.py": "y = 1\nz\n"}),
        (envelope("*** Update File: src/b.py", "-same", "+z"), {"src/b.py": "y = 1\nz\n"}),
        (envelope("*** Add File: n.py", "+n"), {"n.py": "n\n"}),
        (envelope("*** Add File: __init__.py"), {"__init__.py": ""}),
        ("diff --git a/e b/e\nnew file mode 100644\nindex 0000000..e69de29\n", {"e": ""}),
        (envelope("*** Delete File: src/a.py"), {"src/a.py": ""}),
        (
            envelope("*** Update File: src/a.py", "*** Move to: c.py", "@@", "-same", "+z"),
            {"src/a.py": "", "c.py": "x = 1\nz\n"},
        ),
        (RENAME, {"src/a.py": "", "c.py": TWO["src/a.py"]}),
        (
            RENAME + "--- a/src/a.py\n+++ b/c.py\n@@ -2 +2 @@\n-same\n+z\n",
            {"src/a.py": "", "c.py": "x = 1\nz\n"},
        ),
        ("diff --git a/src/a.py b/src/a.py\ndeleted file mode 100644\n", {"src/a.py": ""}),
    ],
)
def test_headers_say_what_happens_to_which_file(reply, changes):
    assert apply_edits(TWO, reply) == TWO | changes


@pytest.mark.parametrize(
    "reply",
    [
        "--- a/other.py\n+++ b/other.py\n@@ -1 +1 @@\n-x\n+y\n",
        "--- a/docs/k.py\n+++ b/docs/k.py\n@@ -1 +1 @@\n-x\n+y\n",
        envelope("*** Update File: other", "-x", "+y"),
        envelope("*** Delete File: other.py"),
        envelope("*** Update File: other.py", "@@", "+y"),
        "--- a/other.py\n+++ b/other.py\n@@ -1,0 +2 @@\n+y\n",
        "### other.py\n" + block("x\n", "y\n"),
        "Unlike src/k.py:\n**File:** `docs/k.py`\n```python\n" + block("x\n", "y\n"),
    ],
)
def test_an_edit_for_a_file_that_is_not_there_is_refused(reply):
    assert apply_edits({"src/k.py": "x\n"}, reply) is None


@pytest.mark.parametrize(
    ("search", "replace"),
    [
        ("b\nc\n", "if b:\n    d\nc\n"),
        ("        b\n        c\n", "        if b:\n            d\n        c\n"),
        ("b\n", "if b:\n    d\n"),
        ("b\n", "if b:\n        d\n"),
    ],
)
def test_a_block_written_at_another_depth_is_moved_to_the_files(search, replace):
    edited = apply_edits("if a:\n    b\n    c\n", block(search, replace))
    assert edited == "if a:\n    if b:\n        d\n    c\n"


def test_spacing_counts_as_a_token_only_inside_a_string():
    def score(line):
        return patch_reward(block("x\n", line), "x\n", "x = 'a b'\n", metric="tokens")

    assert score("x='a b'\n") == 1 > score("x = 'a  b'\n")


@pytest.mark.parametrize("heading", ["k.py", "/testbed/src/k.py", "`tl.load`:", "SEARCH/REPLACE"])
def test_a_heading_that_names_no_other_file_is_for_the_only_one(heading):
    reply = f"{heading}\n" + block("x\n", "y\n")
    assert apply_edits({"src/k.py": "x\n"}, reply) == {"src/k.py": "y\n"}


def test_a_new_file_may_not_be_one_that_is_there():
    assert apply_edits(TWO, "--- /dev/null\n+++ b/src/a.py\n@@ -0,0 +1 @@\n+n\n") is None


TWINS = "class A:\n def f():\n  x\n def g():\n  x\nclass B:\n def f():\n  x\n def g():\n  x\n"


@pytest.mark.parametrize(
    ("hunks", "bodies"),
    [
        (["@@ class B:", "@@  def g():", "-  x", "+  1"], "xxx1"),
        (["@@", "-  x", "+  1", "*** End of File"], "xxx1"),
        (["@@ class B:", "-  x", "+  1", "@@", "-  x", "+  2"], "xx12"),
        (["@@ class B:", "-  x", "+  1", "@@ def g():", "-  x", "+  2"], "xx12"),
        (["@@ class B:", "-  x", "+  1", "@@ class A:", "-  x", "+  2"], "2x1x"),
        (["@@ class B:", "   x", "+  1", "@@ class B:", "   x", "+  2"], "xxx1x2"),
        (["@@ class B:", "+  1"], "xx1xx"),
        (["@@", "+  1"], "xxxx1"),
        (["@@ class B:", "-  x  ", "+  1"], "xx1x"),
    ],
)
def test_where_an_envelopes_hunks_go(hunks, bodies):
    edited = apply_edits({"a.py": TWINS}, envelope("*** Update File: a.py", *hunks))["a.py"]
    assert "".join(line[2:] for line in edited.split("\n") if line.startswith("  ")) == bodies


@pytest.mark.parametrize(
    ("code", "search", "replace", "wanted"),
    [
        ("a  \n \nb\t\nc\n", "a\n\nb\nc\n", "a\n\nb\nd\n", "a  \n \nb\t\nd\n"),
        ("a\nb\n", "a \nb \n", "a \nc\n", "a\nc\n"),
        ("a \nb \nc\n", "a\nb\n", "", "c\n"),
        (
            "\tif a:\n\t\tb\n",
            "    if a:\n        b\n",
            "    if a:\n        if c:\n            b\n    d\n",
            "\tif a:\n\t\tif c:\n\t\t\tb\n\td\n",
        ),
        (
            "    f(a,\n      b)\n",
            "f(a,\n    b)\n",
            "f(a,\n    b)\nif c:\n    d\n",
            "    f(a,\n      b)\n    if c:\n      d\n",
        ),
    ],
)
def test_a_search_may_be_off_in_the_spaces_around_its_lines(code, search, replace, wanted):
    assert apply_edits(code, block(search, replace)) == wanted


def test_a_loose_search_must_be_unique_on_request_too():
    code, reply = "a \nb\na \nb\n", block("a\nb\n", "c\n")
    assert apply_edits(code, reply) == "c\na \nb\n"
    assert apply_edits(code, reply, unique_match=True) is None


margins = st.text(" \t", max_size=3)


@given(st.lists(st.tuples(margins, st.sampled_from(["a", "b c"]), margins, margins), min_size=2))
def test_lines_that_a_loose_edit_keeps_stay_as_they_are(lines):
    code = "top \n" + "".join(f"{left}{text}{right}\n" for left, text, right, _ in lines)
    quoted = "top\n" + "".join(f"{margin}{text}\n" for _, text, _, margin in lines)
    assert apply_edits(code, block(quoted, f"new\n{quoted}")) == f"new\n{code}"
