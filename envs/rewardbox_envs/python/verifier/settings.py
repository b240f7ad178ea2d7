"""What a verifier's judge is told."""

from types import CodeType
from typing import NamedTuple

from rewardbox_envs.python.settings import AnswerSettings


class VerifierSettings(NamedTuple):
    answer: AnswerSettings
    verifier: CodeType  # a script, or else a module that defines `verify`
    is_script: bool
    modules: list[str]  # what it imports
    uses_subprocess: bool
    cases: bytes | None
    shared_process: bool
