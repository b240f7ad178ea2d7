"""The files that a real patch is for, and what git makes of them."""

import functools
import re
import subprocess
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path

from benchmarks.agreement.patches.published import Issue, stored

_NAMED = re.compile(r"^(?:(?:---|\+\+\+) [ab]/|rename from |diff --git a/)(\S+)", re.M)


def paths_in(patch: str) -> list[str]:
    return list(dict.fromkeys(_NAMED.findall(patch)))


def files_of(issue: Issue, paths: Iterable[str]) -> dict[str, str]:
    """Those that are there at the issue's commit."""
    found = {path: _text(issue.repo, f"{issue.base_commit}:{path}") for path in paths}
    return {path: text for path, text in found.items() if text is not None}


def applied_by_git(files: Mapping[str, str], patch: str) -> dict[str, str] | None:
    """The files after `git apply`, with those that are gone as empty, or `None` if it refuses."""
    with tempfile.TemporaryDirectory() as folder:
        for path, text in files.items():
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_bytes(text.encode())
        ended = patch.removesuffix("\n") + "\n"
        git = subprocess.run(
            ["git", "apply"], input=ended.encode(), cwd=folder, capture_output=True, check=False
        )
        if git.returncode:
            return None
        return dict.fromkeys(files, "") | {
            str(file.relative_to(folder)): file.read_bytes().decode(errors="replace")
            for file in Path(folder).rglob("*")
            if file.is_file()
        }


@functools.lru_cache(256)
def _text(repository: str, place: str) -> str | None:
    content = stored(repository, place)
    return None if content is None else content.decode(errors="replace")
