import gzip
import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import Environment, InvalidTask, environment_from_row, load_environment, load_tasks
from rewardbox.files.tables import read_lines
from rewardbox_envs.code import AssertTask
from support import ADD, ADD_TESTS, RIGHT, function_task, stdio_task, write_jsonl

ROWS = [{"task_id": n, "text": "Add. é", "test_list": ADD_TESTS} for n in (1, 2)]
CLEAN = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(ROWS, indent=2).encode(),
        gzip.compress(CLEAN.encode()),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n  \r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.rstrip().encode(),
        CLEAN.replace("task_id", " Task_ID").replace("test_list", "TEST_LIST").encode(),
        CLEAN.replace(": 1,", ': "1",').replace(": 2,", ": 2.0,").encode(),
    ],
    ids=["array", "gzip", "bom", "utf-16", "crlf", "cr", "no last newline", "case", "ids"],
)
def test_files_as_people_save_them(tmp_path, content):
    (tmp_path / "tasks.jsonl").write_bytes(content)
    assert dict(load_tasks(tmp_path / "tasks.jsonl")) == dict(load_tasks(ROWS))


rows = st.dictionaries(st.text(), st.none() | st.integers() | st.text(), max_size=3)


@given(st.lists(rows, max_size=4), st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_rows_read_back(tmp_path_factory, written, encoding):
    path = tmp_path_factory.getbasetemp() / "rows.jsonl"
    path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in written), encoding)
    assert [line.row for line in read_lines(path)] == written


@given(st.binary(max_size=40))
def test_any_bytes_give_rows_or_a_named_problem(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "bytes.jsonl"
    path.write_bytes(content)
    try:
        assert all(str(path) in line.place for line in read_lines(path))
    except ValueError as error:
        assert "damaged" in str(error)


def test_a_broken_row_is_named_and_spares_the_rest(tmp_path):
    path = write_jsonl(tmp_path / "t.jsonl", [ROWS[0], {"task_id": 2, "test_list": ["assert ("]}])
    path.write_text(path.read_text() + '{"task_id": 3, \n')
    tasks = load_tasks(path, timeout=7)
    assert tasks[1].timeout == 7
    assert list(tasks.valid()) == ["1"]
    with pytest.raises(InvalidTask, match=r"t.jsonl, line 2, task '2': test 0 is not valid Python"):
        tasks[2]
    assert "line 3: it is not JSON" in str(tasks.find(3))
    assert tasks.get(3) is None


def test_different_tasks_may_not_share_an_id():
    tasks = load_tasks([*ROWS, ROWS[0], ROWS[1] | {"text": "Other."}])
    assert tasks[1].name == "1"
    assert "has the id '2' too" in str(tasks.find(2))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "holds no task"),
        (b"a,b\n1,2\n", "line 1: it is not JSON"),
        (b"\x1f\x8b\x08", "damaged"),
    ],
)
def test_a_file_with_no_tasks_is_refused(tmp_path, content, message):
    (tmp_path / "t.jsonl").write_bytes(content)
    with pytest.raises(InvalidTask, match=message):
        load_tasks(tmp_path / "t.jsonl")


def test_an_unknown_name_suggests_near_ones():
    with pytest.raises(InvalidTask, match="Did you mean 'coin_change'"):
        load_environment("Coin-Chang")


def test_an_unknown_format_lists_the_columns():
    with pytest.raises(InvalidTask, match=r"columns are q, a\. No column holds tests"):
        environment_from_row({"q": 1, "a": 2})


def test_a_task_folder(tmp_path, scorer):
    (tmp_path / "task.json").write_text('{"kind": "asserts", "timeout": 2}', "utf-8-sig")
    (tmp_path / "task.md").write_text("Add two numbers.")
    (tmp_path / "tests.py").write_bytes("\r\n".join(ADD_TESTS).encode())
    (tmp_path / "reference.py").write_text(RIGHT)
    env = load_environment(tmp_path)
    assert (env.name, env.timeout, env.task) == (tmp_path.name, 2, "Add two numbers.")
    assert len(scorer.run(env, env.reference).cases) == 2


def test_a_folder_without_tests_says_what_it_needs(tmp_path):
    with pytest.raises(InvalidTask, match=r"needs cases\.jsonl, tests\.py or verifier\.py"):
        load_tasks(tmp_path)


@pytest.mark.parametrize(
    "env",
    [ADD, stdio_task(("1", "2")), function_task(([float("inf"), {"a": None}], 10**5000))],
    ids=lambda env: env.kind,
)
def test_tasks_travel_as_versioned_json(env):
    assert env.to_json().startswith('{"version":1,')
    assert Environment.from_json(env.to_json()) == env
    assert environment_from_row({"environment": env.to_json()}).digest == env.digest
    assert pickle.loads(pickle.dumps(env)).digest == env.digest


def test_a_copy_does_not_keep_what_was_cached(scorer):
    assert scorer.run(ADD, RIGHT).passed
    changed = ADD.model_copy(update={"tests": ["assert add(1, 1) == 3"]})
    assert changed.digest != ADD.digest
    assert not scorer.run(changed, RIGHT).passed


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"timeuot": 1}, "unknown field 'timeuot'. Did you mean 'timeout'"),
        ({"timeout": 0}, "timeout: Input should be greater than 0"),
        ({"version": 2}, "upgrade rewardbox"),
        ({"entry_point": "a b"}, "entry_point"),
    ],
)
def test_bad_fields_are_named(fields, message):
    with pytest.raises(InvalidTask, match=message):
        AssertTask(tests=ADD_TESTS, **fields)
