"""SandboxFusion's `POST /run_code`: the server runs a program, and the caller judges it."""

import asyncio
import base64
import logging
import weakref
from collections.abc import Collection, Mapping

from cachetools import LRUCache

from rewardbox import AsyncScorer, InvalidTask, IsolationUnavailable, Result
from rewardbox.plugin import judge_answers
from rewardbox_envs.code import ProgramResult, ProgramTask
from rewardbox_server.messages import CommandResult, RunCodeReply, RunCodeRequest, ServerError

logger = logging.getLogger("rewardbox.server")

_DEFAULT_MEMORY_MB, _LEAST_MEMORY_MB = 4096, 16
_REMEMBERED_BUILDS = 4096


class CodeRunner:
    def __init__(self, scorer: AsyncScorer, libraries: Collection[str]) -> None:
        self._scorer, self._libraries = scorer, tuple(sorted(libraries))
        self._turns = weakref.WeakValueDictionary[str, asyncio.Lock]()
        self._compiled = LRUCache[str, ProgramResult](_REMEMBERED_BUILDS)
        self._last_failure = ""

    async def run(self, request: RunCodeRequest) -> RunCodeReply:
        program = self._program(request)
        compiled = await self._compile(program) if program.is_compiled else None
        if compiled and not compiled.passed:
            result = compiled
        else:
            result = await self._judge(program, request.stdin or "")
        if not isinstance(result, ProgramResult):
            self._warn(result.feedback)
            return RunCodeReply(status="SandboxError", message=result.feedback)
        # The run found the build ready, so the time to report is that of the first step.
        first = compiled if isinstance(compiled, ProgramResult) else result
        unknown = ", ".join(request.model_extra or ())[:200]
        remarks = [result.feedback, unknown and f"these fields are unknown, and unused: {unknown}"]
        return RunCodeReply(
            status="Success" if result.passed else "Failed",
            message="; ".join(filter(None, remarks)),
            compile_result=first.compiling and _command_result(*first.compiling),
            run_result=result.running and _command_result(*result.running),
            files=result.files,
        )

    def _program(self, request: RunCodeRequest) -> ProgramTask:
        memory_mb = request.memory_limit_MB if request.memory_limit_MB > 0 else _DEFAULT_MEMORY_MB
        if memory_mb < _LEAST_MEMORY_MB:
            raise ServerError("invalid", f"memory_limit_MB: give -1, or {_LEAST_MEMORY_MB} or more")
        try:
            return ProgramTask(
                code=request.code.encode(errors="replace"),
                language=request.language,
                timeout=request.run_timeout,
                compile_timeout=request.compile_timeout,
                memory_mb=memory_mb,
                files=_decoded(request.files),
                fetch_files=tuple(request.fetch_files),
                libraries=self._libraries,
            )
        except InvalidTask as error:
            raise ServerError("invalid", str(error)) from None

    async def _compile(self, program: ProgramTask) -> Result:
        """A program's cases arrive together. They wait for its build here, and hold no worker."""
        async with self._turns.setdefault(program.digest, asyncio.Lock()):
            if known := self._compiled.get(program.digest):
                return known
            result = await self._judge(program.replace(compile_only=True), "")
            if isinstance(result, ProgramResult):
                self._compiled[program.digest] = result
            return result

    async def _judge(self, program: ProgramTask, stdin: str) -> Result:
        """A `ProgramResult`, unless we have failed."""
        try:
            return (await judge_answers(self._scorer, [(program, stdin)]))[0]
        except IsolationUnavailable as refusal:
            return Result.from_failure(str(refusal))

    def _warn(self, cause: str) -> None:
        """verl scores such a case 0 without a word, so the operator must hear of it."""
        if cause != self._last_failure:
            self._last_failure = cause
            logger.warning("A program could not be run: %s", cause)


def _decoded(files: Mapping[str, str | None]) -> dict[str, bytes]:
    decoded = {}
    for path, content in files.items():
        if content is None:  # SandboxFusion writes no such file
            continue
        try:
            decoded[path] = base64.b64decode("".join(content.split()), validate=True)
        except ValueError:
            raise ServerError("invalid", f"files: {path!r:.60} is not base64") from None
    return decoded


def _command_result(exit_code: int | None, seconds: float, out: str, errors: str) -> CommandResult:
    return CommandResult(
        status="TimeLimitExceeded" if exit_code is None else "Finished",
        execution_time=seconds,
        return_code=exit_code,
        stdout=out,
        stderr=errors,
    )
