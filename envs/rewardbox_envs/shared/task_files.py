"""The files that a code task brings."""

from pathlib import PurePosixPath
from typing import Annotated

from pydantic import AfterValidator

from rewardbox.sandbox.judging import ANSWER_FILE

_MOST_FILES, _MOST_CHARACTERS = 1000, 16 << 20
_LONGEST_PATH = 200


def _checked(files: dict[str, str]) -> dict[str, str]:
    if len(files) > _MOST_FILES or sum(map(len, files.values())) > _MOST_CHARACTERS:
        raise ValueError(f"a task may bring {_MOST_FILES} files, of 16 Mi characters in all")
    folders = {str(folder) for name in files for folder in PurePosixPath(name).parents}
    for name in files:
        has_odd_part = not {"", ".", ".."}.isdisjoint(name.split("/"))
        if has_odd_part or "\0" in name or len(name.encode(errors="replace")) > _LONGEST_PATH:
            raise ValueError(f"{name!r:.60} must be a short, relative path, such as 'data/a.txt'")
        if name == ANSWER_FILE or name in folders:
            raise ValueError(f"{name!r} is the name of the answer's file or of a folder: rename it")
    return files


Files = Annotated[dict[str, str], AfterValidator(_checked)]


def as_bytes(files: Files) -> dict[str, bytes]:
    return {name: text.encode() for name, text in files.items()}


def top_name(path: str) -> str:
    """The name under which a file, or the folder that holds it, is imported."""
    return path.partition("/")[0].removesuffix(".py")
