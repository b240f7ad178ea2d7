"""The callback for `--callbacks`. ms-swift gives a reward no hook with which to log a figure."""

from collections import deque
from typing import Any

from accelerate.utils import gather_object
from swift.callbacks import TrainerCallback

from rewardbox.plugin import shares


class LogShares(TrainerCallback):
    def __init__(self, name: str, flags: deque[dict[str, float]], args: Any, trainer: Any) -> None:
        super().__init__(args, trainer)
        self._name, self._flags = name, flags

    def on_step_end(self, *_: Any, **__: Any) -> None:
        flags = gather_object([*self._flags])
        self._flags.clear()
        if flags:
            for key, share in shares(flags).items():
                self.trainer._metrics["train"][f"{self._name}/{key}"].append(share)

    def on_evaluate(self, *_: Any, **__: Any) -> None:
        self._flags.clear()  # or they would count towards the next step
