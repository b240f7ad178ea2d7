import pytest

from rewardbox import load_tasks
from support import EXAMPLES, block, read_jsonl, write_jsonl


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
