"""Which file an edit is for."""

import re
from collections.abc import Mapping

from rewardbox_envs.patch.edits.parsing import BadEdit, Edit

UNNAMED = ""

_PATH = re.compile(r"(?<![\w./-])[\w./-]*\w[./]\w[\w/-]*+(?>\.[\w/-]++)*+")
_FENCE = re.compile(r"^[ \t]*+(?:`{3,}+|~{3,}+)[\w+#-]*+(?![./])", re.M)
_ONLY_A_PATH = re.compile(r"(?:(?:File|Path)[*: `]++)?([\w./-]+(\.\w++))", re.I)


def file_for(edit: Edit, files: Mapping[str, str], previous: str | None) -> str:
    """The file last named above it, or else the last one edited, or the only one that fits."""
    heading = _FENCE.sub("", edit.heading).strip()
    last_line = heading.rpartition("\n")[2].strip("#*`: ")
    if UNNAMED in files:
        return UNNAMED
    if edit.is_hunk and edit.heading and _needs_a_file(edit):
        if named_in_header := _in_header(edit, files):
            return named_in_header
        # A header may have mere labels, as in `--- before`.
        if edit.action != "change" or not edit.other_path or _PATH.search(edit.heading[-200:]):
            raise BadEdit(f"there is no file {edit.heading!r:.100}")
    if not edit.search.strip():
        return _file_to_fill(edit, files, heading, last_line)
    given = None if edit.is_hunk else _path_on(last_line, files)
    if given and not _in_header(edit._replace(heading=given), files):
        raise BadEdit(f"there is no file {given!r:.100}")
    if len(files) == 1:
        return next(iter(files))
    text, named = edit.search.strip(), _named(heading, files)
    if named:
        return next((path for path in named if text in files[path]), named[0])
    if _PATH.fullmatch(last_line[-200:]):
        raise BadEdit(f"there is no file {last_line!r:.100}")
    fitting = [path for path in files if text in files[path]]
    if previous not in fitting and len(fitting) != 1:
        raise BadEdit("it does not say which file it is for")
    return previous if previous in fitting else fitting[0]


def _needs_a_file(edit: Edit) -> bool:
    """Whether a hunk is for a file that must be there: it quotes lines, or follows some."""
    return bool(edit.search.strip() or edit.action != "change" or edit.start)


def _path_on(line: str, files: Mapping[str, str]) -> str | None:
    """The path that is all of a line. A name such as `tl.load` has no folder or known ending."""
    found = _ONLY_A_PATH.fullmatch(line[-200:])
    if found and ("/" in found[1] or any(path.endswith(found[2]) for path in files)):
        return found[1]
    return None


def _in_header(edit: Edit, files: Mapping[str, str]) -> str | None:
    """The file whose path a diff gives, with or without the folders that lead to it."""
    paths = [edit.heading, edit.other_path] if edit.action == "change" else [edit.heading]
    for given in filter(None, paths):
        if given in files:
            return given
        if within := [path for path in files if given.endswith(f"/{path}")]:
            return max(within, key=len)
        ending = "/" + given.removeprefix("a/").removeprefix("b/").removeprefix("./")
        fitting = [path for path in files if path.endswith(ending)]
        if fitting:
            return next((path for path in fitting if edit.search in files[path]), fitting[0])
    return None


def _file_to_fill(edit: Edit, files: Mapping[str, str], heading: str, last_line: str) -> str:
    """For an edit that replaces nothing: a new file, an empty one, or a hunk that only inserts."""
    empty = [path for path, text in files.items() if not text.strip()]
    if edit.is_hunk and edit.heading:
        if edit.start != ():
            return edit.heading
        # With no number it adds to a file's end, and is a new file only if its header allows.
        if (named_in_header := _in_header(edit, files)) or edit.other_path:
            return named_in_header or edit.heading
        raise BadEdit(f"there is no file {edit.heading!r:.100}")
    if len(files) == 1 and (empty or edit.is_hunk):
        return next(iter(files))
    if named := [path for path in _named(heading, files) if path in empty]:
        return named[0]
    if paths := _PATH.findall(last_line[-200:]):
        return str(paths[-1]).removeprefix("./")
    if len(empty) == 1:
        return empty[0]
    if last_line.isalnum() and len(files) > 1:  # such as Makefile
        return last_line
    raise BadEdit("an empty search is only for a new or empty file, whose path must be above it")


def _named(heading: str, files: Mapping[str, str]) -> list[str]:
    """The files that a text names, the last first. Of two with one name, the fuller path wins."""
    places = []
    for path in files:
        name = path.rpartition("/")[2]
        if (at := heading.rfind(name)) >= 0:
            end = at + len(name)
            around = heading[at - 1 : at] + heading[end : end + 1]
            if not any(sign.isalnum() or sign == "_" for sign in around):
                places.append((end, len(path) if heading.endswith(path, 0, end) else 0, path))
    return [path for *_, path in sorted(places, reverse=True)]
