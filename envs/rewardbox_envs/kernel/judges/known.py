"""What a judge learns of its task from the reference, and keeps for all its answers."""

from typing import Any

from rewardbox_envs.kernel.judges.children import Children
from rewardbox_envs.kernel.judges.trials import Size, read_size

_FOR_CHILDREN = "weight_seed tries timed_runs entry_point allow_tf32 hybrid".split()
# The runner holds each trial's tensors, a plan's copies of them, and outputs that it is comparing.
_COPIES_ON_A_DEVICE = 8
_MOST_KEPT = 6  # larger sizes, with their trials


class Known:
    """It is made from the reply of the reference's child.

    Attributes:
        sizes: Those that every answer is run at.
        full: An outline of the task's own size, if they are smaller.
        is_heavy: Even the smallest is slow to simulate.
        settings: What a child that meets the answer may know.
    """

    def __init__(self, task: dict[str, Any], reply: dict[str, Any]) -> None:
        self._task, self.baseline, self.is_heavy = task, reply.get("baseline"), reply["is_heavy"]
        self.sizes = [*map(read_size, reply["sizes"])]
        self.full = read_size(reply["full"]) if "full" in reply else None
        largest = max(trial.size for trial in self.sizes[0].trials)
        self.settings = {name: task[name] for name in _FOR_CHILDREN} | {
            "target": reply["target"],
            "coarse_types": reply["coarse_types"],
            "answer_bytes": task["answer_bytes"] + _COPIES_ON_A_DEVICE * largest,
        }
        self._ladders: list[list[Size]] | None = None
        self._drawn: dict[str, list[Size]] = {}

    def ladders(self, children: Children) -> list[list[Size]]:
        """Outlines of larger sizes, each list in growing order."""
        if self._ladders is None:
            children.start("reference", self._task)
            ladders = children.ask("ladders", base=self.sizes[0].values)
            self._ladders = [[*map(read_size, ladder)] for ladder in ladders]
        return self._ladders

    def drawn(self, outlines: list[Size], children: Children) -> list[Size]:
        """The same sizes with a trial each, leaving out any at which the reference fails."""
        keys = {str(outline.values): outline.values for outline in outlines}
        if len(self._drawn.keys() | keys) > _MOST_KEPT:
            self._drawn.clear()
        if missing := keys.keys() - self._drawn.keys():
            children.start("reference", self._task)
        for key in missing:
            self._drawn[key] = [*map(read_size, children.ask("draw", values=keys[key]))]
        return [size for key in keys for size in self._drawn[key]]
