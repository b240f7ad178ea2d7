import asyncio
import json
import signal
import subprocess
import sys

from rewardbox import AsyncRewardFunction, Result, RewardFunction
from support import ADD, PROGRAMS, RIGHT, read_jsonl, run, wait_until

OWNER = [sys.executable, PROGRAMS / "owner.py"]


def logged(folder):
    return [row for path in folder.glob("*.jsonl") for row in read_jsonl(path)]


def test_each_completion_is_logged_with_its_task_step_and_result(tmp_path):
    hostile = 'x = "\n\u2028\x1b[2J\ud800"}'
    batch = RewardFunction(ADD, log_dir=tmp_path / "new").call_with_details(
        [RIGHT, hostile], step=4
    )
    rows = logged(tmp_path / "new")
    assert [row["completion"] for row in rows] == [RIGHT, hostile]
    assert [Result(**row["result"]) for row in rows] == batch.results
    shared = {(r["version"], r["reward"], r["step"], r["task_id"], r["task_hash"]) for r in rows}
    assert shared == {(1, "rewardbox_add", 4, "add", ADD.digest)}
    assert rows[0]["seconds"] == rows[1]["seconds"] > 0


def test_the_variable_turns_it_on_and_unscored_rows_are_logged(tmp_path, monkeypatch):
    monkeypatch.setenv("REWARDBOX_LOG_DIR", str(tmp_path))
    asyncio.run(AsyncRewardFunction()([RIGHT], task_id=["absent"]))
    [row] = logged(tmp_path)
    assert (row["step"], row["task_hash"], row["result"]["status"]) == (None, None, "unscored")


def test_many_processes_and_threads_lose_nothing(tmp_path):
    done = run(*OWNER, "log_from_many", tmp_path)
    assert done.returncode == 0, done.stderr
    assert sorted(row["step"] for row in logged(tmp_path)) == list(range(201))


def test_a_kill_tears_at_most_a_last_line(tmp_path):
    with subprocess.Popen([*OWNER, "log_until_killed", tmp_path]) as owner:
        wait_until(lambda: sum(path.stat().st_size for path in tmp_path.iterdir()) > 1 << 20)
        owner.send_signal(signal.SIGKILL)
    [path] = tmp_path.iterdir()
    RewardFunction(ADD, log_dir=tmp_path)([RIGHT])
    steps = [json.loads(line)["step"] for line in path.read_bytes().split(b"\n")[:-1]]
    assert steps == list(range(len(steps)))
    assert [len(read_jsonl(other)) for other in tmp_path.iterdir() if other != path] == [1]


def test_a_full_disk_warns_once_and_logging_resumes(tmp_path):
    done = run(*OWNER, "log_past_a_size_limit", tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("left out of the run log") == 1
    assert [row["step"] for row in logged(tmp_path)] == [0, 3]


def test_a_folder_that_cannot_be_made_does_not_stop_training(tmp_path, caplog):
    (tmp_path / "file").touch()
    assert RewardFunction(ADD, log_dir=tmp_path / "file")([RIGHT]) == [1]
    assert "run log" in caplog.text
