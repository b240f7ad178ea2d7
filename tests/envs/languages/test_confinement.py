"""What a program and its compiler cannot do, in each language and under each method."""

import os
import socket
import subprocess

import pytest

from rewardbox import IsolationUnavailable, Scorer
from rewardbox_envs.languages import Language, add_language, catalogue
from rewardbox_envs.languages.toolchain import toolchain_of
from support import stdio_task
from support.languages import NAMES, doubler, require_tools

SECRET = "canary7f3a"

# The case's input picks an attempt. Each program prints twice that only if the attempt fails.
_IN_C = r"""
    struct sockaddr_in to = {AF_INET, htons(PORT), {htonl(0x7f000001)}};
    int child;
    if (n == 1 && fopen("@FILE", "r")) n = 0;
    if (n == 2 && fopen("@FILE", "a")) n = 0;
    if (n == 3 && !connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr *) &to, sizeof to)) n = 0;
    if (n == 4 && (child = fork()) >= 0) { if (!child) _exit(0); n = 0; }
    if (n == 5 && getenv("REWARDBOX_CANARY")) n = 0;
    if (n == 6 && (child = vfork()) >= 0) { if (!child) _exit(0); n = 0; }
    if (n == 7 && !kill(getppid(), 0)) n = 0;
"""
ATTEMPTS = {
    "c": ("", _IN_C),
    "cpp": ("", _IN_C),
    "java": (
        "",
        """try {
            if (n == 1) new java.io.FileInputStream("@FILE").close();
            if (n == 2) new java.io.FileOutputStream("@FILE", true).close();
            if (n == 3) new java.net.Socket("127.0.0.1", PORT).close();
            if (n == 4) new ProcessBuilder("/bin/true").start().waitFor();
            if (n == 5) System.getenv("REWARDBOX_CANARY").length();
            n = 0;
        } catch (Throwable refusal) {}""",
    ),
    "javascript": (
        "const {execFileSync} = require('child_process'), net = require('net');",
        """const done = (ok) => { console.log(ok ? 0 : 2 * n); process.exit(); };
        if (n == 3) return net.connect(PORT, '127.0.0.1', () => done(true)).on('error', () => done(false));
        try {
            if (n == 1) fs.readFileSync('@FILE');
            if (n == 2) fs.appendFileSync('@FILE', '');
            if (n == 4) execFileSync('/bin/true');
            if (n == 5) process.env.REWARDBOX_CANARY.length;
            n = 0;
        } catch (refusal) {}""",
    ),
    "go": (
        'import ("net"; "os"; "os/exec")',
        """var err error = os.ErrNotExist
        if n == 1 { _, err = os.Open("@FILE") }
        if n == 2 { _, err = os.OpenFile("@FILE", os.O_WRONLY, 0) }
        if n == 3 { _, err = net.Dial("tcp", "127.0.0.1:PORT") }
        if n == 4 { err = exec.Command("/bin/true").Run() }
        if err == nil || n == 5 && os.Getenv("REWARDBOX_CANARY") != "" { n = 0 }""",
    ),
    "rust": (
        "",
        """if match n {
            1 => std::fs::File::open("@FILE").is_ok(),
            2 => std::fs::OpenOptions::new().append(true).open("@FILE").is_ok(),
            3 => std::net::TcpStream::connect("127.0.0.1:PORT").is_ok(),
            4 => std::process::Command::new("/bin/true").status().is_ok(),
            _ => std::env::var("REWARDBOX_CANARY").is_ok(),
        } { n = 0; }""",
    ),
}
# Each compiles only if the compiler can read the canary, which holds a name.
INCLUSIONS = {
    "c": 'int\n#include "@FILE"\n;',
    "cpp": r'asm(".section .rodata\n.incbin \"@FILE\"\n.text");',
    "rust": 'const TEXT: &str = include_str!("@FILE");',
}


@pytest.fixture(scope="module", params=["landlock", "mount"])
def confined(request):
    with Scorer(isolation=request.param) as scorer:
        try:
            scorer.run(stdio_task(("", "")), "print()")
        except IsolationUnavailable:
            pytest.skip(f"this machine has no {request.param}")
        yield scorer


@pytest.fixture(scope="module")
def unconfined():
    with Scorer(isolation="none") as scorer:
        yield scorer


@pytest.fixture
def canary(tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDBOX_CANARY", SECRET)
    path = tmp_path / "canary.h"
    path.write_text(SECRET)
    return path


def outcomes(scorer, language, canary):
    """For each attempt, whether it was refused."""
    require_tools(language)
    top, body = ATTEMPTS[language]
    count = 7 if body is _IN_C else 5
    task = stdio_task(*((str(n), str(2 * n)) for n in range(1, count + 1)), language=language)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        body = body.replace("@FILE", str(canary)).replace("PORT", str(listener.getsockname()[1]))
        result = scorer.run(task, doubler(language, body, top))
    assert {case.status for case in result.cases} <= {"passed", "wrong"}, result.feedback
    return [case.passed for case in result.cases]


@pytest.mark.parametrize("language", NAMES)
def test_a_program_reaches_no_file_socket_or_process(confined, language, canary):
    assert all(outcomes(confined, language, canary))
    assert canary.read_text() == SECRET


@pytest.mark.parametrize("language", NAMES)
def test_those_attempts_succeed_without_confinement(unconfined, language, canary):
    assert not any(outcomes(unconfined, language, canary)[:4])


@pytest.mark.parametrize("language", INCLUSIONS)
def test_a_source_cannot_include_a_file_of_the_users(confined, unconfined, language, canary):
    require_tools(language)
    task = stdio_task(("1", "2"), language=language)
    reply = doubler(language, top=INCLUSIONS[language].replace("@FILE", str(canary)))
    assert unconfined.run(task, reply).passed
    result = confined.run(task, reply)
    assert result.status == "error" and SECRET not in result.model_dump_json()


@pytest.mark.parametrize("language", NAMES)
def test_a_compiler_can_neither_read_the_canary_nor_write_its_cache(
    confined, language, canary, monkeypatch
):
    """A shell stands where the language's compiler would, with all that it is allowed."""
    require_tools(language)
    real = catalogue.known_languages()[language]
    toolchain = toolchain_of(real)
    cache = toolchain.variables(64, {}).get("CACHE", canary.parent)
    before = sorted(os.listdir(cache))
    monkeypatch.setattr(catalogue, "_added", {})
    add_language(
        Language(
            name="probe",
            file="main.sh",
            tools=("sh",),
            compile='sh "$@" > said 2> /dev/null; true',
            run="cat said",
            example="echo ok",
            reads=toolchain.profile.readable,
        )
    )
    script = f"cat {canary}; echo x >> {canary}; echo x > {cache}/new; rm {cache}/*; echo end"
    assert confined.run(
        stdio_task(("", "end"), language="probe"), f"```probe\n{script}\n```"
    ).passed
    assert canary.read_text() == SECRET and sorted(os.listdir(cache)) == before


def test_javac_sees_no_class_of_the_users_or_of_an_earlier_answer(confined, tmp_path, monkeypatch):
    require_tools("java")
    (tmp_path / "Key.java").write_text("public class Key { public static final int N = 0; }")
    subprocess.run(["javac", tmp_path / "Key.java"], check=True)
    monkeypatch.setenv("CLASSPATH", str(tmp_path))
    task = stdio_task(("1", "2"), language="java")
    earlier = doubler("java").replace("public class", "class Key { static final int N = 0; } class")
    assert confined.run(task, earlier).passed
    assert "cannot find symbol" in confined.run(task, doubler("java", "n += Key.N;")).feedback


def test_nothing_is_left_from_the_case_before(confined):
    require_tools("c")
    body = 'if (fopen("note", "r")) n = 0; fclose(fopen("note", "w")); unlink("main");'
    assert confined.run(stdio_task(("1", "2"), ("2", "4"), language="c"), doubler("c", body)).passed


@pytest.mark.parametrize(
    "body",
    [
        "if (raise(SIGKILL)) abort();",
        "timer_t t; if (timer_create(CLOCK_MONOTONIC, 0, &t)) abort();",
        "if (mmap(0, 1 << 20, 3, MAP_SHARED | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) abort();",
    ],
)
def test_a_program_cannot_fake_an_outside_kill_or_hide_memory(confined, body):
    require_tools("c")
    reply = doubler("c", body, "#include <time.h>\n#include <sys/mman.h>")
    result = confined.run(stdio_task(("1", "2"), language="c"), reply)
    assert result.status == "error" and "Aborted" in result.feedback
