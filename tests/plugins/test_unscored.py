"""An unscored sample has no advantage, through each framework's own code."""

import asyncio
import json
import os
import shutil
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardbox import load_tasks
from rewardbox_gymnasium import RewardboxEnv
from rewardbox_openrlhf import create_openrlhf_router
from rewardbox_trl import make_trl_environment_factory, make_trl_reward_fn
from rewardbox_verl import make_verl_compute_score, make_verl_reward_fn
from rewardbox_verl.rewards import EPISODE_RESULT
from support import ADD, HALF_RIGHT, PROGRAMS, RIGHT, ROOT, WRONG, read_jsonl, run
from support.fragile import BREAKS, fragile_scorer
from support.frameworks import (
    export,
    in_two_processes,
    openrlhf_advantages,
    router_served,
    skyrl_env,
    swift_in_two_processes,
    through_openrlhf,
    through_trl,
    through_verl,
    tiny_model,
    verl_advantages,
)
from support.ray_cluster import ISOLATED
from support.split_groups import check_trl_in_two_processes

TASK = ADD.replace(task="Add.")
SLOW = f"import time\ntime.sleep(1.5)\n{RIGHT}"
# The unscored sample is the first to fail, and the slow one outlasts the least wait.
GROUPS = [
    pytest.param([BREAKS, RIGHT, RIGHT, RIGHT], 1, id="among passes"),
    pytest.param([BREAKS, WRONG, HALF_RIGHT, SLOW], 0.5, id="mixed"),
]


@pytest.fixture
def exported(tmp_path):
    (tmp_path / "task.jsonl").write_text(TASK.to_json())
    return lambda trainer, name: export(tmp_path / "task.jsonl", trainer, tmp_path / name)


def test_verls_function_one_sample_after_another():
    compute = make_verl_compute_score(ADD, fragile_scorer())
    assert [compute("mine", reply, "") for reply in [RIGHT] * 7 + [BREAKS]] == [1] * 8


def test_verls_batch_forms_keep_groups_apart():
    replies, infos = [RIGHT, BREAKS, WRONG, BREAKS], [{"index": n // 2} for n in range(4)]
    compute = make_verl_compute_score(ADD, fragile_scorer())
    assert compute.batch(["mine"] * 4, replies, [""] * 4, infos) == [1, 1, 0, 0]
    batch = {"responses": replies, "prompts": ["a", "a", "b", "b"]}
    assert make_verl_reward_fn(ADD, fragile_scorer())(batch) == [1, 1, 0, 0]


def test_an_episode_that_verls_tool_left_unscored():
    results = fragile_scorer().run_batch(ADD, [HALF_RIGHT, BREAKS]).results
    compute = make_verl_compute_score(ADD)
    infos = [{EPISODE_RESULT: result.model_dump_json()} for result in results]
    assert [compute("mine", "Done.", "", info) for info in infos] == [0.5, 0.5]


@pytest.mark.framework
@pytest.mark.parametrize(("replies", "mean"), GROUPS)
def test_verls_worker(exported, replies, mean):
    function = "reward.custom_reward_function"
    options = [f"{function}.path=pkg://support.fragile", f"{function}.name=compute_score"]
    # The function is loaded once, so each case is a group of its own.
    rows = exported("verl", "rows.jsonl")
    rows.write_text(rows.read_text().replace('"index": 0', f'"index": {int(mean * 2)}'))
    scored = through_verl(rows, replies, *options)
    rewards = [each["reward_score"] for each in scored]
    assert (rewards[0], scored[0]["reward_extra_info"]["unscored"]) == (mean, 1)
    assert verl_advantages(rewards)[0] == 0 > verl_advantages([0, *rewards[1:]])[0]


@pytest.mark.framework
@pytest.mark.slow
def test_verls_reward_actors_share_their_scores(exported):
    pytest.importorskip("verl")
    if not shutil.which("unshare") or run(*ISOLATED, "true").returncode:
        pytest.skip("Ray is run only in a network namespace, and none can be made here")
    tiny_model()  # so that the tokenizer is at hand where there is no network
    variables = os.environ | {"PYTHONPATH": str(ROOT / "tests"), "HF_HUB_OFFLINE": "1"}
    program, rows = PROGRAMS / "verl_reward_actors.py", exported("verl", "rows.parquet")
    done = run(*ISOLATED, sys.executable, program, rows, env=variables, timeout=800)
    assert done.returncode == 0, done.stderr[-4000:]
    assert json.loads(done.stdout.splitlines()[-1]) == [1, 0.5, 0.75]


@pytest.fixture(params=["server", "file"])
def endpoint(request):
    if request.param == "server":
        with router_served(create_openrlhf_router(None, fragile_scorer())) as url:
            yield url
        return
    yield PROGRAMS / "fragile_reward_func.py"


@pytest.mark.framework
@pytest.mark.parametrize(("replies", "mean"), GROUPS)
def test_openrlhfs_executor(endpoint, replies, mean):
    rollouts = through_openrlhf(endpoint, [("Add.", ADD.to_json(), reply) for reply in replies])
    rewards = [rollout["reward"] for rollout in rollouts]
    assert (rewards[0], rollouts[0]["extra_logs"]["unscored"]) == (mean, 1)
    assert openrlhf_advantages(rewards)[0] == 0 > openrlhf_advantages([0.0, *rewards[1:]])[0]


@pytest.mark.framework
def test_openrlhfs_episodes_wait_for_rollouts_that_are_still_being_written():
    from rewardbox_openrlhf.episodes import EpisodeExecutor

    executor, tokenizer = EpisodeExecutor(ADD, fragile_scorer(), max_steps=1), tiny_model()[1]

    async def rollout(reply, seconds):
        async def generate(*_, **__):
            await asyncio.sleep(seconds)
            ids = tokenizer.encode(reply)
            output = types.SimpleNamespace(token_ids=ids, text=reply, finish_reason="stop")
            return types.SimpleNamespace(outputs=[output])

        settings = types.SimpleNamespace(max_tokens=64, logprobs=None)
        engine = types.SimpleNamespace(generate=generate)
        return (await executor.execute("Add.", "", settings, 512, tokenizer, engine))["reward"]

    async def group():
        return await asyncio.gather(rollout(BREAKS, 0), rollout(WRONG, 0), rollout(RIGHT, 2))

    rewards = asyncio.run(group())
    assert rewards == [0.5, 0, 1] and openrlhf_advantages(rewards)[0] == 0


def started_in_skyrl(row, count):
    import skyrl_gym

    extras = {name: value for name, value in row.items() if name not in ("prompt", "env_class")}
    envs = [skyrl_gym.make(row["env_class"], env_config={}, extras=extras) for _ in range(count)]
    for env in envs:
        env.init(row["prompt"])
    return envs


@pytest.mark.framework
@pytest.mark.parametrize(
    ("replies", "mean"), [*GROUPS, pytest.param([BREAKS] * 40, 0, id="more than its threads")]
)
def test_skyrls_environments(exported, replies, mean):
    [row] = read_jsonl(exported("skyrl", "rows.jsonl"))
    with skyrl_env(None, fragile_scorer(), max_unscored_rate=1), ThreadPoolExecutor(32) as threads:
        envs = started_in_skyrl(row, len(replies))
        steps = threads.map(lambda env, reply: env.step(reply), envs, replies, timeout=60)
        assert [step["reward"] for step in steps][0] == mean  # noqa: RUF015 - all must end
    assert envs[0].get_metrics()["unscored"] == 1


@pytest.mark.framework
@pytest.mark.timeout(60)
def test_skyrl_with_no_threads_is_not_held_up(exported):
    [row] = read_jsonl(exported("skyrl", "rows.jsonl"))

    async def on_the_loop():
        pairs = zip(started_in_skyrl(row, 3), [RIGHT, BREAKS, WRONG], strict=True)
        return [env.step(reply)["reward"] for env, reply in pairs]

    with skyrl_env(None, fragile_scorer()):
        assert asyncio.run(on_the_loop()) == [1, 1, 0]


@pytest.mark.framework
def test_trl_beside_a_second_reward(tmp_path):
    def constant(completions, **_):
        return [1.0] * len(completions)

    rewards = [make_trl_reward_fn(None, fragile_scorer()), constant]
    dataset = load_tasks([TASK]).to_dataset()
    log, weights_changed = through_trl(tmp_path, "GRPO", rewards, dataset, [RIGHT, RIGHT, BREAKS])
    assert (log["reward"], log["reward_std"], weights_changed) == (2, 0, False)


@pytest.mark.framework
@pytest.mark.slow
@pytest.mark.timeout(600)
def test_trl_with_each_group_split_between_two_processes(tmp_path):
    check_trl_in_two_processes(tmp_path)


@pytest.mark.framework
@pytest.mark.slow
@pytest.mark.timeout(600)
def test_swift_with_a_group_split_between_two_processes(exported, tmp_path):
    dataset, replies = exported("swift", "train.jsonl"), [BREAKS, BREAKS, RIGHT, HALF_RIGHT]
    assert swift_in_two_processes(tmp_path, dataset, TASK.prompt, replies) == [0.75, 0.75, 1, 0.5]


@pytest.mark.framework
def test_a_process_that_skips_a_call_or_fails_in_it_hangs_nobody_and_a_slow_one_counts(tmp_path):
    unscored, _ = in_two_processes("split_batch_ranks.py", tmp_path)
    assert unscored == {"skipped": None, "slow": 0.2, "failed": None, "next": 0.4}


def test_trls_episodes_look_at_their_own_group():
    factory = make_trl_environment_factory(ADD, fragile_scorer())
    played = [("a", BREAKS), ("a", RIGHT), ("a", HALF_RIGHT), ("b", WRONG), ("c", BREAKS)]
    episodes = [factory() for _ in played]
    for episode, (prompt, answer) in zip(episodes, played, strict=True):
        episode.reset(prompt=prompt)
        episode.submit(answer)
    assert [episode.get_reward() for episode in episodes] == [0.75, 1, 0.5, 0, None]


@pytest.mark.parametrize("reward", ["score", "gain"])
def test_gymnasium(reward):
    env = RewardboxEnv(ADD, fragile_scorer(), max_steps=1, reward=reward)
    env.reset()
    assert [step[1] for step in env.step_batch([BREAKS, RIGHT, HALF_RIGHT])] == [0.75, 1, 0.5]
    _, paid, _, truncated, _ = env.step(BREAKS)
    assert (paid, truncated) == (0.75, True)
