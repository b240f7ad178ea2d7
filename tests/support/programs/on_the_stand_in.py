"""Scores one answer on the stand-in GPU in the folder that is named, and prints its feedback."""

import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2]))

from rewardbox import Scorer
from support.cuda_stand_in import machine
from support.kernels import answer, task

machine.use(Path(sys.argv[1]), pytest.MonkeyPatch())
print(Scorer().run(task(devices=[0]), answer()).feedback)
