import random
from collections import Counter

import pytest

from rewardbox import environment_from_row, load_tasks
from rewardbox.cli import main
from support import ADD_TESTS, read_jsonl, write_jsonl


def task(number, wording, tested):
    tests = [*ADD_TESTS, f"assert add({tested}, 0) == {tested}"]
    return {"task_id": number, "text": f"Add ({wording}).", "test_list": tests}


ROWS = [task(n, n % 20, n) for n in range(40)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "tasks.jsonl", ROWS)
    return tmp_path


def export(*options, trainer="trl", out="train.jsonl", tasks="tasks.jsonl"):
    return main(["export", tasks, "--for", trainer, "--out", out, *options])


def ids(path):
    return {int(row["task_id"]) for row in read_jsonl(path)}


def test_the_split_is_whole_and_keeps_duplicates_together(folder):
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


def held_out_of(folder, rows, *options):
    write_jsonl(folder / "tasks.jsonl", rows)
    assert export("--overwrite", *options) == 0
    return ids(folder / "train.held_out.jsonl")


@pytest.mark.parametrize("seed", range(3))
def test_duplicates_of_duplicates_stay_together_in_any_order(folder, seed):
    # In each five, the first shares its prompt with the second, that its tests with the third...
    rows = [task(n, (n // 5, n % 5 // 2), 10 * (n // 5) + (n % 5 + 1) // 2) for n in range(50)]
    held_out = held_out_of(folder, rows, f"--seed={seed}", "--held-out=0.3")
    assert sorted(Counter(n // 5 for n in held_out).values()) == [5, 5, 5]
    random.Random(seed).shuffle(rows)
    assert held_out_of(folder, rows, f"--seed={seed}", "--held-out=0.3") == held_out


def cases(n):
    listed = [{"id": f"{n}.{k}", "input": f"{n // 2} {k}", "output": "1"} for k in range(3)]
    return {"cases": listed[::-1] if n % 2 else listed}


def script(n):
    return {"tests": f"assert f({n // 2}) == 1" + "\n" * (n % 2)}


def patch(n):
    return {"before_code": "x = 0\n", "after_code": f"x = {n // 2 + 1}\n"}


@pytest.mark.parametrize("tests", [cases, script, patch])
def test_the_same_tests_in_other_words_are_duplicates(folder, tests):
    rows = [{"task_id": n, "task": f"Do {n}.", **tests(n)} for n in range(20)]
    held_out = held_out_of(folder, rows, "--held-out=0.5")
    assert list(Counter(n // 2 for n in held_out).values()) == [2] * 5


def test_shapes_that_share_a_config_are_not_duplicates(folder):
    rows = [{"task_id": n, "prompt": f"M={n}", "best_config": {"num_warps": 4}} for n in range(20)]
    assert len(held_out_of(folder, rows)) == 2


def test_one_family_of_duplicates_says_why_nothing_is_held_out(folder, capsys):
    write_jsonl(folder / "tasks.jsonl", [task(n, n, 0) for n in range(20)])
    assert export() == 0
    assert "Nothing is held out, since all of the tasks must stay" in capsys.readouterr().out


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


@pytest.mark.parametrize("trainer", ["trl", "verl", "verl-tool", "openrlhf"])
@pytest.mark.parametrize("way", ["jsonl", "parquet", "dataset"])
def test_an_export_reads_back_under_the_same_ids(folder, trainer, way):
    if way != "jsonl":
        datasets = pytest.importorskip("datasets")
    rows = [ROWS[0], ROWS[2], ROWS[3]]
    write_jsonl(folder / "tasks.jsonl", rows)
    source = "train.parquet" if way == "parquet" else "train.jsonl"
    export("--held-out", "0", trainer=trainer, out=source)
    if way == "dataset":
        source = datasets.Dataset.from_list(read_jsonl(folder / source))
    columns = {"environment": "label"} if trainer == "openrlhf" else None
    assert dict(load_tasks(source, columns=columns)) == dict(load_tasks(rows))


@pytest.mark.parametrize("inner_ids", [["a", "a"], ["a", None]])
def test_verl_rows_are_numbered_if_their_ids_do_not_tell_them_apart(caplog, inner_ids):
    rows = [
        {"ground_truth": row["test_list"], "extra_info": {"task_id": task_id}}
        for row, task_id in zip(ROWS, inner_ids, strict=False)
    ]
    assert list(load_tasks(rows).valid()) == ["0", "1"]
    assert "the ids are the rows' numbers" in caplog.text
