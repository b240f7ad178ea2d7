"""From the edits in a reply to the files that they change, reading only those that they name."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.edits import applying
from rewardbox_envs.patch.edits.parsing import BadEdit, Edit, parse_edits
from rewardbox_envs.repository.protected_files import looks_like_a_test

_PATH = re.compile(r"[\w./+@-]++")
_MOST_NAMED, _MOST_NAMESAKES, _MOST_BYTES = 200, 4, 8 << 20
_LONGEST_PATH, _LONGEST_NAME = 1000, 255
_ROOM = 2 * _MOST_BYTES / applying.MAX_CHARACTERS


def edits_to_code(answer: str, shown: Mapping[str, str]) -> list[Edit]:
    """An answer's edits, without those to tests, unless the task shows the file."""
    edits, is_to_a_test = [], False
    for edit in parse_edits(answer):
        words = [word.rstrip(".") for word in _PATH.findall(edit.heading)]
        if paths := [word for word in words if "." in word]:  # or it is for the file before
            is_to_a_test = paths[-1] not in shown and looks_like_a_test(paths[-1])
            if is_to_a_test and not _given_path(edit):  # prose may name the test that it mends
                quoted = edit.search.strip()
                is_to_a_test = not (quoted and any(quoted in text for text in shown.values()))
        if not is_to_a_test:
            edits.append(edit)
    return edits


def _given_path(edit: Edit) -> str:
    """The path in a hunk's header, or the one that is all of the line above a block."""
    lines = [line for line in edit.heading.split("\n") if line.strip() and "```" not in line]
    given = "".join(lines[-1:]).strip("#*`: ")
    return given if edit.is_hunk or _PATH.fullmatch(given) else ""


class Tree:
    """A project's files, as they are before a task's tests are added.

    Args:
        folder: Holds them, perhaps with those tests.
        before_tests: What stood in the place of each such file, if anything.
    """

    def __init__(self, folder: Path, before_tests: Mapping[str, str | None]) -> None:
        self.folder, self._before_tests = folder, before_tests

    @cached_property
    def paths(self) -> set[str]:
        """Of its files, and of its links to files."""
        found = set()
        for folder, folders, names in os.walk(self.folder):
            folders[:] = [name for name in folders if name not in (".git", "__pycache__")]
            start = os.path.relpath(folder, self.folder)
            found |= {name if start == "." else f"{start}/{name}" for name in names}
        added = {path for path, text in self._before_tests.items() if text is None}
        return (found | self._before_tests.keys()) - added

    def read(self, path: str) -> str:
        self._check(path)
        if (text := self._before_tests.get(path)) is None:
            text = (self.folder / path).read_bytes().decode(errors="surrogateescape")
        return text.replace("\r\n", "\n").removeprefix("\ufeff")

    def apply(
        self, answer: str, shown: Iterable[str] = ()
    ) -> tuple[dict[str, str], dict[str, str]]:
        """The files that an answer changes, before and after. One that is not there is empty.

        Args:
            answer: Text with edits.
            shown: The files that an edit may be for without naming them.

        Raises:
            BadEdit: An edit cannot be applied, or its path leaves the tree.
        """
        edits = parse_edits(answer)
        for edit in edits:
            for given in filter(None, [_given_path(edit), edit.other_path.strip("#*`: ")]):
                self._check(given)
                self._check(given.removeprefix("a/").removeprefix("b/"))
        named = dict.fromkeys([*(path for edit in edits for path in self._named_by(edit)), *shown])
        files, size = {}, 0
        for path in [path for path in named if path in self.paths][:_MOST_NAMED]:
            is_plain = path in self._before_tests or not (self.folder / path).is_symlink()
            if is_plain and size <= _MOST_BYTES:
                files[path] = self.read(path)
                size += len(files[path])
        edited = applying.apply(files, edits, Budget(), unique_match=False, room=_ROOM)
        after = {path: text for path, text in edited.items() if text != files.get(path)}
        for path in after.keys() - files.keys():
            self._check_new(path, after)
        return {path: files.get(path, "") for path in after}, after

    def _named_by(self, edit: Edit) -> Iterator[str]:
        """The files that an edit's heading could mean, the nearest to it first."""
        words = (
            [edit.heading, edit.other_path] if edit.is_hunk else _PATH.findall(edit.heading)[::-1]
        )
        for word in words:
            word = word.rstrip(".").removeprefix("./")
            # A path may have folders before the project's, or lack its first ones.
            namesakes = self._by_name.get(word.rpartition("/")[2], [])
            whole = [path for path in namesakes if f"/{word}".endswith(f"/{path}")]
            partial = [path for path in namesakes if path.endswith(f"/{word}")]
            yield from [max(whole, key=len)] if whole else partial[:_MOST_NAMESAKES]

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths = defaultdict(list)
        for path in sorted(self.paths):
            paths[path.rpartition("/")[2]].append(path)
        return paths

    def _check(self, path: str) -> None:
        parts = path.split("/")
        if "\0" in path or not path.isprintable() or len(path.encode()) > _LONGEST_PATH:
            raise BadEdit(f"{path!r:.100} cannot be the path of a file")
        if ".." in parts:
            raise BadEdit(f"{path!r:.100} leaves the repository")
        for depth in range(1, len(parts) + 1):
            if os.path.islink(self.folder.joinpath(*parts[:depth])):
                raise BadEdit(f"{path!r:.100} goes through a link")

    def _check_new(self, path: str, others: Mapping[str, str]) -> None:
        self._check(path)
        parts = path.split("/")
        if not parts[0]:
            raise BadEdit(f"{path!r:.100} leaves the repository")
        if any(part in ("", ".") or len(part.encode()) > _LONGEST_NAME for part in parts):
            raise BadEdit(f"{path!r:.100} cannot be the path of a file")
        folders = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        is_under_a_file = any(f in others or (self.folder / f).is_file() for f in folders)
        if is_under_a_file or path in self.paths or (self.folder / path).is_dir():
            raise BadEdit(f"there is already something at {path!r:.100}")
