"""A fault of ours is never charged to an answer. Each is planted in a copy of the source."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from rewardbox import Result, SandboxError, load_environment
from rewardbox.sandbox import Job, Sandbox, SelfTest
from support import REWARDBOX, ROOT, read_jsonl, run, write_jsonl

SHELL = 'os.execvpe("bash"'
RUNNER = "replay.reset(inputs)"
COMPILER = "launching.compile_for("
PASSED, WRONG = Result(status="passed", score=1), Result(status="wrong", score=0, feedback="Off.")


@pytest.fixture
def planted(tmp_path):
    """Runs `rewardbox` with a line that raises before `marker`, in a file of the task kinds."""

    def run_with(file, marker, *arguments):
        path = shutil.copytree(ROOT / "envs", tmp_path / "envs") / "rewardbox_envs" / file
        before, found, after = path.read_text().partition(marker)
        assert found
        indent = before.rpartition("\n")[2]
        path.write_text(f"{before}raise OSError('planted')\n{indent}{marker}{after}")
        return run(REWARDBOX, *arguments, env=os.environ | {"PYTHONPATH": str(tmp_path / "envs")})

    return run_with


@pytest.mark.parametrize(
    ("name", "file", "marker"),
    [
        ("two_sum", "python/function/judge.py", "function = loading.look_up"),
        ("file_organizer", "workspace/action.py", "os.environ.update"),
        pytest.param(
            "triton_relu", "kernel/runner/plan_runs.py", RUNNER, marks=pytest.mark.framework
        ),
        pytest.param(
            "triton_relu", "kernel/runner/child.py", COMPILER, marks=pytest.mark.framework
        ),
    ],
)
def test_a_planted_fault_leaves_a_right_answer_unscored(planted, tmp_path, name, file, marker):
    row = {"task_id": name, "completion": load_environment(name).reference}
    answers, out = write_jsonl(tmp_path / "c.jsonl", [row]), tmp_path / "r.jsonl"
    planted(file, marker, "score", name, answers, "--out", out)
    [result] = read_jsonl(out)
    assert (result["status"], result["score"]) == ("unscored", None)
    assert "a known-good answer came out" in result["feedback"]


def test_doctor_names_the_kind_that_fails_and_goes_on(planted):
    done = planted("workspace/action.py", SHELL, "doctor")
    [failed] = [line.split() for line in done.stdout.splitlines() if "FAILED" in line]
    assert (done.returncode, failed, done.stderr) == (1, ["Shell", "actions", "FAILED"], "")
    assert "They need bash" in done.stdout
    assert done.stdout.rstrip().endswith("passed")


def test_doctor_reports_a_parent_that_cannot_start(planted):
    done = planted("python/judging/warm_up.py", "for name in", "doctor")
    assert (done.returncode, done.stderr) == (1, "")
    assert "a worker failed to start: OSError: planted" in done.stdout


def probe(test):
    limits = {"timeout": 10, "run_timeout": 10, "memory_mb": 256}
    judge = "rewardbox.sandbox.inside.judging.probe:ProbeJudge"
    return Job(judge=judge, task=b"absent", answer="", self_test=test, **limits)


def test_a_self_test_runs_once_however_many_workers_start(request):
    runs = []
    job = probe(SelfTest(request.node.name, lambda sandbox: runs.append(1) or PASSED))

    def work(_):
        with closing(Sandbox()) as sandbox:
            return sandbox.run(job).ending, sandbox.run(job).ending

    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(work, range(4))) == {("finished", "finished")}
    assert runs == [1]


def test_a_failing_self_test_rests_and_can_recover(request, monkeypatch):
    clock, results = [time.monotonic()], [PASSED, WRONG, WRONG, WRONG]
    monkeypatch.setattr("rewardbox.sandbox.self_test.monotonic", lambda: clock[0])

    def take_a_second(sandbox):
        clock[0] += 1
        return results.pop()

    job = probe(SelfTest(request.node.name, take_a_second, "Mend it."))
    with closing(Sandbox()) as sandbox:
        for _ in range(20):
            with pytest.raises(SandboxError, match=r"came out wrong \(Off\)\. Mend it\."):
                sandbox.run(job)
        assert results == [PASSED]
        clock[0] += 11
        assert sandbox.run(job).ending == "finished"
