"""Pushing and loading tasks."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardbox import Environment, InvalidTask, TaskSet, load_tasks
from rewardbox_hub.repository import FORMAT_VERSION, TASKS_FILE, Repository


def push_environment_to_hub(
    env: Environment | Mapping[str, Environment],
    repo_id: str,
    env_name: str = "",
    *,
    private: bool = False,
    token: str | None = None,
    revision: str | None = None,
) -> str:
    """Publish tasks as a dataset, tests and references included. Returns the commit's hash.

    Args:
        env: A set, which replaces the repository's tasks; or one task, which joins them.
        repo_id: Such as `org/name`. It is created if need be.
        env_name: The id for one task. By default, its own name, or else a hash of it.
        private: Make a new repository private, and refuse a public one.
        token: By default, that of `hf auth login`.
        revision: A branch, which is created if need be.
    """
    if not isinstance(env, Environment | Mapping):
        raise TypeError(f"expected what load_environment or load_tasks gives, not {env!r:.60}")
    if isinstance(env, Environment):
        tasks = {env_name.strip() or env.name or env.digest[:12]: env}
    elif env_name:
        raise ValueError("env_name is for one task. The tasks of a set keep their own ids.")
    else:
        tasks = dict(env if isinstance(env, TaskSet) else load_tasks(env))
    rows = {
        name: {
            "task_id": name,
            "prompt": task.prompt,
            "environment": task.replace(name=name).to_json(),
        }
        for name, task in tasks.items()
    }
    repository = Repository(repo_id, revision, token)
    repository.open_for_writing(private=private)
    merged = isinstance(env, Environment)
    if repository.has(TASKS_FILE) and (path := repository.download(TASKS_FILE)):
        earlier = _read(path, repo_id)  # which refuses a file that is not ours to replace
        rows = earlier | rows if merged else rows
    return repository.commit(TASKS_FILE, rows.values(), merged=merged)


def load_environment_from_hub(
    repo_id: str,
    env_name: str | None = None,
    *,
    revision: str | None = None,
    token: str | None = None,
    **overrides: Any,
) -> Environment | TaskSet:
    """Load the task called `env_name`, or the only task, or else the whole set.

    Only JSON is read. A task's code runs only in the sandbox, when an answer is scored.

    Args:
        repo_id: A repository that `push_environment_to_hub` wrote.
        env_name: The id of one task.
        revision: A branch, tag or commit.
        token: By default, that of `hf auth login`.
        overrides: Fields to replace, such as `timeout=`. Tasks that ask for libraries besides NumPy
            are loaded only with `libraries=`, since those are imported outside the sandbox.
    """
    path = Repository(repo_id, revision, token).download(TASKS_FILE)
    if path is None:
        raise InvalidTask(f"{repo_id} has no {TASKS_FILE}. Open other datasets with load_tasks.")
    tasks = load_tasks(_read(path, repo_id).values(), **overrides)
    chosen = []
    for task_id in tasks if env_name is None else [env_name]:
        if isinstance(found := tasks.find(task_id), InvalidTask):
            raise InvalidTask(f"{repo_id}: {found}")
        chosen.append(found)
    wanted = {library for env in chosen for library in env.machine_needs().libraries}
    if "libraries" not in overrides and wanted - {"numpy"}:
        raise InvalidTask(
            f"{repo_id} asks for libraries, which are imported outside the sandbox. "
            f"If you trust them, pass libraries={sorted(wanted)!r}"
        )
    return tasks if len(chosen) > 1 else chosen[0]


def _read(path: Path, repo_id: str) -> dict[str, dict[str, Any]]:
    try:
        rows = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
        kept = {
            str(r["task_id"]): {k: r[k] for k in ("task_id", "prompt", "environment")} for r in rows
        }
        versions = {row["version"] for row in rows}
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InvalidTask(
            f"{TASKS_FILE} in {repo_id} was not written by rewardbox: {error!r}"
        ) from None
    if versions - {FORMAT_VERSION}:
        raise InvalidTask(f"{repo_id} is in a newer format: upgrade rewardbox")
    return kept
