"""Turning a work tree into a compiled one that shares its files with all the others."""

import contextlib
import hashlib
import os
import shutil
from pathlib import Path

from rewardbox_envs.repository import cache
from rewardbox_envs.repository.preparing.tools import Unusable, call

_MOST_FILES, _MOST_MIB = 60_000, 1500  # a run's folder holds a third more
_LARGEST_MIB = 64


def compile_and_share(tree: Path, python: Path, *, afresh: bool) -> None:
    """Remove its history, add bytecode, and make each file a link to the cache's one copy.

    `afresh` does not trust the bytecode that the cache has.
    """
    shutil.rmtree(tree / ".git")
    files = [Path(folder, name) for folder, _, names in os.walk(tree) for name in names]
    files = [file for file in files if not file.is_symlink()]
    _check_size(files)
    tag = call("starting Python", python, "-I", "-V").strip()
    suffix = f".cpython-{''.join(tag.split()[1].split('.')[:2])}.pyc"
    uncompiled = {}
    for file in files:
        key = _key(file.read_bytes(), os.access(file, os.X_OK))
        _share(file, key)
        if file.suffix == ".py":
            compiled = file.parent / "__pycache__" / (file.stem + suffix)
            compiled.parent.mkdir(exist_ok=True)
            key = _key(key.encode(), tag, str(file.relative_to(tree)))
            if afresh or not _link(key, compiled):
                uncompiled[file] = compiled, key
    # A copy has new times, so its bytecode must go by the source's hash.
    command = "-I", "-m", "compileall", "-q", "--invalidation-mode", "checked-hash", "-i", "-"
    names = "".join(f"{file.relative_to(tree)}\n" for file in uncompiled)
    with contextlib.suppress(Unusable):  # a project may hold files that are broken on purpose
        call("compiling", python, *command, folder=tree, stdin=names)
    for compiled, key in uncompiled.values():
        if compiled.is_file():
            _share(compiled, key)


def remove_unused_files() -> None:
    """Those to which no tree links. Nothing else may be preparing."""
    for file in (cache.root() / "files").glob("*/*"):
        if file.stat().st_nlink == 1:
            file.unlink()


def _check_size(files: list[Path]) -> None:
    sizes = [file.stat().st_size for file in files]
    count = len(files) + sum(file.suffix == ".py" for file in files)
    if count > _MOST_FILES or sum(sizes) > _MOST_MIB << 20 or max(sizes) > _LARGEST_MIB << 20:
        raise Unusable(
            f"its tree is over {_MOST_FILES:,} files or {_MOST_MIB:,} MiB, or has a file of over "
            f"{_LARGEST_MIB} MiB"
        )


def _key(content: bytes, *facts: object) -> str:
    return hashlib.sha256(repr(facts).encode() + content).hexdigest()[:32]


def _stored(key: str) -> Path:
    return cache.root() / "files" / key[:2] / key[2:]


def _link(key: str, path: Path) -> bool:
    """Put the cache's copy at `path`, if it has one."""
    try:
        os.link(_stored(key), link := path.with_name(key))
    except FileNotFoundError:
        return False
    link.replace(path)
    link.unlink(missing_ok=True)  # renaming does nothing if both were already one file
    return True


def _share(file: Path, key: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        if _stored(key).read_bytes() != file.read_bytes():  # it was damaged through some tree
            _stored(key).unlink()
    if file.stat().st_size and not _link(key, file):  # empty ones would pass the limit on links
        _stored(key).parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError):  # another task has just stored it
            os.link(file, _stored(key))
