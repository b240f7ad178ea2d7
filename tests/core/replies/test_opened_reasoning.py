"""Where the chat template opens the reasoning, a reply that never closes it has no answer."""

import json

import pytest

from rewardbox import Episode, RewardFunction, Scorer, load_environment
from rewardbox.cli import main
from rewardbox.plugin import opens_reasoning
from rewardbox_envs.launch_config import parse_answer
from rewardbox_envs.patch import patch_reward
from rewardbox_openrlhf import make_openrlhf_reward_func
from rewardbox_trl import make_trl_environment_factory, make_trl_reward_fn
from rewardbox_verl import compute_score, make_verl_reward_fn
from support import ADD, RIGHT, block, read_jsonl

CUT = f"Perhaps:\n```python\n{RIGHT}```\nOr perhaps"
CLOSED = f"Easy.</think>\n```python\n{RIGHT}```"
PLAIN = "<|im_start|>user\nAdd.<|im_end|>\n<|im_start|>assistant\n"
OPENED = PLAIN + "<think>\n"


@pytest.mark.parametrize(
    ("prompt", "opens"),
    [
        (OPENED, True),
        (OPENED + "Well, first", True),
        ("]~b]ai\n<think>\n", True),
        ([{"role": "assistant", "content": "<think>\nSo"}], True),
        (PLAIN, False),
        (OPENED + "\n</think>\n\n", False),
        (PLAIN.replace("Add.", "Start with <think>"), False),
        ([{"role": "user", "content": "Start with <think>"}], False),
    ],
)
def test_a_prompt_shows_it(prompt, opens):
    assert opens_reasoning(prompt) is opens


def test_the_switch_on_a_scorer_a_reward_and_an_episode():
    scorer = Scorer(starts_in_reasoning=True)
    assert [r.status for r in scorer.run_batch(ADD, [CUT, CLOSED]).results] == [
        "no_answer",
        "passed",
    ]
    assert RewardFunction(ADD, scorer)([CUT, CLOSED]) == [0, 1]
    assert RewardFunction(ADD, starts_in_reasoning=True)([CUT, CLOSED]) == [0, 1]
    assert RewardFunction(ADD, scorer, starts_in_reasoning=False)([CUT], prompts=[OPENED]) == [1]
    episode = Episode(ADD, scorer)
    assert [episode.step(reply).done for reply in (CUT, CLOSED)] == [False, True]


def test_the_switch_on_rewards_that_run_no_code():
    assert patch_reward(block("a\n", "b\n"), "a\n", "b\n", starts_in_reasoning=True) == -1
    assert parse_answer('{"num_warps": 4}', starts_in_reasoning=True) is None


def test_an_own_extractor_gets_the_text_as_it_is_and_only_if_the_reasoning_closed():
    seen = []
    scorer = Scorer(starts_in_reasoning=True, extractor=lambda text, env: seen.append(text))
    scorer.run_batch(ADD, [CUT, CLOSED])
    assert seen == [CLOSED]


def test_reasoning_that_a_parser_took_out_is_closed():
    message = {"role": "assistant", "reasoning_content": "Easy.", "content": RIGHT}
    assert RewardFunction(ADD, starts_in_reasoning=True)([[message]]) == [1]


def test_the_switch_is_never_ignored():
    with pytest.raises(TypeError, match="True or False"):
        RewardFunction(ADD, starts_in_reasoning="false")
    with pytest.raises(ValueError, match="needs the tokenizer"):
        make_trl_reward_fn(ADD, chat_template_kwargs={"enable_thinking": False})


def test_a_tools_argument_holds_no_reasoning():
    episode = make_trl_environment_factory(ADD, Scorer(starts_in_reasoning=True))()
    episode.reset()
    episode.submit(RIGHT)
    assert episode.get_reward() == 1


def test_adapters_see_it_in_each_prompt():
    replies, prompts = [CUT, CLOSED, CUT], [OPENED, OPENED, PLAIN]
    queries = [prompt + reply for prompt, reply in zip(prompts, replies, strict=True)]
    assert RewardFunction(ADD)(replies, prompts=prompts) == [0, 1, 1]
    assert make_trl_reward_fn(ADD)(replies, prompts=prompts) == [0, 1, 1]
    assert make_openrlhf_reward_func(ADD)(queries, prompts)["rewards"] == [0, 1, 1]
    assert make_verl_reward_fn(ADD)({"responses": replies, "prompts": prompts}) == [0, 1, 1]
    assert compute_score("rewardbox", CUT, ADD.to_json(), starts_in_reasoning=True)["score"] == 0


class Tokenizer:
    chat_template = "a template"

    def apply_chat_template(self, chat, *, enable_thinking=True, **_):
        return OPENED if enable_thinking else OPENED + "\n</think>\n\n"


@pytest.mark.parametrize(("thinks", "score"), [(True, 0), (False, 1)])
def test_trl_sees_it_in_a_tokenizer(thinks, score):
    keywords = {"enable_thinking": thinks}
    reward = make_trl_reward_fn(ADD, tokenizer=Tokenizer(), chat_template_kwargs=keywords)
    assert reward([[{"role": "assistant", "content": CUT}]]) == [score]


def test_the_score_command(tmp_path):
    reference = load_environment("two_sum").reference
    source, out = tmp_path / "in.jsonl", tmp_path / "out.jsonl"
    rows = [{"completion": reference}, {"completion": reference, "prompt": OPENED}]
    source.write_text("\n".join(map(json.dumps, rows)))
    for flags, first in ([], "passed"), (["--starts-in-reasoning"], "no_answer"):
        main(["score", "two_sum", str(source), f"--out={out}", "--overwrite", *flags])
        assert [row["status"] for row in read_jsonl(out)] == [first, "no_answer"]


def test_a_log_is_rescored_as_it_was_scored(tmp_path, capsys):
    reference = load_environment("two_sum").reference
    chat = [{"content": reference}, {"content": "That is all."}]
    reward = RewardFunction("two_sum", log_dir=tmp_path)
    assert reward([reference, chat], prompts=[OPENED, PLAIN]) == [0, 1]
    main(["rescore", str(tmp_path), "two_sum"])
    assert "0 of 2 verdicts moved" in capsys.readouterr().out


def test_the_switch_of_rescore_overrules_the_log(tmp_path, capsys):
    chat = [{"content": load_environment("two_sum").reference}, {"content": "That is all."}]
    assert RewardFunction("two_sum", log_dir=tmp_path)([chat]) == [1]
    main(["rescore", str(tmp_path), "two_sum", "--starts-in-reasoning"])
    assert "1 of 1 verdicts moved" in capsys.readouterr().out


def test_each_turn_of_an_episode_follows_its_own_prompt():
    for switch, done in (None, [False, True]), (False, [True, True]):
        episode = Episode(ADD, starts_in_reasoning=switch)
        replies = [episode.reply_to(CUT, prompt) for prompt in (OPENED, PLAIN)]
        assert [text.endswith("The episode is over.") for text in replies] == done


def test_the_switch_is_refused_in_a_call():
    with pytest.raises(TypeError, match="when making the reward function"):
        RewardFunction(ADD)([RIGHT], starts_in_reasoning=True)
