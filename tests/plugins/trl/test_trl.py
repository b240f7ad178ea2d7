import asyncio
import functools
import inspect
import pickle
from pathlib import Path

import pytest

from rewardbox import EnvGroup, RewardboxError, Scorer, extract_answer, load_tasks
from rewardbox_trl import (
    make_trl_async_reward_fn,
    make_trl_component_reward_fns,
    make_trl_environment_factory,
    make_trl_reward_fn,
)
from support import ADD, ADD_TESTS, HALF_RIGHT, RIGHT, ROOT_ROW, WRONG, read_jsonl
from support.frameworks import pretend_installed, through_trl, tiny_model

BROKEN = ["assert ("]


def failing_on_request(text, env):
    if "fail" in text:
        raise OSError("as asked")
    return extract_answer(text, env)


def test_a_bare_list_of_completions():
    assert make_trl_reward_fn(ADD)([RIGHT, WRONG]) == [1, 0]
    assert asyncio.run(make_trl_async_reward_fn(ADD)([RIGHT, WRONG])) == [1, 0]


def test_prompts_stand_in_for_the_prompt_column():
    columns = {name: [value] for name, value in ROOT_ROW.items() if name != "prompt"}
    reward = make_trl_reward_fn()
    assert reward(["    return math.isqrt(x)"], prompts=[ROOT_ROW["prompt"]], **columns) == [1]


@pytest.mark.parametrize("make", [make_trl_reward_fn, make_trl_async_reward_fn])
def test_is_named_and_pickles(make):
    assert pickle.loads(pickle.dumps(make(ADD))).__name__ == "rewardbox_add"


def test_the_async_reward_passes_the_check_that_trl_0_27_awaits_by():
    assert inspect.iscoroutinefunction(pickle.loads(pickle.dumps(make_trl_async_reward_fn(ADD))))
    assert not inspect.iscoroutinefunction(make_trl_reward_fn(ADD))


@pytest.mark.parametrize(
    ("make", "too_old", "oldest", "advice"),
    [
        (make_trl_async_reward_fn, "0.26.2", "0.27.0.dev0", "Use make_trl_reward_fn.*trl>=0.27"),
        (make_trl_environment_factory, "1.7.1", "1.8.0", "this is 1.7.1.*trl>=1.8"),
    ],
)
def test_what_an_old_trl_cannot_run_is_refused(make, too_old, oldest, advice, monkeypatch):
    pretend_installed(monkeypatch, trl=too_old)
    with pytest.raises(RewardboxError, match=advice):
        make(ADD)
    assert make_trl_reward_fn(ADD)([RIGHT]) == [1]
    pretend_installed(monkeypatch, trl=oldest)
    assert callable(make(ADD))


def test_unscored_gets_its_groups_mean_and_none_only_if_all_are():
    reward = make_trl_reward_fn(scorer=Scorer(extractor=failing_on_request))
    rewards = reward(
        completions=[RIGHT, "fail", HALF_RIGHT, WRONG, "fail", RIGHT, RIGHT],
        prompts=["a"] * 3 + ["b"] * 4,
        test_list=[ADD_TESTS] * 5 + [BROKEN] * 2,
    )
    assert rewards == [1, 0.75, 0.5, 0, 0, None, None]


def test_a_chosen_value_for_unscored_replaces_the_mean():
    assert make_trl_reward_fn(unscored_reward=-1)([RIGHT], test_list=[BROKEN]) == [-1]


def test_warns_once_of_tests_that_a_fixed_task_ignores():
    reward = make_trl_reward_fn(ADD)
    with pytest.warns(UserWarning, match="carry their own tests") as caught:
        for _ in range(2):
            reward([RIGHT], test_list=[["assert f()"]])
    assert len(caught) == 1


def test_components_are_rewards_of_their_own_and_are_scored_once(tmp_path):
    made = make_trl_component_reward_fns(ADD.replace(reference=RIGHT), log_dir=tmp_path)
    rewards = pickle.loads(pickle.dumps(made))
    assert {reward.__name__: reward([RIGHT, HALF_RIGHT]) for reward in rewards} == {
        "rewardbox_add_correctness": [1, 0.5],
        "rewardbox_add_efficiency": [1, 0],
    }
    assert len(read_jsonl(*tmp_path.iterdir())) == 2
    assert rewards[0]([WRONG, WRONG]) == [0, 0]


@pytest.fixture
def train(tmp_path):
    return functools.partial(through_trl, tmp_path)


@pytest.mark.framework
@pytest.mark.parametrize("algorithm", ["GRPO", "RLOO"])
@pytest.mark.parametrize(
    ("make", "chat", "source"),
    [
        (make_trl_reward_fn, True, "set"),
        (make_trl_reward_fn, False, "rows"),
        (make_trl_async_reward_fn, True, "rows"),
        (make_trl_async_reward_fn, False, "one"),
    ],
)
def test_a_real_trainer_learns_from_it(train, algorithm, make, chat, source):
    tasks = load_tasks([ADD])
    reward = make({"set": tasks, "rows": None, "one": ADD}[source], name="tests")
    script = [f"```python\n{RIGHT}```", HALF_RIGHT, WRONG, "No idea."]
    log, weights_changed = train(algorithm, [reward], tasks.to_dataset(chat=chat), script)
    assert log["rewards/tests/mean"] == 0.375
    assert [log[f"tests/{s}"] for s in ("passed", "wrong", "no_answer", "unscored")] == [
        0.25,
        0.5,
        0.25,
        0,
    ]
    assert log["grad_norm"] > 0
    assert weights_changed


@pytest.mark.framework
def test_a_group_with_each_component_as_its_own_reward(train):
    group = EnvGroup({"add": ADD.replace(reference=RIGHT), "sum": "two_sum"})
    rewards = make_trl_component_reward_fns(group)
    log, _ = train("GRPO", rewards, group.to_dataset(), [RIGHT, HALF_RIGHT])
    assert log["rewards/rewardbox_correctness/mean"] == 0.375
    assert log["rewards/rewardbox_efficiency/mean"] == 0.25
    assert log["rewardbox/passed"] == 0.25


@pytest.mark.framework
def test_a_dataset_of_mixed_raw_rows_with_a_run_log(train, tmp_path):
    import datasets

    blank = dict.fromkeys([*ROOT_ROW, "test_list"])
    rows = [blank | ROOT_ROW, blank | {"prompt": "Add.", "test_list": ADD_TESTS}]
    script = ["    return math.isqrt(x)", RIGHT, WRONG, WRONG]
    reward = make_trl_reward_fn(log_dir=tmp_path / "log")
    log, _ = train("GRPO", [reward], datasets.Dataset.from_list(rows), script)
    assert [row["step"] for row in read_jsonl(*tmp_path.glob("log/*"))] == [0] * 8
    assert log["rewards/rewardbox/mean"] == 0.25


@pytest.mark.framework
def test_beside_a_second_reward_an_unscored_sample_gets_no_gradient(train):
    def constant(completions, **_):
        return [1.0] * len(completions)

    reward = make_trl_reward_fn(ADD, Scorer(extractor=failing_on_request))
    log, _ = train("GRPO", [reward, constant], load_tasks([ADD]).to_dataset(), [RIGHT, "fail"])
    assert (log["reward"], log["rewardbox_add/unscored"], log["grad_norm"]) == (2, 0.5, 0)


class Trainer:
    """What TRL's trainers have of their template, with a real tokenizer."""

    def __init__(self, template, special_tokens=(), **keywords):
        folder = Path(pytest.importorskip("trl").__file__).with_name("chat_templates")
        self.processing_class = tiny_model()[1]
        self.processing_class.chat_template = (folder / f"{template}.jinja").read_text()
        self.processing_class.add_tokens([*special_tokens], special_tokens=True)
        self.chat_template_kwargs = keywords

    def log_metric(self, name, value):
        pass

    def score(self, written, shown=None):
        tokens = self.processing_class.encode(written)
        shown = shown or self.processing_class.decode(tokens, skip_special_tokens=True)
        [reward] = make_trl_reward_fn(ADD)(
            [[{"role": "assistant", "content": shown}]],
            prompts=[[{"role": "user", "content": "Add."}]],
            completion_ids=[tokens],
            log_metric=self.log_metric,
        )
        return reward


@pytest.mark.framework
def test_the_trainers_own_template_shows_whether_a_reply_starts_in_reasoning():
    thinking = Trainer("glm4_7")
    assert [thinking.score(text) for text in (RIGHT, f"So.</think>{RIGHT}")] == [0, 1]
    assert Trainer("glm4_7", enable_thinking=False).score(RIGHT) == 1
    thinking.processing_class.response_schema = {"type": "object"}
    assert thinking.score(f"</think>{RIGHT}", shown=RIGHT) == 1


@pytest.mark.framework
def test_marks_that_are_special_tokens_are_put_back():
    gemma, draft = Trainer("gemma4", ["<|channel>", "<channel|>"]), f"```python\n{RIGHT}```\n"
    assert gemma.score(f"<|channel>thought\n{draft}But") == 0
    assert gemma.score(f"<|channel>thought\nSo.<channel|>{draft}<|im_end|>") == 1
