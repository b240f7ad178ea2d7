"""What the judge of test code is told."""

from types import CodeType
from typing import Literal, NamedTuple

from rewardbox_envs.python.settings import AnswerSettings

# The names by which planned test code reaches the entry point, and marks a case.
ENTRY_POINT, CASE = "__entry_point__", "__case__"

# Our own runner finds the tests of "collected" as it goes. Those of "pytest" are left to pytest.
Style = Literal["asserts", "check", "collected", "pytest"]
COLLECTED_STYLES = ("collected", "pytest")


class SuiteSettings(NamedTuple):
    answer: AnswerSettings
    tests: CodeType
    style: Style
    modules: list[str]  # what the tests import
    withheld: set[str]  # what would decide a check, and is defined by nothing that we trust
    required: set[str]  # what the tests call, and only the answer can define
    hidden_files: dict[str, bytes]
    has_real_pytest: bool
    shared_process: bool
    seed: int
    stop_at_failure: bool
