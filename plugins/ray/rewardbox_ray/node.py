"""What runs on each node."""

from collections import OrderedDict
from typing import Any

from rewardbox import AsyncScorer, Environment
from rewardbox.plugin import judge_answers

_REMEMBERED_TASKS = 1024


class Node:
    def __init__(self, workers: int | None, isolation: Any) -> None:
        self._scorer = AsyncScorer(mode="local", workers=workers, isolation=isolation)
        self._tasks: OrderedDict[str, Environment] = OrderedDict()

    async def judge(self, tasks: dict[str, Any], answers: list[tuple[str, str]]) -> list[Any]:
        """`tasks` holds references, which are fetched only for a task that is not here."""
        found = {digest: self._tasks.get(digest) or await tasks[digest] for digest in tasks}
        for digest, env in found.items():
            self._tasks[digest] = env
            self._tasks.move_to_end(digest)
        while len(self._tasks) > _REMEMBERED_TASKS:
            self._tasks.popitem(last=False)
        results = await judge_answers(self._scorer, [(found[d], answer) for d, answer in answers])
        return [result.model_dump() for result in results]
