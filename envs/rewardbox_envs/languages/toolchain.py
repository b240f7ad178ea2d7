"""A language's tools on this machine: where they are, what they read, and their cache."""

import fcntl
import glob
import hashlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from string import Template

from rewardbox import MachineUnfit, SandboxError
from rewardbox.authoring import Once
from rewardbox.sandbox import Profile
from rewardbox_envs.languages.language import Language

_DISK_FACTOR = 4  # an array with initial values is stored in the program whole
_SYSTEM_FOLDERS = ("/usr/bin", "/bin")
_CONTENTS = "contents.txt"
_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)  # the shell itself, or its last command


class Toolchain:
    """Get one from `toolchain_of`.

    Making one raises `MachineUnfit` if a tool is missing, and `SandboxError` if the cache was not
    filled, which may go better another time.

    Attributes:
        profile: Lets a job run the tools, and read the cache.
    """

    def __init__(self, language: Language) -> None:
        self.language, self._is_whole = language, True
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
        self._cache = self._prepare(tools) if language.prepare else None

        libraries = [home / "lib/*.so*" for home in (*homes, *(t.parents[1] for t in found))]
        patterns = [*libraries, *(home / pattern for home in homes for pattern in language.reads)]
        paths = {*tools, *(path for pattern in patterns for path in glob.glob(str(pattern)))}
        paths |= {*map(os.path.realpath, paths), *filter(None, [self._cache])}
        self.profile = Profile(
            programs=True, readable=tuple(sorted(paths)), disk_factor=_DISK_FACTOR
        )

    @property
    def is_intact(self) -> bool:
        """False once someone has removed the cache, or `check_cache` has found a gap in it."""
        return self._cache is None or (self._is_whole and os.path.isdir(self._cache))

    def check_cache(self) -> bool:
        """Whether it still has every file. Some machines remove files that have grown old."""
        self._is_whole = self._cache is None or _has_its_files(Path(self._cache))
        return self._is_whole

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
            failure = SandboxError if done.returncode in _KILLED else MachineUnfit
            raise failure(f"the tools of {self.language.title} were not found: {_cause(done)}")
        return Path(done.stdout.strip()).resolve()

    def _prepare(self, tools: list[str]) -> str:
        """The cache, which the first process to need it fills while the others wait."""
        versions = [(tool, os.stat(tool).st_size, os.stat(tool).st_mtime) for tool in tools]
        recipe = repr((replace(self.language, read_source=None), versions))
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute()
        name = f"{self.language.name}-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}"
        place = root / "rewardbox" / "toolchains" / name
        try:
            place.mkdir(parents=True, exist_ok=True)
            with open(place / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not _has_its_files(place / "ready"):
                    self._fill(place)
        except OSError as error:
            raise MachineUnfit(
                f"the cache for {self.language.title} cannot be written ({error}): "
                "set XDG_CACHE_HOME to a folder that can."
            ) from None
        self._variables["CACHE"] = os.path.realpath(place / "ready")
        return self._variables["CACHE"]

    def _fill(self, place: Path) -> None:
        for unfinished in place.glob("cache-*"):
            shutil.rmtree(unfinished)
        # A new name each time, since a parent's right to read a folder ends with that folder.
        cache = os.path.realpath(tempfile.mkdtemp(prefix="cache-", dir=place))
        variables = self.variables(4096, {"CACHE": cache, "HOME": cache})
        done = _shell(self.language.prepare, variables, cache)
        if done.returncode:
            raise SandboxError(
                f"filling the cache for {self.language.title} failed: {_cause(done)}"
            )
        names = [str(path.relative_to(cache)) for path in Path(cache).rglob("*") if path.exists()]
        Path(cache, _CONTENTS).write_text("\n".join(names))
        (place / "ready").unlink(missing_ok=True)
        (place / "ready").symlink_to(os.path.basename(cache))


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


def _cause(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode in _KILLED:
        return "a process was killed"
    return (done.stderr or done.stdout).strip()[-500:] or f"exit code {done.returncode}"


def _has_its_files(cache: Path) -> bool:
    try:
        return all((cache / name).exists() for name in (cache / _CONTENTS).read_text().split("\n"))
    except FileNotFoundError:
        return False


_toolchains = Once[Toolchain]()


def toolchain_of(language: Language) -> Toolchain:
    """The same one each time, for as long as its cache lasts."""
    if (known := _toolchains.find(language)) and not known.is_intact:
        _toolchains.forget(language)
    return _toolchains.get(language, lambda: Toolchain(language))
