"""Finding a batch's answers in helper processes, several at a time."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rewardbox.environment import Environment
from rewardbox.replies.answers import first_answer, said_in
from rewardbox.replies.messages import MAX_COMPLETION_CHARACTERS, Message, Reply
from rewardbox.scoring.cores import usable_cores
from rewardbox.scoring.helpers import in_helper

# Less than this is read in about the time that it takes to send.
_LONG_CHARACTERS, _MANY_REPLIES = 4000, 32
_REPLIES_AT_ONCE = 32
_MOST_THREADS = 16

Extract = Callable[[str], str | None]
Reading = str | list[str] | None
"""A reply's answer, which is empty if it has none. Or the texts in which the task's `extract` must
look for it. `None` stands for a reply that has not been read."""
_Request = tuple[list[tuple[Any, ...]], Extract | None]  # plain tuples pickle far more quickly


def read_ahead(tasks: Sequence[object], replies: Sequence[Reply]) -> Iterator[Reading]:
    """Read those replies for which a helper is worth its cost."""
    distinct = {id(task): task for task in tasks if isinstance(task, Environment)}
    extracts = {key: task.portable_extract for key, task in distinct.items()}
    chosen: dict[int, _Request] = {}
    for number, (task, reply) in enumerate(zip(tasks, replies, strict=True)):
        extract, length = extracts.get(id(task)), reply.length
        is_worth_it = length >= _LONG_CHARACTERS or (extract and len(replies) >= _MANY_REPLIES)
        if is_worth_it and length <= MAX_COMPLETION_CHARACTERS:
            chosen[number] = [*map(tuple, reply)], extract
    readings = itertools.chain.from_iterable(_read_chunks([*chosen.values()]))
    return (next(readings) if number in chosen else None for number in range(len(replies)))


def _read_chunks(work: list[_Request]) -> Iterator[list[Reading]]:
    starts = range(0, len(work), _REPLIES_AT_ONCE)
    chunks = [work[start : start + _REPLIES_AT_ONCE] for start in starts]
    read = functools.partial(in_helper, _read_each)
    if len(chunks) == 1:
        yield read(chunks[0])
        return
    threads = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS))
    try:
        readings = threads.map(read, chunks)
    except RuntimeError:  # the main thread has ended, or the machine is out of threads
        readings = map(read, chunks)
    try:
        yield from readings
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _read_each(work: list[_Request]) -> list[Reading]:
    return [_read(Reply(map(Message._make, reply)), extract) for reply, extract in work]


def _read(reply: Reply, extract: Extract | None) -> Reading:
    try:
        if extract is None:
            return [*said_in(reply)]
        return first_answer(said_in(reply), extract) or ""
    except Exception:  # the batch reads it again, and reports that
        return None
