import pytest

from rewardbox import environment_from_row, load_tasks
from rewardbox.cli import main
from support import ADD_TESTS, read_jsonl, write_jsonl

ROWS = [{"task_id": n, "text": f"Add ({n % 20}).", "test_list": ADD_TESTS} for n in range(40)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "tasks.jsonl", ROWS)
    return tmp_path


def export(*options, trainer="trl", out="train.jsonl", tasks="tasks.jsonl"):
    return main(["export", tasks, "--for", trainer, "--out", out, *options])


def ids(path):
    return {int(row["task_id"]) for row in read_jsonl(path)}


def test_the_split_is_whole_and_keeps_twins_together(folder):
    assert export() == 0
    train, held_out = ids(folder / "train.jsonl"), ids(folder / "train.held_out.jsonl")
    assert (len(train), len(held_out), train | held_out) == (36, 4, set(range(40)))
    assert not {n % 20 for n in train} & {n % 20 for n in held_out}


def test_the_split_depends_on_the_seed_and_not_on_the_order(folder):
    export(out="a.jsonl")
    export("--seed", "1", out="b.jsonl")
    write_jsonl(folder / "tasks.jsonl", ROWS[::-1])
    export(out="c.jsonl")
    assert ids(folder / "a.jsonl") == ids(folder / "c.jsonl") != ids(folder / "b.jsonl")


@pytest.mark.parametrize("trainer", ["trl", "verl", "openrlhf"])
def test_rows_hold_their_prompt_and_their_task(folder, trainer):
    export("--held-out", "0", "--timeout", "7", trainer=trainer)
    row, env = read_jsonl(folder / "train.jsonl")[0], load_tasks(ROWS, timeout=7)[0]
    assert row["prompt"] in (env.prompt, [{"role": "user", "content": env.prompt}])
    assert environment_from_row({"ground_truth": row["label"]} if "label" in row else row) == env


def test_one_task_has_nothing_to_hold_out(folder, capsys):
    assert export(tasks="coin_change") == 0
    assert "Nothing is held out" in capsys.readouterr().out
    assert len(read_jsonl(folder / "train.jsonl")) == 1


def test_broken_tasks_are_counted_and_left_out(folder, capsys):
    write_jsonl(folder / "tasks.jsonl", [ROWS[0], {"task_id": 1, "test_list": ["("]}])
    assert export() == 0
    assert "Left out 1 broken tasks" in capsys.readouterr().err


def test_nothing_is_overwritten_unasked_and_no_stale_split_stays(folder):
    export()
    assert export() == export("--overwrite", out="tasks.jsonl") == 2
    assert export("--overwrite", "--held-out", "0") == 0
    assert not (folder / "train.held_out.jsonl").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [(["--out", "a.csv"], ".jsonl or .parquet"), (["--held-out", "1"], "below 1")],
)
def test_mistakes(capsys, options, message):
    assert export(*options) == 2
    assert message in capsys.readouterr().err
