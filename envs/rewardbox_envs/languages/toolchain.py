"""A language's tools on this machine: where they are, what they read, and their cache."""

import glob
import hashlib
import os
import shlex
import shutil
import stat
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from string import Template

from rewardbox import MachineUnfit, SandboxError
from rewardbox.authoring import Once
from rewardbox.sandbox import Control, Profile, check_machine
from rewardbox_envs.languages import caches
from rewardbox_envs.languages.language import Language

_DISK_FACTOR = 4  # an array with initial values is stored in the program whole
_SYSTEM_FOLDERS = ("/usr/bin", "/bin")


class Toolchain:
    """Get one from `toolchain_of`.

    Making one raises `MachineUnfit` if a tool is missing, and `SandboxError` if the cache was not
    filled, which may go better another time.

    Attributes:
        profile: Lets a job run the tools, and read the cache.
        control: Says when the language's example must be tried again.
        is_intact: False once `check` has failed.
    """

    def __init__(self, language: Language) -> None:
        self.language, self.control, self.is_intact = language, Control(), True
        found = [self._find(tool) for tool in language.tools]
        homes = [Path(os.path.realpath(tool)).parents[1] for tool in found]
        if language.locate:
            homes[0] = self._locate()
        # A shim on PATH may need the user's own files, so the tool where it is installed wins.
        tools = [
            shutil.which(tool.name, path=home / "bin") or os.path.realpath(tool)
            for tool, home in zip(found, homes, strict=True)
        ]
        folders = dict.fromkeys([*map(os.path.dirname, tools), *_SYSTEM_FOLDERS])
        self._variables = {"PATH": ":".join(folders), "LC_ALL": "C.UTF-8"}
        self._variables["TOOLCHAIN"] = str(homes[0])
        # Where there is no /proc, this is how a tool finds the libraries that it came with.
        self._variables["LD_ORIGIN_PATH"] = str(homes[0] / "bin")

        libraries = [home / "lib/*.so*" for home in (*homes, *(t.parents[1] for t in found))]
        patterns = [*libraries, *(home / pattern for home in homes for pattern in language.reads)]
        paths = {*tools, *(path for pattern in patterns for path in glob.glob(str(pattern)))}
        self._watched = sorted({*map(os.path.realpath, paths)})
        paths |= {*self._watched}
        if language.prepare:
            cache = self._variables["CACHE"] = str(self._prepare(tools))
            paths.add(cache)
            self._watched += [cache, *caches.files_in(cache)]
        self._stamps = self._stamps_now()
        self.profile = Profile(
            programs=True,
            readable=tuple(sorted(paths)),
            disk_factor=_DISK_FACTOR,
            generation=hash(self._stamps),
        )

    def check(self) -> None:
        """Raise `SandboxError` if a tool or the cache has changed. The next try starts afresh."""
        if self._stamps_now() != self._stamps:
            self.is_intact = False
            raise SandboxError(f"the tools or the cache of {self.language.title} have changed")

    def _stamps_now(self) -> tuple[tuple[int, ...], ...]:
        return tuple(map(_stamp, self._watched))

    def variables(self, memory_mb: int, of_source: Mapping[str, str]) -> dict[str, str]:
        """The whole environment of one of the language's commands."""
        known = {**self._variables, "MEMORY_MB": str(memory_mb), **of_source}
        own = self.language.environment
        return known | {name: Template(value).safe_substitute(known) for name, value in own}

    def arguments(self, command: str, variables: Mapping[str, str]) -> list[str]:
        """The words of a command that runs with no shell. A value never becomes two words."""
        words = [Template(word).safe_substitute(variables) for word in shlex.split(command)]
        if "/" not in words[0]:
            words[0] = shutil.which(words[0], path=self._variables["PATH"]) or words[0]
        return words

    def _find(self, tool: str) -> Path:
        if path := shutil.which(tool):
            return Path(path).absolute()
        fix = f"run `{self.language.install}`" if self.language.install else "install it"
        raise MachineUnfit(f"{self.language.title} needs {tool}, which is not on PATH: {fix}.")

    def _locate(self) -> Path:
        done = _shell(self.language.locate, os.environ, "/")
        if done.returncode:
            # A shim that finds nothing behind it is a missing tool.
            check_machine()
            failure = SandboxError if _was_killed(done) else MachineUnfit
            raise failure(f"the tools of {self.language.title} were not found: {_cause(done)}")
        return Path(done.stdout.strip()).resolve()

    def _prepare(self, tools: list[str]) -> Path:
        # An image keeps only the whole seconds of a file's time.
        versions = [(tool, os.stat(tool).st_size, int(os.stat(tool).st_mtime)) for tool in tools]
        recipe = repr((replace(self.language, read_source=None), versions))
        name = f"{self.language.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"
        return caches.find_or_fill(name, self._fill)

    def _fill(self, cache: str) -> None:
        variables = self.variables(4096, {"CACHE": cache, "HOME": cache})
        done = _shell(self.language.prepare, variables, cache)
        if done.returncode:
            raise SandboxError(
                f"filling the cache for {self.language.title} failed: {_cause(done)}"
            )


def _shell(
    command: str, variables: Mapping[str, str], folder: str
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        shell=True,
        cwd=folder,
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
    )


def _was_killed(done: subprocess.CompletedProcess[str]) -> bool:
    """The shell itself, or its last command."""
    return not 0 <= done.returncode <= 128


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    if _was_killed(done):
        return "a process was killed"
    return (done.stderr or done.stdout).strip()[-500:] or f"exit code {done.returncode}"


def _stamp(path: str) -> tuple[int, ...]:
    """What changes if a file is written or replaced, or a folder is replaced."""
    try:
        found = os.stat(path)
    except OSError:
        return ()
    if stat.S_ISREG(found.st_mode):
        return found.st_ino, found.st_size, found.st_ctime_ns
    return (found.st_ino,)


_toolchains = Once[Toolchain]()


def toolchain_of(language: Language) -> Toolchain:
    """The same one each time, for as long as its files last."""
    if (known := _toolchains.find(language)) and not known.is_intact:
        _toolchains.forget(language)
    return _toolchains.get(language, lambda: Toolchain(language))
