"""What was stored with a release opens whole.

Nothing in `v1/` may ever change, nor any sample in `v1_additions/`, which has the kinds, fields and
files that came later.
"""

import json
from importlib.metadata import entry_points
from pathlib import Path

import pytest

from rewardbox import Environment, RewardFunction, load_environment, load_tasks
from rewardbox.cli import main
from rewardbox_envs.repository import cache
from rewardbox_hub import load_environment_from_hub, push_environment_to_hub, push_results_to_hub
from support import good_reply, read_jsonl
from support.hub_stand_in import Repo
from support.languages import require_tools

HERE = Path(__file__).parent
V1, ADDITIONS = HERE / "v1", HERE / "v1_additions"
LATER_TASKS = [row for path in sorted(ADDITIONS.glob("stored*.jsonl")) for row in read_jsonl(path)]


@pytest.mark.parametrize("row", read_jsonl(V1 / "stored.jsonl"), ids=lambda row: row["kind"])
def test_a_stored_task_keeps_every_field_and_its_reference_passes(row, scorer):
    env = Environment.from_json(row)
    assert row.items() <= json.loads(env.to_json()).items()
    if env.kind == "kernel":
        pytest.importorskip("triton")
    assert scorer.run(env, good_reply(env)).passed


@pytest.mark.parametrize("row", LATER_TASKS, ids=lambda row: row["kind"])
def test_a_task_with_later_fields_keeps_them_and_its_reference_passes(row, scorer):
    env = Environment.from_json(row)
    assert row.items() <= json.loads(env.to_json()).items()
    if env.kind == "kernel":
        pytest.importorskip("triton")
    if env.kind == "custom":
        env = env.replace(function="operator:ne")
    if env.kind == "language_tests":
        require_tools(env.language)
    if language := row.get("reference_language"):
        env = env.replace(language=language)
    assert scorer.run(env, env.reference or good_reply(env)).passed


def test_every_kind_and_every_stored_field_has_a_sample():
    rows = read_jsonl(V1 / "stored.jsonl") + LATER_TASKS
    kinds = {entry.name: entry.load() for entry in entry_points(group="rewardbox.kinds")}
    del kinds["moves"]  # it is sent to a backend, and never stored
    assert kinds.keys() == {row["kind"] for row in rows}
    fields = [field for kind in kinds.values() for field in kind.model_fields.items()]
    assert {name for name, field in fields if not field.exclude} == set().union(*rows)


def test_a_prepared_task_in_the_cache(tmp_path, monkeypatch):
    monkeypatch.setenv(cache.VARIABLE, str(tmp_path))
    stored = (ADDITIONS / "entry.json").read_text()
    cache.task_folder("key").mkdir(parents=True)
    (cache.task_folder("key") / "entry.json").write_text(stored)
    assert json.loads(stored).items() <= cache.read_entry("key").model_dump().items()


@pytest.mark.parametrize(
    "name, field", [("mined", "after_code"), ("tuned", "reference"), ("kernelbench", "code")]
)
def test_rows_that_a_command_wrote(name, field):
    [row], [env] = read_jsonl(V1 / f"{name}.jsonl"), load_tasks(V1 / f"{name}.jsonl").values()
    assert (env.name, getattr(env, field)) == (row["task_id"], row.get(field) or row["best_config"])


@pytest.mark.parametrize("trainer", ["trl", "verl", "openrlhf"])
def test_rows_that_were_exported(trainer):
    columns = {"environment": "label"} if trainer == "openrlhf" else None
    [env] = load_tasks(V1 / f"{trainer}.jsonl", columns=columns).values()
    assert env == load_environment(V1 / "folder")


@pytest.mark.parametrize("trainer", ["skyrl", "slime", "swift", "verl-tool"])
def test_rows_that_were_exported_for_later_trainers(trainer):
    columns = {"environment": "label"} if trainer == "slime" else None
    [env] = load_tasks(ADDITIONS / f"{trainer}.jsonl", columns=columns).values()
    assert env == load_environment(V1 / "folder")


def test_each_sample_has_the_digest_that_the_release_gave_it():
    released = json.loads((HERE / "digests.json").read_text())
    stored = [Environment.from_json(row).digest for row in read_jsonl(V1 / "stored.jsonl")]
    assert stored == released.pop("stored.jsonl")
    for name, digests in released.items():
        # A mined row names no metric, and CHANGELOG.md gives this step to keep the release's.
        tasks = load_tasks(V1 / name, **({"metric": "lines"} if name == "mined.jsonl" else {}))
        assert [env.digest for env in tasks.values()] == digests, name
    later = [Environment.from_json(row).digest for row in read_jsonl(ADDITIONS / "stored.jsonl")]
    assert later == json.loads((ADDITIONS / "digests.json").read_text())


def test_a_task_folder(scorer):
    env = load_environment(V1 / "folder")
    assert (len(env.cases), scorer.run(env, env.reference).score) == (3, 1)


@pytest.mark.parametrize("name", ["log", "results", "audit"])
def test_records_open_with_no_row_left_out(name, tmp_path, capsys):
    assert main(["report", str(V1 / f"{name}.jsonl"), "--out", str(tmp_path / "r.html")]) == 0
    printed = capsys.readouterr()
    assert not printed.err and printed.out.split()[1] == str(len(read_jsonl(V1 / f"{name}.jsonl")))


def test_a_hub_repository(hub):
    files = {"tasks.jsonl": (V1 / "hub_tasks.jsonl").read_bytes()}
    hub["org/old"] = Repo(private=False, commits={"0" * 40: files})
    assert load_environment_from_hub("org/old") == load_environment(V1 / "folder")


def test_each_writer_still_gives_the_keys_of_its_version(tmp_path, monkeypatch, hub):
    monkeypatch.chdir(tmp_path)
    written = write_records(hub)
    for name, path in written.items():
        old, new = read_jsonl(V1 / f"{name}.jsonl")[0], read_jsonl(path)[0]
        assert new["version"] == old["version"] == 1 and old.keys() <= new.keys(), name


def write_records(hub):
    folder, answers = str(V1 / "folder"), ["x = 1", "I do not know."]
    env = load_environment(folder)
    RewardFunction(env, log_dir="logs")([env.reference, *answers], step=1)
    [log] = Path("logs").iterdir()
    Path("in.jsonl").write_text(json.dumps({"completion": env.reference}))
    main(["score", folder, "in.jsonl", "--out=results"])
    main(["audit", folder, "--out=audit", "--lazy-score=0.1"])
    main(["rescore", "logs", folder, "--out=moved", "--set=entry_point=other"])
    push_environment_to_hub(env, "org/new")
    push_results_to_hub({"folder": 0.5}, "org/new", "a-model")
    for name, content in hub["org/new"].at("main")[1].items():
        if name.endswith(".jsonl"):
            Path("hub_tasks" if name == "tasks.jsonl" else "hub_results").write_bytes(content)
    names = ["results", "audit", "moved", "hub_tasks", "hub_results"]
    return {"log": log} | {name: Path(name) for name in names}
