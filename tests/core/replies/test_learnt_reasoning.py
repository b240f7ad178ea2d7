"""With no switch and no prompt, the other replies show that the template opens the reasoning."""

import pickle

import pytest

from rewardbox import RewardFunction, Scorer, environment_from_row
from rewardbox.cli import main
from rewardbox_openrlhf import make_openrlhf_reward_func
from rewardbox_verl import make_verl_compute_score
from support import read_jsonl, write_jsonl

ROW = {"task_id": "sum", "problem": "Six times seven?", "answer": "42"}
SUM = environment_from_row(ROW)
CLOSED, UNMARKED = "Six sevens.</think>\\boxed{42}", "Perhaps \\boxed{42}. But wait"
WHOLE = f"<think>{CLOSED}"


@pytest.mark.parametrize(
    ("others", "score"),
    [
        ([CLOSED] * 2, 0),
        ([CLOSED] * 20 + [UNMARKED] * 43, 0),
        ([CLOSED] * 500, 0),
        ([CLOSED], 1),
        (["</think>" * 500], 1),
        ([CLOSED] * 2 + [UNMARKED] * 5, 1),
        ([CLOSED] * 4 + [WHOLE] * 4, 1),
        (["It ends with `</think>`."] * 8, 1),
        (["```python\nend = '</think>'\n```"] * 8, 1),
    ],
)
def test_in_a_batch(others, score):
    assert Scorer().run_batch(SUM, [UNMARKED, *others]).scores[0] == score


def test_a_scorer_keeps_nothing_between_calls_and_a_reward_does():
    scorer = Scorer()
    reward, other = RewardFunction(SUM, scorer), RewardFunction(SUM, scorer)
    assert [reward([text])[0] for text in (CLOSED, CLOSED, UNMARKED)] == [1, 1, 0]
    assert pickle.loads(pickle.dumps(reward))([UNMARKED]) == [0]
    scorer.run_batch(SUM, [CLOSED] * 8)
    assert other([UNMARKED]) == [1] and scorer.run(SUM, UNMARKED).passed


def test_it_outlasts_hard_tasks_but_not_a_model_that_never_reasons():
    reward = RewardFunction(SUM)
    reward([CLOSED] * 32)
    assert [reward([UNMARKED] * 64)[0] for _ in range(4)] == [0, 0, 0, 1]


def test_trainers_that_send_one_sample_at_a_time():
    texts = CLOSED, CLOSED, UNMARKED
    verl, openrlhf = make_verl_compute_score(SUM), make_openrlhf_reward_func(SUM)
    assert [verl("rewardbox", text) for text in texts] == [1, 1, 0]
    assert [openrlhf([f"Q: {text}"], ["Q: "])["rewards"] for text in texts] == [1, 1, 0]


def test_the_switch_and_the_prompt_come_first():
    texts = [UNMARKED, *[CLOSED] * 7]
    assert RewardFunction(SUM, starts_in_reasoning=False)(texts)[0] == 1
    assert Scorer(starts_in_reasoning=False).run_batch(SUM, texts).scores[0] == 1
    for ending in "", "<think>\n\n</think>\n\n":
        prompts = [f"<|im_start|>assistant\n{ending}", *["Six times seven?"] * 7]
        assert RewardFunction(SUM)(texts, prompts=prompts)[0] == 1


def test_rescoring_agrees_with_what_was_settled_at_the_time(tmp_path, capsys):
    reward = RewardFunction(SUM, log_dir=tmp_path / "log")
    assert [reward([text])[0] for text in (UNMARKED, CLOSED, CLOSED, UNMARKED)] == [1, 1, 1, 0]
    episode = reward.start_episode(reward.find_task({}))
    episode.step(UNMARKED)
    assert reward.record_episode(episode).status == "no_answer"
    assert RewardFunction(SUM, log_dir=tmp_path / "log")([UNMARKED]) == [1]
    command = ["rescore", str(tmp_path / "log"), str(write_jsonl(tmp_path / "t.jsonl", [ROW]))]
    for flags, moved in ([], 0), (["--no-starts-in-reasoning"], 2):
        main([*command, *flags])
        assert f"{moved} of 6 verdicts moved" in capsys.readouterr().out


def test_the_score_command_reads_ahead_and_keeps_models_apart(tmp_path):
    rows = [{"completion": text, "model": "a"} for text in (UNMARKED, CLOSED, CLOSED, CLOSED)]
    rows.append({"completion": UNMARKED, "model": "b"})
    files = write_jsonl(tmp_path / "t.jsonl", [ROW]), write_jsonl(tmp_path / "c.jsonl", rows)
    for flag in "--overwrite", "--resume":
        assert main(["score", *map(str, files), f"--out={tmp_path / 'r.jsonl'}", flag]) == 0
        assert [row["score"] for row in read_jsonl(tmp_path / "r.jsonl")] == [0, 1, 1, 1, 1]
