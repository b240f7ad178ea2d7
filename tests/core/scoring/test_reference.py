"""A reference that has failed once is not held to that."""

from rewardbox import Result
from rewardbox.authoring import Attempt, Referee, Trouble
from rewardbox.sandbox import Outcome
from support import ADD, RIGHT

OUTCOME = Outcome([], "finished", "none", answer_seconds=2, slowest_case_seconds=2)
PASSES = Attempt(Result(status="passed", score=1), OUTCOME)
BREAKS = Attempt(Result(status="error", score=0), OUTCOME, Trouble("it broke", after_contact=True))
TOO_SLOW = Attempt(Result(status="timeout", score=0), OUTCOME)


def test_its_attempt_is_made_again():
    referee, attempts = Referee(ADD.replace(reference=RIGHT)), iter([BREAKS, PASSES])

    def run(answer, limit, timed):
        return next(attempts) if answer == RIGHT else BREAKS

    assert [referee.judge("breaks", run).score for _ in range(3)] == [None, 0, 0]


def test_the_limit_that_stood_in_for_its_own_is_found_again():
    referee, attempts = Referee(ADD.replace(reference=RIGHT, timeout="auto")), iter([BREAKS])

    def run(answer, limit, timed):
        return next(attempts, PASSES) if answer == RIGHT else PASSES if limit > 5 else TOO_SLOW

    assert [referee.judge("slow", run).passed for _ in range(2)] == [False, True]
