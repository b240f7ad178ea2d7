"""A reward for reasoning-gym's entries as rows. Pass `libraries=["reasoning_gym"]` with it."""

from typing import Any

import reasoning_gym


def score(answer: str, row: dict[str, Any]) -> float:
    score_answer = reasoning_gym.get_score_answer_fn(row["metadata"]["source_dataset"])
    return score_answer(answer, {"answer": None, **row})
