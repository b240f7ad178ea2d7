"""What programs that were written for DeepGym do, through the drop-in."""

import asyncio
import io
import json

import pytest

import rewardbox
from deepgym import AsyncDeepGym, DeepGym, list_environments, load_environment
from deepgym.exceptions import DeepGymError, VerifierError
from deepgym.gym import AsyncDeepGymEnv, DeepGymEnv
from deepgym.integrations import hf
from deepgym.integrations.lm_eval import register_deepgym_tasks
from deepgym.integrations.openrlhf import create_openrlhf_router
from deepgym.integrations.reward import AsyncRewardFunction, RewardFunction
from deepgym.integrations.trl import make_trl_async_reward_fn, make_trl_reward_fn
from deepgym.integrations.verl import make_verl_compute_score, make_verl_reward_fn
from deepgym.models import Action, Environment, MultiTurnEnvironment
from deepgym.multi_turn import MultiTurnRunner
from support import REWARDBOX, run
from support.frameworks import through_lm_eval, tiny_model
from support.hub_stand_in import Repo

COINS = load_environment("coin_change")
GOOD, BAD = COINS.reference_solution, "def coin_change(coins, amount): return -1"
LOOPS = "def coin_change(coins, amount):\n    while True: pass"
VERIFIER = """import importlib.util
spec = importlib.util.spec_from_file_location("s", solution_path)
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
cases = json.load(open(test_cases_path))
return sum(module.double(c["x"]) == c["y"] for c in cases) / len(cases)
"""
CASES = [{"x": 2, "y": 4}, {"x": 3, "y": 6}]
DOUBLE = Environment(task="Double it.", verifier_code=VERIFIER, test_cases=CASES)
SQUARES = "def double(x): return x * x"


def test_a_batch_has_scores_components_and_edge_cases():
    batch = DeepGym(mode="local").run_batch(COINS, [GOOD, BAD], max_parallel=8)
    good, bad = batch.results
    assert (good.score, bad.score, batch.passed, batch.failed, batch.avg_score) == (1, 0, 1, 1, 0.5)
    assert good.reward_components == {"correctness": 1, "efficiency": 1}
    assert bad.reward_components["efficiency"] == 0
    assert {case.score for case in good.cases if "edge" in case.id} == {1}


def test_a_timeout_is_truncated():
    env = COINS.model_copy(update={"timeout": 0.2})
    [result] = RewardFunction(env, max_parallel=8).call_with_details([LOOPS]).results
    assert (result.truncated, result.score, result.error_type) == (True, 0, "timeout")


def test_reward_functions():
    reward = RewardFunction(COINS, max_parallel=10)
    assert reward([GOOD, BAD]) == asyncio.run(AsyncRewardFunction(COINS)([GOOD, BAD])) == [1, 0]
    assert reward.shaped_rewards([GOOD])[0]["correctness"] == 1
    [by_case] = reward.per_test_rewards([GOOD])
    assert by_case["test_0"] == by_case["overall"] == 1


def test_a_verifier_of_ones_own_and_one_that_is_broken():
    assert DeepGym().run(DOUBLE, SQUARES).score == 0.5
    broken = Environment(task="?", verifier_code="return undefined")
    with pytest.raises(VerifierError, match="undefined") as caught:
        DeepGym().run(broken, SQUARES)
    assert isinstance(caught.value, DeepGymError)
    [lost] = DeepGym().run_batch(broken, [SQUARES]).results
    assert (lost.score, lost.error_type, lost.has_verdict) == (0, "verifier_error", False)


def test_gathering_runs_of_several_tasks():
    async def score_all():
        client = AsyncDeepGym(mode="local")
        envs = map(load_environment, ["coin_change", "two_sum", "climbing_stairs"])
        runs = [client.run(env, model_output=env.reference_solution) for env in envs]
        return await asyncio.gather(*runs, return_exceptions=True)

    assert [result.score for result in asyncio.run(score_all())] == [1, 1, 1]
    assert DeepGym().eval("all", {"coin_change": GOOD, "two_sum": BAD}).pass_rate == 0.5


def test_gym_steps_give_four_values():
    gym = DeepGymEnv(environment=COINS, max_steps=3)
    assert "coin_change" in gym.reset().task
    seen, reward, done, info = gym.step("def coin_change(coins, amount): ...")
    assert (reward, done, info.score, seen.step) == (0, False, 0, 1)
    assert info.cases and "returned None" in seen.feedback
    assert [step[1:3] for step in gym.step_batch([GOOD, "solution2"], max_parallel=10)] == [
        (1, True),
        (0, True),
    ]
    assert gym.step(GOOD)[1:3] == (1, True)
    with pytest.raises(RuntimeError):
        gym.step(GOOD)
    assert asyncio.run(AsyncDeepGymEnv(COINS).step(BAD))[1:3] == (0, True)


def test_multi_turn():
    check = "from sorting import order\nprint(float(order([2, 1, 3]) == [1, 2, 3]))"
    env = MultiTurnEnvironment(
        task="Mend it.",
        setup_code="open('sorting.py', 'w').write('order = list')\nprint('ready')",
        step_verifier_code=check,
        final_verifier_code=check,
        max_steps=2,
        timeout_per_step=30,
    )
    mend = Action(content="open('sorting.py', 'w').write('order = sorted')", action_type="code")
    trajectory, result = MultiTurnRunner(safe_mode=True).run(env, agent=lambda _: mend)
    assert (trajectory.total_reward, trajectory.step_rewards, result.score) == (2, [1, 1], 1)
    assert trajectory.steps[0][0].content == "ready\n"

    empty = env.replace(step_verifier_code="# later", final_verifier_code="# later")
    trajectory, result = MultiTurnRunner().run(empty, agent=lambda _: mend)
    assert (trajectory.total_reward, result.score, result.has_verdict) == (0, 0, False)


def test_trainer_functions():
    assert make_trl_reward_fn(COINS)([GOOD, BAD]) == [1, 0]
    assert make_verl_compute_score(COINS)("any", GOOD, None, extra_info=None) == 1
    assert make_verl_reward_fn(COINS)({"responses": [GOOD, BAD, "code3"]}) == [1, 0, 0]


def test_the_openrlhf_route():
    from fastapi import FastAPI
    from fastapi.testclient import TestClient

    app = FastAPI()
    app.include_router(create_openrlhf_router(COINS, DeepGym(mode="local")))
    reply = TestClient(app).post("/reward/score", json={"prompts": ["..."], "outputs": [GOOD, BAD]})
    assert reply.json()["rewards"] == [1, 0]


@pytest.mark.framework
@pytest.mark.parametrize("make", [make_trl_reward_fn, make_trl_async_reward_fn])
def test_grpo(make, tmp_path):
    import datasets
    import trl

    model, tokenizer = tiny_model()
    sizes = {"max_steps": 1, "num_generations": 2, "per_device_train_batch_size": 2}
    sizes |= {"max_completion_length": 4, "logging_steps": 1}
    trainer = trl.GRPOTrainer(
        model=model,
        reward_funcs=[make(COINS)],
        train_dataset=datasets.Dataset.from_dict({"prompt": [COINS.task]}),
        args=trl.GRPOConfig(tmp_path, use_cpu=True, bf16=False, report_to="none", **sizes),
        processing_class=tokenizer,
    )
    trainer.train()
    assert trainer.state.log_history[0]["rewardbox_coin_change/unscored"] == 0


@pytest.mark.framework
def test_lm_eval(tmp_path):
    from lm_eval import simple_evaluate

    assert "deepgym_two_sum" in register_deepgym_tasks()
    found = simple_evaluate("dummy", tasks=["deepgym_two_sum"], num_fewshot=0)["results"]
    assert found["deepgym_two_sum"]["deepgym_pass,none"] == 0

    folder = run(REWARDBOX, "lm-eval", "path", "--prefix", "deepgym").stdout.strip()
    answers = {COINS.task: GOOD, load_environment("two_sum").task: "No."}
    found, _ = through_lm_eval(tmp_path, folder, "deepgym_coin_change,deepgym_two_sum", answers)
    assert [task["deepgym_score,none"] for task in found.values()] == [1, 0]


@pytest.mark.parametrize(("env", "answer", "score"), [(COINS, GOOD, 1), (DOUBLE, SQUARES, 0.5)])
def test_the_hub_and_back(hub, env, answer, score):
    hf.push_environment_to_hub(env, repo_id="org/task", env_name="t", private=False, token="hf_x")
    as_row = hf.environment_from_dict(hf.environment_to_dict(env, "t"))
    for loaded in (hf.load_environment_from_hub("org/task"), as_row):
        assert DeepGym().run(loaded, answer).score == score
    hf.push_results_to_hub({"t": score}, repo_id="org/board")
    assert any(name.startswith("results/") for name in hub["org/board"].at("main")[1])


@pytest.mark.parametrize(
    "row",
    [
        {"schema_version": "1.0", "task": "?", "verifier_code": VERIFIER, "test_cases": json.dumps(CASES), "timeout": 30},
        {"schema_version": "2.0", "environment": json.dumps({"task": "?", "verifier_code": VERIFIER, "test_cases": CASES, "verifier_path": "/nowhere"})},
    ],
)  # fmt: skip
def test_deepgyms_own_hub_rows(hub, row):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    parquet.write_table(
        pyarrow.Table.from_pylist([row | {"env_name": "double"}]), out := io.BytesIO()
    )
    hub["org/old"] = Repo(False, {"0" * 40: {"data/train-00000-of-00001.parquet": out.getvalue()}})
    assert DeepGym().run(hf.load_environment_from_hub("org/old"), SQUARES).score == 0.5
    with pytest.raises(ValueError, match="no task called 'other'"):
        hf.load_environment_from_hub("org/old", "other")


def test_deepgyms_own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    folder = tmp_path / ".deepgym/environments/greet"
    folder.mkdir(parents=True)
    (folder / "task.md").write_text("\ufeffGreet.\r\n")
    (folder / "verifier.py").write_text("return load_solution().greet() == 'hi'")
    (folder / "metadata.json").write_text('{"id": "greet", "difficulty": "easy"}')
    assert DeepGym().run(load_environment("greet"), "def greet(): return 'hi'").passed
    assert list_environments()[-1]["difficulty"] == "easy"
    assert rewardbox.load_environment(folder).kind == "verifier"
    with pytest.raises(ValueError, match="coin_change"):
        load_environment("coin_chnage")


def test_a_built_in_multi_turn_task():
    env = load_environment("debug_and_fix")
    solve = Action(content=f"{env.reference_solution}\nprint('DONE')")
    assert MultiTurnRunner().run(env, lambda _: solve)[1].passed


def test_what_a_caller_sets_is_used_or_refused():
    slow = Environment(task="Wait.", verifier_code="return load_solution().x")
    assert DeepGym(default_timeout=0.1).run(slow, "import time\nx = time.sleep(2) or 1").truncated
    assert (
        DeepGym().eval("easy", {"two_sum": load_environment("two_sum").reference_solution}).passed
    )
    with pytest.raises(ValueError, match="coin_chnage"):
        DeepGym().eval("all", {"coin_chnage": ""})
    with pytest.raises(TypeError, match="load_environment"):
        DeepGym().run("coin_change", "")
