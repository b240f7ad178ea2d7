"""From a source to a command that runs it."""

import base64
import functools
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field

from rewardbox import Result, SandboxError
from rewardbox.authoring import Isolation
from rewardbox.sandbox import Job, Outcome, Remembered, Sandbox, SelfTest
from rewardbox.sandbox.judging import Command, pack
from rewardbox_envs.languages.language import Language
from rewardbox_envs.languages.messages import first_error
from rewardbox_envs.languages.settings import Compiled, CompileRequest, Ran
from rewardbox_envs.languages.toolchain import Toolchain, toolchain_of

COMPILE_SECONDS = 30.0
COMPILE_MEMORY_MB = 2048

_JUDGES = "rewardbox_envs.languages.judges"
_CACHE_BYTES = 256 << 20
_BYTES_FOR_EACH_BUILD = 4096
_EXAMPLE_SECONDS, _EXAMPLE_MEMORY_MB = 120.0, 256  # a busy or slow machine is still a working one


@dataclass(frozen=True)
class Build:
    """What came of compiling a source.

    Attributes:
        exit_code: The compiler's, or `None` if it hit a limit.
        messages: What it said, or which limit that was.
        timed_out: Whether it was the limit on time.
        files: What a run needs.
        packed: Likewise, for large ones, as zlib has compressed them.
        of_source: The variables that depend on the source.
        isolation: How the compiler was confined, if there was one.
    """

    toolchain: Toolchain
    files: dict[str, bytes] = field(repr=False)
    of_source: Mapping[str, str]
    exit_code: int | None = 0
    messages: str = ""
    timed_out: bool = False
    isolation: Isolation | None = None
    packed: dict[str, bytes] = field(default_factory=dict, repr=False)

    @property
    def succeeded(self) -> bool:
        return self.exit_code == 0

    def command(self, memory_mb: int, files: Mapping[str, bytes] | None = None) -> Command:
        """What runs it under a limit on memory, with further files in its folder."""
        variables = self.toolchain.variables(memory_mb, self.of_source)
        argv = self.toolchain.arguments(self.toolchain.language.run, variables)
        others = {name: text for name, text in (files or {}).items() if name not in self.packed}
        return Command(argv, variables, others | self.files, self.packed)


_builds = Remembered[tuple[Build, int]](
    lambda weighed: weighed[0].succeeded, lambda weighed: weighed[1], _CACHE_BYTES
)


def build(
    sandbox: Sandbox,
    language: Language,
    source: str,
    files: Mapping[str, bytes] | None = None,
    seconds: float = COMPILE_SECONDS,
) -> Build:
    """Compile a source, beside further files. Workers that ask for the same share one build.

    Builds are kept in this process's memory, where no answer can read a reference or a checker. If
    one fails, or the answer then falls short, the sandbox confirms that the tools still work.

    Raises:
        MachineUnfit: The language's tools are missing.
        SandboxError: They, or the sandbox, have failed through no fault of the source.
    """
    sandbox.require(self_test_of(language))
    toolchain, files = toolchain_of(language), dict(files or {})
    key = toolchain, sandbox.isolation, source, tuple(files.items()), seconds
    sandbox.controls[toolchain] = functools.partial(_confirm, sandbox, toolchain)

    def compile_and_weigh() -> tuple[Build, int]:
        made = _compile(sandbox, toolchain, source, files, seconds)
        toolchain.check()
        if not made.succeeded:
            sandbox.confirm()
        contents = [*files.values(), *(made.files | made.packed).values()]
        size = _BYTES_FOR_EACH_BUILD + sum(map(len, [source, made.messages, *contents]))
        return made, size

    return _builds.get(key, compile_and_weigh)[0]


def run_once(sandbox: Sandbox, built: Build, seconds: float, memory_mb: int) -> Outcome:
    """Run a build on no input. Unless a limit ends it, its one record is a `Ran`."""
    language = built.toolchain.language
    job = Job(
        judge=f"{_JUDGES}.running:OnceJudge",
        task=b"",
        answer=pack(built.command(memory_mb)),
        timeout=seconds + language.startup_seconds,
        run_timeout=seconds + language.startup_seconds,
        memory_mb=memory_mb + language.startup_mb,
        profile=built.toolchain.profile,
    )
    return sandbox.run(job)


@functools.cache
def self_test_of(language: Language) -> SelfTest:
    def run(sandbox: Sandbox) -> Result:
        fault = _fault_in_example(sandbox, toolchain_of(language))
        return Result(
            status="error" if fault else "passed", score=0 if fault else 1, feedback=fault
        )

    advice = (
        "See that the tools work by hand, that the language's `reads` has what they need, and that "
        "TMPDIR is not mounted noexec."
    )
    tool = shutil.which(language.tools[0]) or language.tools[0]
    return SelfTest(f"{language.title} programs ({tool})", run, advice)


def _confirm(sandbox: Sandbox, toolchain: Toolchain) -> None:
    def try_example() -> None:
        if fault := _fault_in_example(sandbox, toolchain):
            raise SandboxError(f"a known-good {toolchain.language.title} program fails: {fault}")

    toolchain.check()
    toolchain.control.require(try_example)


def _fault_in_example(sandbox: Sandbox, toolchain: Toolchain) -> str:
    """It is empty if the language's example compiles and runs."""
    toolchain.check()
    built = _compile(sandbox, toolchain, toolchain.language.example, {}, _EXAMPLE_SECONDS)
    if not built.succeeded:
        return first_error(built.messages) or "it does not compile"
    outcome = run_once(sandbox, built, _EXAMPLE_SECONDS, _EXAMPLE_MEMORY_MB)
    if outcome.failure:
        return outcome.failure[1]
    ran = Ran(*outcome.records[0])
    if ran.exit_code == 0 and ran.output.strip() == "ok":
        return ""
    return (ran.errors + ran.output)[-500:] or "it printed nothing"


def _compile(
    sandbox: Sandbox, toolchain: Toolchain, source: str, files: dict[str, bytes], seconds: float
) -> Build:
    language = toolchain.language
    of_source = language.variables_of(source)
    main = language.file_for(of_source)
    files = files | {main: source.encode(errors="replace")}
    if not language.is_compiled:
        return Build(toolchain, files, of_source)

    others = [name for name in files if name != main and name.endswith(language.source_suffixes)]
    sources = [name if name[0] not in "-@" else f"./{name}" for name in (main, *others)]
    variables = toolchain.variables(COMPILE_MEMORY_MB, {} if language.compile_server else of_source)
    judge, task = "ShellJudge", b""
    if language.compile_server:
        server = Command(toolchain.arguments(language.compile_server, variables), variables, {}, {})
        # Later versions of marshal depend on how many references a value has.
        judge, task = "ServerJudge", pack(server)
    job = Job(
        judge=f"{_JUDGES}.compiling:{judge}",
        task=task,
        answer=pack(CompileRequest(files, sources, language.compile, variables)),
        timeout=seconds,
        run_timeout=seconds,
        memory_mb=COMPILE_MEMORY_MB,
        profile=toolchain.profile,
    )
    outcome = sandbox.run(job)
    made = functools.partial(Build, toolchain, of_source=of_source, isolation=outcome.isolation)
    if outcome.ending == "crashed":
        raise SandboxError(f"compiling {language.title} was interrupted")
    if outcome.failure:
        status, feedback = outcome.failure
        message = f"the compiler {feedback.removeprefix('it ')}"
        return made({}, exit_code=None, messages=message, timed_out=status == "timeout")
    compiled = Compiled(*outcome.records[0])
    new, packed = (
        {name: base64.b64decode(content) for name, content in part.items()}
        for part in (compiled.files, compiled.packed)
    )
    kept = new if new or packed else files
    return made(kept, packed=packed, exit_code=compiled.exit_code, messages=compiled.messages)
