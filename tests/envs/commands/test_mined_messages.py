import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox_envs.commands.mining.anonymity import Anonymiser
from rewardbox_envs.commands.mining.boilerplate import Boilerplate
from rewardbox_envs.commands.mining.vagueness import is_vague

strip = Boilerplate([]).strip
LINKS = [
    "https://hub.example/janed99/kernels/issues/1",
    "http://blog.example/@janed99/post_(max)?by=max#max",
    "ssh://git@hub.example/janed99/a.git",
    "git@hub.example:janed99/a.git",
    "https://lists.example/jane@example.invalid/7",
    "janed99.hub.io",
    "hub.example/max/kernels",
    "www.max.com",
]


def test_a_one_word_name_goes_from_messages_but_not_from_code():
    anonymiser = Anonymiser(["max"])
    assert anonymiser.code("max(a)") == "max(a)"
    assert anonymiser.message("max: use @triton.jit", ["max"]) == "[name]: use @triton.jit"


def test_names_in_any_case_script_or_markup():
    anonymiser = Anonymiser(["Jane Doe <jane@example.invalid>", "janed99", "张伟"])
    text = "[Jane Doe](x) JANE DOE [jane@example.invalid] janed99 张伟修复"
    assert anonymiser.code(text) == "[[name]](x) [name] [[address]] [name] [name]修复"
    kept = "Use @property for A@B, lodash@4.17.21\nfrom: here"
    assert anonymiser.message(kept, [], "@property\n") == kept


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("form", ["{} by {}", "[a]({}), {}", "<{}> {}", "`{}`{}"])
def test_a_link_stays_whole_and_the_name_beside_it_goes(link, form):
    anonymiser = Anonymiser(["janed99 <jane@example.invalid>", "git@hub.example"])
    text, anonymous = form.format(link, "janed99"), form.format(link, "[name]")
    assert anonymiser.message(text, ["Hub", "max"]) == anonymiser.code(text) == anonymous


def test_a_decorator_that_takes_arguments_is_no_mention():
    code = "@autotune(configs)\n@cached()\ndef f(): return a @bo\n"
    message = Anonymiser([]).message("Put @cached() above @autotune, as @bo says", [], code)
    assert message == "Put @cached() above @autotune, as [name] says"


def test_an_address_is_no_link():
    text = "Ask jane.org@example.com, mailto:jo@mail.example.org or a.io.b@example.net"
    assert Anonymiser([]).message(text, []) == "Ask [address], mailto:[address] or [address]"


def test_an_author_whose_name_is_in_the_code_is_not_taken_for_it():
    assert Anonymiser([]).message("Use tl.max", ["Max"], "y = tl.max(x)") == "Use tl.max"


@pytest.mark.parametrize(
    "body",
    [
        "## Summary\r\n<!--- Required;\r\n\r\nsay why. --->\r\nRows overflow.\r\n\r\n## Notes\r\n",
        "Rows overflow.\n\n## Testing Done\n```\n# 5 passed\n```\n### On an A100\nFaster.",
        "## How has this been tested?\nBy eye.\n## Description\nRows overflow.",
        "Summary: Rows overflow.\n\nTest Plan:\nmake test\n\nReviewed By: bo, cy",
        "Rows overflow.\n\nDifferential Revision: D1234567\n\nship-source-id: 0c58064abc77",
        "Rows overflow.\nFixes #12\n\n- [x] I have read\nthe guide\n- [ ] Tests\n\n---------",
        "Rows overflow.\n<!-- bot -->\n## Walkthrough\n* Better\n<!-- end of bot -->",
        "Rows overflow.\n\n## Summary by Robot\n\n* **Bug Fixes**\n  * Better",
        'Rows overflow.\n\n<img width="9"\nsrc="https://a.example/b" />\n![c](https://a.example/c)',
        "* Mask the load\n\nRows overflow.\n\n* lint\n\n* try again\n\nSigned-off-by: Bo <b@c.d>",
        "Mask the\nload\n\nRows overflow.\n\n(cherry picked from commit 0c58064)",
    ],
)
def test_only_what_the_author_said_of_the_change_stays(body):
    assert strip(f"Mask the load (#12) [skip ci]\n\n{body}") == "Mask the load\n\nRows overflow."


@pytest.mark.parametrize(
    "body",
    [
        "```html\n<!-- kept -->\n## Testing\n- [ ] kept\n```",
        "Write `<!-- a -->` and `<br>`.\n\n    ## Testing\n    id: 0c58064abc",
        "## Why the test of bounds is wrong\n\nIt is off by one.",
        "* Mask rows\n* Mask columns",
        "Caused by: a stride of 0\nOff-by-one: the last row\nSize: 16777216",
        "See: https://hub.example/a/b/pull/3 (#3)",
    ],
)
def test_code_and_prose_that_look_like_boilerplate_stay(body):
    assert strip(f"Mask the load (#12)\n\n{body}") == f"Mask the load\n\n{body}"


def test_the_steps_of_a_squash_stand_in_for_a_vague_title():
    steps = "* Mask the load\n\n* fix\n\n* Mask the load"
    assert strip(f"Bug fixes (#1)\n\n{steps}") == "Bug fixes\n\n* Mask the load"


def test_a_title_that_was_cut_is_joined():
    assert strip("Mask the lo… (#1)\n\n…ad of x\n\nWhy.") == "Mask the load of x\n\nWhy."


def test_a_template_is_learnt_from_the_history():
    history = [f"Mask {n}\n\nThanks for helping!\n\nRow {n}.\n\nDevice: A{n}" for n in range(10)]
    assert Boilerplate(history).strip(history[3]) == "Mask 3\n\nRow 3."
    assert Boilerplate(history[1:]).strip(history[3]) == history[3]


@pytest.mark.parametrize(
    ("message", "vague"),
    [
        ("Update rms_norm.py", True),
        ("fix(norm): improving the RMSNorm kernels", True),
        ("[Device] Fix #155, see https://hub.example/mask", True),
        ("Fix the mask", False),
        ("Add rms_norm", False),
        ("fix\n\nThe stride was 0.", False),
        ("修复越界", False),
    ],
)
def test_vagueness(message, vague):
    assert is_vague(message, ["ops/rms_norm.py"]) == vague


PIECES = [
    *("\n", "\n\n", "\r", " ", "    ", "# ", "## Testing", "* ", "1. ", "- [x] ", "---", "> "),
    *("```", "`", "<!--", "-->", "<!-- end", "<img ", "![", "[", "](", "(", ")", "(#1)", "…"),
    *("a", "a.", "a-", "a:", "@", "/", "https://", "\x0c", "\0", "\u2028"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_stripping_keeps_the_title_and_writes_nothing_of_its_own(body):
    title, _, rest = strip(f"Mask the load\n\n{body}").partition("\n")
    assert title == "Mask the load"
    original = iter(body)
    assert all(character in original for character in "".join(rest.split()))


@given(st.lists(st.sampled_from([*LINKS, "janed99", "@bo", "max", "(#1)", "word"]), min_size=1))
def test_every_link_in_prose_comes_through(words):
    cleaned = Anonymiser(["janed99"]).message(strip("Mask\n\n" + " ".join(words)), ["max"])
    assert [w for w in cleaned.split() if w in LINKS] == [w for w in words if w in LINKS]


@pytest.mark.parametrize("piece", [*PIECES, "<!---->", "# a\n", "- a\n", "https://(", "a.b@"])
def test_a_hostile_message_takes_little_time(piece):
    run = piece * (20_000 // len(piece))
    start = time.process_time()
    for message in (f"a{run}a", f"a (#1)\n\n{run}a", f"a\n\n# how {run}a"):
        is_vague(Anonymiser(["a b"]).message(Boilerplate([message]).strip(message), ["a"]))
    assert time.process_time() - start < 2
