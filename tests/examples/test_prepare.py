import json
import shutil
import sys
from collections import Counter

import pytest

from rewardbox import Result, Scorer, load_tasks
from support import EXAMPLES, block, read_jsonl, run, write_jsonl
from support.hub_stand_in import Repo


@pytest.mark.framework
@pytest.mark.parametrize("trainer", ["trl", "verl"])
def test_the_repository_recipes_pay_a_little_for_a_near_miss(trainer, script, tmp_path, scorer):
    recipe = script("preflight.py")["read_recipe"](EXAMPLES / trainer / "repositories.yaml")
    fields = recipe.get("recipe", recipe)["fields"]
    script("prepare.py")["prepare"]("repositories", trainer, tmp_path, smoke=True, fields=fields)
    [task] = load_tasks(tmp_path / "train.jsonl").values()
    result = scorer.run(task, block("MINUTES = 100\n", "MINUTES = 7\n"))
    assert result.status == "wrong"
    assert 0 < result.score == pytest.approx(0.2 * result.reward_components["similarity"])


@pytest.mark.framework
def test_unusable_repository_tasks_are_left_out_unless_all_are(script, tmp_path):
    prepare = script("prepare.py")["prepare"]
    prepare("repositories", "trl", tmp_path, smoke=True)
    ready = read_jsonl(tmp_path / "ready.jsonl")
    uncloned = ready[0] | {"name": "uncloned", "repo": "uncloned"}

    prepare(
        "repositories", "trl", tmp_path, str(write_jsonl(tmp_path / "a.jsonl", [*ready, uncloned]))
    )
    assert read_jsonl(tmp_path / "ready.jsonl") == ready
    with pytest.raises(SystemExit, match="No task can be used"):
        prepare("repositories", "trl", tmp_path, str(write_jsonl(tmp_path / "b.jsonl", [uncloned])))


def test_the_default_patches_come_from_pinned_commits_that_are_fetched_once(
    script, tmp_path, monkeypatch
):
    recipe, upstream = script("prepare.py"), tmp_path / "upstream"
    projects = recipe["KERNEL_PROJECTS"]
    assert all(len(pin) == 40 for pin in projects.values())
    projects.clear()
    for name in ("one", "two"):
        project = upstream / "owner" / name
        recipe["git"]("init", project)
        for size in (1, 2, 3):
            (project / "add.py").write_text(f"@triton.jit\ndef add(): return {name}({size})\n")
            (project / "test_add.py").write_text(f"SIZE = {size}\n")
            recipe["commit"](project, f"Use a size of {size}")
        projects[f"owner/{name}"] = run("git", "-C", project, "rev-parse", "HEAD~").stdout.strip()
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_COUNT", "1")
    monkeypatch.setenv("GIT_CONFIG_KEY_0", f"url.{upstream.as_uri()}/.insteadOf")
    monkeypatch.setenv("GIT_CONFIG_VALUE_0", "https://github.com/")

    (upstream / "owner/two").rename(upstream / "away")
    with pytest.raises(SystemExit, match="git failed"):
        recipe["prepare"]("patches", "trl", tmp_path)
    (upstream / "away").rename(upstream / "owner/two")
    shutil.rmtree(upstream / "owner/one")
    recipe["prepare"]("patches", "trl", tmp_path)

    tasks = {**load_tasks(tmp_path / "train.jsonl"), **load_tasks(tmp_path / "held_out.jsonl")}
    assert set(tasks) == {
        f"{name.removeprefix('owner/')}/{pin[:12]}" for name, pin in projects.items()
    }
    assert all("test_add" not in task.prompt for task in tasks.values())


def test_every_project_of_the_patches_is_credited(script):
    manual = (EXAMPLES / "README.md").read_text()
    assert [name for name in script("prepare.py")["KERNEL_PROJECTS"] if name not in manual] == []


@pytest.mark.framework
def test_timed_tasks_have_the_size_that_a_gpu_would_give_them(script):
    from rewardbox_envs.kernel import task

    assert script("prepare.py")["GPU_SIZE"] == f"max_elements={task._GPU_ELEMENTS}"


@pytest.mark.framework
@pytest.mark.parametrize("is_timed", [False, True])
def test_tasks_are_sized_for_a_server_that_times_them(is_timed, script, tmp_path, monkeypatch):
    components = {"correctness": 1, "speedup": 1} if is_timed else {"correctness": 1}
    result = Result(status="passed", score=1, reward_components=components)
    monkeypatch.setenv("REWARDBOX_API_URL", "http://127.0.0.1:8000")
    monkeypatch.setattr(Scorer, "run", lambda *_: result)
    script("prepare.py")["prepare"]("kernels", "trl", tmp_path, smoke=True)
    tasks = load_tasks(tmp_path / "train.jsonl").values()
    wanted = (1 << 25, None) if is_timed else ("auto", "estimated")
    assert {(env.max_elements, env.speed) for env in tasks} == {wanted}


@pytest.mark.framework
def test_the_default_mix_keeps_two_sets_that_number_their_rows_alike(hub, tmp_path, monkeypatch):
    def publish(name, config, splits):
        files = [{"split": split, "path": f"{split}.jsonl"} for split in splits]
        card = json.dumps({"configs": [{"config_name": config, "data_files": files}]})
        content = {"README.md": f"---\n{card}\n---\n".encode()}
        for split, rows in splits.items():
            content[f"{split}.jsonl"] = write_jsonl(tmp_path / "rows", rows).read_bytes()
        hub[name] = Repo(private=False, commits={"0" * 40: content})

    programs = [
        {"task_id": n, "text": f"Return {n}.", "code": "", "test_list": [f"assert f() == {n}"]}
        for n in range(10)
    ]
    sums = [{"question": f"What is {n} + 1?", "answer": f"#### {n + 1}"} for n in range(10)]
    halves = {"train": programs[:5], "validation": programs[5:]}
    publish("google-research-datasets/mbpp", "full", halves)
    publish("openai/gsm8k", "main", {"train": sums})
    monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
    done = run(sys.executable, EXAMPLES / "prepare.py", "mix", "--for=trl", "--out", tmp_path)
    assert done.returncode == 0, done.stderr

    rows = read_jsonl(tmp_path / "train.jsonl") + read_jsonl(tmp_path / "held_out.jsonl")
    assert len({row["task_id"] for row in rows}) == 20
    assert Counter(row["data_source"] for row in rows) == {"code": 10, "maths": 10}
