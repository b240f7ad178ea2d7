"""The folder that `rewardbox prepare` fills, and that scoring only reads.

```
environments/NAME/   a virtual environment, without the project's code. A later build is NAME+2
tasks/KEY/           `entry.json`, and the compiled `tree` with the task's tests in it
files/               one copy of each file, to which the trees' files are hard links
clones/, partial/    repositories that had to be downloaded, and work in progress
```
"""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from rewardbox import InvalidTask
from rewardbox_envs.repository.settings import TestStatus

VARIABLE = "REWARDBOX_REPOSITORIES"
ADVICE = "Run `rewardbox prepare TASKS`, and if that finds nothing to mend, add --again."


class Venv(BaseModel):
    """The virtual environment that a project's tests run in.

    Attributes:
        name: Its folder.
        roots: The folders of a tree from which the project is imported.
        readable: The files of the interpreter, outside that environment.
        listable: The folders that hold those.
        modules: The names that can be imported there, without the project.
        has_extensions: Whether the project's build compiles something, so each tree needs one.
    """

    name: str
    roots: list[str]
    readable: list[str]
    listable: list[str]
    modules: list[str]
    has_extensions: bool


class Proof(BaseModel):
    """What the tests did with the real change.

    Attributes:
        excused: The tests that it too leaves skipped or expected to fail.
        slowest_seconds: The longest that one test took, or their collection.
    """

    fail_to_pass: list[str]
    pass_to_pass: list[str]
    excused: dict[str, TestStatus]
    slowest_seconds: float


class Entry(BaseModel):
    """One prepared task. One that is only for similarity has no `setting`.

    Attributes:
        before_code: The files that the real change edits.
        before_tests: The files that the task's tests replace, or `None` for those that they add.
        problem: Why its tests cannot be used, if they cannot.
        baseline: What is not held against an answer. See `findings.survey`.
        tree_sizes: The `Census.sizes` of its tree. An older entry has neither of these two.
    """

    version: Literal[1] = 1
    before_code: dict[str, str]
    before_tests: dict[str, str | None] = {}
    setting: Venv | None = None
    proof: Proof | None = None
    problem: str = ""
    baseline: dict[str, str] | None = None
    tree_sizes: str = ""


class Census(NamedTuple):
    """Digests of a folder's files. `sizes` survives a copy to another machine, and `times` not."""

    sizes: str
    times: int


def census(folder: Path) -> Census:
    files = sorted(files_in(folder).items())
    sizes = ascii([(path, status.st_size) for path, status in files]).encode()
    return Census(hashlib.sha256(sizes).hexdigest()[:24], sum(s.st_mtime_ns for _, s in files))


def files_in(folder: Path) -> dict[str, os.stat_result]:
    """Its files and links, by their paths within it. What cannot be read is left out."""
    found, folders = {}, [""]
    for within in folders:
        with contextlib.suppress(OSError), os.scandir(f"{folder}/{within}") as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{within}{entry.name}/")
                else:
                    found[within + entry.name] = entry.stat(follow_symlinks=False)
    return found


def storable(text: str) -> str:
    return text.encode(errors="replace").decode()


def limit_for_a_test(slowest_seconds: float) -> float:
    """What `timeout="auto"` comes to."""
    return max(10 * slowest_seconds, 10.0)


def root() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "rewardbox", "repositories")
    return Path(os.environ.get(VARIABLE) or usual).expanduser().resolve()


def task_folder(key: str) -> Path:
    return root() / "tasks" / key


def environment_folder(name: str) -> Path:
    return root() / "environments" / name


def write(path: Path, text: str) -> None:
    """The file appears whole, or not at all."""
    partial = path.with_suffix(".partial")
    partial.write_text(text, "utf-8")
    partial.replace(path)


def read_entry(key: str) -> Entry | None:
    path = task_folder(key) / "entry.json"
    try:
        return Entry.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InvalidTask(f"{path} cannot be read: {error.strerror}") from None
    except ValidationError:
        raise InvalidTask(
            f"{path} is damaged, or from a newer rewardbox: upgrade, or run `rewardbox prepare`"
        ) from None
