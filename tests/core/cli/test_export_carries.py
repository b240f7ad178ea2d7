"""`export` loses nothing of a row."""

import datetime
import json

import pytest

from rewardbox import RewardFunction, load_tasks, registry
from rewardbox.cli import main
from rewardbox.plugin import ForeignRow
from support import ADD, ADD_TESTS, HALF_RIGHT, read_jsonl, write_jsonl
from support.mixed_rows import FEW_SHOT, MIX, TOOLS, message

TRAINERS = ["trl", "verl", "verl-tool", "openrlhf", "skyrl", "slime", "swift"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "mix.jsonl", MIX)
    return tmp_path


def export(*words, trainer="trl", out="out.jsonl"):
    return main(["export", *words, "--for", trainer, "--out", out, "--held-out=0", "--overwrite"])


@pytest.fixture
def exported(folder):
    def exported(rows, *options, trainer="trl"):
        write_jsonl(folder / "in.jsonl", rows)
        assert export("in.jsonl", *options, trainer=trainer) == 0
        return read_jsonl(folder / "out.jsonl")

    return exported


def chat_of(row):
    return row.get("messages") or row["prompt"]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_the_whole_chat_reaches_every_trainer(exported, trainer):
    tasks, rows = load_tasks(MIX), exported(MIX, trainer=trainer)
    assert list(map(chat_of, rows)) == [
        [message("system", "Be brief."), message("user", tasks["add"].prompt)],
        [*FEW_SHOT, message("user", tasks["twice"].prompt)],
        [message("user", "Write a haiku.")],
        [message("user", "How many seas?")],
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("trainer", TRAINERS)
def test_an_export_of_an_export_loses_nothing(folder, exported, trainer, suffix):
    if suffix == "parquet":
        pytest.importorskip("pyarrow")
    direct = exported(MIX, "--timeout=7")
    assert export("mix.jsonl", trainer=trainer, out=f"first.{suffix}") == 0
    assert export(f"first.{suffix}", trainer=trainer, out=f"second.{suffix}") == 0
    assert export(f"second.{suffix}", "--timeout=7") == 0
    again = read_jsonl(folder / "out.jsonl")
    for before, after in zip(direct, again, strict=True):
        flat = {**(after.get("extra_info") or {}), **after}
        flat |= {name.removeprefix("original_"): value for name, value in flat.items()}
        wanted = {**before, **before.pop("extra_info", {})}
        wanted = {k: v for k, v in wanted.items() if v and k != "extra_info"}
        assert {name: flat.get(name) for name in wanted} == wanted
    assert again[0]["tools"] == TOOLS
    tasks = load_tasks(folder / "out.jsonl")
    assert [isinstance(tasks.find(each), ForeignRow) for each in tasks] == [0, 0, 1, 1]


def test_verls_rows_keep_their_source_and_all_have_a_ground_truth(exported):
    rows = exported(
        [*MIX, {"task_id": "city", "prompt": "Where?", "ground_truth": "In Paris"}], trainer="verl"
    )
    sources = ["sums", "openai/gsm8k", "poems", "riddles", "unknown"]
    assert [row["data_source"] for row in rows] == sources
    assert [row["reward_model"]["ground_truth"] for row in rows[2:]] == ["", "", "In Paris"]
    assert (rows[1]["extra_info"]["split"], rows[2]["extra_info"]["rule"]) == (
        "train",
        "three lines",
    )


def test_a_tool_of_the_rows_own_stays_beside_ours(exported):
    info = {"tools_kwargs": {"search": {"create_kwargs": {"k": 3}}}, "tool_selection": ["search"]}
    [row] = exported(
        [{"text": "Add.", "test_list": ADD_TESTS, "extra_info": info}], trainer="verl-tool"
    )
    assert list(row["extra_info"]["tools_kwargs"]) == ["search", "submit"]
    assert row["extra_info"]["tool_selection"] == ["search", "submit"]


@pytest.mark.parametrize("trainer", TRAINERS)
def test_carried_columns_do_not_take_the_place_of_the_task(folder, exported, trainer):
    exported([{"text": "Add.", "test_list": ADD_TESTS}], "--set=scoring=all", trainer=trainer)
    [env] = load_tasks(folder / "out.jsonl").values()
    assert RewardFunction(env)([HALF_RIGHT]) == [0]


def test_the_columns_beside_a_broken_stored_task_do_not_stand_in_for_it():
    label = ADD.to_json().replace('"asserts"', '"of a later release"')
    found = RewardFunction().lookup.find_label(label, {"question": "2 + 2?", "answer": "4"})
    assert "of a later release" in str(found.task)


SOLVED = [message("user", "Six times seven?"), message("assistant", "It is 42.")]


@pytest.mark.parametrize(
    "row",
    [
        {"problem": "Six times seven?", "answer": "42", "messages": SOLVED},
        {
            "problem": "Six times seven?",
            "answer": "42",
            "messages": [*SOLVED, message("user", "Ta")],
        },
        {"problem": "6 * 7?", "answer": "42", "messages": [*SOLVED, message("user", "Ta")]},
        {"prompt": SOLVED, "answer": "42"},
        {"messages": SOLVED},
    ],
)
@pytest.mark.parametrize("trainer", ["trl", "swift"])
def test_a_recorded_answer_is_kept_but_never_shown(exported, row, trainer):
    after = exported([{"text": "Add.", "test_list": ADD_TESTS}, row], trainer=trainer)[1]
    assert "42" not in json.dumps(chat_of(after)) and "It is 42." in json.dumps(after)


def test_words_around_the_problem_stay_and_a_changed_prompt_is_not_repeated(folder, exported):
    wrapped = [message("user", "Quickly now. Add. Thank you.")]
    source = {"text": "Add.", "test_list": ADD_TESTS, "messages": wrapped}
    first = exported([source])
    [second] = exported(first, "--set=task=Sum.")
    prompt = load_tasks([source], task="Sum.")[0].prompt
    assert second["prompt"] == [message("user", f"Quickly now. {prompt} Thank you.")]


def test_openrlhfs_prompts_stay_text_where_no_row_has_a_chat(exported):
    rows = exported([{"problem": "2 + 5?", "answer": "7"}, {"prompt": "Sing."}], trainer="openrlhf")
    assert [(type(row["prompt"]), type(row["label"])) for row in rows] == [(str, str)] * 2


@pytest.mark.parametrize("trainer", TRAINERS)
def test_several_sources_keep_their_ids_apart(folder, trainer):
    write_jsonl(folder / "a.jsonl", [{"problem": "2 + 5?", "answer": "7"}])
    write_jsonl(folder / "b.jsonl", [{"problem": "2 + 6?", "answer": "8"}])
    write_jsonl(folder / "poems.jsonl", [{"prompt": "Sing."}])
    assert export("poems.jsonl", "a.jsonl", "sums=b.jsonl", trainer=trainer) == 0
    tasks = load_tasks(folder / "out.jsonl")
    assert list(tasks) == ["a/0", "sums/0", "poems/0"]
    assert [(tasks[key].name, tasks[key].answer) for key in ("a/0", "sums/0")] == [
        ("a/0", "7"),
        ("sums/0", "8"),
    ]
    row = read_jsonl(folder / "out.jsonl")[1]
    assert row.get("metadata", row)["data_source"] == "sums"


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["mix.jsonl", "mix.jsonl"], "write one as NAME="),
        (["mix.jsonl", "out.jsonl"], "is the input"),
        (["mix.jsonl", "--drop=levels"], "Did you mean 'level'"),
        (["mix.jsonl", "--drop=task_id"], "cannot be left out"),
        (["a=poems.jsonl", "b=poems.jsonl"], "no source holds a task"),
    ],
)
def test_mistakes(folder, capsys, words, complaint):
    write_jsonl(folder / "poems.jsonl", [{"prompt": "Sing."}])
    write_jsonl(folder / "out.jsonl", MIX)
    assert export(*words) == 2
    assert complaint in capsys.readouterr().err


def test_a_column_can_be_dropped(exported):
    assert not any("level" in row for row in exported(MIX, "--drop", "Level"))


@pytest.mark.parametrize("trainer", TRAINERS)
def test_a_column_that_would_be_renamed_or_put_in_the_chat_can_be_dropped(exported, trainer):
    theirs = {"system": "Secret.", "label": "Secret.", "image": "Secret."}
    ours = MIX[0] | theirs | {"messages": [message("system", "Secret."), message("user", "Add.")]}
    options = [f"--drop={name}" for name in [*theirs, "messages"]]
    rows = exported([ours, MIX[2] | theirs], *options, trainer=trainer)
    assert len(rows) == 2 and "Secret." not in str(rows)


def test_a_picture_keeps_its_column_only_where_the_chat_has_a_place_for_it(exported):
    sums = [
        MIX[1] | {"task_id": text, "prompt": text, "images": ["a.png"]}
        for text in ("<image>?", "?")
    ]
    shown, unused = exported(sums)
    assert shown["images"] == unused["original_images"] == ["a.png"]


def test_verl_keeps_its_own_default_agent_if_no_row_names_one(exported):
    for row in exported(MIX, trainer="verl"):
        assert not {"agent_name", "tools_kwargs"} & {*row, *row["extra_info"]}


def test_slime_finds_its_own_figures_in_no_row_since_ours_would_lack_them(exported):
    _, kept = exported([MIX[0], MIX[2] | {"raw_reward": 1, "rm_type": "f1"}], trainer="slime")
    assert "raw_reward" not in kept["metadata"]
    assert (kept["metadata"]["original_raw_reward"], kept["metadata"]["rm_type"]) == (1, "f1")


def test_an_exporter_of_three_arguments_alone_gets_the_chat_and_a_warning(
    exported, monkeypatch, capsys
):
    names = registry.names
    monkeypatch.setattr(registry, "names", lambda g: [] if g == "carried_columns" else names(g))
    row = exported(MIX)[0]
    assert list(row) == ["prompt", "task_id", "rewardbox_task"] and len(row["prompt"]) == 2
    assert "gives a task none of these: text, test_list" in capsys.readouterr().err


def test_values_that_only_parquet_holds_and_that_it_does_not(folder):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    row = {"problem": "2 + 5?", "answer": "7"}
    table = arrow.Table.from_pylist([row | {"day": datetime.date(2026, 1, 2), "raw": b"\xff"}])
    parquet.write_table(table, folder / "in.parquet")
    assert export("in.parquet") == 0
    assert read_jsonl(folder / "out.jsonl")[0]["day"] == "2026-01-02"
    write_jsonl(folder / "in.jsonl", [row | {"huge": [10**30], "odd": [1, "1"], "none": {}}])
    assert export("in.jsonl", out="out.parquet") == 0
    [after] = parquet.read_table(folder / "out.parquet").to_pylist()
    assert (json.loads(after["huge"]), json.loads(after["odd"])) == ([10**30], [1, "1"])


def test_a_large_file_loads_though_its_last_row_has_new_columns(folder):
    datasets = pytest.importorskip("datasets")
    rows = [{"problem": f"{n} + 1?", "answer": n + 1, "notes": "x" * 100_000} for n in range(120)]
    write_jsonl(folder / "in.jsonl", [*rows, {"prompt": "Sing.", "rule": "loudly"}])
    assert export("in.jsonl") == 0
    loaded = datasets.Dataset.from_json("out.jsonl", cache_dir=str(folder))
    assert (len(loaded), set(loaded["rule"])) == (121, {None, "loudly"})


def test_a_line_that_is_too_long_for_the_datasets_library_warns(exported, capsys):
    exported([{"problem": "1 + 1?", "answer": 2, "notes": "x" * (2 << 20)}])
    assert "export to a .parquet file" in capsys.readouterr().err


def test_a_kept_rows_columns_do_not_add_up_to_a_task_in_verls_extra_info(exported):
    kept = {"question": "Who?", "extra_info": {"answer": "Ada"}}
    row = exported([{"problem": "1 + 1?", "answer": 2}, kept], trainer="verl")[1]
    found = RewardFunction().lookup.find_label(
        row["reward_model"]["ground_truth"], row["extra_info"]
    )
    assert isinstance(found.task, ForeignRow)


def test_to_dataset_carries_the_same():
    pytest.importorskip("datasets")
    rows = load_tasks(MIX).to_dataset().to_list()
    assert (rows[1]["prompt"][:3], rows[1]["data_source"]) == (FEW_SHOT, "openai/gsm8k")
    assert load_tasks(MIX).to_dataset(chat=False)[0]["prompt"].startswith("Be brief.\n\nAdd.")
