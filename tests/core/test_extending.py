import sys
from importlib import metadata

from rewardbox import registry
from support import EXAMPLES, PROGRAMS, REWARDBOX, read_jsonl, run
from support.strangers import check_the_worked_kind, installed

ENTRY_POINTS = """
[rewardbox.kinds]
riddle = stranger:Riddle
[rewardbox.tasks]
sphinx = stranger:sphinx
[rewardbox.formats]
riddles = stranger:FORMAT
[rewardbox.backends]
inline = stranger:Inline
[rewardbox.commands]
ask = stranger:add_command
"""


BROKEN = """
[rewardbox.kinds]
lost = absent_module:Kind
[rewardbox.formats]
lost = absent_module:FORMAT
mistaken = stranger:sphinx
[rewardbox.tasks]
lost = absent_module:make
[rewardbox.commands]
lost = absent_module:add_command
mistaken = stranger:sphinx
"""


def test_another_package_extends_every_group_and_needs_no_sandbox(tmp_path):
    unconfinable = [sys.executable, PROGRAMS / "restricted.py", "no-landlock,no-namespaces"]
    environment = installed(tmp_path, ENTRY_POINTS)
    done = run(*unconfinable, REWARDBOX, "ask", env=environment)
    assert done.stdout == "[1.0, 0.0] inline passed\n", done.stderr


def test_a_broken_entry_point_warns_and_the_rest_works(tmp_path):
    environment, out = installed(tmp_path, BROKEN), tmp_path / "r.jsonl"
    files = EXAMPLES / "tasks.jsonl", EXAMPLES / "completions.jsonl"
    scored = run(REWARDBOX, "score", *files, "--set=scoring=all", "--out", out, env=environment)
    assert scored.returncode == 0
    assert scored.stderr.count("reinstall or remove stranger") == 3
    listed = run(REWARDBOX, "--help", env=environment)
    assert listed.returncode == 0 and listed.stderr.count("in rewardbox.commands is broken") == 2
    assert run(REWARDBOX, "list", env=environment).returncode == 0
    assert "unscored" not in {row["status"] for row in read_jsonl(out)}
    assert run(REWARDBOX, "doctor", env=environment).returncode == 0


def test_the_worked_kind_runs_code_with_public_names_alone(tmp_path):
    check_the_worked_kind(EXAMPLES / "own_kind", tmp_path)


def test_loading_the_kinds_and_formats_loads_no_cli():
    command = [sys.executable, "-X", "importtime", "-m", "support.programs.loads_everything"]
    report = run(*command, cwd=PROGRAMS.parents[1]).stderr
    assert "rewardbox_envs.kernel.task" in report
    assert "rewardbox.cli" not in report and " rich" not in report


def test_importing_loads_nothing_heavy():
    report = run(sys.executable, "-X", "importtime", "-c", "import rewardbox").stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "rewardbox.scoring.scorer" in loaded
    assert not loaded & {"torch", "numpy", "datasets", "rich", "fastapi", "rewardbox_envs"}


def test_a_strangers_format_loses_a_tie_with_ours(monkeypatch):
    points = registry._entry_points()["formats"]
    monkeypatch.setitem(points, "A", metadata.EntryPoint("A", "stranger:FORMAT", "formats"))
    assert registry.names("formats")[-1] == "A"
