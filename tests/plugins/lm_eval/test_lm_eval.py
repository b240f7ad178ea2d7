import ast

import pytest

from rewardbox import list_environments, load_environment, load_tasks
from rewardbox.cli import main
from rewardbox_lm_eval import register_tasks
from support import ADD_TESTS, HALF_RIGHT, REWARDBOX, RIGHT, SMALL_MODEL, run, write_jsonl
from support.frameworks import lm_eval, through_lm_eval

ROWS = [
    {"task_id": n, "text": f"Add, take {n}. {{{{ braces }}}}", "test_list": ADD_TESTS}
    for n in range(3)
]
ROWS[2] |= {"test_setup_code": "1 / 0"}


def include_path(*arguments):
    done = run(REWARDBOX, "lm-eval", "path", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_folder_has_every_built_in_task_and_the_users_own(tmp_path, capsys):
    dataset = write_jsonl(tmp_path / "My.set.jsonl", ROWS)
    assert main(["lm-eval", "path", str(dataset), f"other={dataset}"]) == 0
    names = {path.stem for path in (tmp_path / capsys.readouterr().out.strip()).iterdir()}
    assert names == {f"rewardbox_{name}" for name in [*list_environments(), "my_set", "other"]}


def test_mistakes_show_before_any_model_loads(tmp_path, capsys):
    broken = write_jsonl(tmp_path / "broken.jsonl", [{"test_list": ["("]}])
    for mistake in (["absent.jsonl"], [str(broken)], ["--workers=0"], ["--memory-mb=1"]):
        assert main(["lm-eval", "path", *mistake]) == 2
    assert main(["lm-eval", "path", str(write_jsonl(tmp_path / "coin_change.jsonl", ROWS))]) == 2
    assert "two tasks would be called rewardbox_coin_change" in capsys.readouterr().err


@pytest.mark.framework
def test_the_command_with_canned_answers(tmp_path):
    dataset, coin_change = (
        write_jsonl(tmp_path / "mine.jsonl", ROWS),
        load_environment("coin_change"),
    )
    prompts = [env.prompt for env in load_tasks(dataset).values()]
    answers = dict(
        zip(prompts, [f"Sure.\n\n```python\n{RIGHT}```", HALF_RIGHT, RIGHT], strict=True)
    )
    answers[coin_change.prompt] = coin_change.reference
    tasks = "rewardbox_mine,rewardbox_coin_change"
    results, _ = through_lm_eval(tmp_path, include_path(dataset), tasks, answers)
    mine = [
        results["rewardbox_mine"][f"rewardbox_{name},none"]
        for name in ("score", "pass", "unscored")
    ]
    assert mine == pytest.approx([0.75, 0.5, 1 / 3])
    assert results["rewardbox_coin_change"]["rewardbox_pass,none"] == 1


@pytest.mark.framework
def test_the_command_with_a_real_model(tmp_path, scorer):
    model = [
        "--model",
        "hf",
        "--model_args",
        f"pretrained={SMALL_MODEL},dtype=float32",
        "--device",
        "cpu",
    ]
    options = [
        "--tasks",
        "rewardbox_coin_change",
        "--apply_chat_template",
        "--gen_kwargs",
        "max_gen_toks=48",
    ]
    results, [sample] = lm_eval(tmp_path, include_path(), *model, *options)
    [[generated]] = sample["resps"]
    direct = scorer.run(load_environment("coin_change"), generated)
    assert generated
    assert direct.status != "unscored"
    assert ast.literal_eval(sample["filtered_resps"][0][0])["status"] == direct.status
    assert results["rewardbox_coin_change"]["rewardbox_score,none"] == direct.score


@pytest.mark.framework
def test_registering_from_python_scores_one_batch(tmp_path, monkeypatch):
    import lm_eval
    from lm_eval.models.dummy import DummyLM

    from rewardbox import RewardFunction

    class Canned(DummyLM):
        def generate_until(self, requests, **_):
            return [RIGHT] * len(requests)

    batches, score = [], RewardFunction.run_batch
    monkeypatch.setattr(
        RewardFunction,
        "run_batch",
        lambda self, tasks, texts: batches.append(len(texts)) or score(self, tasks, texts),
    )
    register_tasks()
    names = register_tasks({"sums": write_jsonl(tmp_path / "t.jsonl", ROWS[:2])}, timeout=1)
    assert {"rewardbox_coin_change", "rewardbox_sums"} <= set(names)
    results = lm_eval.simple_evaluate(Canned(), tasks=["rewardbox_sums"])["results"]
    assert results["rewardbox_sums"]["rewardbox_pass,none"] == 1
    assert batches == [2]
