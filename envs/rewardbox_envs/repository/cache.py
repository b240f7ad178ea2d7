"""The folder that `rewardbox prepare` fills, and that scoring only reads.

```
environments/NAME/   a virtual environment, without the project's own code
tasks/KEY/           `entry.json`, and the compiled `tree` with the task's tests in it
files/               one copy of each file, to which the trees' files are hard links
clones/, partial/    repositories that had to be downloaded, and work in progress
```
"""

import os
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from rewardbox import InvalidTask
from rewardbox_envs.repository.settings import TestStatus

VARIABLE = "REWARDBOX_REPOSITORIES"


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
    """

    version: Literal[1] = 1
    before_code: dict[str, str]
    before_tests: dict[str, str | None] = {}
    setting: Venv | None = None
    proof: Proof | None = None
    problem: str = ""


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


def read_entry(key: str) -> Entry | None:
    path = task_folder(key) / "entry.json"
    try:
        return Entry.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise InvalidTask(
            f"{path} is damaged, or from a newer rewardbox: upgrade, or delete its folder"
        ) from None
