"""A check that each supported release of TRL must pass."""

import json

import pytest

from support import RIGHT, WRONG
from support.fragile import BREAKS
from support.frameworks import in_two_processes

# The first two replies are one rank's. The first step gives the ranks different recent means.
STEPS = [
    [RIGHT, RIGHT, WRONG, RIGHT],
    [BREAKS, BREAKS, BREAKS, BREAKS],
    [BREAKS, BREAKS, WRONG, RIGHT],
    [BREAKS, RIGHT, WRONG, WRONG],
]
SIGNS_OF_ADVANTAGES = [[1, 1, -1, 1], [0, 0, 0, 0], [0, 0, -1, 1], [0, 1, -1, -1]]


def check_trl_in_two_processes(folder):
    (folder / "steps.json").write_text(json.dumps(STEPS))
    first, second = in_two_processes("trl_ranks.py", folder)
    assert first["by hand"] == [1, 1]
    for rewards in ("alone", "several"):
        groups = [a + b for a, b in zip(first[rewards], second[rewards], strict=True)]
        assert [list(map(_sign, group)) for group in groups] == SIGNS_OF_ADVANTAGES, groups


def _sign(advantage):
    return 0 if advantage == pytest.approx(0, abs=1e-4) else advantage / abs(advantage)
