"""Real completions on other Pythons and kernels. `.ci/hosts` fetches what these need."""

import os
import shutil

import pytest

from support import REWARDBOX, ROOT, read_jsonl, run, write_jsonl

pytestmark = pytest.mark.slow

HOSTS = ROOT / ".venv-hosts"
# Every twentieth, unless this says otherwise. 1 takes all 2,624.
STRIDE = int(os.environ.get("REWARDBOX_TEST_STRIDE", 20))


@pytest.fixture(params=["conda", "gVisor"])
def command(request, tmp_path):
    """`rewardbox`, as it is run on that host."""
    if request.param == "conda":
        if not (program := HOSTS / "conda/bin/rewardbox").exists():
            pytest.skip("there is no conda-forge Python: install micromamba, and run .ci/hosts")
        return [program]
    runsc = shutil.which("runsc", path=HOSTS / "runsc/usr/bin")
    if not runsc:
        pytest.skip("there is no runsc: on Debian, run .ci/hosts")
    user = [] if os.geteuid() == 0 else ["--rootless"]
    inside = [runsc, f"--root={tmp_path}", "--network=none", "--ignore-cgroups", *user, "do"]
    if run(*inside, "true").returncode:
        pytest.skip("gVisor cannot start here")
    return [*inside, "--force-overlay=false", "env", "TMPDIR=/dev/shm", REWARDBOX]


def test_each_kind_passes_its_self_test(command):
    done = run(*command, "doctor")
    assert done.returncode == 0, done.stdout + done.stderr
    assert (done.stdout.count("  blocked"), done.stdout.count("  passed") >= 10) == (6, True)


def test_an_answer_that_stops_itself_gets_a_real_score(command, tmp_path):
    stops = "import os, signal\nos.kill(os.getpid(), signal.SIGSTOP)"
    answers, out = write_jsonl(tmp_path / "c.jsonl", [{"completion": stops}]), tmp_path / "r.jsonl"
    run(*command, "score", "two_sum", answers, "--timeout=0.5", "--out", out)
    assert [row["status"] for row in read_jsonl(out)] == ["timeout"]


def test_real_completions_get_the_official_verdicts(command, data, tmp_path):
    rows = read_jsonl(data / "humaneval_completions.jsonl.gz")[::STRIDE]
    completions, out = write_jsonl(tmp_path / "c.jsonl", rows), tmp_path / "results.jsonl"
    done = run(*command, "score", data / "humaneval.jsonl.gz", completions, "--out", out)
    assert done.returncode == 0, done.stderr
    results = read_jsonl(out)
    assert [row["passed"] for row in results] == [row["official_passed"] for row in rows]
    assert not any(row["status"] == "unscored" or row["forgeable"] for row in results)
