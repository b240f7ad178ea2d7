"""What a model is shown: the problem, the files, and how to write its edits."""

import re
from collections.abc import Mapping

from rewardbox_envs.patch.edits.parsing import shows_a_block
from rewardbox_envs.patch.excerpts import Excerpt

_REQUEST = """\
Make the change with SEARCH/REPLACE blocks, each in this form:

{heading}<<<<<<< SEARCH
lines exactly as they are in the file
=======
the lines to put in their place
>>>>>>> REPLACE"""


def prompt(
    task: str, files: Mapping[str, str], excerpts: Mapping[str, list[Excerpt]], *, names_files: bool
) -> str:
    """Whatever `task` already holds is not said again, so a prompt may stand as a task."""
    parts, has_request = [task.strip()], shows_a_block(task)
    for path, text in files.items():
        if not text.strip():
            if not has_request:
                parts.append(f"`{path}` is a new file." if path else "The file is new.")
        elif f"\n{text.strip(chr(10))}\n" not in task and _above_excerpts(path) not in task:
            parts.append(_shown(path, text, excerpts.get(path, [])))
    if not has_request:
        parts.append(_REQUEST.format(heading="### path/of/the/file\n" if names_files else ""))
        if names_files or not "".join(files.values()).strip():
            parts.append("For a new file, leave SEARCH empty.")
    return "\n\n".join(filter(None, parts))


def _shown(path: str, text: str, excerpts: list[Excerpt]) -> str:
    if not excerpts:
        return _heading(path) + _fenced(text.removesuffix("\n"))
    parts = [_above_excerpts(path)]
    for first_line, excerpt, within in excerpts:
        last_line = first_line + excerpt.count("\n")
        under = f", starting under `{within}`" if within else ""
        parts.append(f"Lines {first_line} to {last_line}{under}:\n{_fenced(excerpt)}")
    return "\n\n".join(parts)


def _above_excerpts(path: str) -> str:
    return f"{_heading(path)}These are excerpts. The rest of this file needs no change."


def _heading(path: str) -> str:
    return f"### {path}\n" if path else ""


def _fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text}\n{fence}"
