"""Efficiency and `timeout="auto"`. Each pair of costs here differs by far more than noise does."""

import pytest

from rewardbox import InvalidTask, RewardFunction, load_environment, load_tasks
from rewardbox.sandbox import Outcome, Sandbox
from rewardbox.scoring.grading import timing
from support import ADD, HALF_RIGHT, RIGHT, function_task, read_jsonl, stdio_task

TIMED = ADD.replace(reference=RIGHT)
LOOPS = "def add(a, b):\n    while True: pass"
QUADRATIC = """def two_sum(nums, target):
    for i in range(len(nums)):
        for j in range(i + 1, len(nums)):
            if nums[i] + nums[j] == target:
                return [i, j]
    return []"""


def burning(seconds):
    return f"import time\nwhile time.process_time() < {seconds}: pass\n"


@pytest.fixture
def jobs(monkeypatch):
    seen, run = [], Sandbox.run
    monkeypatch.setattr(Sandbox, "run", lambda self, job: seen.append(job) or run(self, job))
    return seen


def test_quadratic_is_clearly_below_linear():
    env = load_environment("two_sum", timeout=20)
    linear, quadratic = RewardFunction(env).shaped_rewards([env.reference, QUADRATIC])
    assert linear == {"correctness": 1, "efficiency": 1}
    assert quadratic["correctness"] == 1
    assert 0 < quadratic["efficiency"] <= 0.5


@pytest.mark.parametrize(
    ("env", "answer"),
    [(ADD, RIGHT), (function_task(([], 1)), "f = lambda: 1"), (stdio_task(("", "1")), "print(1)")],
    ids=["asserts", "function", "stdio"],
)
def test_every_judge_counts_the_answers_time(scorer, env, answer):
    env = env.replace(reference=answer, efficiency=True)
    fast, slow = scorer.run_batch(env, [answer, burning(0.4) + answer]).results
    assert (fast.score, slow.score, fast.reward_components["efficiency"]) == (1, 1, 1)
    assert slow.reward_components["efficiency"] == 0.25


def test_only_a_correct_answer_is_efficient():
    batch = RewardFunction(TIMED, timeout=0.2).call_with_details([HALF_RIGHT, "", LOOPS])
    assert [result.reward_components["efficiency"] for result in batch.results] == [0, 0, 0]
    assert [result.truncated for result in batch.results] == [False, False, True]


def test_plain_scoring_does_not_pay_for_it(jobs):
    reward = RewardFunction(TIMED)
    assert reward([RIGHT]) == [1]
    assert reward.per_test_rewards([RIGHT])[0]["overall"] == 1
    assert [job.timed for job in jobs] == [False, False]


def test_the_reference_is_timed_once(jobs):
    reward = RewardFunction(TIMED.replace(name="new"))
    reward.shaped_rewards([RIGHT + "x = 1"])
    jobs.clear()
    reward.shaped_rewards([RIGHT + "x = 2"] * 3)
    assert {job.answer.strip()[-5:] for job in jobs} == {"x = 2"}


def test_weights():
    reward = RewardFunction(TIMED, weights={"correctness": 0.75, "efficiency": 0.25})
    assert reward([RIGHT, burning(0.4) + RIGHT, HALF_RIGHT, ""]) == [1, 0.8125, 0.375, 0]
    with pytest.raises(InvalidTask, match="not 'speed'"):
        TIMED.replace(weights={"speed": 1})


@pytest.mark.parametrize("reference", [None, HALF_RIGHT])
def test_with_no_sound_reference_there_is_no_efficiency(scorer, reference):
    env = ADD.replace(reference=reference)
    assert RewardFunction(env).shaped_rewards([RIGHT]) == [{"correctness": 1}]
    assert scorer.run(env.replace(weights={"correctness": 2, "efficiency": 1}), RIGHT).score == 3


def test_a_noisy_first_run_is_forgiven():
    def costing(seconds):
        return Outcome([], "finished", "none", seconds)

    assert timing.efficiency(costing(0.05), costing(0.002), lambda: costing(0.02)) == 1
    assert timing.efficiency(costing(0.05), costing(0.002), lambda: costing(0.05)) == 0.5
    assert timing.efficiency(costing(0.5), costing(0.002), lambda: 1 / 0) == 0.25


def test_auto_does_not_run_the_reference_until_an_answer_needs_it(scorer, jobs):
    env = TIMED.replace(timeout="auto")
    assert scorer.run(env, RIGHT + "x = 1").passed
    assert [job.timeout for job in jobs] == [0.25]
    assert "0.25 s a case" in scorer.run(env, LOOPS).feedback


def test_auto_follows_a_slow_reference(scorer):
    env = ADD.replace(reference=burning(0.15) + RIGHT, timeout="auto")
    assert scorer.run(env, burning(0.5) + RIGHT).passed


def test_auto_without_a_reference_is_the_usual_limit(scorer):
    assert scorer.run(ADD.replace(timeout="auto"), burning(0.5) + RIGHT).passed


@pytest.mark.slow
def test_auto_changes_no_verdict_on_real_completions(scorer, data):
    tasks = load_tasks(data / "humaneval.jsonl.gz", timeout="auto")
    rows = read_jsonl(data / "humaneval_completions.jsonl.gz")
    results = scorer.stream((tasks[row["task_id"]], row["completion"]) for row in rows)
    assert [result.passed for result in results] == [row["official_passed"] for row in rows]
