"""The locks that a judge takes while it judges one answer on a GPU."""

import contextlib
from collections.abc import Sequence

from rewardbox_envs.kernel import gpus, store
from rewardbox_envs.kernel.judges.gpu.questions import Question


class Locks(contextlib.ExitStack):
    """They are held for it out here, so that they outlast a judge that is stopped at a limit."""

    def __init__(self, choice: Sequence[gpus.Gpu], stored: store.Entry) -> None:
        super().__init__()
        self._choice, self._stored = choice, stored
        self._on_stored = self.enter_context(contextlib.ExitStack())
        self._on_memory = self.enter_context(contextlib.ExitStack())
        self._on_gpu = self.enter_context(contextlib.ExitStack())

    def answer(self, question: int) -> int:
        match question:
            case Question.TAKE_STORED:
                for held in self._on_gpu, self._on_memory, self._on_stored:
                    held.close()  # a judge that was lost in mid-run may have left it
                self._on_stored.enter_context(self._stored.held())
            case Question.LEAVE_STORED:
                self._on_stored.close()
            case Question.TAKE_MEMORY:
                self._on_memory.enter_context(gpus.take_a_place_for_a_large_task(self._choice))
            case Question.TAKE_GPU:
                return self._choice.index(self._on_gpu.enter_context(gpus.take_one(self._choice)))
            case Question.LEAVE_GPU:
                self._on_gpu.close()
        return 0
