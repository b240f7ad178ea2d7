import pickle
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardbox import InvalidTask
from rewardbox.plugin import Found, NeutralRewards, ScoreLedger
from rewardbox.rewards import neutral as neutral_module
from rewardbox.rewards.ledger import GroupKey
from support import ADD, PATCH

SUM, OTHER_SUM = Found(ADD), Found(ADD.replace(name="other"))


def rewards_of(neutral, task, scores, label="prompt"):
    pending = neutral.expect([task] * len(scores), [label] * len(scores))
    pending.report(scores)
    return pending.rewards()


def test_the_group_comes_first_then_the_task_then_the_family():
    neutral = NeutralRewards()
    rewards_of(neutral, OTHER_SUM, [0, 0])
    rewards_of(neutral, SUM, [1], "first")
    rewards_of(neutral, SUM, [0.5], "second")
    assert rewards_of(neutral, SUM, [None], "first") == [1]
    assert rewards_of(neutral, SUM, [None], "third") == [0.75]
    assert rewards_of(neutral, Found(ADD.replace(name="new")), [None]) == [0.375]


def test_with_nothing_to_go_by_it_never_beats_giving_no_answer():
    neutral = NeutralRewards()
    rewards_of(neutral, SUM, [1])
    assert rewards_of(neutral, Found(PATCH), [None]) == [-1]


def test_a_fixed_reward_wins_and_never_waits():
    neutral = NeutralRewards(-0.5)
    neutral.expect([SUM], ["prompt"])
    pending = neutral.expect([SUM, SUM, Found(InvalidTask("broken"))], ["prompt"] * 3)
    pending.report([1, None, None])
    assert pending.is_ready() and pending.rewards() == [1, -0.5, -0.5]


@pytest.mark.parametrize("pause", [0, 30])
def test_a_task_that_is_never_scored_keeps_one_number_while_its_family_moves(pause):
    neutral, given = NeutralRewards(pause=pause), []
    for score in (1, 0, 0):
        rewards_of(neutral, OTHER_SUM, [score])
        given += rewards_of(neutral, SUM, [None])
    assert given == [1, 1, 1]


def test_a_later_group_is_not_mixed_with_an_earlier_one():
    neutral = NeutralRewards(pause=0)
    rewards_of(neutral, SUM, [0] * 8)
    scored, unscored = (neutral.expect([SUM], ["prompt"]) for _ in range(2))
    scored.report([1])
    unscored.report([None])
    assert unscored.rewards() == [1]


def test_it_waits_for_its_own_group_and_no_other(monkeypatch):
    monkeypatch.setattr(neutral_module, "_LEAST_WAIT", 0)
    neutral = NeutralRewards()
    neutral.expect([SUM], ["another prompt"])
    slow, unscored = (neutral.expect([SUM], ["prompt"]) for _ in range(2))
    unscored.report([None])
    assert not unscored.is_ready()
    slow.report([0.25])
    assert unscored.is_ready() and unscored.rewards() == [0.25]


def test_a_sample_that_raised_or_never_returns_holds_up_nobody_for_ever(monkeypatch):
    monkeypatch.setattr(neutral_module, "_LEAST_WAIT", 0)
    neutral = NeutralRewards()
    unscored = neutral.expect([SUM], ["prompt"])
    with pytest.raises(OSError), neutral.expect([SUM], ["prompt"]):
        raise OSError
    unscored.report([None])
    assert unscored.is_ready()
    neutral.expect([SUM], ["prompt"])
    assert not unscored.is_ready()
    monkeypatch.setattr(neutral_module, "PATIENCE", 0)
    assert unscored.is_ready()


def test_a_whole_group_of_unscored_threads_ends_with_one_number():
    neutral = NeutralRewards()

    def wait_for_the_others(pending):
        pending.report([None])
        pending.wait()
        return pending.rewards()[0]

    started, group = time.monotonic(), [neutral.expect([SUM], ["prompt"]) for _ in range(32)]
    with ThreadPoolExecutor(32) as threads:
        assert set(threads.map(wait_for_the_others, group)) == {0}
    assert time.monotonic() - started < neutral_module.PATIENCE / 2


def test_a_pickled_copy_does_not_wait_for_the_samples_of_the_original(monkeypatch):
    monkeypatch.setattr(neutral_module, "_LEAST_WAIT", 0)
    neutral = NeutralRewards()
    neutral.expect([SUM], ["prompt"])
    pending = pickle.loads(pickle.dumps(neutral)).expect([SUM], ["prompt"])
    pending.report([None])
    assert pending.is_ready()


def test_memory_stops_growing():
    ledger, sizes = ScoreLedger(30), []
    tracemalloc.start()
    for part in range(2):
        for number in range(10_000):
            key = GroupKey(str(number), f"{part} {number}", None)
            ledger.begin([key])
            ledger.finish([key], [1.0])
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] < 1.2 * sizes[0]
