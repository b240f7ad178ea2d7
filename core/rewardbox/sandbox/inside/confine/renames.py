"""Renaming between folders where Landlock's first version, of Linux 5.13 to 5.18, forbids it."""

import errno
import os
from typing import Any

_rename = os.rename


def fall_back_to_copying(scratch: str) -> None:
    """Have Python in this process and its forks move files within `scratch` as `mv` would."""

    def is_inside(path: Any) -> bool:
        folder = os.path.realpath(os.path.dirname(os.fsdecode(path)))
        return (folder + os.sep).startswith(scratch + os.sep)

    def rename(src: Any, dst: Any, **folders: int | None) -> None:
        try:
            _rename(src, dst, **folders)
        except OSError as error:
            is_plain = not any(folders.values()) and is_inside(src) and is_inside(dst)
            if error.errno != errno.EXDEV or not is_plain:
                raise
            _move(os.fsdecode(src).rstrip(os.sep), os.fsdecode(dst).rstrip(os.sep))

    os.rename = os.replace = rename


def _move(source: str, target: str) -> None:
    import shutil

    # The last step is a true rename, so the target is replaced at once, or refused as it should be.
    beside_target = os.path.join(os.path.dirname(target), f".{os.urandom(8).hex()}")
    is_folder = os.path.isdir(source) and not os.path.islink(source)
    remove: Any = shutil.rmtree if is_folder else os.unlink
    if is_folder:
        shutil.copytree(source, beside_target, symlinks=True)
    else:
        shutil.copyfile(source, beside_target, follow_symlinks=False)
    try:
        _rename(beside_target, target)
    except OSError:
        remove(beside_target)
        raise
    remove(source)
