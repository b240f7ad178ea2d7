"""The record that describes a language."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from string import Template


@dataclass(frozen=True, kw_only=True)
class Language:
    """How to compile and run a language's programs. Pass one to `add_language`.

    The commands may use these variables:

    - `$TOOLCHAIN` is the folder in which the first of `tools` is installed.
    - `$CACHE` is the folder that `prepare` has filled.
    - `$MEMORY_MB`, in `run` and `environment` only, is the task's limit.
    - Those that `read_source` gives. `file` may use these too.

    Attributes:
        name: What a task calls it, in lower case. Prompts ask for a code block with this name.
        title: What people call it. By default it is the name.
        fences: Its other names, on code blocks and in datasets.
        file: The name of the answer's file.
        suffixes: The other endings of its source files.
        tools: The programs that it needs on `PATH`.
        install: The command that installs them, for the error if one is missing.
        compile: A shell command, run confined, that is given the source files as `"$@"`. The files
            that it makes are what `run` gets. If it makes none, `run` gets the sources.
        run: A program and its arguments. There is no shell, since it may start no process.
        example: A program that prints `ok`. It must pass before an answer is judged.
        reads: What else the tools must read, as patterns. Relative ones start where each tool is
            installed. The tools and their shared libraries need no mention.
        environment: Variables for all the commands.
        entry: A pattern that a whole program matches, and an example of its use does not.
        read_source: Gives the variables that depend on an answer's text, which is hostile.
        locate: A shell command that prints where the first tool is installed, if a shim may stand
            for it. By default that is the folder above the one that holds it.
        prepare: A shell command that fills `$CACHE`, which is its working folder. It runs once on a
            machine, unconfined, and sees no answer. It must fail if any of its steps does, or an
            unfinished cache is kept.
        compile_server: Stays running, in the place of `compile`. For each line of file names that
            it reads, it prints an exit code and a size on a line, and then that many bytes.
        startup_seconds: What its runtime takes to start, which each case gets beyond its limit.
        startup_mb: What its runtime holds, likewise.
    """

    name: str
    title: str = ""
    fences: tuple[str, ...] = ()
    file: str
    suffixes: tuple[str, ...] = ()
    tools: tuple[str, ...]
    install: str = ""
    compile: str = ""
    run: str
    example: str
    reads: tuple[str, ...] = ()
    environment: tuple[tuple[str, str], ...] = ()
    entry: str = ""
    read_source: Callable[[str], Mapping[str, str]] | None = None
    locate: str = ""
    prepare: str = ""
    compile_server: str = ""
    startup_seconds: float = 0.0
    startup_mb: int = 0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9+#_.-]*", self.name):
            raise ValueError(f"name must be one word in lower case, not {self.name!r}")
        for field in ("fences", "suffixes", "tools", "reads"):
            given = getattr(self, field)
            object.__setattr__(self, field, (given,) if isinstance(given, str) else tuple(given))
        object.__setattr__(self, "environment", tuple(dict(self.environment).items()))
        object.__setattr__(self, "title", self.title or self.name)
        if not (self.tools and self.run.strip() and "." in self.file):
            raise ValueError(f"{self.name} needs `tools`, `run`, and a `file` with a suffix")
        if self.compile and self.compile_server:
            raise ValueError("give `compile` or `compile_server`, not both")

    @property
    def names(self) -> tuple[str, ...]:
        return self.name, *(fence.lower() for fence in self.fences)

    @property
    def is_compiled(self) -> bool:
        return bool(self.compile or self.compile_server)

    def variables_of(self, source: str) -> Mapping[str, str]:
        """Those that depend on a source's text."""
        return self.read_source(source) if self.read_source else {}

    def file_for(self, variables: Mapping[str, str]) -> str:
        """The name of the file for a source that has these variables."""
        return Template(self.file).safe_substitute(variables)

    @property
    def source_suffixes(self) -> tuple[str, ...]:
        return self.file[self.file.rindex(".") :], *self.suffixes
