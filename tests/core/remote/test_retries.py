import asyncio

import pytest

from rewardbox.plugin import Retries, TryAgain


def test_an_attempts_own_timeout_is_tried_again():
    replies = ["reply", TimeoutError("connecting")]

    async def attempt():
        if isinstance(reply := replies.pop(), Exception):
            raise reply
        return reply

    assert asyncio.run(Retries(60).run(attempt)) == "reply"


def test_the_deadline_ends_an_attempt_that_hangs():
    with pytest.raises(TryAgain, match=r"deadline of 0\.05 s"):
        asyncio.run(Retries(0.05).run(lambda: asyncio.sleep(60)))
