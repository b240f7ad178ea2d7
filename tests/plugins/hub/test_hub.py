import json

import pytest

from rewardbox import InvalidTask, TaskSet, load_environment, load_tasks
from rewardbox_hub import load_environment_from_hub, push_environment_to_hub, push_results_to_hub
from rewardbox_hub.card import MARK
from support import ADD, RIGHT, ROOT, WRONG

REPO = "org/tasks"


def files(hub, revision="main"):
    return hub[REPO].at(revision)[1]


def test_one_task_comes_back_equal(hub):
    env = load_environment("coin_change")
    push_environment_to_hub(env, repo_id=REPO, env_name="coin_change", private=False, token="hf_x")
    assert load_environment_from_hub(REPO) == env
    assert load_environment_from_hub(REPO, timeout=9).timeout == 9


def test_a_set_comes_back_equal_with_a_card(hub):
    tasks = load_tasks(ROOT / "examples/tasks.jsonl")
    push_environment_to_hub(tasks, REPO)
    loaded = load_environment_from_hub(REPO)
    assert isinstance(loaded, TaskSet)
    assert dict(loaded) == dict(tasks)
    assert load_environment_from_hub(REPO, "total") == tasks["total"]
    assert b"path: tasks.jsonl" in files(hub)["README.md"]
    with pytest.raises(InvalidTask, match="Did you mean 'total'"):
        load_environment_from_hub(REPO, "totl")


def test_one_task_joins_the_others_and_a_set_replaces_them(hub):
    push_environment_to_hub(ADD, REPO)
    push_environment_to_hub(ADD, REPO, "again")
    assert list(load_environment_from_hub(REPO)) == ["add", "again"]
    push_environment_to_hub({"a": ADD, "b": ADD}, REPO)
    assert list(load_environment_from_hub(REPO)) == ["a", "b"]


def test_a_push_never_wipes_by_accident(hub):
    push_environment_to_hub(ADD.replace(name=""), REPO)
    push_environment_to_hub(ADD.replace(name="", timeout=1), REPO)
    with pytest.raises(TypeError, match="load_environment"):
        push_environment_to_hub("coin_change", REPO)
    assert len(load_environment_from_hub(REPO)) == 2


def test_someone_elses_file_is_not_replaced(hub):
    push_results_to_hub({"add": 1}, REPO)
    files(hub)["tasks.jsonl"] = b'{"text": "theirs"}'
    with pytest.raises(InvalidTask, match="not written by rewardbox"):
        push_environment_to_hub({"a": ADD}, REPO)


def test_revisions(hub):
    first = push_environment_to_hub(ADD, REPO)
    push_environment_to_hub(ADD.replace(timeout=5), REPO)
    push_environment_to_hub(ADD.replace(timeout=7), REPO, revision="trial")
    limits = [load_environment_from_hub(REPO, revision=r).timeout for r in (first, None, "trial")]
    assert limits == [3, 5, 7]


def test_results_keep_the_earlier_ones_and_the_tasks(hub, scorer):
    push_environment_to_hub(ADD, REPO)
    push_results_to_hub({"add": 0.25, "lost": None}, REPO, "first")
    push_results_to_hub(
        {"add": scorer.run_batch(ADD, [RIGHT, WRONG])}, repo_id=REPO, model_name="second"
    )
    texts = [content for name, content in files(hub).items() if name.startswith("results/")]
    rows = [json.loads(line) for text in texts for line in text.splitlines()]
    assert [(r["version"], r["model_name"], r["env_name"], r["score"]) for r in rows] == [
        (1, "first", "add", 0.25),
        (1, "first", "lost", None),
        (1, "second", "add", 0.5),
    ]
    assert [(r["total"], r["unscored"]) for r in rows] == [(1, 0), (1, 1), (2, 0)]
    assert load_environment_from_hub(REPO) == ADD
    assert b"path: results/*.jsonl" in files(hub)["README.md"]


def test_a_card_that_someone_has_taken_over_is_kept(hub):
    push_environment_to_hub(ADD, REPO)
    mine = files(hub)["README.md"] = files(hub)["README.md"].replace(MARK.encode(), b"Mine.")
    push_results_to_hub({"add": 1}, REPO)
    assert files(hub)["README.md"] == mine


def test_private_never_goes_to_a_public_repository(hub):
    push_environment_to_hub(ADD, "org/secret", private=True)
    assert hub["org/secret"].private
    push_results_to_hub({"add": 1}, REPO)
    with pytest.raises(ValueError, match="is public"):
        push_environment_to_hub(ADD, REPO, private=True)
    assert "tasks.jsonl" not in files(hub)


def test_a_tasks_code_runs_only_in_the_sandbox(hub, scorer, tmp_path):
    canary = tmp_path / "canary"
    code = f"open({str(canary)!r}, 'w')\n"
    push_environment_to_hub(ADD.replace(setup=code, starter=code, reference=code), REPO)
    assert scorer.run(load_environment_from_hub(REPO), RIGHT).status == "unscored"
    assert not canary.exists()


def test_libraries_are_imported_only_with_consent(hub):
    push_environment_to_hub(ADD.replace(libraries=["rich"]), REPO)
    with pytest.raises(InvalidTask, match=r"pass libraries=\['rich'\]"):
        load_environment_from_hub(REPO)
    with pytest.raises(InvalidTask, match="asks for libraries"):
        load_environment_from_hub(REPO, " add")
    assert load_environment_from_hub(REPO, libraries=["rich"]).libraries == ("rich",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "has no tasks.jsonl"),
        (b'{"text": "hi"}', "not written by rewardbox"),
        (b'{"version": 2, "task_id": "a", "prompt": "", "environment": ""}', "upgrade rewardbox"),
    ],
)
def test_other_repositories_are_named_for_what_they_are(hub, content, message):
    push_results_to_hub({"add": 1}, REPO)
    if content:
        files(hub)["tasks.jsonl"] = content
    with pytest.raises(InvalidTask, match=message):
        load_environment_from_hub(REPO)


@pytest.mark.parametrize("results", [{}, {"add": "high"}, {"add": float("nan")}])
def test_bad_results_are_refused_before_anything_is_created(hub, results):
    with pytest.raises(ValueError, match="score"):
        push_results_to_hub(results, REPO)
    assert not hub
