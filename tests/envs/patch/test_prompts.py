import re

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from rewardbox import environment_from_row
from rewardbox_envs.patch import PatchTask, apply_edits
from support import block


def method(number):
    return f"    def m{number}(self):\n        a = {number}\n\n        return a * {number}\n"


LONG = "import os\n\n\nclass Big:\n" + "\n".join(map(method, range(400)))


def task(number=200, **fields):
    after = LONG.replace(f"a * {number}\n", "secret\n")
    return PatchTask(
        **{"task": "Fix it.", "path": "big.py", "before_code": LONG, "after_code": after}
        | {"excerpt_characters": 3000}
        | fields
    )


def excerpts_in(prompt):
    found = re.findall(r"(?ms)^Lines (\d+) to (\d+)[^\n]*\n```\n(.*?)\n```$", prompt)
    return [(int(first), int(last), text) for first, last, text in found]


@pytest.mark.parametrize(
    ("texts", "wanted"),
    [
        ({}, "It fails."),
        ({"message": "Fix f"}, "It fails.\n\nFix f"),
        ({"prompt": "Issue: It fails."}, "Issue: It fails."),
    ],
)
def test_a_problem_statement_is_in_the_prompt_once(texts, wanted):
    row = {"problem_statement": "It fails.\r\n", "before_code": "a\n", "after_code": "b\n"}
    assert environment_from_row(row | texts).prompt.startswith(f"{wanted}\n\n```\na\n")


def test_a_long_file_is_shown_as_marked_excerpts_of_whole_definitions():
    prompt = task().prompt
    assert "### big.py\nThese are excerpts." in prompt
    assert ", starting under `class Big:`:" in prompt
    assert method(200) in prompt
    assert "secret" not in prompt
    assert 2500 < len(prompt) < 3600
    assert all(method(number) in prompt for number in re.findall(r"def m(\d+)", prompt))


def test_files_that_fit_are_shown_whole():
    assert LONG in task(excerpt_characters=len(LONG)).prompt
    files = {"big.py": LONG, "other.py": LONG, "small.py": "x = 1\n"}
    prompt = task(before_code=files, after_code={"small.py": "x = 2\n"}).prompt
    assert "### small.py\n```\nx = 1\n```" in prompt
    assert prompt.count("These are excerpts.") == 2


def test_the_excerpts_do_not_point_at_the_change():
    places = set()
    for number in range(100, 300, 10):
        found = excerpts_in(task(number).prompt)
        [text] = [text for _, _, text in found if f"a * {number}\n" in f"{text}\n"]
        places.add(text.count("def ", 0, text.index(f"def m{number}(")))
        assert len(found) > 1
    assert len(places) > 5


def test_an_earlier_twin_of_the_changed_line_is_shown():
    before = LONG.replace("a * 57\n", "twin\n").replace("a * 300\n", "twin\n")
    after = LONG.replace("a * 57\n", "twin\n")
    assert task(before_code=before, after_code=after).prompt.count("return twin") == 2


def test_a_prompt_with_excerpts_can_be_a_rows_prompt():
    shown = task()
    row = {"prompt": shown.prompt, "path": "big.py", "excerpt_characters": 5000}
    env = environment_from_row(row | {"before_code": LONG, "after_code": shown.after_code})
    assert (env.prompt, env.excerpt_characters) == (shown.prompt, 5000)


def test_the_size_is_not_stored_at_its_default():
    assert "excerpt_characters" not in task(excerpt_characters=30_000).to_json()


lines = st.lists(st.sampled_from(["a", " b", "  c", "", "d\f"]), min_size=1, max_size=60)


@given(lines, st.integers(0, 59), st.integers(1, 60))
def test_excerpts_are_the_files_lines_and_hold_the_change(old, at, characters):
    assume(at < len(old))
    before = "\n".join([*old[:at], "old", *old[at:]]) + "\n"
    after = before.replace("old", "new")
    prompt = PatchTask(before_code=before, after_code=after, excerpt_characters=characters).prompt
    assert "\nold\n" in prompt
    for first, last, text in excerpts_in(prompt):
        assert text.split("\n") == before.split("\n")[first - 1 : last]
        if "old" in text:
            reply = block(f"{text}\n", f"{text}\n".replace("old", "new"))
            assert apply_edits(before, reply) == after


def test_a_problem_that_mentions_a_marker_is_still_given_the_form():
    task = PatchTask(task="Parse `<<<<<<< SEARCH` lines.", before_code="a\n", after_code="b\n")
    assert ">>>>>>> REPLACE" in task.prompt


def test_the_language_of_a_file_with_no_path_is_shown():
    task = PatchTask(before_code="x = 1\n", after_code="x = 2\n")
    assert task.inferred["path"].startswith("read as Python")
    assert task.replace(before_code="int f() {}\n").inferred["path"].startswith("read as C,")
    assert task.replace(path="x.py").inferred == {}
