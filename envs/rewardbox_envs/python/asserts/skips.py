"""Telling a test that skips itself from one that the answer has had skipped, in one process."""

import sys
from types import FrameType

from rewardbox_envs.python.asserts.settings import SuiteSettings
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging.loading import with_inner_code

_WAYS_TO_SKIP = ("skip", "xfail", "expectedfailure")


class Skips:
    """A skip is the answer's doing if the tests have no way to skip, or this test has called it."""

    def __init__(self, settings: SuiteSettings) -> None:
        self._is_shared = settings.shared_process
        codes = with_inner_code([settings.tests]) if self._is_shared else []
        names = " ".join(name for code in codes for name in code.co_names).lower()
        # A hidden module may hold a decorator that skips.
        self.can_skip = bool(settings.hidden_files) or any(way in names for way in _WAYS_TO_SKIP)
        self.is_answers_doing = False

    def begin_test(self) -> None:
        self.is_answers_doing = self._is_shared and not self.can_skip
        if self._is_shared and self.can_skip:
            sys.setprofile(self._await_a_call)

    def note(self, skip: BaseException | None) -> None:
        if skip and isinstance(skip.__context__, sys.modules["unittest"].SkipTest):
            skip = skip.__context__  # pytest raises an exception of its own for that one
        if GUARD.owners.raised_by_answer(skip):
            GUARD.catch("skipped_tests", "it had a test skipped")

    def _await_a_call(self, frame: FrameType, event: str, _: object) -> None:
        if event == "call" and GUARD.owners.is_answers(frame):
            self.is_answers_doing = True
            sys.setprofile(None)
