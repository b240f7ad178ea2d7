"""Names on the Hub, through the real client. The scripts are laid out as the public ones are."""

import io
import json
import os
import sys

import pytest

from rewardbox import InvalidTask, load_tasks
from rewardbox.cli import main
from support import ADD_TESTS, PROGRAMS, on_loopback, run
from support.hub_stand_in import Hub, Repo

OLD, NEW = "0" * 40, "1" * 40
NEVER_RUN = "\nraise SystemExit('the script was run')\n"

# As LiveCodeBench: each release adds a file, and further configs are computed.
RELEASES = """
SPLITS = {"train": [], "test": ["test.jsonl", "test2.jsonl"]}
RELEASES = {"release_v1": ["test.jsonl"], "release_latest": ["test.jsonl", "test2.jsonl"]}
steps = ["v1", "v2"]
for step in steps:
    RELEASES[step] = files_of(step)
class Builder:
    DEFAULT_CONFIG_NAME = "release_latest"
"""
# As APPS and TACO: the configs pick out rows.
LEVELS = """
SPLITS = {splits}
LEVELS = ["easy", "hard"]
SKILLS = ["Sorting"]
CONFIGS = {configs}
class Builder:
    DEFAULT_CONFIG_NAME = "ALL"
"""
SHARDS = {"train": ["train/data-0.arrow", "train/data-1.arrow"], "test": ["test/data-0.arrow"]}


def rows(ids):
    level = {"a": "easy", "c": "easy"}
    shared = {"skills": "['Sorting']", "test_list": ADD_TESTS}
    return [{"id": name, "level": level.get(name, "hard"), **shared} for name in ids]


def jsonl(ids):
    return "".join(json.dumps(row) + "\n" for row in rows(ids)).encode()


def binary(ids, kind):
    import pyarrow.parquet

    table, file = pyarrow.Table.from_pylist(rows(ids)), io.BytesIO()
    writer = pyarrow.ipc.new_stream if kind == "arrow" else pyarrow.parquet.ParquetWriter
    with writer(file, table.schema) as out:
        out.write_table(table)
    return file.getvalue()


def repositories():
    plain = {"train.jsonl": jsonl("ab"), "test.jsonl": jsonl("cd")}
    shards = {
        "train/data-0.arrow": binary("a", "arrow"),
        "train/data-1.arrow": binary("b", "arrow"),
        "train/state.json": b"{}",
        "test/data-0.arrow": binary("cd", "arrow"),
        "ALL/train-0.parquet": binary("ab", "parquet"),
    }
    scripted = {
        "releases": (RELEASES, {"test.jsonl": jsonl("a"), "test2.jsonl": jsonl("b")}),
        "levels": (
            LEVELS.format(splits={"train": "train.jsonl", "test": "test.jsonl"}, configs="every()"),
            plain,
        ),
        "shards": (LEVELS.format(splits=SHARDS, configs=["ALL"]), shards),
        "untold": ("", shards),
        "lost": ("SPLITS = {'train': ['train.jsonl', 'gone.jsonl']}", plain),
        "elsewhere": ("SPLITS = {'train': 'http://127.0.0.1:9/train.jsonl'}", {}),
    }
    contents = {"plain": plain} | {
        name: files | {f"{name}.py": (script + NEVER_RUN).encode()}
        for name, (script, files) in scripted.items()
    }
    return {
        f"org/{name}": Repo(
            private=False,
            commits={OLD: files | {"test.jsonl": jsonl("z")}, NEW: files},
            branches={"main": NEW, "old": OLD},
        )
        for name, files in contents.items()
    }


LOADED = {
    "plain": "ab",
    "plain --split test": "cd",
    "plain --split test --revision old": "z",
    "releases": "ab",
    "releases --config release_v1": "a",
    "releases --config test2.jsonl --split test": "b",
    "releases --revision old": "zb",
    f"releases --revision {OLD} --config release_v1": "z",
    "levels": "ab",
    "levels --config ALL --split train+test[:1]": "abc",
    "levels --config easy --split train+test": "ac",
    "shards": "ab",
    "shards --config hard --split test": "d",
    "untold": "ab",
    "untold --split test": "cd",
    "untold --config ALL": "ab",
}
REFUSED = {
    "absent": "org/absent is not a path, and the Hub did not give it",
    "plain --config other": "'other' not found",
    "plain --split other": "other",
    "plain --split a-b": "expected one like train",
    "plain --revision other": "it has no revision 'other'",
    "releases --split train": "it has no split 'train'. It has test.",
    "releases --config v2": "one of release_latest, release_v1, or data files joined by +",
    "releases --revision other": "it has no revision 'other'",
    "levels --config other": "one of ALL, easy, hard",
    "levels --config easy --split train[:1]": "cannot be a slice",
    "shards --config Sorting": "only its script, which is never run, can tell",
    "untold --config other": "config 'other' cannot be read",
    "lost": "gone.jsonl",
    "elsewhere": "elsewhere",
}
OFFLINE = ["releases --config release_v1", "plain --split test --revision old"]


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    """What `rewardbox list` gave for each of those. The offline ones use the others' cache."""
    home = tmp_path_factory.mktemp("hub")

    def list_each(names, **more):
        env = {k: v for k, v in os.environ.items() if not k.startswith("HF_")} | more
        env |= {"HF_HOME": str(home), "HF_ENDPOINT": url}
        env |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
        commands = "".join(f"list org/{name}\n" for name in names)
        done = run(sys.executable, PROGRAMS / "from_hub.py", cwd=home, env=env, input=commands)
        assert done.returncode == 0, done.stderr
        return dict(zip(names, map(json.loads, done.stdout.splitlines()), strict=True))

    with on_loopback(Hub, repos=repositories()) as url:
        return list_each([*LOADED, *REFUSED]), list_each(OFFLINE, HF_HUB_OFFLINE="1")


def ids(out):
    return "".join(line.split()[0] for line in out.splitlines())


@pytest.mark.framework
@pytest.mark.parametrize("name", LOADED)
def test_the_rows_that_were_asked_for_are_loaded(listed, name):
    status, out, err = listed[0][name]
    assert (status, ids(out)) == (0, LOADED[name]), err


@pytest.mark.framework
@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_given_is_refused(listed, name):
    status, _, err = listed[0][name]
    assert status == 2 and REFUSED[name] in err, err


@pytest.mark.framework
def test_offline_the_cache_serves_but_never_with_another_revision(listed):
    scripted, plain = listed[1].values()
    assert (ids(scripted[1]), plain[0]) == ("a", 2)


@pytest.mark.parametrize("option", ["split", "config", "revision"])
def test_an_option_for_the_hub_is_refused_elsewhere(option, capsys, tmp_path):
    with pytest.raises(InvalidTask, match="for datasets on the Hub"):
        load_tasks("two_sum", **{option: "x"})
    for command in (["list"], ["audit", f"--out={tmp_path}/a"]):
        assert main([*command, f"--{option}=x"]) == 2
        assert f"--{option} is for a dataset on the Hub" in capsys.readouterr().err
