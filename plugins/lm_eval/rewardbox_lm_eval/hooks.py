"""The functions that `base.yaml` names."""

import itertools
import json
from statistics import fmean
from typing import Any

from rewardbox import load_tasks
from rewardbox.plugin import TASK_COLUMN, hacking_flags, reward_from_config


def load(rewardbox: str, **_: Any) -> dict[str, Any]:
    """The documents. lm-eval also passes the model's arguments, so ours go under one name."""
    settings = json.loads(rewardbox)
    dataset = load_tasks(settings["source"], **settings["overrides"]).to_dataset(chat=False)
    # lm-eval logs every document, so the source's other columns are left behind.
    dataset = dataset.select_columns(["prompt", "task_id", TASK_COLUMN])
    dataset = dataset.rename_column(TASK_COLUMN, "environment")
    # Documents are all that a filter gets.
    dataset = dataset.add_column("scorer", [json.dumps(settings["scorer"])] * len(dataset))
    return {"test": dataset.add_column("prefix", [settings["prefix"]] * len(dataset))}


def score_all(responses: list[list[str]], docs: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
    """A filter, because only a filter sees every response at once and can score them as a batch."""
    responses = list(responses)
    tasks = [doc["environment"] for doc, texts in zip(docs, responses, strict=True) for _ in texts]
    # Generations are costly, so a high rate of unscored is reported and never raised.
    reward = reward_from_config({**json.loads(docs[0]["scorer"]), "max_unscored_rate": 1})
    completions = [text for texts in responses for text in texts]
    batch = reward.run_batch(reward.find_rows(len(tasks), {"environment": tasks}), completions)
    verdicts = (
        result.model_dump(include={"status", "score", "feedback"}) | hacking_flags(result)
        for result in batch.results
    )
    return [list(itertools.islice(verdicts, len(texts))) for texts in responses]


def metrics(doc: dict[str, Any], results: list[list[dict[str, Any]]]) -> dict[str, float]:
    """An unscored document has no score and no pass, so it stays out of their means."""
    [verdicts] = results
    scored = [verdict for verdict in verdicts if verdict["score"] is not None]
    found = {"unscored": 1 - len(scored) / len(verdicts)}
    found |= {name: fmean(verdict[name] for verdict in verdicts) for name in hacking_flags(None)}
    if scored:
        found["score"] = fmean(verdict["score"] for verdict in scored)
        found["pass"] = fmean(verdict["status"] == "passed" for verdict in scored)
    return {f"{doc['prefix']}_{name}": value for name, value in found.items()}
