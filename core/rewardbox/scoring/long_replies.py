"""Reading a batch's long replies in helper processes, several at a time."""

import itertools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from rewardbox.replies.answers import length_of, said_in
from rewardbox.replies.messages import MAX_COMPLETION_CHARACTERS, Message
from rewardbox.scoring.cores import usable_cores
from rewardbox.scoring.helpers import in_helper

_LONG_CHARACTERS = 4000  # a shorter reply is read in less time than it takes to send
_REPLIES_AT_ONCE = 16
_MOST_THREADS = 16

Reply = Sequence[Message]


def read_ahead(replies: Sequence[Reply]) -> Iterator[list[str] | None]:
    """For each long reply, what `said_in` gives. For any other, `None`."""
    is_long = [_LONG_CHARACTERS <= length_of(each) <= MAX_COMPLETION_CHARACTERS for each in replies]
    said = itertools.chain.from_iterable(_read_chunks([*itertools.compress(replies, is_long)]))
    return (next(said) if each else None for each in is_long)


def _read_chunks(replies: list[Reply]) -> Iterator[list[list[str]]]:
    starts = range(0, len(replies), _REPLIES_AT_ONCE)
    chunks = [replies[start : start + _REPLIES_AT_ONCE] for start in starts]
    if len(chunks) == 1:
        yield in_helper(_read, chunks[0])
        return
    threads = ThreadPoolExecutor(min(usable_cores(), _MOST_THREADS))
    try:
        yield from threads.map(in_helper, itertools.repeat(_read), chunks)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _read(replies: list[Reply]) -> list[list[str]]:
    return [[*said_in(reply)] for reply in replies]
