from collections import Counter
from pathlib import Path

import pytest

from rewardbox import load_tasks
from rewardbox.cli import main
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
        "Raise x for Ada Example and @bo (bo@example.invalid)\n\nCo-authored-by: Cy <c@d.invalid>"
    )
    commit(message, {"src/0 é.py": f"{HEADER}x = a@w.T # c@d.invalid\n"})
    assert mine() == 0
    [row] = read_jsonl(tmp_path / "out.jsonl")
    assert row["message"] == "Raise x for [name] and [name] ([address])"
    assert row["after_code"] == "# Copyright [name] <[address]>\nx = a@w.T # [address]\n"
    assert not any(word in str(row) for word in ("Ada", "invalid", "Cy"))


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
    assert sorted(capsys.readouterr().out.splitlines()[:5]) == [
        "Left out 1 commit: a file is not UTF-8 text. No option admits it.",
        "Left out 1 commit: a file is too large. To admit it, raise --max-bytes.",
        "Left out 1 commit: no file holds the text. To admit it, change or drop --contains.",
        "Left out 1 commit: only spacing changes, or the code is too large for a task. No option admits it.",  # noqa: E501
        "Left out 1 commit: too many lines change. To admit it, raise --max-changed-lines.",
    ]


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


def messages(name="out.jsonl"):
    return [row["message"] for row in read_jsonl(Path(name))]


def kernel(seed, size=0):
    return "".join(f"{seed}_{n} = {n}\n" for n in range(20)) + f"SIZE = {size}\n"


@pytest.mark.parametrize(
    ("word", "message", "files"),
    [
        ("comments", "Explain x", {"src/0 é.py": f"{HEADER}x = 0  # none yet\n"}),
        ("comments", "Say what it is", {"src/0 é.py": f'{HEADER}"""Sizes."""\nx = (\n 0\n)\n'}),
        ("vague", "[src] Minor fixes (#12)", {"src/0 é.py": "y = 1\n"}),
        ("partial", "Add a solver", {"src/0 é.py": f"{HEADER}x = 1\n", "a.cu": kernel("a")}),
        ("reverts", '[src] Revert "Lower x"', {"src/0 é.py": f"{HEADER}x = 1\n"}),
    ],
)
def test_a_poor_task_needs_the_flag_that_is_advised(commit, capsys, word, message, files):
    commit("Raise x", {"src/1 é.py": f"{HEADER}x = 5\n"})
    commit(message, files)
    assert mine("--path=*.py", "--held-out=0") == 0
    assert messages() == ["Raise x"]
    assert f"pass --keep {word}." in capsys.readouterr().out
    assert mine("--path=*.py", "--held-out=0", f"--keep={word}") == 0
    assert len(messages()) == 2


def test_tests_and_documents_do_not_outweigh_a_change(commit):
    beside = dict.fromkeys(["tests/test_x.py", "benchmark/x.csv", "NEWS.md"], kernel("a"))
    commit("Raise x", {"src/0 é.py": f"{HEADER}x = 1\n"} | beside)
    assert mine("--path=src/*.py") == 0
    assert messages() == ["Raise x"]


def test_a_change_that_is_reverted_makes_no_task(commit):
    commit("Raise x", {"src/0 é.py": f"{HEADER}x = 1\n"})
    commit("Double x", {"src/1 é.py": f"{HEADER}x = 2\n"})
    doubled = git("rev-parse", "HEAD")
    commit(f"Back to safety\n\nThis reverts commit {doubled}.", {"src/1 é.py": "x = 0\n"})
    assert mine("--held-out=0") == 0
    assert messages() == ["Raise x"]


def test_boilerplate_goes_unless_it_is_kept(commit):
    message = "Raise x (#7)\n\n<!-- Say why. -->\nIt was too low.\n\n- [x] I ran the tests"
    commit(message, {"src/0 é.py": "x = 1\n"})
    assert mine() == 0
    assert messages() == ["Raise x\n\nIt was too low."]
    assert mine("--keep=boilerplate") == 0
    assert messages() == [message]


def test_a_forge_that_commits_is_no_person(commit, monkeypatch):
    monkeypatch.setenv("GIT_COMMITTER_NAME", "Forge")
    monkeypatch.setenv("GIT_COMMITTER_EMAIL", "noreply@forge.example")
    commit(message := "Raise x for Forge Actions, in .forge/jobs", {"src/0 é.py": "x = 1\n"})
    assert mine() == 0
    assert messages() == [message]


def test_long_files_are_shown_in_part_and_long_prompts_left_out(commit, capsys, scorer):
    text = "\n".join(kernel(f"part{n}") for n in range(40))
    commit("Start over", {"src/0 é.py": text})
    commit("Raise one value", {"src/0 é.py": text.replace("part7_3 = 3", "part7_3 = 4")})
    assert mine("--max-prompt-characters=3000") == 2
    assert "raise --max-prompt-characters" in capsys.readouterr().out
    assert mine("--max-prompt-characters=3000", "--excerpt-characters=2000") == 0
    [task] = load_tasks("out.jsonl").values()
    assert len(task.prompt) <= 3000 < len(task.before_code)
    assert scorer.run(task, task.reference).passed


@pytest.mark.parametrize("seed", range(4))
def test_copies_of_a_file_stay_on_one_side_even_in_another_repository(commit, tmp_path, seed):
    files = {"a.py": "a", "port/a.py": "a", "b.py": "b", "c.py": "c"}
    commit("Start over", {path: kernel(stem) for path, stem in files.items()})
    run("git", "clone", "repo", "fork")
    for size, (path, stem) in enumerate(files.items(), 1):
        commit(f"Raise the size to {size}", {path: kernel(stem, size)})
    (tmp_path / "repo").rename("first")
    (tmp_path / "fork").rename("repo")
    commit("Raise the size to 9", {"b.py": kernel("b", 9)})

    assert main(["mine", "first", "repo", "--out=out.jsonl", f"--seed={seed}"]) == 0
    sides = [read_jsonl(tmp_path / name) for name in ("out.jsonl", "out.held_out.jsonl")]
    train, held_out = ({row["before_code"][0] for row in rows} for rows in sides)
    assert sorted([*train, *held_out]) == ["a", "b", "c"]
    owners = Counter(row["task_id"].partition("/")[0] for rows in sides for row in rows)
    assert owners == {"first": 4, "repo": 1}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        (["repo/src"], "give each once"),
        (["other", "--tests"], "--tests takes one repository"),
        (["--tests", "--excerpt-characters=9"], "is for patch tasks"),
    ],
)
def test_options_that_do_not_go_together(commit, capsys, options, advice):
    assert main(["mine", "repo", *options, "--out=out.jsonl"]) == 2
    assert advice in capsys.readouterr().err


def git(*arguments):
    return run("git", "-C", "repo", *arguments).stdout.strip()


def test_a_commit_with_tests_is_split_into_diffs_that_rebuild_it(commit, tmp_path, capsys):
    git("config", "diff.noprefix", "true")
    tests = {"tests/test_[x].py": "assert x\n", "tests/data.bin": "\0\1", "conftest.py": "a\r\n"}
    commit(
        "Raise x for Ada Example", {"src/0 é.py": f"{HEADER}x = 1\n", "NEWS": "Fixed.\n"} | tests
    )
    fixed = git("rev-parse", "HEAD")
    assert main(["mine", "repo/src", "--tests", "--out", "my tasks.jsonl"]) == 0
    command = f"rewardbox prepare 'my tasks.jsonl' --clones {tmp_path.resolve()}/repo --out"
    assert command in capsys.readouterr().out
    [row] = read_jsonl(tmp_path / "my tasks.jsonl")
    [task] = load_tasks("my tasks.jsonl").values()
    assert (task.kind, task.repo, task.task) == ("repository", "repo", "Raise x for [name]")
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
        commit("Raise x", {"src/0 é.py": f"x = {value}\n", "test_x.py": f"assert x == {value}\n"})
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
    assert capsys.readouterr().out.count("Left out 1 commit:") == 8


def test_with_tests_each_side_of_the_split_is_to_be_prepared(commit, tmp_path, capsys):
    for value in (1, 2):
        for n in range(2):
            commit("Raise x", {f"src/{n} é.py": f"x = {value}\n", "test_x.py": f"{n}, {value}\n"})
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
