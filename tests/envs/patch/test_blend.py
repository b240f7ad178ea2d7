import pytest

from rewardbox import RewardFunction
from rewardbox_envs.patch import PatchTask, patch_reward
from support import block

TOUCHED = "    y = x + 1\n    z = y * 2\n"
RIGHT = "    y = abs(x) + 1\n    z = y * scale\n"
BEFORE, AFTER = (f"def f(x, scale):\n{lines}    return z\n" for lines in (TOUCHED, RIGHT))
NEXT_TO_NOTHING = 0.002


def judged(before, predicted, after, path="f.py"):
    return PatchTask(before_code=before, after_code=after, path=path).judge(
        block(before, predicted)
    )


def score(before, predicted, after, path="f.py"):
    return judged(before, predicted, after, path).score


def of_lines(lines, path="f.py"):
    return score(BEFORE, BEFORE.replace(TOUCHED, lines), AFTER, path)


def test_it_is_the_default_of_a_row_and_not_of_the_plain_function():
    reply = block(TOUCHED, TOUCHED.replace("\n", "  # fixed\n"))
    assert RewardFunction()([reply], before_code=[BEFORE], after_code=[AFTER]) == [0]
    assert patch_reward(reply, BEFORE, AFTER) == patch_reward(reply, BEFORE, AFTER, metric="lines")
    assert patch_reward(reply, BEFORE, AFTER) > 0.5


def test_the_formula():
    # It makes 3 of the 5 edits to tokens, has 4 of the 6 phrases, and 4 of the 7 names.
    wanted = 0.001 + 0.5 * 3 / 5 + 0.25 * 4 / (4 * 6) ** 0.5 + 0.04 * 4 / (4 * 7) ** 0.5
    assert of_lines("    y = abs(x) + 1\n    z = y * 2\n") == pytest.approx(wanted)


@pytest.mark.parametrize("path", ["f.py", ""])
@pytest.mark.parametrize(
    "lazy",
    [
        "",
        "    pass\n",
        TOUCHED * 2,
        TOUCHED.replace("\n", " \n"),
        TOUCHED.replace("\n", "  # abs(x) scale\n"),
        f'    """y = abs(x) + 1; z = y * scale"""\n{TOUCHED}',
    ],
)
def test_an_edit_that_knows_only_the_place_earns_next_to_nothing(lazy, path):
    assert of_lines(lazy, path) < NEXT_TO_NOTHING


def test_a_guard_earns_little_for_being_an_if():
    before = "def f(cpus):\n    cpus //= 2\n    return cpus\n"

    def guarded(test, body):
        return before.replace("    return", f"    if {test}:\n        {body}\n    return")

    after = guarded("cpus == 0", "cpus = 1")
    idle = score(before, guarded("cpus is None", "return"), after)
    assert idle < 0.25 < 0.4 < score(before, guarded("cpus < 1", "cpus = 1"), after)


@pytest.mark.parametrize(
    "same",
    [
        '    """Scale it."""\n    y = abs(x) + 1  # never below 1\n\n    z = y * scale\n',
        "    y = abs( x )+1; z = (\n        y\n        * scale\n    )\n",
        "    y = abs(\n        x,\n    ) + \\\n      1\n    z = y * scale\n",
    ],
)
def test_comments_and_layout_cost_nothing(same):
    result = judged(BEFORE, BEFORE.replace(TOUCHED, same), AFTER)
    assert (result.status, result.score) == ("passed", 1)


def test_comments_count_where_they_are_the_real_change():
    def noted(note):
        return BEFORE.replace("+ 1", f"+ 1  # {note}")

    result = judged(BEFORE, noted("never below 1"), noted("never below one"))
    assert score(BEFORE, noted("fixed"), noted("never below one")) < 0.3 < result.score < 1
    assert "only to comments" in result.feedback


@pytest.mark.parametrize("lines", [1, 10, 300])
def test_one_wrong_token_costs_a_fifth_and_a_right_half_earns(lines):
    def file(terms):
        body = "".join(f"    total = total {sign} x[{n}]\n" for n, sign in enumerate(terms))
        return f"def f(x, total):\n{body}    return total\n"

    real = "+" * 2 * lines
    flipped, half = (score(file(""), file(x), file(real)) for x in (f"-{real[1:]}", real[:lines]))
    assert 0.35 < half < flipped < 0.8


@pytest.mark.parametrize("others", [0, 3000])
def test_the_right_value_on_the_wrong_line_earns_next_to_nothing(others):
    rest = "".join(f"C{n} = {n}\n" for n in range(others))
    before = f"BLOCK = 64\nnum_warps = 4\nnum_stages = 2\n{rest}"
    after = before.replace("stages = 2", "stages = 8")
    wrong_line, wrong_value = (
        score(before, before.replace(*edit), after)
        for edit in (("warps = 4", "warps = 8"), ("stages = 2", "stages = 3"))
    )
    assert wrong_line < wrong_value < 0.05


def test_the_right_guard_in_the_wrong_function_earns_next_to_nothing():
    guard = "    if not xs:\n        return 0\n"
    file = "def mean(xs):\n{}    return sum(xs) / len(xs)\n\n\ndef top(xs):\n{}    return max(xs)\n"
    assert score(file.format("", ""), file.format("", guard), file.format(guard, "")) < 0.05


def test_a_new_method_earns_anywhere_in_its_class():
    def file(*added):
        methods = [f"    def m{n}(self):\n        return {n}\n" for n in range(40)]
        for place in added:
            methods.insert(place, "    def __iter__(self):\n        yield from self.pages\n")
        return f"class A:\n{''.join(methods[:30])}class B:\n{''.join(methods[30:])}"

    assert score(file(), file(35), file(1)) < 0.05 < 0.25 < score(file(), file(25), file(1))


def test_a_deletion_earns_where_it_is_the_real_change():
    after = BEFORE.replace(TOUCHED, "")
    assert score(BEFORE, BEFORE.replace("    z = y * 2\n", ""), after) > 0.35


def test_code_that_no_longer_parses_earns_a_tenth():
    half = "    y = abs(x) + 1\n    z = y * 2\n"
    broken = half.replace("    z", "     z")
    assert 0 < of_lines(broken) == of_lines(broken, "") <= of_lines(half) / 10


def test_a_name_that_nothing_defines_earns_a_tenth():
    known, unknown = (RIGHT.replace("abs", name) for name in ("round", "rounded"))
    assert of_lines(unknown) == pytest.approx(of_lines(known) / 10)


def test_a_half_may_use_what_only_the_other_half_defines():
    used = BEFORE.replace("x + 1", "math.fabs(x) + 1")
    assert score(BEFORE, used, f"import math\n{used}") > 0.4


def test_a_fix_that_is_nothing_like_the_real_one_ranks_above_one_that_cannot_run():
    before = f"{BEFORE}\n\ndef g(n):\n    return f(n, 2)\n"
    after = before.replace(TOUCHED, RIGHT)
    sound, broken = (before.replace("f(n, 2)", f"f(max({n}, 0), 2)") for n in "nm")
    assert score(before, broken, after) < score(before, sound, after) < NEXT_TO_NOTHING


def test_an_answer_need_not_parse_where_the_real_change_does_not():
    assert score(BEFORE, f"{AFTER}print 2\n", f"{AFTER}print 1\n") > 0.3


@pytest.mark.parametrize(
    ("path", "first_line", "cause"),
    [
        ("f.rb", "", "f.rb is in no language"),
        ("f.py", "print 1\n", "f.py does not parse as Python before the change"),
        ("", "print 1\n", "The file parses in no language"),
    ],
)
def test_a_file_that_is_not_read_as_code_is_compared_as_tokens(path, first_line, cause):
    half = BEFORE.replace("x + 1", "abs(x) + 1")
    result = judged(*(first_line + text for text in (BEFORE, half, AFTER)), path)
    assert 0.3 < result.score < 0.8
    assert cause in result.feedback and "compared as tokens" in result.feedback


def test_prose_counts_only_where_the_real_change_has_no_code():
    before = {"a.py": "x = 1\n", "README.md": "It is one.\n"}
    after = {"a.py": "x = 2\n", "README.md": "It is two, which is more than it was.\n"}
    code, prose = (f"{path}\n{block(before[path], after[path])}" for path in before)
    task = PatchTask(before_code=before, after_code=after)
    assert (task.judge(code).score, task.judge(prose).score) == (1, 0)
    only_prose = task.replace(after_code={"README.md": after["README.md"]})
    assert 0.3 < only_prose.judge(prose.replace("more", "less")).score < 0.8


def test_javascript_with_no_path_may_leave_out_its_semicolons():
    file = "function f() {{\n  const x = {}\n  return x;\n}}\n"
    assert score(file.format("1;"), file.format("2"), file.format("2;"), "") == 1


C_LIKE = "int {}(int x) {{\n  int y = x * 2;\n{}  return y;\n}}\n"
GUARD = "  if (x < 0) {\n    return 0;\n  }\n"
LANGUAGES = {
    "k.c": ("{}", C_LIKE, GUARD),
    "k.cpp": ("namespace n {{\n{}}}\n", C_LIKE, GUARD),
    "k.cu": ("{}", f"__device__ {C_LIKE}", GUARD),
    "K.java": ("class K {{\n{}}}\n", C_LIKE, GUARD),
    "k.js": ("{}", "function {}(x) {{\n  let y = x * 2\n{}  return y\n}}\n", GUARD),
    "k.go": (
        "package k\n{}",
        "func {}(x int) int {{\n\ty := x * 2\n{}\treturn y\n}}\n",
        "\tif x < 0 {\n\t\treturn 0\n\t}\n",
    ),
    "k.rs": (
        "{}",
        "fn {}(x: i32) -> i32 {{\n    let y = x * 2;\n{}    y\n}}\n",
        "    if x < 0 {\n        return 0;\n    }\n",
    ),
}


@pytest.mark.parametrize("path", LANGUAGES)
def test_each_language_is_read_as_code(path):
    around, function, guard = LANGUAGES[path]

    def earns(in_first, in_second=""):
        before, predicted, after = (
            around.format(function.format("first", a) + function.format("second", b))
            for a, b in (("", ""), (in_first, in_second), (guard, ""))
        )
        return score(before, predicted, after, path)

    assert earns(f"  // Negatives.\n{guard.replace('x < 0', 'x /* here */ <0')}\n") == 1
    assert earns(f"/*\n{guard}*/\n") == 0
    assert earns("", guard) < 0.05
    assert 0.4 < earns(guard.replace("<", ">")) < 0.8
    assert 0 < earns(guard.replace("}", "")) < 0.1
