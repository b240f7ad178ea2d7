"""Programs in other languages get the verdicts, limits and options that Python's get."""

import contextlib
import os
import re
import shutil
import signal
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from rewardbox import Environment, InvalidTask, MachineUnfit, SandboxError, Scorer
from rewardbox.sandbox import Sandbox
from rewardbox_envs.languages import Language, add_language, building, catalogue
from rewardbox_envs.languages.builtin import CPP, C
from rewardbox_envs.languages.toolchain import Toolchain, toolchain_of
from support import ROOT, descendants, stdio_task, wait_until
from support.languages import NAMES, doubler, require_tools

# The input picks what the program does: 1 is right, 2 is wrong, 3 crashes, 4 recurses a million
# deep, 5 uses 100 MiB, 6 uses over 600 MiB, and 7 loops.
_IN_C = (
    "int go(int d) { volatile int pad[8] = {1}; return d ? go(d - 1) + pad[0] : 0; }",
    """if (n == 2) n = 0;
    if (n == 3) abort();
    if (n == 4) n += go(1000000) - 1000000;
    if (n == 5 || n == 6) {
        long size = (n == 5 ? 100 : 700) << 20;
        volatile char *bytes = (char *) malloc(size);
        for (long i = 0; i < size; i += 4096) bytes[i] = 1;
    }
    for (volatile long m = n; m == 7;);""",
)
BEHAVIOURS = {
    "c": _IN_C,
    "cpp": _IN_C,
    "java": (
        "static int go(int d) { return d == 0 ? 0 : go(d - 1) + 1; }",
        """if (n == 2) n = 0;
        if (n == 3) throw new IllegalStateException("three");
        if (n == 4) n += go(1000000) - 1000000;
        if (n == 5 || n == 6) Arrays.fill(new byte[(n == 5 ? 100 : 700) << 20], (byte) 1);
        while (n == 7);""",
    ),
    "javascript": (
        "const go = (d) => d ? go(d - 1) + 1 : 0;",
        """if (n == 2) n = 0;
        if (n == 3) throw new Error('three');
        if (n == 4) n += go(1000000) - 1000000;
        if (n == 5 || n == 6) new Uint8Array((n == 5 ? 100 : 700) << 20).fill(1);
        while (n == 7);""",
    ),
    "go": (
        "func down(d int) int { if d == 0 { return 0 }; return down(d-1) + 1 }\nvar kept []byte",
        """if n == 2 { n = 0 }
        if n == 3 { panic("three") }
        if n == 4 { n += down(1000000) - 1000000 }
        if n == 5 { kept = make([]byte, 100<<20) }
        if n == 6 { kept = make([]byte, 700<<20) }
        for i := 0; i < len(kept); i += 4096 { kept[i] = 1 }
        for n == 7 {}""",
    ),
    "rust": (
        "fn see<T: Copy>(x: &T) -> T { unsafe { std::ptr::read_volatile(x) } }\n"
        "fn go(d: i64) -> i64 { if d == 0 { 0 } else { let below = go(d - 1); see(&below) + 1 } }",
        """if n == 2 { n = 0; }
        if n == 3 { panic!("three"); }
        if n == 4 { n += go(1000000) - 1000000; }
        if n == 5 || n == 6 { see(&vec![1u8; (if n == 5 { 100 } else { 700 }) << 20][n as usize]); }
        while see(&n) == 7 {}""",
    ),
}


def doubling(*inputs, **fields):
    require_tools(fields["language"])
    return stdio_task(*((str(n), str(2 * n)) for n in inputs), **fields)


@pytest.fixture
def own_languages(monkeypatch):
    monkeypatch.setattr(catalogue, "_added", {})


@pytest.mark.parametrize("language", NAMES)
def test_each_case_gets_its_own_verdict(scorer, language):
    top, body = BEHAVIOURS[language]
    reply = doubler(language, body, top)

    def statuses(*inputs, **limits):
        result = scorer.run(doubling(*inputs, language=language, memory_mb=256, **limits), reply)
        assert not result.forgeable
        return " ".join(case.status for case in result.cases)

    assert statuses(1, 2, 3, 4, 5, timeout=10) == "passed wrong error passed passed"
    assert statuses(1, 6, timeout=10) == "passed memory"
    assert statuses(1, 7, 1, timeout=0.3) == "passed timeout skipped"
    assert statuses(2, 1, scoring="all") == "wrong skipped"


@pytest.mark.parametrize("language", NAMES)
def test_a_mistake_is_an_error_that_names_it(scorer, language):
    result = scorer.run(doubling(1, language=language), doubler(language, "n = missing;"))
    assert (result.status, result.score) == ("error", 0) and "missing" in result.feedback
    assert "rewardbox-" not in result.feedback


@pytest.mark.parametrize(
    ("top", "cause"),
    [
        (
            "template <int N, int M> struct T { enum { v = T<N - 1, 2 * M % 1000003>::v + T<N - 1, (2 * M + 1) % 1000003>::v }; };\n"
            "template <int M> struct T<0, M> { enum { v = 0 }; }; int x = T<200, 1>::v;",
            "out of time",
        ),
        ("template <int N> struct T { enum { v = T<N + 1>::v }; }; int x = T<0>::v;", "depth"),
    ],
)
def test_a_source_that_overwhelms_the_compiler_is_an_error(scorer, top, cause):
    task = doubling(1, language="cpp", compile_timeout=1 if cause == "out of time" else 30)
    result = scorer.run(task, doubler("cpp", top=top))
    assert (result.status, result.score) == ("error", 0) and cause in result.feedback


def test_a_large_array_with_initial_values_fits(scorer):
    tree = "struct Node { long sum = 0, lazy = -1; } tree[5000005];"
    reply = doubler("cpp", "n += tree[1000 * n].lazy + 1;", tree)
    assert scorer.run(doubling(1, language="cpp", memory_mb=32), reply).passed


def test_a_program_may_hold_its_limit_and_no_more(scorer):
    body = "n <<= 20; volatile char *all = malloc(n); for (long i = 0; i < n; i += 4096) all[i] = 1; n >>= 20;"
    result = scorer.run(doubling(250, 258, language="c", memory_mb=256), doubler("c", body))
    assert [case.status for case in result.cases] == ["passed", "memory"]


def test_a_crash_in_a_thread_of_javas_is_an_error(scorer):
    body = 'new Thread(null, () -> x[2] = "", "", 1 << 26).start(); n = 0;'
    result = scorer.run(doubling(1, language="java"), doubler("java", body))
    assert result.status == "error" and "ArrayIndexOutOfBounds" in result.feedback


def test_javascript_may_be_a_module(scorer):
    reply = "```js\nimport fs from 'fs';\nconsole.log(2 * fs.readFileSync(0, 'utf8'));\n```"
    assert scorer.run(doubling(1, language="javascript"), reply).passed


def test_javac_recovers_from_a_source_that_ends_it(scorer):
    task = doubling(1, language="java")
    slow = "n += 0 * " + "+".join(["Objects.hash(List.of(1, 2.0))"] * 20_000) + ";"
    assert scorer.run(task.replace(compile_timeout=0.05), doubler("java", slow)).status == "error"
    assert scorer.run_batch(task, [doubler("java", f"int a{n};") for n in range(3)]).passed == 3


def test_endless_output_is_an_error(scorer):
    body = "static char lots[1 << 20]; for (int i = 0; i < 99; i++) fwrite(lots, 1, sizeof lots, stdout);"
    result = scorer.run(doubling(1, language="c"), doubler("c", body))
    assert result.status == "error" and "File size limit" in result.feedback


@pytest.mark.parametrize(
    "source",
    [
        "package a.b; public class Doubler { MAIN }",
        "class Helper { void main(int n) {} } class Solution { MAIN }",
        '/* public class Old {} */ public final class A { String s = "class B {"; static class In { MAIN } }',
        "interface Shape {} public class Big { Class<?> c = Big.class; } class Main { MAIN }",
    ],
)
def test_java_runs_whichever_class_has_main(scorer, source):
    main = "public static void main(String... x) { System.out.println(2); }"
    assert scorer.run(doubling(1, language="java"), source.replace("MAIN", main)).passed


def test_the_precompiled_header_is_used_only_where_the_source_starts_with_it(scorer):
    task = doubling(1, language="cpp")
    tell = "int main() { std::cout << (sizeof(std::vector<int>) == 24 ? 2 : 0); }"
    header = "#include <bits/stdc++.h>\n"
    assert scorer.run(task, header + tell).passed
    assert Path(toolchain_of(CPP).variables(64, {})["CACHE"], "all.h.gch").is_file()
    assert scorer.run(task, f"#define _GLIBCXX_DEBUG\n{header}{tell}").status == "wrong"
    assert scorer.run(task, doubler("cpp", top="int y1, count;")).passed


def test_a_source_is_compiled_once(scorer, monkeypatch):
    task, compiled, real = doubling(1, 2, language="c"), [], building._compile
    scorer.run(task, doubler("c"))
    monkeypatch.setattr(building, "_compile", lambda *a: compiled.append(a) or real(*a))
    tasks = [task.replace(name=str(number)) for number in range(6)]
    assert scorer.run_batch(tasks, [doubler("c", "/* once */")] * 6).passed == 6
    assert len(compiled) == 1


def descendants_called(name):
    found = []
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            found += [pid] if Path(f"/proc/{pid}/comm").read_text() == f"{name}\n" else []
    return found


def test_a_compiler_that_is_killed_from_outside_is_tried_again():
    task = doubling(1, language="cpp")
    killed = []

    def kill():
        os.kill(victim := wait_until(lambda: descendants_called("cc1plus"))[0], signal.SIGKILL)
        killed.append(victim)

    with Scorer(workers=1) as scorer:
        scorer.run(task, doubler("cpp"))
        (killer := threading.Thread(target=kill)).start()
        assert scorer.run(task, doubler("cpp", top="#include <regex>")).passed
        killer.join()
    assert killed


def test_a_cache_that_is_cleared_is_filled_again(scorer, own_languages):
    add_language(
        Language(
            name="greeter",
            file="main.sh",
            tools=("sh",),
            prepare="echo ok > greeting",
            compile='cat "$CACHE/greeting" > said',
            run="cat said",
            example="",
        )
    )
    task = stdio_task(("", "ok"), language="greeter")
    assert scorer.run(task, "first;").passed
    cache = toolchain_of(catalogue.known_languages()["greeter"]).variables(64, {})["CACHE"]
    shutil.rmtree(Path(cache).parent)
    assert scorer.run(task, "second;").passed
    [greeting] = Path(cache).parent.glob("ready/greeting")
    greeting.unlink()
    assert scorer.run(task, "third;").passed


def greeter(name, **steps):
    add_language(
        Language(
            name=name, file="main.sh", tools="sh", run="sh main.sh", example="echo ok", **steps
        )
    )
    return stdio_task(("", "ok"), language=name)


@pytest.mark.parametrize(
    ("step", "accident"),
    [
        ("prepare", "kill -9 $$"),
        ("prepare", "exit 1"),  # as a compiler's driver reports that a part of it was killed
        ("locate", "kill -9 $$"),
        ("locate", "sh -c 'kill -9 $$'; exit $?"),
    ],
)
def test_setting_a_language_up_is_tried_again(scorer, own_languages, tmp_path, step, accident):
    once = f"if [ ! -e {tmp_path}/met ]; then touch {tmp_path}/met; {accident}; fi; echo /usr"
    assert scorer.run(greeter(f"once{uuid.uuid4().hex}", **{step: once}), "echo ok;").passed
    assert (tmp_path / "met").exists()


def test_a_cache_that_cannot_be_filled_scores_nothing_and_rests(scorer, own_languages, tmp_path):
    task = greeter("unfilled", prepare=f"echo >> {tmp_path}/tries; sleep 0.5; echo Full; exit 1")
    for result in scorer.run_batch(task, [f"echo {n};" for n in range(8)]).results:
        assert result.score is None and "filling the cache" in result.feedback
        assert "Full" in result.feedback
    assert 3 <= len((tmp_path / "tries").read_text()) < 8


def test_a_shim_with_no_tool_behind_it_is_refused(scorer, own_languages):
    with pytest.raises(MachineUnfit, match="not found: No default"):
        scorer.run(greeter("shimmed", locate="echo No default >&2; exit 1"), "echo ok;")


@pytest.mark.parametrize(("name", "compiler"), [("cpp", "cc1plus"), ("go", "compile")])
def test_a_cache_whose_compiler_was_killed_is_not_kept(name, compiler, tmp_path, monkeypatch):
    require_tools(name)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with ThreadPoolExecutor(1) as thread:
        filling = thread.submit(Toolchain, catalogue.known_languages()[name])
        while not filling.done():
            for pid in descendants_called(compiler):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.02)
    with pytest.raises(SandboxError, match="filling the cache"):
        filling.result()
    assert not list(tmp_path.rglob("ready"))


def test_a_missing_toolchain_is_refused_with_its_package(scorer, own_languages):
    add_language(
        Language(
            name="cobol",
            file="a.cob",
            tools="no-cobc",
            install="apt install gnucobol",
            run="./a",
            example="",
        )
    )
    with pytest.raises(MachineUnfit, match=r"needs no-cobc.*apt install gnucobol"):
        scorer.run(stdio_task(("", ""), language="cobol"), "```cobol\nSTOP RUN.\n```")


def test_a_toolchain_that_fails_its_example_scores_nothing(scorer, own_languages):
    add_language(Language(name="broken", file="a.sh", tools="sh", run="sh a.sh", example="exit 3"))
    result = scorer.run(stdio_task(("", ""), language="broken"), "```broken\ntrue\n```")
    assert result.score is None and "cannot be scored here" in result.feedback


def test_an_unknown_language_is_an_invalid_task():
    with pytest.raises(InvalidTask, match=r"'rusty' is not a known language. Did you mean 'rust'"):
        stdio_task(("", ""), language="rusty")


def test_a_python_checker_and_the_tasks_files_work(scorer):
    task = doubling(
        1,
        2,
        language="c",
        checker="def check(given, expected, actual): return int(actual) > 4",
        extra_files={"step.h": "#define STEP 1", "data/step.txt": "0"},
    )
    body = 'n += STEP + fgetc(fopen("data/step.txt", "r")) - 48;'
    assert scorer.run(task, doubler("c", body, '#include "step.h"')).score == 0.5


def test_the_limit_scales_to_a_reference_in_another_language(scorer):
    reference = "import time\ntime.sleep(0.2)\nprint(2 * int(input()))"
    task = stdio_task(("1", "2"), reference=reference, timeout="auto").replace(language="C")
    require_tools("c")
    assert (task.language, task.reference_language) == ("c", "python")
    assert Environment.from_json(task.to_json()) == task
    assert scorer.run(task, doubler("c", "usleep(600000);")).passed
    assert "reference_language" not in task.replace(language="python").to_json()


def test_a_reference_that_is_too_slow_leaves_a_timeout_unscored(scorer):
    loops = C.example.replace('puts("ok");', "for (;;);")
    task = doubling(1, language="c", reference=loops, timeout=0.1)
    assert scorer.run(task, doubler("c", "sleep(9);")).score is None


def test_an_episode_shows_the_compilers_error(scorer):
    task = doubling(1, language="c")
    assert "Write a C program" in task.prompt and "```c code block" in task.prompt
    reply = doubler("c", "n = missing;")
    assert "undeclared" in task.explain(scorer.run(task, reply), task.extract(reply))


def test_languages_in_turn_keep_their_parents():
    sandbox = Sandbox()
    try:
        for language in NAMES:
            task = doubling(1, language=language)
            assert task.judge(task.extract(doubler(language, "/* in turn */")), sandbox).passed
        assert len(sandbox._slots) > 2 * len(NAMES) - 2
    finally:
        sandbox.close()


def test_the_manuals_language_scores(scorer, own_languages):
    record = re.search(r"^LUA = .*?^\)$", (ROOT / "docs/languages.md").read_text(), re.M | re.S)
    names = {"Language": Language}
    exec(record[0], names)
    add_language(names["LUA"])
    result = scorer.run(doubling(2, 3, language="lua"), "```lua\nprint(io.read('n') + 2)\n```")
    assert result.score == 0.5 and result.isolation != "none"
