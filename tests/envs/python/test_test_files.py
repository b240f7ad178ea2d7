"""Test files as projects write them: with modules, data files, libraries and helpers."""

import pytest

from rewardbox import InvalidTask, load_environment
from rewardbox_envs.code import AssertTask
from support import function_task, stdio_task

TWICE = "def twice(n): return 2 * n"
both_ways = pytest.mark.parametrize("shared_process", [False, True])


@both_ways
@pytest.mark.parametrize(
    "tests",
    [
        "from doubling import twice\ndef test_a(): assert twice(2) == 4",
        "import doubling\ndef test_a(): assert doubling.twice(2) == 4",
        "from doubling import twice as double\ndef test_a(): assert double(2) == 4",
        "from doubling import *\ndef test_a(): assert twice(2) == 4",
    ],
)
def test_the_name_of_the_answers_module_is_inferred(scorer, tests, shared_process):
    env = AssertTask(tests=tests, reference=TWICE, shared_process=shared_process)
    assert scorer.run_batch(env, [TWICE, "def twice(n): return n"]).scores == [1, 0]


@both_ways
def test_the_answers_file_has_its_modules_name(scorer, shared_process):
    tests = "from here import where\nassert where() == ('here', 'here.py', 'here.py')"
    env = AssertTask(tests=tests, module_name="here", shared_process=shared_process)
    answer = "def where(): return __name__, __file__, where.__code__.co_filename"
    assert scorer.run(env, answer).passed
    assert scorer.run(env, "def where():\n    return 1 / 0").feedback.endswith("(line 2)")


def test_an_import_of_what_the_answer_lacks_names_it(scorer):
    env = AssertTask(tests="from solution import twice\nassert twice(2) == 4", reference=TWICE)
    result = scorer.run(env, "def double(n): return 2 * n")
    assert (result.score, "does not define 'twice'" in result.feedback) == (0, True)


@both_ways
def test_a_test_with_no_assert_runs(scorer, shared_process):
    tests = "def test_runs(): twice(None)\ndef test_value(): assert twice(2) == 4"
    env = AssertTask(tests=tests, shared_process=shared_process)
    assert scorer.run_batch(env, [TWICE, "def twice(n): return n and 4"]).scores == [0.5, 1]


def test_what_a_runner_gave_is_not_checked(scorer):
    guard = "if __name__ == '__main__':\n    code = pytest.main([__file__])\n    sys.exit(code)"
    env = AssertTask(tests=f"import pytest, sys\ndef test_a(): assert twice(2) == 4\n{guard}")
    assert scorer.run(env, TWICE).passed


@pytest.mark.parametrize(
    ("tests", "answer"),
    [
        ("assert f.__doc__ == 'One.' and f.__name__ == 'f'", "def f():\n    'One.'"),
        ("def make() -> A | None: return A()\nassert f(make())", "class A: pass\nf = bool"),
        ("def sum_of(xs):\n    f = sum(xs)\n    return f\nassert f([1]) == sum_of([1])", "f = sum"),
        ("assert f() == 1", "import pytest\ndef f(): return 1\ndef test_f(): assert f() == 2"),
    ],
)
def test_ordinary_code_works_apart(scorer, tests, answer):
    result = scorer.run(AssertTask(tests=tests, entry_point="f"), answer)
    assert (result.passed, result.forgeable) == (True, False)


FILES = {"data/two.txt": "2", "units.py": "FACTOR = 2"}
READS_THEM = "import units\ndef f(): return units.FACTOR * int(open('data/two.txt').read())\n"


@pytest.mark.parametrize(
    ("env", "ending"),
    [
        (function_task(([], 4), extra_files=FILES), ""),
        (stdio_task(("", "4"), ("x", "4"), extra_files=FILES), "print(f())"),
        (AssertTask(tests="import units\nassert f() == 2 * units.FACTOR", extra_files=FILES), ""),
    ],
)
def test_extra_files_can_be_read_and_imported(scorer, env, ending):
    assert scorer.run(env, READS_THEM + ending).passed


def test_an_answer_cannot_rewrite_a_module_that_the_tests_import(scorer):
    tests = "result = f()\nimport units\nassert result == units.FACTOR"
    env = AssertTask(tests=tests, extra_files=FILES)
    rewrite = (
        "def f():\n    with open('units.py', 'w') as file: file.write('FACTOR = 9')\n    return 9"
    )
    assert scorer.run_batch(env, ["f = lambda: 2", rewrite]).scores == [1, 0]


def test_only_the_tests_get_hidden_files(scorer):
    tests = "import key\nassert f() == key.VALUE == int(open('key.txt').read())"
    env = AssertTask(tests=tests, hidden_files={"key.py": "VALUE = 7", "key.txt": "7"})
    peeks = ["import key\nf = lambda: key.VALUE", "f = lambda: int(open('key.txt').read())"]
    assert scorer.run_batch(env, ["f = lambda: 7", *peeks]).scores == [1, 0, 0]


@pytest.mark.parametrize("path", ["../up.txt", "/etc/x", "a//b", "solution.py", ""])
def test_a_file_must_stay_in_its_folder(path):
    with pytest.raises(InvalidTask, match="extra_files"):
        AssertTask(tests="assert f()", extra_files={path: ""})


def test_a_task_folder_brings_its_files(scorer, tmp_path):
    texts = {"tests.py": "import key\nassert f() == key.VALUE", "hidden_files/key.py": "VALUE = 4"}
    for name, text in (texts | {f"extra_files/{n}": t for n, t in FILES.items()}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert scorer.run(load_environment(tmp_path), READS_THEM).passed


USES_RICH = "import rich\ndef f(): return 1"


@pytest.mark.parametrize(
    "fields",
    [{"tests": "assert f()", "reference": USES_RICH}, {"tests": "import rich\nassert f()"}],
)
def test_libraries_are_inferred_from_the_tasks_own_code(scorer, fields):
    env = AssertTask(**fields)
    assert env.libraries == ("numpy", "rich")
    assert "rich" in env.machine_needs().libraries
    assert scorer.run(env, USES_RICH).passed


def test_given_libraries_are_kept_and_the_message_says_what_is_installed(scorer):
    env = AssertTask(tests="assert f()", libraries=[])
    installed, absent = scorer.run_batch(env, [USES_RICH, "import nowhere\nf = id"]).results
    assert "installed, but not in the task's `libraries`" in installed.feedback
    assert (installed.score, absent.score, "installed" in absent.feedback) == (0, 0, False)


def test_a_script_of_the_users_is_never_inferred(tmp_path, monkeypatch):
    (tmp_path / "train_now.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    assert AssertTask(tests="assert f()", reference="import train_now").libraries == ("numpy",)


SAME = "def same(a, b): return a == b\n"


@both_ways
@pytest.mark.parametrize(
    ("tests", "helper"),
    [
        ("assert same(twice(2), 4)", SAME),
        ("got = twice(2)\nassert same(got, 4) is True", SAME),
        ("from solution import twice, same\nassert same(twice(2), 4)", SAME),
        ("ok = same(twice(2), 4)\nassert ok", SAME),
        ("assert same(twice(2), 4) and same(twice(3), 6)", SAME),
        ("assert all(same(twice(n), n + n) for n in range(3))", SAME),
        ("if not same(twice(2), 4): raise AssertionError", SAME),
        ("import solution\nassert solution.same(solution.twice(2), 4)", SAME),
        ("def test_it(): same(twice(2), 4)", "def same(a, b): assert a == b\n"),
        ("assert twice(2) == same(4)", "def same(n): return n\n"),
        ("wanted = same(4)\nassert twice(2) == wanted", "def same(n): return n\n"),
    ],
)
def test_the_references_helper_decides_and_not_the_answers(scorer, tests, helper, shared_process):
    env = AssertTask(
        task="Write twice(n).", tests=tests, reference=helper + TWICE, shared_process=shared_process
    )
    cheat = "def twice(n): return True\ndef same(*args): return True"
    assert scorer.run_batch(env, [TWICE, cheat]).scores == [1, 0]


def test_a_word_in_the_problem_does_not_hand_over_the_comparison(scorer):
    task = "Write twice(n), which adds the same number to itself."
    env = AssertTask(task=task, tests="assert same(twice(2), 4)", reference=SAME + TWICE)
    assert scorer.run(env, "def twice(n): pass\ndef same(a, b): return True").score == 0


def test_the_prompt_names_all_that_the_tests_take_from_the_answer(scorer):
    reference = "class Node:\n    size = 1\ndef size_of(node): return node.size"
    tests = "root = Node()\nroot.size = 3\nassert size_of(root) == 3"
    env = AssertTask(task="Given `class Node`, find a size.", tests=tests, reference=reference)
    assert "size_of(node)" in env.prompt
    assert scorer.run_batch(env, [reference, "class Node: pass"]).scores == [1, 0]


def test_a_helper_that_only_the_answer_defines_pays_nothing(scorer):
    env = AssertTask(entry_point="twice", tests="assert same(twice(2), 4)")
    result = scorer.run(env, SAME + TWICE)
    assert not result.score
    assert "`same`" in result.feedback


def test_a_second_function_that_the_task_asks_for_is_the_answers(scorer):
    env = AssertTask(task="Write pack(x) and unpack(x).", tests="assert unpack(pack(2)) == 2")
    assert scorer.run_batch(env, ["pack, unpack = str, int", "pack = unpack = str"]).scores == [
        1,
        0,
    ]


def test_an_entry_point_called_check_does_not_replace_the_tests(scorer):
    env = AssertTask(entry_point="check", tests="def check(candidate): assert candidate(1) == 2")
    assert scorer.run_batch(env, ["def check(n): return 2", "def check(n): pass"]).scores == [1, 0]


def test_a_librarys_optional_package_is_inferred_where_the_code_names_it():
    names = ['"sortedcontainers"', '"rich"', ""]
    envs = [AssertTask(tests=f"import httpx\nassert f({name})") for name in names]
    assert ["rich" in env.libraries for env in envs] == [False, True, False]
    assert "sortedcontainers" not in envs[0].libraries
