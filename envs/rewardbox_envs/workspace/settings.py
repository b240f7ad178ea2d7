"""What a workspace's judges are told."""

from typing import NamedTuple

from rewardbox_envs.python.settings import GuardSettings


class ActionRequest(NamedTuple):
    state: str
    code: str
    is_shell: bool
    variables: dict[str, str]


class CheckSettings(NamedTuple):
    code: str
    imported: set[str]
    our_libraries: tuple[str, ...]  # those that no file of the agent's stands in for
    shared_process: bool
    guard: GuardSettings


class CheckRequest(NamedTuple):
    state: str
    output: str  # of the last action
    variables: dict[str, str]
