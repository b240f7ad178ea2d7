"""The first half of a program task: how an answer becomes something to run."""

from collections.abc import Mapping
from typing import NamedTuple

from rewardbox.sandbox import Profile, Sandbox
from rewardbox.sandbox.judging import Command
from rewardbox_envs.languages.building import Build, build
from rewardbox_envs.languages.language import Language


class Runnable(NamedTuple):
    """Python's text or a command, with what its runtime needs beyond the task's limits."""

    code: str | Command
    profile: Profile = Profile()
    startup_seconds: float = 0.0
    startup_mb: int = 0

    def beside(self, checker: Profile) -> "Runnable":
        """Itself, under a profile that suits a checker too."""
        if not checker.programs:
            return self
        readable = tuple(sorted({*self.profile.readable, *checker.readable}))
        profile = self.profile if self.profile.programs else checker
        return self._replace(profile=profile._replace(readable=readable))


class Program(NamedTuple):
    """What answers are written in. `language` is `None` for Python."""

    language: Language | None
    files: Mapping[str, bytes]
    compile_timeout: float
    memory_mb: int

    def prepare(self, answer: str, sandbox: Sandbox) -> Runnable | Build:
        """The answer, ready to run, or else the build that has failed."""
        if self.language is None:
            return Runnable(answer)
        built = build(sandbox, self.language, answer, self.files, self.compile_timeout)
        if not built.succeeded:
            return built
        command, profile = built.command(self.memory_mb, self.files), built.toolchain.profile
        return Runnable(command, profile, self.language.startup_seconds, self.language.startup_mb)
