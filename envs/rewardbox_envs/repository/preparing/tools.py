"""Running git and uv."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

_LAST_LINES = 6


class Unusable(Exception):
    """Why a task cannot be prepared."""


def call(
    purpose: str,
    *command: str | Path,
    folder: Path | None = None,
    stdin: str = "",
    variables: Mapping[str, str] | None = None,
) -> str:
    """What a command prints. If it fails, `Unusable` gives the purpose and its last words."""
    done = subprocess.run(
        command,
        cwd=folder,
        input=stdin.encode(errors="surrogateescape"),
        capture_output=True,
        env={**os.environ, "GIT_TERMINAL_PROMPT": "0", **(variables or {})},
    )
    if done.returncode:
        said = (done.stderr or done.stdout).decode(errors="replace")
        lines = [line.strip() for line in said.split("\n") if line.strip()]
        raise Unusable(f"{purpose} failed: {' '.join(lines[-_LAST_LINES:]):.800}")
    return done.stdout.decode(errors="surrogateescape")
