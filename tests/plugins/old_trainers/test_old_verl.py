import importlib
import re

import pytest

from rewardbox import RewardboxError
from rewardbox.authoring import Once
from support import ADD_TESTS, HALF_RIGHT, REWARDBOX, RIGHT, ROOT, read_jsonl, run, write_jsonl
from support.frameworks import export, verl_config


def documented_settings():
    section = (ROOT / "docs/verl.md").read_text().partition("## verl 0.5 to 0.7.0")[2]
    settings = re.findall(
        r"^  (\+?(?:custom_reward_function|reward_model)\.[^\\\n]+)", section, re.M
    )
    path = run(REWARDBOX, "verl", "path").stdout.strip()
    return [line.strip().replace('"$(rewardbox verl path)"', path) for line in settings]


def through_its_manager(config, parquet, responses):
    """Read rows with verl's dataset, and score a response for each as its trainer does."""
    import torch
    from verl import DataProto
    from verl.trainer.ppo.reward import compute_reward, load_reward_manager
    from verl.utils import hf_tokenizer
    from verl.utils.dataset.rl_dataset import RLHFDataset, collate_fn

    tokenizer = hf_tokenizer(config.actor_rollout_ref.model.path)
    dataset = RLHFDataset(str(parquet), tokenizer, config.data)
    rows = collate_fn([dataset[i] for i in range(len(dataset))])
    texts = [response + tokenizer.eos_token for response in responses]
    encoded = tokenizer(texts, padding=True, padding_side="right", return_tensors="pt")
    rows["prompts"], rows["responses"] = rows["input_ids"], encoded.input_ids
    rows["attention_mask"] = torch.cat([rows["attention_mask"], encoded.attention_mask], dim=1)
    manager = load_reward_manager(config, tokenizer, num_examine=0)
    rewards, metrics = compute_reward(DataProto.from_single_dict(rows), manager)
    return rewards.sum(dim=1).tolist(), metrics


@pytest.mark.parametrize(
    "changes",
    [
        [],
        ["reward_model.reward_manager=naive", "custom_reward_function.name=compute_score"],
    ],
    ids=["batch", "naive"],
)
def test_the_documented_settings(changes, tmp_path, monkeypatch):
    import datasets

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rewardbox_verl.rewards._ready", Once())  # they log to other folders
    tasks = write_jsonl(
        tmp_path / "t.jsonl", [{"task_id": n, "test_list": ADD_TESTS} for n in "abc"]
    )
    rows = datasets.Dataset.from_parquet(
        str(export(tasks, "verl", tmp_path / "t.parquet"))
    ).to_list()
    maths = {"data_source": "openai/gsm8k", "reward_model": {"style": "rule", "ground_truth": "72"}}
    rows.insert(1, rows[0] | maths)
    datasets.Dataset.from_list(rows).to_parquet(tmp_path / "mixed.parquet")

    config = verl_config(*documented_settings(), *changes)
    assert config.reward_model.reward_manager == ("naive" if changes else "batch")
    responses = [HALF_RIGHT, "#### 72", f"```python\n{RIGHT}```", "No."]
    rewards, metrics = through_its_manager(config, tmp_path / "mixed.parquet", responses)
    assert rewards == [0.5, 1, 1, 0]
    assert (metrics["passed"], metrics["no_answer"]) == ([0, 0, 1, 0], [0, 0, 0, 1])
    assert [row["task_id"] for row in read_jsonl(*tmp_path.glob("logs/*"))] == ["a", "b", "c"]


def test_episodes_are_refused():
    with pytest.raises(RewardboxError, match=r'pip install "verl>=0\.7\.1"'):
        importlib.import_module("rewardbox_verl.tool")
