import os
import signal
import socket
import threading
from pathlib import Path

import pytest

from rewardbox import Action, Episode, IsolationUnavailable, MultiTurnEnvironment, Scorer
from support import children, descendants, is_running, wait_until

ENV = MultiTurnEnvironment(final_verifier_code="print(len(open('out').read()) / 2)", max_steps=20)


@pytest.fixture(params=["landlock", "mount"])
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
    ("commands", "cause"),
    [
        ("for i in $(seq 60); do (sleep 30 &); done; sleep 30", "too many"),
        ("(while :; do :; done) & wait", "ran out of time"),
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
    step = threading.Thread(target=episode.step, args=["```sh\nsleep 30 & wait\n```"])
    step.start()
    [sleeper] = wait_until(sleepers)
    [parent] = [pid for pid in children(os.getpid()) if sleeper in descendants(pid)]
    os.kill(parent, signal.SIGKILL)
    step.join()
    wait_until(lambda: not is_running(sleeper), 10)
    assert "ran out of time" in episode.observation.content  # when run again, on a new worker
