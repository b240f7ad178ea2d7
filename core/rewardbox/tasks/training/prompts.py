"""The check on tasks whose prompts are about to be used. Scoring alone needs no prompt."""

import logging
from collections.abc import Iterable, Iterator

from rewardbox.environment import Environment

logger = logging.getLogger(__name__)


def for_prompts(tasks: Iterable[tuple[str, Environment]]) -> Iterator[tuple[str, Environment]]:
    """Pass on each id and task. After the last, warn once of those that have no problem."""
    lacking = []
    for task_id, env in tasks:
        if env.lacks_problem:
            lacking.append(task_id)
        yield task_id, env
    if lacking:
        warn_of_no_problem(lacking)


def warn_of_no_problem(task_ids: list[str]) -> None:
    """Say that the prompts of these tasks hold no problem, and how to give them one."""
    which = f"task {task_ids[0]!r:.80}"
    if len(task_ids) > 1:
        which += f" and of {len(task_ids) - 1:,} more"
    logger.warning(
        "The prompt of %s states no problem. If it is in another column, pass "
        '--column task=COLUMN (columns={"task": "COLUMN"}).',
        which,
    )
