import pytest

from rewardbox import load_tasks
from rewardbox.cli import main
from rewardbox_envs.commands.mining.anonymity import Anonymiser
from support import read_jsonl, run

HEADER = "# Copyright Ada Example <ada@example.invalid>\n"


@pytest.fixture
def commit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    git = [
        "git",
        "-C",
        "repo",
        "-c",
        "user.name=Ada Example",
        "-c",
        "user.email=ada@example.invalid",
    ]
    run("git", "init", "repo")

    def commit(message, files):
        for name, content in files.items():
            path = tmp_path / "repo" / name
            path.parent.mkdir(exist_ok=True)
            path.unlink() if content is None else path.write_bytes(content.encode())
        run(*git, "add", "-A")
        assert run(*git, "commit", "--no-gpg-sign", "-m", message).returncode == 0

    commit("Start", {f"src/{n} é.py": f"{HEADER}x = 0\n" for n in range(4)})
    return commit


def mine(*options):
    return main(["mine", "repo", "--out", "out.jsonl", "--overwrite", *options])


def test_tasks_work_and_are_split_by_file(commit, tmp_path, scorer):
    for value in (1, 2):
        for n in range(4):
            commit(f":sparkles: Set x to {value}", {f"src/{n} é.py": f"{HEADER}x = {value}\n"})
    assert mine("--held-out", "0.25") == 0
    train, held_out = (read_jsonl(tmp_path / name) for name in ("out.jsonl", "out.held_out.jsonl"))
    assert (len(train), len(held_out)) == (6, 2)
    assert not {row["path"] for row in train} & {row["path"] for row in held_out}
    tasks = list(load_tasks("out.jsonl").values())
    assert [task.prompt for task in tasks] == [row["prompt"] for row in train]
    assert scorer.run_batch(tasks, [task.reference for task in tasks]).passed == 6
    assert main(["mine", "repo", "--out", "out.jsonl"]) == 2
    export = ["export", "out.jsonl", "--for=trl", "--out=trl.jsonl", "--set"]
    assert (main([*export, "metrik=tokens"]), main([*export, "metric=tokens"])) == (2, 0)
    assert {task.metric for task in load_tasks("trl.jsonl").values()} == {"tokens"}


def test_no_name_or_address_is_stored(commit, tmp_path):
    message = (
        "Fix it for Ada Example and @bo (bo@example.invalid)\n\nCo-authored-by: Cy <c@d.invalid>"
    )
    commit(message, {"src/0 é.py": f"{HEADER}x = a@w.T # c@d.invalid\n"})
    assert mine() == 0
    [row] = read_jsonl(tmp_path / "out.jsonl")
    assert row["message"] == "Fix it for [name] and [name] ([address])"
    assert row["after_code"] == "# Copyright [name] <[address]>\nx = a@w.T # [address]\n"
    assert not any(word in str(row) for word in ("Ada", "invalid", "Cy"))


def test_a_one_word_name_goes_from_messages_but_not_from_code():
    anonymiser = Anonymiser(["max"])
    assert anonymiser.code("max(a)") == "max(a)"
    assert anonymiser.message("max: use @triton.jit", ["max"]) == "[name]: use @triton.jit"


def test_names_in_any_case_script_or_markup():
    anonymiser = Anonymiser(["Jane Doe <jane@example.invalid>", "janed99", "张伟"])
    text = "[Jane Doe](x) JANE DOE [jane@example.invalid] janed99 张伟修复"
    assert anonymiser.code(text) == "[[name]](x) [name] [[address]] [name] [name]修复"
    kept = "Use @property for A@B, lodash@4.17.21\nfrom: here"
    assert anonymiser.message(kept, [], "@property\n") == kept


def test_filters(commit, tmp_path, capsys):
    commit("Keep", {"src/0 é.py": "jit\n", "notes.md": "Notes.\n"})
    commit("Other text", {"src/1 é.py": "y\n"})
    commit("Large", {"src/2 é.py": "jit" * 100})
    commit("Many lines", {"src/3 é.py": "jit\n" * 9})
    commit("Binary", {"src/b.py": "jit\0"})
    commit("Spacing", {"src/0 é.py": "jit  \n"})
    assert (
        mine("--path=src/*.py", "--contains=jit", "--max-bytes=200", "--max-changed-lines=5") == 0
    )
    assert [row["message"] for row in read_jsonl(tmp_path / "out.jsonl")] == ["Keep"]
    assert "Left out 2 commits: a file is not text" in capsys.readouterr().out


def test_several_files_new_and_deleted(commit, scorer):
    commit("Move on", {"src/0 é.py": None, "src/1 é.py": "y = 1\r\n", "new": "z\n"})
    assert mine("--max-files=3", "--held-out=0") == 0
    [task] = load_tasks("out.jsonl").values()
    assert sorted(task.after_code) == ["new", "src/0 é.py", "src/1 é.py"]
    assert scorer.run(task, task.reference).passed


def test_limit_takes_the_newest(commit, tmp_path):
    for value in range(1, 4):
        commit(f"To {value}", {"src/0 é.py": f"{value}\n"})
    assert mine("--limit=2") == 0
    assert [row["message"] for row in read_jsonl(tmp_path / "out.jsonl")] == ["To 3", "To 2"]


def test_mistakes(commit, capsys):
    assert main(["mine", "absent", "--out", "o.jsonl"]) == mine("--revision=--all") == mine() == 2
    errors = capsys.readouterr().err
    assert errors.count("has no git history") == 2
    assert "no commit makes a task" in errors


def git(*arguments):
    return run("git", "-C", "repo", *arguments).stdout.strip()


def test_a_commit_with_tests_is_split_into_diffs_that_rebuild_it(commit, tmp_path, capsys):
    git("config", "diff.noprefix", "true")
    tests = {"tests/test_[x].py": "assert x\n", "tests/data.bin": "\0\1", "conftest.py": "a\r\n"}
    commit("Fix x for Ada Example", {"src/0 é.py": f"{HEADER}x = 1\n", "NEWS": "Fixed.\n"} | tests)
    fixed = git("rev-parse", "HEAD")
    assert main(["mine", "repo/src", "--tests", "--out", "my tasks.jsonl"]) == 0
    command = f"rewardbox prepare 'my tasks.jsonl' --clones {tmp_path.resolve()}/repo --out"
    assert command in capsys.readouterr().out
    [row] = read_jsonl(tmp_path / "my tasks.jsonl")
    [task] = load_tasks("my tasks.jsonl").values()
    assert (task.kind, task.repo, task.task) == ("repository", "repo", "Fix x for [name]")
    assert (task.test_files, task.fail_to_pass) == (["tests/test_[x].py"], ())

    git("checkout", row["base_commit"])
    for column, rest in (("test_patch", ["NEWS", "src/0 é.py"]), ("patch", ["NEWS"])):
        (tmp_path / "diff").write_bytes(row[column].encode())
        git("apply", "--index", "../diff")
        assert git("diff", "--name-only", "-z", fixed).split("\0")[:-1] == rest


def test_commits_share_a_version_by_tag_or_else_by_half_year(commit, tmp_path, monkeypatch):
    commits = []
    for value, month in enumerate([6, 7, 8, 9], 1):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"2020-0{month}-15T12:00:00Z")
        commit("Fix", {"src/0 é.py": f"x = {value}\n", "test_x.py": f"assert x == {value}\n"})
        commits.append(git("rev-parse", "HEAD"))
    git("tag", "v3.10.2", commits[1])
    git("tag", "nightly", commits[2])
    assert mine("--tests") == 0
    tasks = load_tasks("out.jsonl").values()
    assert [task.release for task in tasks] == ["3.10", "3.10", "2020-H2", "2020-H1"]
    assert [task.environment_commit for task in tasks] == [commits[n] for n in (3, 3, 1, 0)]


def test_with_tests_the_filters_choose_the_source(commit, tmp_path, capsys):
    for message, files in {
        "Keep": {"src/0 é.py": "jit\n" * 3, "other.py": "jit\n"},
        "Other path": {"other.py": "jit = 2\n"},
        "Other text": {"src/1 é.py": "y\n"},
        "Large": {"src/2 é.py": "jit" * 400},
        "Many lines": {"src/3 é.py": "jit\n" * 4},
        "Two files": {"src/a.py": "jit\n", "src/b.py": "jit\n"},
        "Spacing": {"src/a.py": "jit  \n"},
        "Large tests": {"src/b.py": "jit = 3\n", "tests/data.txt": "z" * 1000},
        "Only tests": {"src/test_y.py": "jit\n"},
    }.items():
        commit(message, files | {"tests/test_x.py": f"# {message}\n" * 9})
    commit("No test module", {"src/b.py": "jit = 4\n", "tests/conftest.py": "z\n"})
    limits = "--max-bytes=1000", "--max-changed-lines=5"
    assert mine("--tests", "--path=src/*.py", "--contains=jit", *limits) == 0
    [row] = read_jsonl(tmp_path / "out.jsonl")
    assert row["problem_statement"] == "Keep"
    assert "other.py" not in row["patch"]
    assert capsys.readouterr().out.count("Left out 1 commits") == 8


def test_with_tests_each_side_of_the_split_is_to_be_prepared(commit, tmp_path, capsys):
    for value in (1, 2):
        for n in range(2):
            commit("Fix", {f"src/{n} é.py": f"x = {value}\n", "test_x.py": f"{n}, {value}\n"})
    assert mine("--tests", "--held-out=0.5") == 0
    said = capsys.readouterr().out
    for name in ("out", "out.held_out"):
        rows = read_jsonl(tmp_path / f"{name}.jsonl")
        assert len(rows) == 2
        assert len({row["patch"].partition("\n")[0] for row in rows}) == 1
        assert f"prepare {name}.jsonl --clones {tmp_path}/repo --out {name}.ready.jsonl" in said


def test_a_folder_that_cannot_name_a_task_is_refused(commit, tmp_path, capsys):
    (tmp_path / "repo").rename(tmp_path / "my repo")
    assert main(["mine", "my repo", "--tests", "--out", "out.jsonl"]) == 2
    assert "rename it" in capsys.readouterr().err
