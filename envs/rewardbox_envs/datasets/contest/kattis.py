"""A problem package of Kattis, the ICPC or DOMjudge, in the legacy layout or that of 2023-07."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Any, get_args

from pydantic import BaseModel, PositiveFloat, PositiveInt, ValidationError

from rewardbox.authoring import FolderFormat
from rewardbox_envs.datasets.contest.kattis_files import Package, Unusable
from rewardbox_envs.programs.jury import Submission, Verdict

_CONFIG, _DOMJUDGE = "problem.yaml", "domjudge-problem.ini"
_LANGUAGE = "cpp"
_SECONDS_FOR_EACH_CASE, _SHORTEST_RUN, _LONGEST_RUN = 10, 60, 86_400
_STATEMENT = re.compile(r"problem(?:\.[\w-]+)?\.(?:tex|md)")
_INI_LINE = re.compile(r"""^[ \t]*+(\w++)[ \t]*+=[ \t'"]*+([^'";#\n]*+)""", re.M)

_REFUSED_TYPES = {
    "interactive": "it is interactive, and an answer gets only a fixed input here",
    "multi-pass": "it is multi-pass, and an answer runs once for each case here",
    "submit-answer": "it asks for files of answers, and not for a program",
    "score": "its validator gives scores, and a case can only pass or fail here",
}
_REFUSED_FOLDERS = {
    "include": "adds code to each answer",
    "graders": "has its own rules for scores",
    "static_validator": "judges an answer's source",
}


class _Multipliers(BaseModel):
    ac_to_time_limit: PositiveFloat = 2.0


class _Limits(BaseModel):
    time_limit: PositiveFloat | None = None
    time_multiplier: PositiveFloat = 5.0
    time_multipliers: _Multipliers = _Multipliers()
    memory: PositiveInt | None = None
    compilation_time: PositiveFloat | None = None


class _Config(BaseModel):
    """The keys of `problem.yaml` that bear on a verdict."""

    problem_format_version: str = "legacy"
    type: str | list[str] = "pass-fail"
    validation: str = "default"
    validator_flags: str = ""
    limits: _Limits = _Limits()
    constants: dict[str, int | float | str] = {}

    @property
    def is_legacy(self) -> bool:
        return self.problem_format_version.startswith("legacy")

    @property
    def traits(self) -> set[str]:
        types = [self.type] if isinstance(self.type, str) else self.type
        return set(" ".join([*types, self.validation]).lower().split())


def _fields(folder: Path) -> dict[str, Any]:
    package = Package(folder)
    config = _config(package)
    package.constants = config.constants
    domjudge = dict(_INI_LINE.findall(package.text(_DOMJUDGE))) if package.has(_DOMJUDGE) else {}
    _refuse_what_we_cannot_judge(package, config, domjudge)
    validator = _validator(package, config)
    ids = _case_ids(package)
    cases = [_case(package, case_id) for case_id in ids]
    submissions = [*_submissions(package)]
    return {
        "kind": "stdio",
        "task": _statement(package, [case for case in cases if case["id"].startswith("sample/")]),
        "language": _LANGUAGE,
        "cases": cases,
        "scoring": "all",
        "checker_style": "kattis",
        "checker_arguments": [*config.validator_flags.split(), *_flags(package, ids)],
        "submissions": submissions,
        **validator,
        **_reference(submissions),
        **_limits(package, config, domjudge, len(cases)),
    }


def _config(package: Package) -> _Config:
    try:
        return _Config.model_validate(package.settings(_CONFIG))
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"][:2]))
        raise ValueError(f"{_CONFIG}: {key}: {first['msg']}") from None


def _refuse_what_we_cannot_judge(
    package: Package, config: _Config, domjudge: dict[str, str]
) -> None:
    traits = config.traits
    if domjudge.get("special_run"):
        traits.add("interactive")
    if "scoring" in traits and package.entries("output_validator"):
        traits.add("score")  # this layout does not say whether a validator gives scores
    for trait, reason in _REFUSED_TYPES.items():
        if trait in traits:
            raise ValueError(reason)
    if unknown := traits - {"pass-fail", "scoring", "default", "custom"}:
        raise ValueError(f"{_CONFIG} has a type or validation that is unknown: {min(unknown):.40}")
    for name, reason in _REFUSED_FOLDERS.items():
        if package.entries(name):
            raise ValueError(f"its folder {name} {reason}, which is not supported")
    if domjudge.get("special_compare") and "custom" not in traits:
        raise ValueError(
            f"{_DOMJUDGE} names a validator that only DOMjudge has: put it in output_validators, "
            "and set `validation: custom`"
        )


def _validator(package: Package, config: _Config) -> dict[str, Any]:
    folders = [name for name in ("output_validator", "output_validators") if package.entries(name)]
    if "custom" in config.traits and not folders:
        raise ValueError("its validation is custom, and output_validators is missing or empty")
    if not folders:
        return {}
    # Kattis passes over a legacy package's validator unless problem.yaml asks for it.
    if config.is_legacy and folders == ["output_validators"] and "custom" not in config.traits:
        return {}
    try:
        language, code, files = package.program(folders[0])
    except Unusable as reason:
        raise ValueError(f"the validator in {folders[0]} cannot be used: {reason}") from None
    return {"checker": code, "checker_language": language, "checker_files": files}


def _case_ids(package: Package) -> list[str]:
    names = [*package.walk("data/sample"), *package.walk("data/secret")]
    if extra := next((name for name in names if ".files/" in name), None):
        raise ValueError(f"a case brings a file of its own, which is not supported: {extra}")
    inputs = [name for name in names if name.endswith(".in")]
    if not inputs:
        raise ValueError("there is no .in file in data/sample or data/secret")
    return [name.removeprefix("data/").removesuffix(".in") for name in inputs]


def _case(package: Package, case_id: str) -> dict[str, str]:
    given, expected = (package.data(f"data/{case_id}.{suffix}") for suffix in ("in", "ans"))
    return {"id": case_id, "input": given, "output": expected}


def _flags(package: Package, ids: list[str]) -> tuple[str, ...]:
    """What the groups and the cases pass to the validator, which must be the same for all."""
    settings = functools.cache(package.settings)
    first_with: dict[tuple[str, ...], str] = {}
    for case_id in ids:
        first_with.setdefault(_flags_of(case_id, settings), case_id)
    if len(first_with) > 1:
        one, other, *_ = first_with.values()
        raise ValueError(f"{one} and {other} have different validator flags: a task has one set")
    return next(iter(first_with))


def _flags_of(case_id: str, settings: Callable[[str], dict[str, Any]]) -> tuple[str, ...]:
    found: dict[str, Any] = {}
    for group in reversed(PurePosixPath(case_id).parents):
        for name in ("testdata.yaml", "test_group.yaml"):
            found |= settings(str("data" / group / name))
    found |= settings(f"data/{case_id}.yaml")
    if found.get("args"):
        raise ValueError(f"{case_id} gives the answer arguments, which is not supported")
    flags = found.get("output_validator_args", found.get("output_validator_flags", []))
    words = flags.split() if isinstance(flags, str) else flags
    if not (isinstance(words, list) and all(isinstance(w, str | int | float) for w in words)):
        raise ValueError(f"the validator flags of {case_id} must be text, or a list of words")
    return tuple(map(str, words))


def _statement(package: Package, samples: list[dict[str, str]]) -> str:
    """In English if there is one. With only a PDF it is empty, which export and training report."""
    entries = [*package.entries("statement"), *package.entries("problem_statement")]
    names = [name for name in entries if _STATEMENT.fullmatch(PurePosixPath(name).name)]
    if not names:
        return ""
    name = min(names, key=lambda name: (".en." not in name, name.count(".")))
    parts = [package.text(name).strip()]
    for number, case in enumerate(samples, 1):
        for part, suffixes in ("input", ["in.statement"]), ("output", ["ans.statement", "out"]):
            # What a validator needs in `.ans` may be no output, so another file may be for show.
            for_show = filter(package.has, (f"data/{case['id']}.{suffix}" for suffix in suffixes))
            text = next(map(package.data, for_show), case[part])
            parts.append(f"Sample {part} {number}:\n```\n{text.rstrip()}\n```")
    return "\n\n".join(parts)


def _submissions(package: Package) -> Iterator[Submission]:
    for verdict in get_args(Verdict):
        for name in package.entries(f"submissions/{verdict}"):
            with contextlib.suppress(Unusable, ValidationError):
                program = package.program(name)._asdict()
                yield Submission(name=name.removeprefix("submissions/"), verdict=verdict, **program)


def _reference(submissions: list[Submission]) -> dict[str, Any]:
    """An accepted program of one file, and of the fastest language."""
    usable = [s for s in submissions if s.verdict == "accepted" and not s.files]
    if not usable:
        return {}
    best = min(usable, key=lambda s: (s.language != _LANGUAGE, s.language == "python"))
    return {"reference": best.code, "reference_language": best.language}


def _limits(
    package: Package, config: _Config, domjudge: dict[str, str], case_count: int
) -> dict[str, Any]:
    limits = config.limits
    seconds = limits.time_limit
    if seconds is None and package.has(".timelimit"):
        seconds = _seconds(package.text(".timelimit"), ".timelimit")
    elif seconds is None and "timelimit" in domjudge:
        seconds = _seconds(domjudge["timelimit"], f"timelimit in {_DOMJUDGE}")
    multiplier = limits.time_multipliers.ac_to_time_limit
    fields = {
        "timeout": seconds or "auto",
        "time_multiplier": limits.time_multiplier if config.is_legacy else multiplier,
        "memory_mb": limits.memory,
        "compile_timeout": limits.compilation_time,
    }
    if seconds is None:  # a limit that is given scales the run by itself
        for_all = _SECONDS_FOR_EACH_CASE * case_count
        fields["run_timeout"] = min(max(for_all, _SHORTEST_RUN), _LONGEST_RUN)
    return {name: value for name, value in fields.items() if value is not None}


def _seconds(text: str, place: str) -> float:
    with contextlib.suppress(ValueError):
        if (seconds := float(text)) > 0:
            return seconds
    raise ValueError(f"{place} must be a number of seconds above 0, not {text.strip()!r:.40}")


FORMAT = FolderFormat(_CONFIG, _fields)
