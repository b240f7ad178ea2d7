"""One run of a plan, wherever its buffers are, and a second to see whether its kernels matter."""

from collections.abc import Callable, Sequence
from typing import Any

from rewardbox_envs.kernel.exchange.replies import Ran
from rewardbox_envs.kernel.exchange.rescalings import Rescaling
from rewardbox_envs.kernel.runner import copy_detection, inspection
from rewardbox_envs.kernel.runner.replay import Launch, Replay, Variant

_LEAST_SHARE = 1 / 16  # of the outputs' elements, that kernels must write or must decide


class PlanRun:
    """With the reference's `rescalings`, it looks for kernels that only copy.

    Attributes:
        taken: By a launch's number, the variant that `launch` chose.
    """

    def __init__(
        self,
        replay: Replay,
        inputs: list[Any],
        launch: Callable[[Launch], Variant],
        rescalings: Sequence[Rescaling] | None,
    ) -> None:
        self._replay, self._inputs, self._launch = replay, inputs, launch
        self._rescalings = rescalings
        # By the number of each launch that computes, the copies that can stand in for it.
        self._computing: dict[int, list[tuple[Any, Any]]] = {}
        self._copying, self._written = set[int](), 0
        self.taken: dict[int, Variant] = {}
        replay.reset(inputs)
        replay.run(self._launch_and_watch)
        self.ran = Ran(
            outputs=replay.outputs(),
            without_kernels=None,
            computes=bool(self._computing),
            changed_an_input=replay.changed_an_input(inputs),
            wrote_out_of_bounds=replay.wrote_out_of_bounds(),
            hint="",
            config=inspection.config_of(replay.launches, self.taken),
            uses=[],
        )

    def without_kernels(self) -> list[Any]:
        """What it gives if kernels only copy, counting all that torch's operators make.

        Kernels that cancel out leave the outputs as they were, and so do those that only mend a
        few elements.
        """
        outputs, unmade = self.ran.outputs, [*self.ran.outputs]

        def strike_out(made: list[Any]) -> None:
            unmade[:] = [each for each in unmade if not copy_detection.is_one_of(each, made)]

        self._replay.reset(self._inputs)
        try:
            self._replay.run(self._only_copy, strike_out)
        except (RuntimeError, IndexError):  # torch needed an index that a kernel had computed
            return []
        idle = self._replay.outputs()
        return idle if unmade and not self._changes_little(idle) else outputs

    def _changes_little(self, idle: list[Any]) -> bool:
        few = _LEAST_SHARE * sum(output.numel() for output in idle)
        if self._rescalings is None or self._written >= few:
            return False
        pairs = zip(idle, self.ran.outputs, strict=True)
        return bool(sum(int((a.double() != b.double()).count_nonzero()) for a, b in pairs) < few)

    def _launch_and_watch(self, step: Launch) -> None:
        watch = None if self._rescalings is None else copy_detection.Watch(step.variants[0])
        self.taken[step.number] = self._launch(step)
        if not watch:
            self._computing[step.number] = []
        elif computed := watch.computed(self._rescalings or ()):
            self._computing.setdefault(step.number, watch.as_copies(computed))
            self._written += watch.changes()
        elif watch.changes():  # or else it only repeats an earlier launch
            self._copying.add(step.number)

    def _only_copy(self, step: Launch) -> None:
        if step.number in self._copying and step.number not in self._computing:
            self._launch(step)
        for into, source in self._computing.get(step.number, ()):
            into.copy_(source.reshape(into.shape).clone())
