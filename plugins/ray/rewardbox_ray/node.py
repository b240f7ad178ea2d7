"""What runs on each node."""

from typing import Any

from cachetools import LRUCache

from rewardbox import AsyncScorer, Environment
from rewardbox.plugin import Verdicts, judge_answers

_REMEMBERED_TASKS = 1024


class Node:
    def __init__(self, workers: int | None, isolation: Any) -> None:
        self._scorer = AsyncScorer(mode="local", workers=workers, isolation=isolation)
        self._tasks: LRUCache[str, Environment] = LRUCache(_REMEMBERED_TASKS)

    async def judge(self, tasks: dict[str, Any], answers: list[tuple[str, str]]) -> Verdicts:
        """`tasks` holds references, which are fetched only for a task that is not here."""
        found = {digest: self._tasks.get(digest) or await tasks[digest] for digest in tasks}
        self._tasks.update(found)
        results = await judge_answers(self._scorer, [(found[d], answer) for d, answer in answers])
        return Verdicts.of(results)
