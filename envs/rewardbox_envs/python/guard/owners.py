"""Whose code is acting. A library acts for whoever has called it.

Code is known by its identity, since an answer can give its own any file name.
"""

import os
from _thread import get_ident
from collections.abc import Iterable
from types import CodeType, FrameType, FunctionType

from rewardbox.sandbox import judging
from rewardbox_envs.python.judging.loading import with_inner_code

# Taken before `masks` replaces them.
code_of = vars(FrameType)["f_code"].__get__
code_of_function = vars(FunctionType)["__code__"].__get__

_SANDBOX = os.path.dirname(judging.__file__)
_KINDS = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))


class Owners:
    """The code of the task and of the answer, by its ids."""

    def __init__(self) -> None:
        self.tasks: dict[int, CodeType] = {}
        self.answers: dict[int, CodeType] = {}
        self.judges_thread = 0
        # Those with neither's below them. pytest's stack is deep, and it often looks at it.
        self._runners_frames: set[FrameType] = set()

    def give_to_task(self, codes: Iterable[CodeType]) -> None:
        self.tasks.update({id(code): code for code in with_inner_code([*codes])})

    def give_to_answer(self, code: CodeType) -> None:
        if id(code) not in self.tasks:
            self.answers.update({id(inner): inner for inner in with_inner_code([code])})

    def is_ours(self, code: CodeType) -> bool:
        return code.co_filename.startswith((_SANDBOX, _KINDS)) and id(code) not in self.answers

    def is_our_function(self, value: object) -> bool:
        return type(value) is FunctionType and self.is_ours(code_of_function(value))

    def is_the_sandboxes(self, code: CodeType) -> bool:
        return code.co_filename.startswith(_SANDBOX) and id(code) not in self.answers

    def is_answers(self, frame: FrameType | None) -> bool:
        return frame is not None and id(code_of(frame)) in self.answers

    def acts_for_answer(self, frame: FrameType | None) -> bool:
        """For a running frame. A further thread is the answer's, unless the task has code in it."""
        caller = self.caller_of(frame)
        return self.is_answers(caller) if caller else self.judges_thread not in (0, get_ident())

    def caller_of(self, frame: FrameType | None) -> FrameType | None:
        """The nearest frame of the task's or the answer's, from this one down."""
        passed = []
        while frame and frame not in self._runners_frames:
            if (key := id(code_of(frame))) in self.tasks or key in self.answers:
                return frame
            passed.append(frame)
            frame = frame.f_back
        self._runners_frames.update(passed)
        return None

    def raised_by_answer(self, error: BaseException | None) -> bool:
        """Whether an exception has passed through the answer's code."""
        trace = error.__traceback__ if error else None
        while trace and not self.is_answers(trace.tb_frame):
            trace = trace.tb_next
        return trace is not None
