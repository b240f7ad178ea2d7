import json
import os
import shutil
import sys

import pytest

from support import PROGRAMS, REWARDBOX, ROOT, run, write_jsonl
from support.ray_cluster import ISOLATED
from support.repository import Project

pytestmark = pytest.mark.framework


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    if not shutil.which("unshare") or run(*ISOLATED, "true").returncode:
        pytest.skip("Ray is run only in a network namespace, and none can be made here")
    folders = [ROOT / name for name in ("tests", "plugins/deepgym")]
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    project = Project(tmp_path_factory.mktemp("project") / "tally")
    rows = write_jsonl(project.folder.with_name("rows.jsonl"), [project.row()])
    variables["REWARDBOX_REPOSITORIES"] = str(project.folder.with_name("cache"))
    assert run(REWARDBOX, "prepare", rows, *project.options(), env=variables).returncode == 0
    done = run(*ISOLATED, sys.executable, PROGRAMS / "on_ray.py", rows, env=variables, timeout=800)
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(done.stdout.splitlines()[-1])


def test_the_contract_and_the_drop_in(seen, local_outcomes):
    assert seen["contract"] == local_outcomes
    assert seen["drop_in"] == 1


def test_work_is_shared_and_gpu_tasks_go_to_gpu_nodes(seen):
    assert len(seen["for_others"]) == 2
    assert seen["for_gpu_tasks"] == [seen["gpu_node"]]


def test_compiled_answers_and_repositories(seen):
    assert (seen["in_c"], seen["repository"]) == (0.5, [1, 0])
    assert "run `rewardbox prepare" in seen["unprepared"]


def test_losing_a_node_loses_nothing(seen):
    assert seen["in_flight_on_the_lost_node"] > 0
    assert seen["scores"] == [1, 0] * 150
