import pytest

from rewardbox import InvalidTask, list_environments, load_environment, load_tasks
from rewardbox.cli import main
from support import ADD, ADD_TESTS, REWARDBOX, RIGHT, WRONG, read_jsonl, run, write_jsonl


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_list(capsys):
    assert main(["list"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list_environments()


def test_list_counts_a_datasets_broken_rows_and_keeps_text_as_text(tmp_path, capsys):
    write_jsonl(tmp_path / "t.jsonl", [{"q": "\x1b[2J", "t": ADD_TESTS}, {"id": "bad", "t": ["("]}])
    assert main(["list", "t.jsonl", "--column", "tests=t", "--column", "task=q"]) == 1
    out = capsys.readouterr().out
    assert "\\x1b[2J" in out
    assert "task 'bad': test 0 is not valid Python" in out
    assert "1 of 2 rows are broken" in out


def test_a_terminal_that_has_only_ascii(tmp_path):
    write_jsonl(tmp_path / "t.jsonl", [{"task": "Zoë", "tests": ADD_TESTS}])
    assert "Zo\\xeb" in run(REWARDBOX, "list", "t.jsonl", env={"PYTHONIOENCODING": "ascii"}).stdout


def test_show(capsys):
    assert main(["show", "two_sum"]) == 0
    out = capsys.readouterr().out
    assert load_environment("two_sum").prompt in out
    assert "The reference: passed" in out
    assert main(["show", "two_sun"]) == 2
    assert "Did you mean 'two_sum'" in capsys.readouterr().err


def test_show_prints_what_was_inferred(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(type(ADD), "inferred", {"entry_point": "add, which the tests call"})
    write_jsonl(tmp_path / "t.jsonl", [{"problem": "Add.", "answer": 5, "test_list": ADD_TESTS}])
    assert main(["show", "t.jsonl"]) == 2
    assert "fits two kinds" in capsys.readouterr().err
    assert main(["show", "t.jsonl", "--set", "kind=asserts"]) == 0
    assert capsys.readouterr().out.splitlines()[-6:-2] == [
        "Inferred, under the field to change for each:",
        "  columns: the row's format is MBPP, known by test_list",
        "  kind: asserts",
        "  entry_point: add, which the tests call",
    ]


@pytest.mark.parametrize("kind", ["function", "stdio", "tests", "verifier"])
def test_a_new_task_works_until_its_reference_is_broken(tmp_path, scorer, kind):
    assert main(["new", "mine", "--kind", kind]) == main(["show", "mine/"]) == 0
    assert scorer.run(load_environment("mine"), "def median(numbers): return 0").score == 0
    (tmp_path / "mine/reference.py").write_text("def median(numbers): return 0")
    assert main(["show", "mine"]) == 1
    assert main(["new", "mine"]) == 2


def test_a_folder_of_task_folders(tmp_path):
    main(["new", "all/a"])
    main(["new", "all/b", "--kind", "stdio"])
    (tmp_path / "all/b/task.json").write_text('{"timeuot": 1}')
    tasks = load_tasks("all")
    assert (list(tasks), tasks["a"].entry_point) == (["a", "b"], "median")
    with pytest.raises(InvalidTask, match="Did you mean 'timeout'"):
        tasks["b"]


def test_a_folder_with_cases_from_a_spreadsheet_and_a_checker(tmp_path, scorer):
    (tmp_path / "Cases.csv").write_text("Args;Expected\r\n[2, 3];5\r\n[7, 0];7\r\n", "utf-8-sig")
    (tmp_path / "reference_solution.py").write_text(RIGHT)
    assert scorer.run_batch(load_environment(tmp_path), [RIGHT, WRONG]).scores == [1, 0]
    (tmp_path / "checker.py").write_text("def check(args, most, actual): return actual <= most")
    assert scorer.run(load_environment(tmp_path), WRONG).passed


def test_completions_from_a_spreadsheet(tmp_path):
    write_jsonl(tmp_path / "t.jsonl", [{"task_id": 1, "test_list": ADD_TESTS, "code": RIGHT}])
    rows = f'Run 3; best\r\n\r\nTask_ID;Completion\r\n1.0;"{RIGHT}"\r\n;\r\n1;\r\n'
    (tmp_path / "c.csv").write_text(rows, "utf-16")
    assert main(["score", "t.jsonl", "c.csv", "--out", "o", "--timeout", "auto"]) == 0
    assert [row["status"] for row in read_jsonl(tmp_path / "o")] == ["passed", "no_answer"]


@pytest.mark.parametrize("folder", ["clone", "clone/exercises"])
def test_a_folder_above_the_tasks_says_where_they_are(tmp_path, capsys, folder):
    for name in ("concept/a", "practice/b", "practice/c"):
        main(["new", f"clone/exercises/{name}"])
    (tmp_path / "clone/docs").mkdir()
    (tmp_path / "clone/docs/TESTS.md").write_text("# How it's tested")
    assert main(["list", folder]) == 2
    message = " ".join(capsys.readouterr().err.split())
    assert "in clone/exercises/practice (2) and clone/exercises/concept (1)." in message
