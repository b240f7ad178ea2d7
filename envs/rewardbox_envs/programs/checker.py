"""The second half of a program task: what says whether an output is right."""

from collections.abc import Mapping
from typing import NamedTuple

from rewardbox import InvalidTask
from rewardbox.sandbox import Profile, Sandbox
from rewardbox_envs.languages.building import build
from rewardbox_envs.languages.builtin import PYTHON_SCRIPT
from rewardbox_envs.languages.catalogue import known_languages
from rewardbox_envs.languages.messages import first_error
from rewardbox_envs.programs.judging.contest_checkers import ContestChecker, KattisRules
from rewardbox_envs.programs.judging.word_rules import WordRules
from rewardbox_envs.python.settings import CheckerSettings

_COMPILE_SECONDS, _MEMORY_MB = 120.0, 1024


class Checker(NamedTuple):
    """The first of these that a task has decides: a contest's program, Python, or `rules`.

    Attributes:
        source: That of a contest's program, which the further fields describe.
        style: `testlib` or `kattis`.
    """

    rules: WordRules | KattisRules
    python: CheckerSettings | None
    source: str
    style: str
    language: str
    files: Mapping[str, bytes]
    arguments: tuple[str, ...]

    def prepare(self, sandbox: Sandbox) -> tuple[ContestChecker | None, Profile]:
        """Any contest's program, ready to run, and what that needs. Raises `InvalidTask`."""
        if not self.source:
            return None, Profile()
        language = known_languages().get(self.language, PYTHON_SCRIPT)
        built = build(sandbox, language, self.source, self.files, _COMPILE_SECONDS)
        if built.succeeded:
            ready = ContestChecker(built.command(_MEMORY_MB), self.style, self.arguments)
            return ready, built.toolchain.profile
        if "testlib.h: No such file" in built.messages:
            raise InvalidTask(
                "the checker needs testlib.h: put it in `checker_files`, or in /usr/local/include"
            )
        raise InvalidTask(f"the checker does not compile: {first_error(built.messages)}")
