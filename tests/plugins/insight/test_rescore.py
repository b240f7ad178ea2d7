import pytest

from rewardbox import EnvGroup, RewardFunction
from rewardbox.cli import main
from support import ADD, ADD_TESTS, HALF_RIGHT, RIGHT, WRONG, read_jsonl, write_jsonl

LOOKUP = "def add(a, b): return {2: 5, 7: 7}.get(a)"


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    RewardFunction(ADD, log_dir="log")([RIGHT, LOOKUP, HALF_RIGHT, WRONG], step=3)


def tasks(tmp_path, tests, task_id="add"):
    return str(write_jsonl(tmp_path / "tasks.jsonl", [{"task_id": task_id, "test_list": tests}]))


def test_a_new_test_moves_verdicts(tmp_path, capsys):
    harder = tasks(tmp_path, [*ADD_TESTS, "assert add(1, 1) == 2"])
    assert main(["rescore", "log", harder, "--out", "moved.jsonl"]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "2 of 4 verdicts moved" in printed and "passed wrong 1" in printed
    assert "was 0.6250, and is 0.5000" in printed
    moved = read_jsonl(tmp_path / "moved.jsonl")
    assert [(m["completion"], m["step"], m["before"]["score"]) for m in moved] == [
        (LOOKUP, 3, 1),
        (HALF_RIGHT, 3, 0.5),
    ]
    assert [m["after"]["score"] for m in moved] == [2 / 3, 1 / 3]


def test_the_same_tasks_move_nothing_and_a_torn_line_is_a_warning(tmp_path, capsys):
    [path] = (tmp_path / "log").iterdir()
    path.write_bytes(path.read_bytes()[:-30])
    assert main(["rescore", "log", tasks(tmp_path, ADD_TESTS)]) == 0
    printed = capsys.readouterr()
    assert "0 of 3 verdicts moved" in printed.out and "line 4 is torn" in printed.err


def test_a_task_that_has_gone_is_not_a_move(tmp_path, capsys):
    RewardFunction(ADD.replace(name="other"), log_dir="log")([RIGHT])
    assert main(["rescore", "log", tasks(tmp_path, ADD_TESTS, "other")]) == 0
    printed = capsys.readouterr().out
    assert "0 of 1 verdicts moved" in printed and "4 rows whose task is not in TASKS" in printed
    assert main(["rescore", "log", "two_sum", "--out", "moved.jsonl"]) == 2
    assert not (tmp_path / "moved.jsonl").exists()


def test_rows_without_ids_are_matched_by_their_numbers(tmp_path, capsys):
    rows = [{"test_list": ADD_TESTS[:1]}, {"test_list": ADD_TESTS[1:]}]
    RewardFunction(write_jsonl(tmp_path / "a.jsonl", rows), log_dir="new")(
        [HALF_RIGHT], task_id=[1]
    )
    write_jsonl(tmp_path / "a.jsonl", [rows[0], {"test_list": ADD_TESTS}])
    assert main(["rescore", "new", "a.jsonl"]) == 0
    assert "1 of 1 verdicts moved" in capsys.readouterr().out


def test_the_members_of_a_group_are_kept_apart(tmp_path, capsys):
    members = {
        n: write_jsonl(tmp_path / f"{n}.jsonl", [{"test_list": [f"assert {n}"]}]) for n in "ab"
    }
    RewardFunction(EnvGroup(members), log_dir="new")(["a = 1", "b = 1"], task=["a", "b"])
    assert (
        main(["rescore", "new", "a.jsonl"]) == main(["rescore", "new", "a.jsonl", "b=a.jsonl"]) == 0
    )
    printed = capsys.readouterr().out
    assert "0 of 1 verdicts" in printed and "add b=TASKS" in printed
    assert "1 of 2 verdicts" in printed and "b/0" in printed


def test_with_the_runs_own_extractor(tmp_path, capsys):
    (tmp_path / "mine.py").write_text("def nothing(text, env):\n    return None\n")
    assert main(["rescore", "log", tasks(tmp_path, ADD_TESTS), "--extractor=mine:nothing"]) == 0
    assert "4 of 4 verdicts moved" in capsys.readouterr().out


def test_tasks_whose_name_has_an_equals_sign_are_not_overwritten(tmp_path, capsys):
    log, tasks = (write_jsonl(tmp_path / name, [{}]) for name in ("log.jsonl", "lr=1.jsonl"))
    assert main(["rescore", str(log), str(tasks), "--out", str(tasks), "--overwrite"]) == 2
    assert "named twice" in capsys.readouterr().err
