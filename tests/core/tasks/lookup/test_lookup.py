import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from rewardbox import EnvGroup, RewardFunction, RowFormat, environment_from_row, load_tasks
from rewardbox.plugin import TaskLookup
from rewardbox.tasks.rows.formats import known_formats
from rewardbox.tasks.sources.cache import task_cache
from support import ADD, ADD_TESTS, EXAMPLES, RIGHT, read_jsonl

GROUP = EnvGroup({"add": ADD, "set": EXAMPLES / "tasks.jsonl", "again": {"total": ADD, "7": ADD}})


def logged(folder, *keys):
    [path] = folder.iterdir()
    return [tuple(row[key] for key in keys) for row in read_jsonl(path)]


def test_the_log_has_the_id_by_which_each_task_was_looked_up(tmp_path):
    reward = RewardFunction({"named": ADD, "nameless": ADD.replace(name="")}, log_dir=tmp_path)
    ids = ["named", "nameless", "absent"]
    reward([RIGHT] * 3, task_id=ids)
    reward.run_batch(reward.find_tasks(3, task_id=ids), [RIGHT] * 3)
    reward.record_episode(reward.start_episode(reward.find_task({"task_id": "named"})))
    assert logged(tmp_path, "task_id") == [(task_id,) for task_id in [*ids, *ids, "named"]]


def test_the_log_has_the_id_of_a_broken_row(tmp_path):
    RewardFunction(log_dir=tmp_path)([RIGHT], task_id=[4], test_list=[["assert ("]])
    assert logged(tmp_path, "task_id", "task_hash") == [("4", None)]


def test_the_log_has_the_member_even_of_a_task_that_two_share(tmp_path):
    reward = RewardFunction(GROUP, log_dir=tmp_path)
    reward([RIGHT] * 2, task=["again", "add"], task_id=[7, None])
    assert logged(tmp_path, "member", "task_id") == [("again", "7"), ("add", "add")]


@pytest.mark.parametrize(
    ("task_id", "member", "found"),
    [
        ("total", "set", ("set", "total")),
        ("set/total", None, ("set", "total")),
        ("vowels", None, ("set", "vowels")),
        (7.0, None, ("again", "7")),
        (None, "add", ("add", "add")),
    ],
)
def test_an_id_finds_its_member(task_id, member, found):
    result = TaskLookup(GROUP).find_id(task_id, member)
    assert ((result.member, result.task_id), result.is_absent) == (found, False)


def test_an_id_that_two_members_have_or_none_has_is_absent():
    shared, unknown = map(TaskLookup(GROUP).find_id, ["total", "nothing"])
    assert shared.is_absent and "several members" in str(shared.task)
    assert unknown.is_absent and "is not served by add or set or again" in str(unknown.task)


def test_a_rows_own_number_never_picks_a_members_task():
    reward = RewardFunction(GROUP)
    assert reward([RIGHT], id=[7]) == reward([RIGHT], task_id=[7]) == [None]
    assert reward.lookup.find_label("7", {"task_id": "set/total"})[1:3] == ("total", "set")


def test_a_stored_task_keeps_its_name_and_member_whatever_its_row_is_called():
    named = ADD.replace(name="7")
    lookup = TaskLookup(EnvGroup({"one": named, "other": "two_sum"}))
    assert lookup.find_label(named.to_json(), {"id": 3}, "x/3")[1:3] == ("7", "one")
    assert TaskLookup(None).find({"id": 3, "environment": ADD.to_json()}).task_id == "add"


def test_a_wrong_id_for_a_members_only_task_warns_once():
    reward = RewardFunction(GROUP)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert reward([RIGHT] * 3, task=["add"] * 3, task_id=["add", None, "add/add"]) == [1] * 3
        assert not caught
        assert reward([RIGHT] * 2, task=["add"] * 2, task_id=["sub", "mul"]) == [1, 1]
    assert ["'sub'" in str(warning.message) for warning in caught] == [True]


def test_one_bad_seed_leaves_only_its_row_unscored():
    seeds = [7, "7", 7.0, "run-a", [7], {"n": 7}]
    batch = RewardFunction().call_with_details([""] * 6, task_id=["two_sum"] * 6, seed=seeds)
    assert batch.scores == [0, 0, 0, 0, None, None]
    assert "seed must be a number or text, not [7]" in batch.results[4].feedback


def test_a_column_of_the_wrong_length_is_named_with_both_lengths():
    with pytest.raises(TypeError, match=r"`test_list` .* 3 items for 2 completions"):
        RewardFunction()([RIGHT] * 2, test_list=[ADD_TESTS] * 3)
    reward = RewardFunction(load_tasks(EXAMPLES / "tasks.jsonl"))
    batch = reward.call_with_details([RIGHT] * 2, task_id=["total"])
    assert "1 items for 2 completions" in batch.results[0].feedback


def test_a_format_can_decline_a_row_by_its_values(monkeypatch):
    fields = {"kind": "asserts", "tests": ["assert other()"]}
    picky = RowFormat(
        ("test_list", "origin"), lambda _: fields, lambda row: row["origin"][0] == "m"
    )
    monkeypatch.setitem(known_formats(), "picky", picky)
    tests = [
        environment_from_row({"test_list": ADD_TESTS, "origin": origin}).tested_name
        for origin in ("mine", "theirs", 5)
    ]
    assert tests == ["other", "add", "add"]


def test_building_a_task_holds_up_only_those_that_want_it():
    started, may_end, builds = threading.Event(), threading.Event(), []
    warm, slow, other = object(), object(), object()

    def build_slowly():
        builds.append(1)
        started.set()
        assert may_end.wait(30)
        return ADD

    task_cache.get(warm, lambda: ADD)
    with ThreadPoolExecutor(3) as threads:
        both = [threads.submit(task_cache.get, slow, build_slowly) for _ in range(2)]
        assert started.wait(30)
        try:
            assert threads.submit(task_cache.find, warm).result(5) is ADD
            assert threads.submit(task_cache.get, other, lambda: ADD).result(5) is ADD
        finally:
            may_end.set()
    assert ([future.result() for future in both], builds) == ([ADD, ADD], [1])
