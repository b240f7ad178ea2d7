import json
import os
import runpy
import sys

import pytest

from rewardbox import RewardboxError
from support import PROGRAMS, REWARDBOX, ROOT, run
from support.frameworks import tiny_model
from support.ray_cluster import ISOLATED


@pytest.mark.parametrize("source", ["file", "server"])
def test_its_experience_maker_gets_the_rewards(source):
    if run(*ISOLATED, "true").returncode:
        pytest.skip("Ray probes outside addresses, and no network namespace can hold it here")
    tiny_model()  # it downloads the tokenizer, which cannot be done without a network
    variables = {"PYTHONPATH": str(ROOT / "tests"), "HF_HUB_OFFLINE": "1"}
    program = PROGRAMS / "old_openrlhf.py"
    done = run(*ISOLATED, sys.executable, program, source, env=os.environ | variables)
    assert done.returncode == 0, done.stderr[-3000:]
    info = json.loads(done.stdout.splitlines()[-1])
    assert info["reward"] == [1, 0.5, 0, 1]
    takes_logs = source == "file" and not sys.prefix.endswith("0.8.1")
    assert info.get("no_answer") == ([0, 0, 1, 0] if takes_logs else None)


def test_episodes_are_refused():
    with pytest.raises(RewardboxError, match=r'pip install "openrlhf>=0\.9\.1"'):
        runpy.run_path(run(REWARDBOX, "openrlhf", "path", "--agent").stdout.strip())
