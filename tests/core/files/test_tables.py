import csv
import gzip
import io
import json
import pickle
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardbox import InvalidTask, RewardFunction, Scorer, load_tasks
from rewardbox.files import spool, tables
from rewardbox.sandbox import warm_parent
from rewardbox_envs.shared import columns
from support import ADD_TESTS, RIGHT, stdio_task, write_jsonl

ROWS = [{"task_id": n, "text": 'Add; "é",\n\nplease.', "test_list": ADD_TESTS} for n in (1, 2)]


def as_csv(rows, delimiter=","):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(
        [v if isinstance(v, str) else json.dumps(v) for v in map(r.get, rows[0])] for r in rows
    )
    return out.getvalue()


def as_padded_csv(rows, delimiter=","):
    lines = [list(rows[0]), *(row.values() for row in rows)]
    cells = [[as_csv([{"x": value}], delimiter)[2:-1] for value in line] for line in lines]
    return "".join(f"{delimiter} ".join(line) + "\n" for line in cells)


CLEAN = as_csv(ROWS)
FILES = {
    "clean.csv": CLEAN.encode(),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "crlf.csv": CLEAN.replace("\n", "\r\n").encode(),
    "utf-16.txt": as_csv(ROWS, "\t").encode("utf-16"),
    "utf-16 without a mark.csv": CLEAN.encode("utf-16-le"),
    "semicolons.csv": as_csv(ROWS, ";").encode(),
    "spaces.csv": f"A title\n{as_padded_csv(ROWS)}".encode(),
    "spaces in the header.csv": CLEAN.replace("id,text,", 'id, "text", ').encode(),
    "sep.csv": f"sep=;\n{as_csv(ROWS, ';')}".encode(),
    "title.csv": f"\nTasks, week 3, final\n,,\n{CLEAN}\n,,\n".encode(),
    "CASE.CSV": CLEAN.replace("task_id,text", "Task_ID , TEXT").encode(),
    "words.csv": CLEAN.replace("task_id,text,test_list", "Task ID,Text,Test-List").encode(),
    "float ids.csv": CLEAN.replace("\n1,", "\n1.0,").encode(),
    "zipped.csv.gz": gzip.compress(CLEAN.encode()),
    "indented.json": "\n".join(json.dumps(row, indent=2) for row in ROWS).encode(),
    "no suffix": json.dumps(ROWS).encode(),
}


@pytest.mark.parametrize("name", FILES)
def test_files_as_people_save_them(tmp_path, name):
    (tmp_path / name).write_bytes(FILES[name])
    assert dict(load_tasks(tmp_path / name)) == dict(load_tasks(ROWS))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", CLEAN.encode("cp1252"), "line 2: it is not UTF-8"),
        ("a.csv", b'test_list\n"[1\n', "line 2 is damaged: its quotes"),
        ("a.csv", b"test_list,text\n[],a,b\n", "more cells than the header"),
        ("a.csv", b"test_list,Test_List\n", "two columns are called 'test_list'"),
        ("a.xlsx", b"PK", "Save it as CSV"),
        ("a.json", b'[{"a": 1}, {"a"', "item 2 is not JSON"),
        ("a.json", b'[{"a": 1}] [', "more text after"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_name_their_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InvalidTask, match=message):
        load_tasks(tmp_path / name)


cells = st.text(st.characters(codec="utf-8", exclude_characters="\r"), min_size=1).filter(str.strip)


@given(
    st.lists(st.fixed_dictionaries({"a": cells, "b": cells}), min_size=1), st.sampled_from(",;\t|")
)
def test_csv_reads_back(tmp_path_factory, rows, separator):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text(as_csv(rows, separator), "utf-8")
    assert [line.row for line in tables.read_lines(path)] == rows


tricky = st.text(' ",;\nx', min_size=1).filter(lambda cell: cell.strip() and cell[0] != " ")


@given(
    st.lists(st.fixed_dictionaries(dict.fromkeys("abc", tricky)), min_size=1),
    st.sampled_from(",;"),
    st.sampled_from([as_csv, as_padded_csv]),
)
def test_a_space_after_each_separator_changes_no_cell(tmp_path_factory, rows, separator, write):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text(write([dict(sorted(row.items())) for row in rows], separator))
    assert [line.row for line in tables.read_lines(path)] == rows


@pytest.mark.parametrize(
    "text",
    [
        "id,body,note\n1,    return x,\n",
        'id, body, note\n1,   "    return x",\n',
        'id, body, note, \n1,"    return x",\n',
    ],
)
def test_an_indented_body_keeps_its_indentation(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    [line] = tables.read_lines(tmp_path / "t.csv")
    assert line.row == {"id": "1", "body": "    return x", "note": None}


def test_spaces_before_bare_cells_alone(tmp_path):
    (tmp_path / "t.csv").write_text('a, b, c\n1,"x, y", z\n')
    [line] = tables.read_lines(tmp_path / "t.csv")
    assert line.row == {"a": "1", "b": "x, y", "c": "z"}


def test_under_a_spaced_header_only_quotes_keep_a_cells_first_spaces(tmp_path):
    (tmp_path / "t.csv").write_text('id, body, note\n1," a\n b",c\n2,    return x,c\n')
    first, last = tables.read_lines(tmp_path / "t.csv")
    assert (first.row["body"], last.row["body"]) == (" a\n b", "return x")
    assert last.place.endswith("line 4")


@given(st.lists(st.dictionaries(st.text(), st.integers() | st.text())), st.sampled_from([None, 1]))
def test_an_array_reads_back_in_any_pieces(tmp_path_factory, rows, indent):
    path = tmp_path_factory.getbasetemp() / "rows.json"
    path.write_text(json.dumps(rows, indent=indent))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_CHUNK", 3)
        assert [line.row for line in tables.read_lines(path)] == rows


@pytest.mark.framework
def test_parquet_datasets_and_data_frames(tmp_path):
    import datasets

    program = {"task_id": 3, "input_output": {"inputs": ["1"], "outputs": ["1"]}}
    rows = [dict.fromkeys([*program, *ROWS[0]]) | row for row in [*ROWS, program]]
    dataset = datasets.Dataset.from_list(rows)
    dataset.to_parquet(tmp_path / "t.parquet")
    others = [dataset.with_format("numpy"), dataset.to_iterable_dataset(), dataset.to_pandas()]
    for source in [tmp_path / "t.parquet", dataset, *others]:
        assert dict(load_tasks(source)) == dict(load_tasks([*ROWS, program]))
    (tmp_path / "t.parquet").write_text("not parquet")
    with pytest.raises(InvalidTask, match="is not Parquet"):
        load_tasks(tmp_path / "t.parquet")


def test_a_mistyped_path_is_not_sent_to_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tasks").mkdir()
    for path in ("tasks/absent", "absent/train.jsonl"):
        with pytest.raises(InvalidTask, match="there is no task, folder or file"):
            load_tasks(path)


@pytest.mark.filterwarnings("error:the column")
def test_a_column_mapping(tmp_path):
    row = {"Key": "k", "Ask": "Add.", "Checks": ADD_TESTS, "question": "Other.", "test": "yes"}
    mapping = {"task_id": "Key", "question": "Ask", "tests": "Checks"}
    (tmp_path / "t.csv").write_text("A title\n" + as_csv([row]))
    assert load_tasks(tmp_path / "t.csv", columns=mapping)["k"].task == "Add."
    assert RewardFunction(columns={"tests": "Checks"})([RIGHT], Checks=[ADD_TESTS]) == [1]


def test_a_mapping_wins_and_a_misspelt_one_is_refused():
    row = {"input_output": {"inputs": [""], "outputs": [""]}, "question": "Old.", "Ask": "New."}
    assert load_tasks([row], columns={"task": "Ask"})[0].task == "New."
    with pytest.raises(InvalidTask, match=r"no column 'aks' to map\. Did you mean 'ask'"):
        load_tasks([row], columns={"task": "aks"})


def test_several_files(tmp_path):
    shards = [write_jsonl(tmp_path / f"{n}.jsonl", [row]) for n, row in enumerate(ROWS)]
    assert dict(load_tasks(shards)) == dict(load_tasks(ROWS))


def test_broken_rows_can_be_skipped_with_a_count(caplog):
    tasks = load_tasks([*ROWS, {"task_id": "bad", "test_list": []}, 7]).valid()
    assert list(tasks) == ["1", "2"]
    assert len(tasks.skipped) == 2
    assert "task 'bad': no test checks the answer" in tasks.skipped[1]
    assert "Left out 1 broken" in caplog.text


def test_a_large_file_is_neither_built_nor_held(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "_MAX_BYTES_IN_MEMORY", 1 << 20)
    rows = ({"task_id": n, "text": f"{n:>20000}", "test_list": ADD_TESTS} for n in range(1000))
    path = write_jsonl(tmp_path / "t.jsonl", rows)
    tracemalloc.start()
    tasks = load_tasks(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4
    path.unlink()
    for kept in (tasks, pickle.loads(pickle.dumps(tasks))):
        assert [kept[n].task.strip() for n in (0, 500, 999)] == ["0", "500", "999"]


def test_20_mb_of_tests_are_parsed_and_sent_once_for_a_group(monkeypatch):
    assert Scorer().run(stdio_task(("", "1")), "print(1)").passed  # the self-test is not counted
    label = json.dumps({"inputs": ["x" * 10_000_000] * 2, "outputs": ["1", "1"]})
    parsed, sent, loads, write = [], [], columns.parse_json, warm_parent.protocol.write_all
    monkeypatch.setattr(columns, "parse_json", lambda text: parsed.append(len(text)) or loads(text))
    monkeypatch.setattr(
        warm_parent.protocol,
        "write_all",
        lambda to, data: sent.append(len(data)) or write(to, data),
    )
    reward, answers = RewardFunction(None, Scorer(workers=1)), [f"print(1) # {n}" for n in range(8)]
    assert reward(answers, input_output=[label.encode().decode() for _ in answers]) == [1] * 8
    assert reward(answers[:1], input_output=[label]) == [1]
    assert (len(parsed), sum(sent) // 10**7) == (1, 2)
    assert len(sent) <= 9  # one for each answer, or fewer where quick answers share one
    assert [size // 10**7 for size in sent if size > 10**5] == [2]


def test_rows_that_python_calls_equal_are_told_apart():
    lists = [{"inputs": [""], "outputs": [value]} for value in (1, True)]
    assert RewardFunction()(["print(1)"] * 2, input_output=lists) == [1, 0]
