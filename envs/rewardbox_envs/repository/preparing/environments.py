"""A virtual environment for one release of a project.

The project is installed in the ordinary way, and its code is then taken out again. What stays is
its dependencies, its scripts and its metadata, and the code comes from each task's own tree.
"""

import contextlib
import hashlib
import json
import re
import shutil
import sys
from collections import Counter
from datetime import date, timedelta
from importlib import metadata as installed
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from rewardbox.authoring import require
from rewardbox_envs.repository import cache
from rewardbox_envs.repository.cache import Venv
from rewardbox_envs.repository.preparing import interpreter_facts, metadata
from rewardbox_envs.repository.preparing.tools import Unusable, call
from rewardbox_envs.repository.task import RepositoryTask

_MADE, _SIZES = "made-by-the-build", "sizes.json"


class Choices(NamedTuple):
    """What the user has said, in the place of the project's metadata or beside it."""

    python: str | None
    requirements: str  # as in a requirements file
    packages_as_of: date | None


def environment_name(task: RepositoryTask, choices: Choices) -> str:
    release = task.release or task.environment_commit or task.base_commit[:12]
    digest = hashlib.sha256(repr((task.repo, release, tuple(choices))).encode()).hexdigest()
    return re.sub(r"[^\w.-]", "_", f"{task.repo}-{release}-{digest[:8]}")


def is_named(venv: Venv, name: str) -> bool:
    return venv.name.partition("+")[0] == name


def find_venv(name: str) -> Venv | None:
    """The latest build of that name, if it is whole."""
    folder = cache.environment_folder(_build_name(name, _count_builds(name)))
    with contextlib.suppress(OSError, ValueError):
        if is_whole(folder.name):
            return Venv.model_validate_json((folder / "setting.json").read_bytes())
    return None


def is_whole(name: str) -> bool:
    """Whether it has its interpreter, and each file at the size that was noted, if any were."""
    folder = cache.environment_folder(name)
    try:
        noted = json.loads((folder / _SIZES).read_bytes()) if (folder / _SIZES).exists() else {}
    except (OSError, ValueError):
        return False
    return (folder / "bin/python").exists() and noted.items() <= _sizes(folder).items()


def note_sizes(name: str) -> None:
    folder = cache.environment_folder(name)
    cache.write(folder / _SIZES, json.dumps(_sizes(folder)))


def build_environment(name: str, project: Path, release: str, choices: Choices) -> Venv:
    """An earlier build stays, for the tasks that were proved in it. It may write to `project`."""
    folder = cache.environment_folder(_build_name(name, _count_builds(name) + 1))
    try:
        venv = _build(folder, project, release, choices)
        note_sizes(venv.name)
        cache.write(folder / "setting.json", venv.model_dump_json())
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return venv


def add_dependencies(venv: Venv, project: Path, release: str, choices: Choices) -> Venv:
    """Add what another commit of the release declares. Nothing that is there changes."""
    folder = cache.environment_folder(venv.name)
    if metadata.is_installable(project):
        frozen = call("listing packages", _uv(), "pip", "freeze", "--python", folder / "bin/python")
        pins = project.with_name("pins.txt")
        pins.write_text("".join(re.findall(r"^[\w.-]+==.*\n", frozen, re.M)))
        wanted = "-r", metadata.declarations(project)[0].name, "-c", str(pins)
        with contextlib.suppress(Unusable):  # the task's proof shows whether that matters
            _install(folder, project, release, choices, "--compile-bytecode", *wanted)
        note_sizes(venv.name)
    return venv.model_copy(update={"modules": _facts(folder)["modules"]})


def add_built_files(venv: Venv, project: Path, release: str, choices: Choices) -> None:
    """Put into a work tree what the project's build makes, such as `_version.py`."""
    folder = cache.environment_folder(venv.name)
    made = folder / _MADE
    if venv.has_extensions:  # those of another commit would not match its code
        made, target = project.with_name(_MADE), project.with_name("installed")
        copy = shutil.copytree(project, project.with_name("building"), symlinks=True)
        _install(folder, copy, release, choices, "--no-deps", "--target", str(target), ".")
        _take_out_project(target, project, made)
    for file in made.rglob("*"):
        place = project / file.relative_to(made)
        if file.is_file() and not place.exists():
            place.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, place)


def _count_builds(name: str) -> int:
    later = cache.root().glob(f"environments/{name}+*")
    first = int(cache.environment_folder(name).exists())
    return max([first, *(int(folder.name.rpartition("+")[2]) for folder in later)])


def _build_name(name: str, number: int) -> str:
    return f"{name}+{number}" if number > 1 else name


def _sizes(folder: Path) -> dict[str, int]:
    files = cache.files_in(folder).items()
    return {path: status.st_size for path, status in files if "/" in path}


def _build(folder: Path, project: Path, release: str, choices: Choices) -> Venv:
    python = choices.python or metadata.newest_python(project) or sys.executable
    purpose = f"finding Python {python} (pass --python with an interpreter's path)"
    call(purpose, _uv(), "venv", "--quiet", "--no-project", "--python", python, folder)
    if _facts(folder)["minor"] < metadata.OLDEST_MINOR:
        raise Unusable(f"{python} is older than Python 3.{metadata.OLDEST_MINOR}")
    tracked = shutil.copytree(project, project.with_name("tracked"), symlinks=True)
    (chosen := project.with_name("chosen.txt")).write_text(f"pytest\n{choices.requirements}\n")
    wanted = [*metadata.requirements(project), "-r", str(chosen)]
    _install(folder, project, release, choices, *wanted)
    packages = Path(_facts(folder)["packages"])
    roots = _take_out_project(packages, tracked, folder / _MADE)
    with contextlib.suppress(Unusable):  # a package may hold files for another Python
        call("compiling", folder / "bin/python", "-I", "-m", "compileall", "-q", packages)
    facts = _facts(folder)
    return Venv(
        name=folder.name,
        roots=roots or ["src" if (project / "src").is_dir() else "."],
        has_extensions=any((folder / _MADE).rglob("*.so")),
        **{name: facts[name] for name in ("readable", "listable", "modules")},
    )


def _install(folder: Path, project: Path, release: str, choices: Choices, *wanted: str) -> None:
    """With the packages of the project's time, since later ones often break an old commit."""
    committed = call("dating", "git", "log", "-1", "--format=%cs", folder=project).strip()
    # Older ones than these would not know the interpreter. Python 3.8 came out late in 2019.
    earliest = date(2012 + _facts(folder)["minor"], 4, 1)
    as_of = choices.packages_as_of or max(date.fromisoformat(committed), earliest)
    variables = {"UV_LINK_MODE": "copy"}
    if not call("reading tags", "git", "tag", "--merged", folder=project).strip():
        # A build that takes its version from tags would fail, or make one up.
        is_a_version = re.fullmatch(r"\d+(\.\d+)+", release)
        variables["SETUPTOOLS_SCM_PRETEND_VERSION"] = release if is_a_version else "0.0"
    command = [_uv(), "pip", "install", "--quiet", "--python", str(folder / "bin/python")]
    if as_of < date.today():
        command += ["--exclude-newer", str(as_of + timedelta(days=1))]
    purpose = f"installing the project, with packages as of {as_of},"
    while True:
        try:
            call(purpose, *command, *wanted, folder=project, variables=variables)
            return
        except Unusable as cause:
            # A package that was deleted and uploaded again has no release from that time.
            absent = re.search(r"there are no versions of ([\w.-]+) and", str(cause))
            if not absent or (later := f"{absent[1]}={date.today()}") in command:
                raise
            command += ["--exclude-newer-package", later]


def _take_out_project(packages: Path, project: Path, made: Path) -> list[str]:
    """Delete its installed code, but keep in `made` what its tree lacks. Returns its roots."""
    files = [
        PurePosixPath(file)
        for distribution in installed.distributions(path=[str(packages)])
        if _is_local(distribution)
        for file in distribution.files or ()
        if file.parts[0] != ".." and not file.parts[0].endswith(".dist-info")
    ]
    root = _root_of(files, project)
    for file in files:
        if root and "__pycache__" not in file.parts and not (project / root / file).exists():
            (made / root / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(packages / file, made / root / file)
    for top in {packages / file.parts[0] for file in files if file.parts[0] != "__pycache__"}:
        _remove_own(top, {packages / file for file in files})
    return [root] if root else []


def _is_local(distribution: installed.Distribution) -> bool:
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    return "dir_info" in origin and (cache.root() / "partial").as_uri() in origin["url"]


def _root_of(files: list[PurePosixPath], project: Path) -> str | None:
    """The folder of the tree that holds the most of the installed files."""
    folders = [project, *(path for path in project.iterdir() if path.is_dir())]
    counts = Counter(folder for folder in folders for file in files if (folder / file).is_file())
    return str(counts.most_common(1)[0][0].relative_to(project)) if counts else None


def _remove_own(path: Path, own: set[Path]) -> None:
    """A namespace package may hold the files of other distributions too."""
    if path.is_dir():
        shutil.rmtree(path / "__pycache__", ignore_errors=True)
        for inner in path.iterdir():
            _remove_own(inner, own)
        with contextlib.suppress(OSError):
            path.rmdir()
    elif path in own:
        path.unlink(missing_ok=True)
        for compiled in path.parent.glob(f"__pycache__/{path.stem}.*"):
            compiled.unlink()


def _facts(folder: Path) -> dict[str, Any]:
    said = call("starting the interpreter", folder / "bin/python", "-I", interpreter_facts.__file__)
    return dict(json.loads(said))


def _uv() -> str:
    return str(require("uv", extra="repository").find_uv_bin())
