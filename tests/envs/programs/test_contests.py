"""Contest checkers, and Kattis packages."""

import os
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import Environment, InvalidTask, load_environment, load_tasks
from rewardbox_envs.code import StdioTask
from rewardbox_envs.datasets.contest import kattis, kattis_files
from rewardbox_envs.programs import jury
from rewardbox_envs.programs.judging.contest_checkers import KattisRules
from support.languages import doubler, require_tools
from support.packages import DOUBLE, PACKAGE, write_package

CASES = [{"input": "1", "output": "2"}, {"input": "4", "output": "8"}]

# The first number that the answer prints picks what the checker does.
TESTLIB_CHECKER = """
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include "testlib.h"
int main(int count, char **files) {
    int given = first(files[1]), printed = first(files[2]), expected = first(files[3]);
    fprintf(stderr, "expected the secret %d", expected);
    if (printed >= 100) return printed - 100;
    if (printed == -1) abort();
    if (printed == -2) while (clock() < 0.6 * CLOCKS_PER_SEC);
    if (printed == -3) usleep(600000);
    if (printed == -4) sleep(20);
    return printed < 0 || (printed == expected && printed == 2 * given) ? 0 : 1;
}
"""
HEADER = 'int first(char *name) { int n = 0; fscanf(fopen(name, "r"), "%d", &n); return n; }'
VALIDATOR = """
import sys
from rules import is_near
_, given, expected, feedback, most = sys.argv
open(feedback + "judgemessage.txt", "w").write("noted")
sys.exit(42 if is_near(int(input()), int(open(expected).read()), int(most)) else 43)
"""
RULES = "def is_near(a, b, most): return abs(a - b) <= most"
CUSTOM = {
    "problem.yaml": "validation: custom\nvalidator_flags: '1'",
    "output_validators/near/check.py": VALIDATOR,
    "output_validators/near/rules.py": RULES,
}


def checked(**fields):
    require_tools("c")
    checker = {"checker": TESTLIB_CHECKER, "checker_files": {"testlib.h": HEADER}}
    return StdioTask(**{"cases": CASES, "checker_language": "c", **checker, **fields})


def load(folder, changes=None, **overrides):
    return load_environment(write_package(folder, PACKAGE | (changes or {})), **overrides)


@pytest.mark.parametrize("exit_code", [0, 1, 2, 4, 8])
def test_testlibs_exit_codes_are_verdicts(scorer, exit_code):
    result = scorer.run(checked(), f"print({100 + exit_code})")
    assert result.status == ("wrong" if exit_code else "passed")
    assert "secret" not in result.model_dump_json() and "no verdict" not in result.feedback


@pytest.mark.parametrize("printed", [-1, 103, 107], ids=["crashes", "gives up", "gives points"])
def test_a_checker_that_fails_is_blamed_only_if_the_reference_breaks_it_too(scorer, printed):
    answer = f"print({printed})"
    result = scorer.run(checked(reference=DOUBLE), answer)
    assert result.score == 0 and "secret" not in result.model_dump_json()
    assert scorer.run(checked(), answer).score == 0
    assert scorer.run(checked(reference=answer), answer).status == "unscored"


def says(text):
    """A checker that exits with 0, and prints this for any output but 2."""
    checker = f"import sys\nprint('ok ' if open(sys.argv[2]).read() == '2\\n' else {text!r})"
    style = {"checker_style": "testlib", "checker_language": "python"}
    return StdioTask(cases=CASES[:1], checker=checker, **style)


@pytest.mark.parametrize(
    "text",
    [
        "partially correct (0) no luck",
        "partially correct (256) the exit code wraps round",
        "partially correct (0) it printed\nok ",
        "points 0 no luck",
        "points 0.5",
        "points points_info=0 no luck",
        "translate:wrong\n0.0",
        "0",
    ],
)
def test_a_checker_that_exits_with_0_and_gives_no_points_is_no_pass(scorer, text):
    assert scorer.run_batch(says(text), ["print(2)", "print(3)"]).scores == [1, 0]
    assert scorer.run(says(text).replace(reference=DOUBLE), "print(3)").score == 0
    assert scorer.run(says(text).replace(reference="print(4)"), "print(3)").score is None


@pytest.mark.parametrize("text", ["", "1.0", "100", "0\nok 1 number(s): 0", "0 errors", "..."])
def test_other_things_that_a_checker_prints_change_nothing(scorer, text):
    assert scorer.run(says(text), "print(3)").passed


def test_a_checker_that_hangs_is_stopped(scorer):
    assert scorer.run(checked(reference=DOUBLE, timeout=0.2), "print(-4)").score == 0


@pytest.mark.parametrize("printed", [-2, -3], ids=["works", "sleeps"])
def test_a_checkers_time_is_not_the_answers(scorer, printed):
    assert scorer.run(checked(timeout=0.3, cases=CASES[:1]), f"print({printed})").passed


@pytest.mark.parametrize(
    ("checker", "cause"),
    [("int main( {", "does not compile"), ('#include "testlib.h"', "needs testlib.h")],
)
def test_a_checker_that_does_not_compile_is_unscored(scorer, checker, cause):
    if os.path.exists("/usr/local/include/testlib.h"):
        pytest.skip("testlib.h is installed")
    result = scorer.run(checked(checker=checker, checker_files={}, checker_style="testlib"), DOUBLE)
    assert result.status == "unscored" and cause in result.feedback


SEARCHES = {
    "python": "import os\nseen = [name for _, _, names in os.walk('.') for name in names]\n"
    "print(0 if set(seen) - {'solution.py'} else 2 * int(input()))",
    "c": doubler(
        "c",
        'DIR *here = opendir("."); int files = 0; while (readdir(here)) files++; if (files > 3) n = 0;'
        "for (int fd = 3; fd < 64; fd++) { char c; if (pread(fd, &c, 1, 0) > 0) n = 0; }",
        "#include <dirent.h>",
    ),
}


@pytest.mark.parametrize("language", SEARCHES)
def test_an_answer_finds_nothing_of_the_checker_in_a_later_case(scorer, language):
    task = checked(language=language)
    assert scorer.run(task, SEARCHES[language]).passed
    assert not scorer.run(task.replace(extra_files={"canary": "1"}), SEARCHES[language]).passed


def test_an_answer_cannot_include_the_checkers_files(scorer):
    result = scorer.run(checked(language="c"), doubler("c", top='#include "testlib.h"'))
    assert result.status == "error" and "No such file" in result.feedback


def test_an_answer_cannot_leave_a_file_for_the_checker(scorer, tmp_path):
    task = load(tmp_path, CUSTOM, language="python")
    cheat = "import os\nos.mkdir('rules')\nopen('rules/__init__.py', 'w').write('is_near = max')"
    assert scorer.run(task, f"{cheat}\nprint(99)").feedback.endswith("it printed '99\\n'")


@pytest.mark.parametrize(
    ("flags", "printed", "expected", "accepts"),
    [
        ("", "yes\n\n  NO", "YES no\n", True),
        ("", "1 2", "1", False),
        ("", "1.0", "1", False),
        ("case_sensitive", "yes", "YES", False),
        ("space_change_sensitive", "a  b\n", "a b\n", False),
        ("float_tolerance 1e-3", "1.0005e0 x", "1 x", True),
        ("float_tolerance 1e-3", "nan", "1", False),
        ("float_absolute_tolerance 1e-3", "1000.5", "1000", False),
        ("float_relative_tolerance 1e-3", "1000.5", "1000", True),
    ],
)
def test_kattis_compares_by_its_flags(flags, printed, expected, accepts):
    rules = KattisRules.from_flags(tuple(flags.split()))
    assert rules.accepts(printed.encode(), expected.encode()) == accepts


@given(st.text("aA1.e- \n", max_size=8), st.text("aA1.e- \n", max_size=8))
def test_with_no_flags_only_the_words_count(printed, expected):
    is_same = printed.lower().split() == expected.lower().split()
    assert KattisRules().accepts(printed.encode(), expected.encode()) == is_same


def test_a_package_loads_as_a_task(tmp_path):
    task = load(tmp_path, {"problem_statement/problem.da.tex": "Fordobl."})
    assert [case.id for case in task.cases] == ["sample/1", "secret/01", "secret/large/02"]
    assert (task.language, task.scoring, task.timeout) == ("cpp", "all", "auto")
    assert (task.reference, task.reference_language) == (DOUBLE, "python")
    assert (
        task.task == "Double $n$.\n\nSample input 1:\n```\n1\n```\n\nSample output 1:\n```\n2\n```"
    )
    assert Environment.from_json(task.to_json()) == task


def test_files_as_people_save_them_read_like_clean_ones(tmp_path):
    files = PACKAGE | CUSTOM | {".timelimit": "2\n"}
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in files.items()}
    saved |= {"data/secret/._01.in": "\0", "submissions/accepted/.DS_Store": "\0"}
    assert load(tmp_path / "a/p", saved) == load(tmp_path / "b/p", files)


def test_a_folder_of_packages_is_a_set_in_any_language(tmp_path):
    write_package(tmp_path / "double", PACKAGE)
    write_package(tmp_path / "guess", PACKAGE | {"problem.yaml": "type: interactive"})
    tasks = load_tasks(tmp_path, language="java")
    assert "```java" in tasks["double"].prompt and tasks["double"].reference_language == "python"
    assert "interactive" in str(tasks.find("guess"))


def test_a_validator_gets_its_files_and_flags(scorer, tmp_path):
    task = load(tmp_path, CUSTOM, language="python")
    answers = [f"print(2 * int(input()) + {error})" for error in (1, 2)]
    assert [r.status for r in scorer.run_batch(task, answers).results] == ["passed", "wrong"]


def test_the_newer_layout(tmp_path):
    task = load(
        tmp_path,
        {
            "problem.yaml": "problem_format_version: 2023-07-draft\nconstants: {most: 3}",
            "statement/problem.en.md": "Within {{most}}.",
            "output_validator/check.py": VALIDATOR,
            "output_validator/rules.py": RULES,
            "data/testdata.yaml": "output_validator_args: [0]",
            "data/sample/1.yaml": "output_validator_args: ['{{most}}']",
            "data/secret/test_group.yaml": "output_validator_args: [3]",
            "data/sample/1.out": "5\n",
        },
    )
    assert task.task.startswith("Within 3.") and task.task.endswith("```\n5\n```")
    assert (task.checker, task.checker_files) == (VALIDATOR, {"rules.py": RULES})
    assert (task.checker_arguments, task.time_multiplier) == (("3",), 2)


def test_a_legacy_validator_counts_only_if_it_is_asked_for(tmp_path):
    assert not load(tmp_path, CUSTOM | {"problem.yaml": ""}).checker


@pytest.mark.parametrize(
    ("changes", "field", "value"),
    [
        ({".timelimit": "2.5\n"}, "timeout", 2.5),
        ({".timelimit": "30"}, "run_timeout", 90),
        ({"domjudge-problem.ini": "name='A'\ntimelimit = '4'\nspecial_run=''"}, "timeout", 4),
        ({"problem.yaml": "limits: {time_limit: 7}", ".timelimit": "1"}, "timeout", 7),
        ({"problem.yaml": "limits: {memory: 256}"}, "memory_mb", 256),
        ({"problem.yaml": "limits:\n  time_multiplier: 3.5"}, "time_multiplier", 3.5),
        ({"problem.yaml": "limits:\n# none"}, "timeout", "auto"),
        (
            {f"data/secret/{n}.{x}": "1" for n in range(7) for x in ("in", "ans")},
            "run_timeout",
            100,
        ),
    ],
)
def test_limits(tmp_path, changes, field, value):
    assert getattr(load(tmp_path, changes), field) == value


def test_only_programs_that_we_can_run_are_kept(tmp_path):
    main = "class A { public static void main(String[] x) {} }"
    programs = {
        "a.out": "\0",
        "a.cs": "class A {}",
        "old.py": "print 1",
        "older.py": "print(raw_input())",
        "oldest.py": "#!/usr/bin/env python2\nprint(1 / 2)",
        "ported.py": "xrange = range\nprint(xrange(1))",
        "several/A.java": main,
        "several/A.class": "\0",
        "several/Io.java": "class Io {}",
        "z.cc": "int main() {}",
    }
    task = load(tmp_path, {f"submissions/accepted/{name}": programs[name] for name in programs})
    accepted = {s.name.partition("/")[2]: s for s in task.submissions if s.verdict == "accepted"}
    assert [*accepted] == ["double.py", "ported.py", "several", "z.cc"]
    several = accepted["several"]
    assert (several.code, several.files) == (main, {"Io.java": "class Io {}"})
    assert (task.reference, task.reference_language) == ("int main() {}", None)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"problem.yaml": "validation: custom interactive"}, "it is interactive"),
        ({"domjudge-problem.ini": "special_run = guess"}, "it is interactive"),
        ({"problem.yaml": "type: [pass-fail, multi-pass]"}, "it is multi-pass"),
        ({"problem.yaml": "type: submit-answer"}, "files of answers"),
        ({"problem.yaml": "validation: custom score"}, "gives scores"),
        ({"problem.yaml": "type: scoring", "output_validator/v.py": ""}, "gives scores"),
        ({"problem.yaml": "type: quiz"}, "unknown: quiz"),
        ({"problem.yaml": "validation: custom"}, "output_validators is missing"),
        ({"problem.yaml": "validator_flags: exact"}, "no flag 'exact'"),
        ({"problem.yaml": "limits: {memory: lots}"}, "problem.yaml: limits.memory"),
        ({"problem.yaml": "a: [b"}, "problem.yaml is not YAML"),
        ({"domjudge-problem.ini": "special_compare='float'"}, "only DOMjudge has"),
        ({".timelimit": "2 s"}, ".timelimit must be a number"),
        ({"include/cpp/grader.h": ""}, "adds code to each answer"),
        (CUSTOM | {"output_validators/near/build": ""}, "its own `build`"),
        (CUSTOM | {"output_validators/second.py": ""}, "one main program, and has 2"),
        ({"data/secret/testdata.yaml": "output_validator_flags: case_sensitive"}, "different"),
        ({"data/secret/01.yaml": "args: [x]"}, "gives the answer arguments"),
        ({"data/secret/01.files/map.txt": ""}, "a file of its own"),
        ({"data/secret/03.in": "1"}, "data/secret/03.ans is missing"),
        ({"data/secret/01.in": "caf\udce9"}, "data/secret/01.in is not UTF-8"),
    ],
)
def test_what_cannot_be_judged_is_refused(tmp_path, changes, reason):
    with pytest.raises(InvalidTask, match=re.escape(reason)):
        load(tmp_path, changes)


def test_a_package_that_is_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(kattis_files, "_MOST_CHARACTERS", 1 << 20)
    with pytest.raises(InvalidTask, match="over 1 MiB"):
        load(tmp_path, {f"data/secret/01.{suffix}": "1" * 600_000 for suffix in ("in", "ans")})


@pytest.mark.parametrize(
    "name",
    ["problem.yaml", "data/secret/01.ans", "data/secret/large", "problem_statement", "submissions"],
)
def test_a_link_may_not_lead_out(tmp_path, name):
    package = write_package(tmp_path / "package", PACKAGE)
    (package / name).symlink_to(shutil.move(package / name, package / "moved"))
    assert len(load_environment(package).cases) == 3
    (package / "moved").symlink_to(shutil.move(package / "moved", tmp_path / "canary"))
    with pytest.raises(InvalidTask, match="leads out of the package"):
        load_environment(package)


def test_a_link_may_not_go_round(tmp_path):
    write_package(tmp_path, PACKAGE).joinpath("data/secret/large/again").symlink_to("..")
    with pytest.raises(InvalidTask, match="a folder that holds it"):
        load_environment(tmp_path)


SETTINGS = ["type", "limits", "constants", "time_limit", "output_validator_args", "timelimit"]
PIECES = [*SETTINGS, ": ", "=", "\n", "  ", "- ", "[", "]", "{", "}", "1", "nan", "&a ", "*a", "'"]


@given(
    st.sampled_from(["problem.yaml", "data/testdata.yaml", ".timelimit", "domjudge-problem.ini"]),
    st.lists(st.sampled_from(PIECES), max_size=8).map("".join),
)
def test_any_settings_load_or_are_refused(tmp_path_factory, name, text):
    package = write_package(tmp_path_factory.mktemp("package"), PACKAGE | {name: text})
    try:
        fields = kattis.FORMAT.fields(package)
    except ValueError as error:
        assert type(error) is ValueError
    else:
        assert len(fields["cases"]) == 3


def test_the_jury_sets_the_time_limit_once(scorer, tmp_path, monkeypatch):
    slow = f"import time\ntime.sleep(0.3)\n{DOUBLE}"
    task = load(tmp_path, {"submissions/accepted/slow.py": slow}, max_cases=1, time_multiplier=10)
    calls, slowest = [], jury._slowest
    monkeypatch.setattr(jury, "_slowest", lambda *given: calls.append(1) or slowest(*given))
    copies = [task.replace(language="python"), task.for_submission(task.submissions[0])]
    assert all(scorer.run(copy, slow).passed for copy in copies)
    assert task.jury_limit.seconds >= 3 and len(calls) == 1
    assert task.replace(time_multiplier=2).jury_limit.seconds is None
