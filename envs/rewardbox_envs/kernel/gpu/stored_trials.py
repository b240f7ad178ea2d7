"""A task's trials and baseline, in files that every judge on the machine uses."""

import os
import shutil
from pathlib import Path

from rewardbox_envs.kernel.exchange.replies import Drawn
from rewardbox_envs.kernel.gpu import shared_tensors


class StoredTrials:
    """Use it only between `TAKE_STORED` and `LEAVE_STORED`.

    The inputs have a file of their own, since the runner may have them and nothing else.
    """

    def __init__(self, trials: str, baseline: str) -> None:
        self._folder, self._baseline = Path(trials), Path(baseline)

    @property
    def has_trials(self) -> bool:
        return self._folder.is_dir()

    @property
    def baseline(self) -> float | None:
        """It outlasts the trials, which are large."""
        return float(text) if (text := self._baseline.read_text()) else None

    def save(self, drawn: Drawn) -> None:
        if self.baseline is None:
            self._baseline.write_text(repr(drawn.baseline))
        [size] = drawn.sizes
        rest = size._replace(trials=[trial._replace(memories=[]) for trial in size.trials])
        partial = self._folder.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        shared_tensors.save(partial / "inputs", [trial.memories for trial in size.trials])
        shared_tensors.save(partial / "rest", drawn._replace(sizes=[rest]))
        partial.rename(self._folder)

    def open_inputs(self) -> int:
        return os.open(self._folder / "inputs", os.O_RDONLY)

    def load(self, inputs: int) -> Drawn:
        with (self._folder / "rest").open("rb") as file:
            drawn: Drawn = shared_tensors.load(file.fileno())
        [size] = drawn.sizes
        pairs = zip(size.trials, shared_tensors.load(inputs), strict=True)
        trials = [trial._replace(memories=memories) for trial, memories in pairs]
        return drawn._replace(sizes=[size._replace(trials=trials)], baseline=self.baseline or 0.0)
