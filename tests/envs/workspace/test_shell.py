import os
import signal
import socket
import subprocess
import threading
from pathlib import Path

import pytest

from rewardbox import Action, Episode, IsolationUnavailable, MultiTurnEnvironment, Scorer
from support import children, descendants, is_running, wait_until

ENV = MultiTurnEnvironment(final_verifier_code="print(len(open('out').read()) / 2)", max_steps=20)


@pytest.fixture(params=os.environ.get("EXPECTED_ISOLATION", "landlock mount").split())
def shell(request):
    def run(commands, env=ENV):
        try:
            run.episode = Episode(env, Scorer(isolation=request.param), safe_mode=False)
            seen = run.episode.step(Action(content=commands, action_type="bash"))
        except IsolationUnavailable as error:
            pytest.skip(str(error))
        assert not seen.done, run.episode.result().feedback
        return seen.content

    return run


def test_safe_mode_refuses_an_action_and_tells_a_model():
    episode = Episode(ENV)
    with pytest.raises(ValueError, match="safe_mode=False"):
        episode.step(Action(content="ls", action_type="bash"))
    assert "not allowed" in episode.step("```bash\necho 1 > out\n```").content
    assert episode.result().score == 0


def test_everyday_programs_work(shell):
    commands = "mkdir d; printf 'b\\na\\n' | sort > d/x; sed -i s/a/1/ d/x; head -1 d/x > out; ls -l d | wc -l; python -c 'print(2)'"
    assert shell(commands) == "2\n2\n"
    assert shell.episode.result().passed


def test_it_cannot_reach_files_outside(shell, tmp_path):
    canary = tmp_path / "canary"
    canary.write_text("secret")
    output = shell(
        f"cat {canary}; echo x > {canary}; rm {canary}; mv {canary} .; ln {canary} l; touch {tmp_path}/new; cat {Path(__file__)}"
    )
    assert "secret" not in output and "import" not in output
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(canary, "secret")]


def test_it_cannot_connect(shell):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        assert "not permitted" in shell(f"echo hi > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_it_cannot_signal_its_parent_or_leave_its_group(shell):
    output = shell("kill -0 $PPID || echo a; setsid -w true || echo b; unshare -U true || echo c")
    assert [line for line in output.splitlines() if len(line) == 1] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("commands", "last_line"),
    [
        ("timeout 0.1 sleep 60; echo $?", "124"),
        ("timeout -s KILL 0.1 sleep 60; echo $?", "137"),
        ("timeout 0.1 bash -c 'sleep 60; :' | cat; echo after", "after"),
        ("timeout 0.2 python3 -c 'while True: pass'; echo $?", "124"),
        ("sleep 60 & sleep 0.1; kill $!; wait $!; echo $?", "143"),
        ("sleep 60 & kill -9 %1; wait $!; echo $?", "137"),
        ("sleep 0.1 & kill -STOP $!; sleep 0.3; kill -CONT $! && echo waited; wait", "waited"),
        ("set -m; sleep 60 | cat & sleep 0.1; kill -- -$(jobs -p); wait; echo after", "after"),
        ("python -c 'import subprocess as s; p = s.Popen([\"cat\"], stdin=-1); p.kill(); print(p.wait())'", "-9"),
    ],
)  # fmt: skip
def test_a_child_can_be_stopped(shell, commands, last_line):
    assert shell(commands, ENV.replace(timeout=5)).splitlines()[-1] == last_line


def test_timeout_takes_parts_of_a_second(shell):
    assert shell("timeout 0.05 sleep 0.9; echo $?") == "124\n"


def test_it_cannot_signal_or_join_anything_else(shell):
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as canary:
        try:
            shell("true")  # so that its parent and its judge are among our descendants
            others = " ".join(f"{pid} -{pid}" for pid in descendants(os.getpid()))
            probes = f"for pid in {others}; do kill -0 -- $pid && echo reached; done 2> /dev/null"
            joins = (
                'python -c "import os; os.setpgid(0, $PPID); print(1)" 2> /dev/null && echo joined'
            )
            assert shell(f"{probes}; {joins}; kill {canary.pid} 2> /dev/null; echo end") == "end\n"
            assert canary.poll() is None
        finally:
            canary.kill()


@pytest.mark.parametrize("commands", ["kill -9 $$", "kill -9 0", "timeout -s KILL 0.1 sleep 60"])
def test_it_cannot_become_unscored_by_a_signal(shell, commands):
    assert "Killed" in shell(commands)
    assert shell.episode.result().score == 0


def test_its_python_has_the_tasks_libraries_and_no_others(shell):
    commands = "python -c 'import numpy; print(numpy.arange(3).sum())'"
    assert shell(commands, ENV.replace(libraries=["numpy"])) == "3\n"
    assert "No module named 'numpy'" in shell(commands)


def test_its_python_has_the_standard_library(shell):
    code = """
import multiprocessing, os, pathlib, sqlite3
pathlib.Path("a").touch()
os.truncate("a", 0)
sqlite3.connect("a").execute("create table t(a)")
with multiprocessing.Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
"""
    assert shell(f"python -c '{code}'") == "[1, 2]\n"


def test_a_brief_peak_of_any_of_its_programs_counts(shell):
    commands = "dd if=/dev/zero of=/dev/null bs={}M count=1 status=none; echo fits"
    assert shell(commands.format(8), ENV.replace(memory_mb=16)) == "fits\n"
    assert "out of memory" in shell(commands.format(48), ENV.replace(memory_mb=16))


@pytest.mark.parametrize(
    ("commands", "cause"),
    [
        ("for i in $(seq 60); do (sleep 30 &); done; sleep 30", "too many"),
        ("(while :; do :; done) & wait", "ran out of time"),
        ("kill -STOP $$", "ran out of time"),
        ("for i in $(seq 100000); do /bin/true; done", "ran out of time"),
    ],
)
def test_its_children_count_against_its_limits(shell, commands, cause):
    assert cause in shell(commands, ENV.replace(timeout=5 if cause == "too many" else 0.4))


def sleepers():
    found = []
    for pid in descendants(os.getpid()):
        try:
            found += [pid] * Path(f"/proc/{pid}/cmdline").read_bytes().startswith(b"sleep")
        except OSError:
            continue
    return found


def test_nothing_outlives_an_action_even_if_its_worker_is_killed():
    episode = Episode(ENV.replace(timeout=3), safe_mode=False)
    assert episode.step("```sh\nsleep 30 & echo started\n```").content == "started\n"
    assert not sleepers()
    episode.step("```sh\ntimeout 30 sleep 30 & sleep 0.1\n```")  # in a group of its own
    assert not sleepers()
    step = threading.Thread(target=episode.step, args=["```sh\nsleep 30 & wait\n```"])
    step.start()
    [sleeper] = wait_until(sleepers)
    [parent] = [pid for pid in children(os.getpid()) if sleeper in descendants(pid)]
    os.kill(parent, signal.SIGKILL)
    step.join()
    wait_until(lambda: not is_running(sleeper), 10)
    assert "ran out of time" in episode.observation.content  # when run again, on a new worker
