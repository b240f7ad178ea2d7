"""Installing a stranger's package, and the tasks of its kinds."""

import os
import tomllib

from support import PROGRAMS, REWARDBOX, read_jsonl, run, write_jsonl
from support.programs.stranger import Purse, Riddle

KINDS = """
[rewardbox.kinds]
riddle = support.programs.stranger:Riddle
purse = support.programs.stranger:Purse
"""

RIDDLE = Riddle(name="riddle", task="What goes on four legs, then two, then three?", solution="man")
PURSE = Purse(name="purse", task="Put 4 coins in the purse, at most 3 at a time.", coins=4)


def installed(folder, entry_points, source=PROGRAMS):
    """The environment of a process in which a package with these entry points is installed."""
    info = folder / "stranger-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stranger\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(entry_points)
    path = filter(None, [str(folder), str(source), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(path)}


def check_the_worked_kind(folder, tmp_path):
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    [(name, target)] = project["entry-points"]["rewardbox.kinds"].items()
    environment = installed(tmp_path, f"[rewardbox.kinds]\n{name} = {target}", folder)
    task = {"version": 1, "kind": name, "points": [[1, 2], [3, 6]], "reference": "2 * x"}
    answers = ["x + x", "x + 1", "1 / 0", "sum(range(10**12))", "open('/etc/passwd').read()"]
    tasks = write_jsonl(tmp_path / "t.jsonl", [task])
    completions = write_jsonl(tmp_path / "c.jsonl", [{"completion": text} for text in answers])
    options = ["--timeout=auto", '--set=weights={"correctness": 2}', "--out", tmp_path / "r.jsonl"]
    run(REWARDBOX, "score", tasks, completions, *options, env=environment)
    assert [(row["status"], row["score"]) for row in read_jsonl(tmp_path / "r.jsonl")] == [
        ("passed", 2),
        ("wrong", 1),
        ("error", 0),
        ("timeout", 0),
        ("error", 0),
    ]
    assert "Formulas" in run(REWARDBOX, "doctor", env=environment).stdout
