"""The sandbox on machines that offer less, arranged for real with seccomp and `setuid`."""

import ctypes
import functools
import os
import sys
from pathlib import Path

import pytest

from rewardbox import Scorer, load_environment
from support import PROGRAMS, REWARDBOX, RIGHT, ROOT, function_task, read_jsonl, run, write_jsonl
from support.faults import TROUBLES, installed_languages, short_of

CANNOT_ARRANGE = 77
NOTHING = "no-landlock,no-namespaces"


def restricted(restrictions, *command, **options):
    done = run(sys.executable, PROGRAMS / "restricted.py", restrictions, *command, **options)
    if done.returncode == CANNOT_ARRANGE:
        pytest.skip(f"{restrictions} cannot be arranged on this machine")
    return done


@functools.cache
def host_offers(isolation, user):
    """Asked without our code, so that a fault in it cannot turn into a skip."""
    if isolation == "mount":
        return restricted(user, "/usr/bin/env", "unshare", "-Urm", "true").returncode == 0
    return ctypes.CDLL(None).syscall(444, None, 0, 1) > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("user", "denial", "isolation"),
    [
        ("root", "no-namespaces", "landlock"),
        ("ordinary-user", "no-namespaces", "landlock"),
        ("root", "no-namespaces,landlock-1", "landlock"),
        ("ordinary-user", "no-namespaces,landlock-2", "landlock"),
        ("root", "no-landlock", "mount"),
        ("ordinary-user", "no-landlock", "mount"),
    ],
)
def test_confinement_holds(user, denial, isolation):
    if user == "root" and os.geteuid() != 0:
        pytest.skip("the tests are not running as root")
    if not host_offers(isolation, user):
        pytest.skip(f"this machine has no {isolation}")
    names = "test_confinement.py", "test_memory.py", "test_standard_library.py"
    tests = [Path(__file__).with_name(name) for name in names]
    tests.append(ROOT / "tests/envs/workspace/test_shell.py")
    done = restricted(
        f"{user},{denial}",
        *(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *tests),
        env=os.environ | {"EXPECTED_ISOLATION": isolation},
        cwd=ROOT,
    )
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[-2000:]


@pytest.mark.slow
@pytest.mark.parametrize("what", TROUBLES)
def test_a_shortage_or_a_signal_never_lowers_a_score(what):
    if what == "disk" and not host_offers("mount", "root"):
        pytest.skip("this machine has no user namespaces")
    done = short_of(what, ["copied", *{"c"}.intersection(installed_languages())])
    if done.returncode == CANNOT_ARRANGE:
        pytest.skip("an ordinary user cannot be arranged on this machine")
    assert done.returncode == 0, done.stderr[-3000:]


def test_with_no_confinement_code_runs_only_on_request(tmp_path):
    tasks = write_jsonl(
        tmp_path / "t.jsonl", [{"task_id": 1, "test_list": ["assert add(1, 2) == 3"]}]
    )
    answers = write_jsonl(tmp_path / "c.jsonl", [{"task_id": 1, "completion": RIGHT}])
    command = [REWARDBOX, "score", tasks, answers, "--out", tmp_path / "r.jsonl"]

    refused = restricted(NOTHING, *command)
    assert refused.returncode == 2
    assert "cannot be confined" in refused.stderr
    assert "isolation='none'" in refused.stderr

    assert restricted(NOTHING, *command, "--isolation", "none").returncode == 0
    [row] = read_jsonl(tmp_path / "r.jsonl")
    assert (row["passed"], row["isolation"], row["forgeable"]) == (True, "none", True)


def test_doctor_shows_what_is_blocked_and_what_passes():
    done = run(REWARDBOX, "doctor")
    assert done.returncode == 0
    assert done.stdout.count("  passed") >= 10
    assert done.stdout.count("  blocked") == 6


def test_a_caller_may_have_closed_its_standard_streams():
    assert run("sh", "-c", f"{REWARDBOX} doctor >&- <&-").returncode == 0


def test_a_relative_library_path_does_not_lead_to_an_answers_folder(monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", f"{os.environ.get('LD_LIBRARY_PATH', '/absent')}:")
    plants = "import ctypes\ndef f():\n    open('a.so', 'w').close()\n    ctypes.CDLL('a.so')"
    with Scorer(workers=7) as scorer:
        assert "cannot open shared object" in scorer.run(function_task(([], 1)), plants).feedback


def test_doctor_says_how_to_get_what_is_missing():
    done = restricted(NOTHING, REWARDBOX, "doctor")
    assert done.returncode == 1
    assert "Linux 5.13" in done.stdout
    assert "user.max_user_namespaces" in done.stdout
    assert "--security-opt seccomp=unconfined --security-opt apparmor=unconfined" in done.stdout


@pytest.mark.parametrize(
    ("restrictions", "isolation"),
    [("landlock-1", "mount"), ("landlock-1,no-namespaces", "landlock"), ("landlock-2", "landlock")],
)
def test_files_move_between_folders_under_an_old_landlock(restrictions, isolation, tmp_path):
    if not host_offers(isolation, "root"):
        pytest.skip(f"this machine has no {isolation}")
    tasks = write_jsonl(tmp_path / "t.jsonl", [{"task_id": 1, "test_list": ["assert moves()"]}])
    mover = (PROGRAMS / "mover.py").read_text()
    answers = write_jsonl(tmp_path / "c.jsonl", [{"task_id": 1, "completion": mover}])
    restricted(restrictions, REWARDBOX, "score", tasks, answers, "--out", tmp_path / "r.jsonl")
    [row] = read_jsonl(tmp_path / "r.jsonl")
    assert (row["passed"], row["isolation"]) == (True, isolation), row


@pytest.mark.framework
@pytest.mark.parametrize("restrictions", ["landlock-1", "landlock-1,no-namespaces"])
def test_a_built_in_kernel_passes_under_the_first_landlock(restrictions, tmp_path):
    row = {"task_id": "triton_softmax", "completion": load_environment("triton_softmax").reference}
    answers, out = write_jsonl(tmp_path / "c.jsonl", [row]), tmp_path / "r.jsonl"
    restricted(restrictions, REWARDBOX, "score", "triton_softmax", answers, "--out", out)
    assert [row["status"] for row in read_jsonl(out)] == ["passed"]


def test_a_root_that_cannot_be_finished_takes_no_real_file_with_it(tmp_path):
    if not host_offers("mount", "root"):
        pytest.skip("this machine has no user namespaces")
    (library := tmp_path / "library").mkdir()
    (library / "canary").touch()
    command = [sys.executable, PROGRAMS / "restricted.py", "no-remounts", sys.executable]
    done = run("unshare", "-Urm", *command, PROGRAMS / "half_a_root.py", library)
    assert "Operation not permitted" in done.stdout, done.stderr
    assert (library / "canary").exists()
