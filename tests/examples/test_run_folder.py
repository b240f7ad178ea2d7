import subprocess
import sys

import pytest

from support import EXAMPLES, PROGRAMS


@pytest.fixture
def claim(script, tmp_path):
    module = script("run_folder.py")
    usual = module["Run"]("trl", "code", None, [], "a/model", episodes=False, smoke=False)

    def claim(folder=tmp_path, resumes=False, **changes):
        advice = {"resumes": resumes, "setting": "--folder", "to_resume": "--resume"}
        module["claim"](folder, usual._replace(**changes), tmp_path.glob("step-*"), **advice)

    return claim


def test_a_run_that_saved_nothing_leaves_its_folder_free(claim):
    claim()
    claim(model="another/model")


def test_only_the_same_run_may_go_on_from_a_checkpoint(claim, tmp_path):
    claim()
    (tmp_path / "step-1").mkdir()
    with pytest.raises(SystemExit, match=r"step-1 is from an earlier run.*--folder.*--resume"):
        claim()
    with pytest.raises(SystemExit, match='`model` was "a/model" and not "another/model"'):
        claim(resumes=True, model="another/model")
    with pytest.raises(SystemExit, match="`smoke` was false and not true"):
        claim(smoke=True)
    claim(resumes=True)


def test_a_smoke_run_can_be_repeated(claim, tmp_path):
    claim(smoke=True)
    (tmp_path / "step-1").mkdir()
    claim(smoke=True)
    claim(smoke=True, model="another/model")


def test_a_folder_in_use_is_refused_until_its_run_ends(claim, tmp_path):
    command = [sys.executable, PROGRAMS / "holds_a_run_folder.py", EXAMPLES, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other:
        assert other.stdout.readline() == b"holding\n"
        with pytest.raises(SystemExit, match="Another run is using"):
            claim()
    claim()


def test_a_folder_that_cannot_be_made_or_read_is_named(claim, tmp_path):
    (tmp_path / "run.json").write_text("notes")
    with pytest.raises(SystemExit, match=r"cannot be written.*--folder"):
        claim(tmp_path / "run.json/run")
    (tmp_path / "step-1").mkdir()
    with pytest.raises(SystemExit, match="not the record of a run"):
        claim()
