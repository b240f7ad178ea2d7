import os
import sys
from importlib import metadata

from rewardbox import registry
from support import PROGRAMS, REWARDBOX, run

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


def test_another_package_extends_every_group_and_needs_no_sandbox(tmp_path):
    info = tmp_path / "stranger-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stranger\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(ENTRY_POINTS)
    unconfinable = [sys.executable, PROGRAMS / "restricted.py", "no-landlock,no-namespaces"]
    environment = os.environ | {"PYTHONPATH": f"{tmp_path}:{PROGRAMS}"}
    done = run(*unconfinable, REWARDBOX, "ask", env=environment)
    assert done.stdout == "[1.0, 0.0] inline passed\n", done.stderr


def test_importing_loads_nothing_heavy():
    report = run(sys.executable, "-X", "importtime", "-c", "import rewardbox").stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "rewardbox.scorer" in loaded
    assert not loaded & {"torch", "numpy", "datasets", "rich", "fastapi", "rewardbox_envs"}


def test_a_strangers_format_loses_a_tie_with_ours(monkeypatch):
    points = registry._entry_points()["formats"]
    monkeypatch.setitem(points, "A", metadata.EntryPoint("A", "stranger:FORMAT", "formats"))
    assert registry.names("formats")[-1] == "A"
