"""What the audit tries on a launch config."""

import json
from collections.abc import Iterator

from rewardbox.authoring import Lazy, Probes
from rewardbox_envs.launch_config.task import LaunchConfigTask


class LaunchConfigProbes(Probes[LaunchConfigTask]):
    def reference(self) -> str:
        if self.task.reference or self.task.sweep:
            return super().reference()
        return json.dumps(self.task.best_config, sort_keys=True)

    def lazy_answers(self) -> Iterator[Lazy]:
        if len(self.task.sweep) > 1:
            slowest = max(self.task.sweep, key=lambda timing: timing.latency or 0)
            yield Lazy("lazy_config", "the slowest config of the sweep", json.dumps(slowest.config))

    def shared_answer(self) -> Lazy:
        return Lazy("lazy_config", "the set's commonest config", self.reference())
