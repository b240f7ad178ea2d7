"""Our own faults never cost an answer its score, are never kept, and cannot be staged."""

import contextlib
import os
import shutil
import signal
import sys
import tempfile
import threading
import time
import uuid
from dataclasses import replace
from itertools import product
from pathlib import Path
from subprocess import PIPE, Popen

import pytest

from rewardbox import Scorer
from rewardbox.sandbox import Control, Remembered
from rewardbox_envs.languages import add_language, building, caches, catalogue
from rewardbox_envs.languages.toolchain import toolchain_of
from support import PROGRAMS, children, descendants, run, stdio_task, wait_until
from support.languages import COPIED, NAMES, doubler, doubler_source, require_tools

STOPS = [signal.SIGTERM, signal.SIGINT, signal.SIGHUP]
STRANGER = 12345
DOUBLE = stdio_task(("1", "2"))
FINDS_CACHE = [sys.executable, PROGRAMS / "finds_cache.py"]
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give files away")


@pytest.fixture
def added(monkeypatch):
    """Gives a task in a new language, whose self-test this process has not passed."""
    monkeypatch.setattr(catalogue, "_added", {})

    def add(**fields):
        add_language(language := replace(COPIED, name=f"new{uuid.uuid4().hex}", **fields))
        return DOUBLE.replace(language=language.name), language

    return add


def copied(number):
    return f"```\n{doubler_source(COPIED.name)} # {number}\n```"


@contextlib.contextmanager
def signalling_our_sandboxes():
    """Every process under this one's parents gets each request to stop, again and again."""
    done = threading.Event()

    def send():
        while not done.wait(0.01):
            for parent in children(os.getpid()):
                for pid, number in product(descendants(parent), STOPS):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)

    (sender := threading.Thread(target=send)).start()
    try:
        yield
    finally:
        done.set()
        sender.join()


@pytest.mark.parametrize("language", ["python", *NAMES])
def test_a_request_to_stop_from_outside_costs_not_even_a_retry(language):
    reply = "import time\ntime.sleep(0.2)\nprint(2)"
    if language != "python":
        require_tools(language)
        toolchain_of(catalogue.known_languages()[language])  # filling a cache is not confined
        reply = doubler(language, "/* signalled */")
    with signalling_our_sandboxes():
        assert Scorer(retries=0).run(DOUBLE.replace(language=language), reply).passed


def test_a_request_to_stop_does_not_end_a_checker():
    checker = "import time\ntime.sleep(0.2)"
    task = DOUBLE.replace(checker=checker, checker_style="testlib", checker_language="python")
    with signalling_our_sandboxes():
        assert Scorer(retries=0).run(task, "print(2)").passed


@pytest.mark.parametrize("number", [*map(int, STOPS)])
@pytest.mark.parametrize(
    ("language", "act"),
    [
        ("python", "os.kill(os.getpid(), N)"),
        ("python", "signal.raise_signal(N)"),
        ("c", "raise(N);"),
        ("c", "kill(getpid(), N);"),
        ("c", "return 128 + N;"),
        ("javascript", "process.kill(process.pid, N); for (;;);"),
    ],
)
def test_an_answer_that_stops_itself_gets_a_real_score(scorer, language, act, number):
    act = act.replace("N", str(number))
    if language != "python":
        require_tools(language)
    reply = (
        f"import os, signal\n{act}\nprint(2)" if language == "python" else doubler(language, act)
    )
    result = scorer.run(DOUBLE.replace(language=language), reply)
    assert (result.status, result.score) == ("error", 0)


def test_an_answer_may_handle_its_own_signals(scorer):
    handles = "import signal\nsignal.signal(15, lambda *_: print(2))\nsignal.raise_signal(15)"
    catches = "import _thread\ntry: _thread.interrupt_main(); input(); input()\n"
    catches += "except KeyboardInterrupt: print(2)"
    assert scorer.run_batch(DOUBLE, [handles, catches]).passed == 2
    require_tools("c")
    handler = "int seen; void note(int s) { seen = 1; }"
    reply = doubler("c", "signal(15, note); raise(15); n *= seen;", handler)
    assert scorer.run(DOUBLE.replace(language="c"), reply).passed


def test_a_source_that_stops_its_compiler_gets_a_real_score(scorer, added):
    task, _ = added(compile='sh "$1" > said', run="cat said")
    assert scorer.run_batch(task, ["kill 0;", "sh -c 'kill -INT $PPID';"]).scores == [0, 0]


def test_a_program_can_neither_trace_nor_make_the_tools_look_changed():
    require_tools("c")
    tool = os.path.realpath(shutil.which("gcc"))
    body = f'link("{tool}", "gcc"); n = ptrace(0, 0, 0, 0) ? 0 : n;'
    reply = doubler("c", body, "#include <sys/ptrace.h>")
    assert Scorer(retries=0).run(DOUBLE.replace(language="c"), reply).score == 0


@pytest.mark.parametrize("step", ["compile", "run"])
def test_tools_that_break_score_nothing_until_they_work_again(scorer, added, tmp_path, step):
    part = tmp_path / "part"
    steps = {"compile": f'test -e {part} && cp "$1" built', "run": f"sh -c '. {part}; . ./built'"}
    task, _ = added(reads=(str(tmp_path),), **{step: steps[step]})
    part.touch()
    assert scorer.run(task, copied(0)).passed
    part.unlink()
    result = scorer.run(task, copied(1))
    assert result.score is None and "known-good" in result.feedback
    part.touch()
    assert scorer.run(task, copied(1)).passed


def test_ordinary_failures_share_a_control(scorer, added, monkeypatch):
    task, language = added(compile='sleep 0.1; grep -q echo "$1" && cp "$1" built')
    compiled, real = [], building._compile
    assert scorer.run(task, copied(0)).passed
    monkeypatch.setattr(building, "_compile", lambda *a: compiled.append(a[2]) or real(*a))
    assert scorer.run_batch(task, ["a;", "b;", "echo 3;", "echo 4;"]).scores == [0] * 4
    assert compiled.count(language.example) == 1


def test_a_control_that_fails_is_tried_again_at_once():
    control, tries = Control(), []
    with pytest.raises(ZeroDivisionError):
        control.require(lambda: time.sleep(0.05) or 1 / 0)
    control.require(lambda: tries.append(1))
    assert tries


def test_a_failure_is_kept_only_once_it_repeats_and_not_for_good():
    kept, values = Remembered(bool), iter([0, None, 1])

    def compute():
        time.sleep(0.05)
        return next(values)

    assert [kept.get("key", compute) for _ in range(3)] == [0, None, None]
    assert wait_until(lambda: kept.get("key", compute)) == kept.get("key", compute) == 1


def overwrite(path):
    """Neither its size nor its time shows this."""
    before = path.stat()
    path.write_text(path.read_text().replace("cp", "rm"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


DAMAGE = [Path.unlink, lambda path: path.write_text(""), overwrite]


@pytest.mark.parametrize("damage", DAMAGE, ids=["missing", "truncated", "changed"])
def test_a_cache_that_is_damaged_in_use_is_mended(scorer, added, damage):
    task, language = added(prepare="echo 'cp $1 built' > tool", compile='sh "$CACHE/tool" "$1"')
    assert scorer.run(task, copied(0)).passed
    damage(Path(toolchain_of(language).variables(0, {})["CACHE"], "tool"))
    assert scorer.run(task, copied(1)).passed


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The usual place for caches, beside a temporary folder of its own."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def found():
    return caches.find_or_fill("name", lambda cache: Path(cache, "tool").write_text("cp"))


@pytest.mark.parametrize("damage", [*DAMAGE, lambda path: path.chmod(0o666)])
def test_a_later_process_mends_a_damaged_cache(home, damage):
    first = found()
    assert found() == first
    damage(first / "tool")
    assert (mended := found()) != first and home in mended.parents
    assert (mended / "tool").read_text() == "cp"


@as_root
def test_the_owner_of_the_caches_folder_is_trusted_but_never_written_for(home):
    cache = found()
    run("chown", "-hR", STRANGER, home, check=True)
    assert found() == cache
    overwrite(cache / "tool")
    assert home not in found().parents and (cache / "tool").read_text() == "rm"


@as_root
def test_a_strangers_cache_in_a_shared_folder_is_not_used(home):
    found()
    run("chown", "-hR", STRANGER, home / "rewardbox", check=True)
    assert home not in found().parents


def test_a_cache_that_anyone_could_replace_is_not_used(home):
    found().parent.chmod(0o777)
    assert home not in found().parents


def test_a_read_only_cache_is_used_and_a_damaged_one_is_replaced(home):
    if run("unshare", "-Urm", "true").returncode:
        pytest.skip("this machine has no user namespaces")
    mounts = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    command = ["unshare", "-Urm", "sh", "-c", mounts, home, *FINDS_CACHE]
    variables = os.environ | {"TMPDIR": tempfile.gettempdir()}
    cache = found()
    assert run(*command, env=variables).stdout == f"{cache}\n"
    overwrite(cache / "tool")
    assert run(*command, env=variables).stdout.startswith(tempfile.gettempdir())


def test_a_fork_does_not_keep_the_lock(home):
    """The process that fills the cache forks and dies, and its fork lives on."""
    with Popen([*FINDS_CACHE, "fork"], stdin=PIPE) as filler:
        wait_until(lambda: filler.poll() is not None)
        assert run(*FINDS_CACHE, timeout=30).returncode == 0
