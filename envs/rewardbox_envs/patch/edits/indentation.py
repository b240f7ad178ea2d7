"""Edits that quote the right lines with the wrong spaces at their starts or ends."""

from collections import defaultdict, deque

from rewardbox_envs.patch.edits.parsing import BadEdit


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def stripped(text: str) -> str:
    return "\n".join(map(str.strip, text.split("\n")))


def refitted(search: list[str], replace: list[str], found: list[str], most: int) -> list[str]:
    """The replacement for `found`, which are the lines of `search` as the file has them.

    A line that the edit keeps stays as it is in the file. A new one is indented like the lines
    that the edit has at its depth, or else moves as far as the line above it did.

    Raises:
        BadEdit: The lines would hold over `most` characters.
    """
    kept: dict[str, deque[str]] = defaultdict(deque)
    depths: dict[str, str] = {}
    for quoted, real in zip(search, found, strict=True):
        kept[quoted.rstrip()].append(real)
        if quoted.strip():
            depths.setdefault(indent_of(quoted), indent_of(real))
    old, new = next(iter(depths.items()))
    lines, size = [], 0
    for line in replace:
        own = indent_of(line)
        if same := kept.get(line.rstrip()):
            fitted = same.popleft()
        elif line.strip():
            fitted = depths.get(own, _moved(own, old, new)) + line[len(own) :]
        else:
            fitted = line
        if line.strip():
            old, new = own, indent_of(fitted)
            depths[old] = new
        if (size := size + len(fitted)) > most:
            raise BadEdit(f"it holds over {most:,} characters once it is indented")
        lines.append(fitted)
    return lines


def _moved(own: str, old: str, new: str) -> str:
    """An indentation that stands to `new` as `own` does to `old`."""
    deeper = len(own) - len(old)
    if deeper < 0:
        return new[:deeper]
    # Python refuses a mixture, so a step deeper is written as the file writes it.
    if new.endswith("\t") and own.endswith(" "):
        return new + "\t" * -(-deeper // 4)
    if new.endswith(" ") and own.endswith("\t"):
        return new + "    " * deeper
    return new + own[len(old) :]
