"""Finding tasks by name: the built-in ones, and DeepGym's folders."""

import json
import os
from pathlib import Path
from typing import Any

import rewardbox
from deepgym.models import Environment

_METADATA = ("name", "difficulty", "domain", "tags", "type", "timeout")
_EASY = """anagram_check binary_search climbing_stairs fizzbuzz palindrome_check python_sorting
    remove_duplicates reverse_string roman_to_integer string_manipulation two_sum""".split()
_HARD = ["data_pipeline", "debug_and_fix", "longest_common_subsequence"]


def load_environment(name: str | os.PathLike[str]) -> Environment:
    """A built-in task, a folder under `~/.deepgym/environments`, or the path of a folder."""
    if name not in rewardbox.list_environments():
        folder = _own_folders().get(str(name), Path(name))
        if (folder / "verifier.py").is_file():
            return _read_folder(folder)
    env = Environment.from_rewardbox(rewardbox.load_environment(name))
    env.difficulty = "easy" if name in _EASY else "hard" if name in _HARD else "medium"
    return env


def load_suite(name: str) -> list[Environment]:
    """`all`, or the tasks of one difficulty, type or domain."""
    envs = [*map(load_environment, _built_in()), *map(_read_folder, _own_folders().values())]
    chosen = [env for env in envs if name in ("all", env.difficulty, env.type, env.domain)]
    if not chosen:
        raise ValueError(f"no task is in a suite called {name!r}: try 'all'")
    return chosen


def list_environments() -> list[dict[str, Any]]:
    shown = {"name", "difficulty", "domain", "tags"}
    return [
        {"id": env.name, "path": env.name, "family": env.type, **env.model_dump(include=shown)}
        for env in load_suite("all")
    ]


def _built_in() -> list[str]:
    """DeepGym's suites hold Python alone, which needs no extra."""
    tasks = {name: rewardbox.load_environment(name) for name in rewardbox.list_environments()}
    return [name for name, env in tasks.items() if env.task_family == "code" or env.own_steps]


def _own_folders() -> dict[str, Path]:
    verifiers = sorted((Path.home() / ".deepgym/environments").glob("**/verifier.py"))
    return {path.parent.name: path.parent for path in verifiers}


def _read_folder(folder: Path) -> Environment:
    def text(name: str) -> str | None:
        return (folder / name).read_text("utf-8-sig") if (folder / name).is_file() else None

    try:
        metadata = dict(json.loads(text("metadata.json") or "{}"))
    except (ValueError, TypeError) as error:
        raise ValueError(f"{folder / 'metadata.json'} is not a JSON object: {error}") from None
    fields: dict[str, Any] = {key: metadata[key] for key in _METADATA if key in metadata}
    fields["name"] = metadata.get("id") or folder.name
    return Environment(
        **fields,
        task=text("task.md") or "",
        verifier_path=folder / "verifier.py",
        reference_solution=text("reference_solution.py"),
    )
