"""A folder as text, and back again."""

import binascii
import json
import os

MAX_BYTES = 16 << 20
MAX_ENTRIES = 2000


class CannotKeep(Exception):
    """The folder is past a limit, or cannot be read."""


def take() -> str:
    """The current folder. A link that leads out of it is left out, as is any special file."""
    entries: list[tuple[str, str, str]] = []
    inside, room, pending = os.getcwd() + os.sep, MAX_BYTES, ["."]
    try:
        while pending:
            for entry in sorted(os.scandir(pending.pop()), key=lambda entry: entry.name):
                if entry.is_symlink():
                    target = os.readlink(entry)
                    if (os.path.realpath(entry) + os.sep).startswith(inside):
                        if os.path.isabs(target):  # the next step has another folder
                            target = os.path.relpath(target, os.path.dirname(entry))
                        entries.append(("link", entry.path, target))
                elif entry.is_dir():
                    entries.append(("folder", entry.path, ""))
                    pending.append(entry.path)
                elif entry.is_file():
                    with open(entry, "rb") as file:
                        content = file.read(min(room, entry.stat().st_size) + 1)
                    room -= len(content)
                    entries.append(("file", entry.path, binascii.b2a_base64(content).decode()))
                if room < 0 or len(entries) > MAX_ENTRIES:
                    raise CannotKeep(f"it left over {MAX_BYTES >> 20} MiB or {MAX_ENTRIES:,} files")
    except (OSError, RecursionError) as error:
        raise CannotKeep(f"its files cannot be read ({type(error).__name__})") from None
    return json.dumps(entries)


def restore(state: str) -> None:
    """Fill the current folder, which is empty."""
    for kind, path, content in json.loads(state or "[]"):
        if kind == "folder":
            os.mkdir(path)
        elif kind == "link":
            os.symlink(content, path)
        else:
            with open(path, "wb") as file:
                file.write(binascii.a2b_base64(content))
