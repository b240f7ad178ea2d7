"""What changes in a program's job when the answer or the checker has to be compiled."""

import dataclasses
import marshal
from typing import Any

from rewardbox import InvalidTask
from rewardbox.sandbox import Job, Sandbox
from rewardbox_envs.languages.building import Build, build
from rewardbox_envs.languages.builtin import PYTHON_SCRIPT
from rewardbox_envs.languages.catalogue import known_languages
from rewardbox_envs.languages.messages import first_error
from rewardbox_envs.shared.task_files import Files, as_bytes

_CHECKER_COMPILE_SECONDS, _CHECKER_MEMORY_MB = 120.0, 1024


def build_checker(sandbox: Sandbox, name: str, source: str, files: dict[str, bytes]) -> Build:
    """Raises `InvalidTask` if it does not compile."""
    language = known_languages().get(name, PYTHON_SCRIPT)
    built = build(sandbox, language, source, files, _CHECKER_COMPILE_SECONDS)
    if built.succeeded:
        return built
    if "testlib.h: No such file" in built.messages:
        raise InvalidTask(
            "the checker needs testlib.h: put it in `checker_files`, or in /usr/local/include"
        )
    raise InvalidTask(f"the checker does not compile: {first_error(built.messages)}")


def with_builds(
    job: Job,
    program: Build | None,
    checker: Build | None,
    files: Files,
    case_count: int,
    leading: tuple[int, ...],
) -> Job:
    """The job of a Python answer, changed to run these. With no program, its answer stands."""
    builds = [built for built in (program, checker) if built]
    readable = {path for built in builds for path in built.toolchain.profile.readable}
    answer: Any = tuple(program.command(job.memory_mb, as_bytes(files))) if program else job.answer
    check: Any = tuple(checker.command(_CHECKER_MEMORY_MB)) if checker else None
    job = dataclasses.replace(
        job,
        judge="rewardbox_envs.programs.judges:ExecutableJudge",
        answer=marshal.dumps(((answer, check), leading)),
        profile=builds[0].toolchain.profile._replace(readable=tuple(sorted(readable))),
    )
    if not program:
        return job
    language = program.toolchain.language
    return dataclasses.replace(
        job,
        timeout=job.timeout + language.startup_seconds,
        run_timeout=job.run_timeout + case_count * language.startup_seconds,
        memory_mb=job.memory_mb + language.startup_mb,
        self_test=None,  # the language has passed its own
    )
