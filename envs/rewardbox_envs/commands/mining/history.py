"""Reading commits and files from a git repository, without touching its work tree."""

import contextlib
import functools
import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, NamedTuple

from rewardbox_envs.commands.mining.causes import Cause, Unsuitable

_NO_FILE, _PLAIN_FILES = "000000", ("100644", "100664", "100755")
_COMPARE = "diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"
# A forge commits from such an address. Its users' private ones have `noreply` after the @.
_OF_A_SERVICE = re.compile(r"no-?reply@", re.I)
_FORMAT = "--format=%H%x00%P%x00%cs%x00%an%x00%cn%x00%ce%x00%B"


class Blob(NamedTuple):
    mode: str
    hash: str


class Change(NamedTuple):
    path: str
    old: Blob
    new: Blob


class Commit(NamedTuple):
    hash: str
    parent: str
    date: str  # as in 2024-12-31
    people: list[str]
    message: str
    changes: list[Change]


class History:
    def __init__(self, repository: Path, revision: str) -> None:
        # The repository's own settings must not start a program, or change what is printed.
        settings = ["log.showSignature=false", "log.follow=false", "diff.relative=false"]
        settings += ["core.quotePath=false", "diff.suppressBlankEmpty=false"]
        self._git = ["git", "-C", str(repository), *(w for s in settings for w in ("-c", s))]
        command = ["rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
        found = subprocess.run([*self._git, *command], capture_output=True, text=True)
        if found.returncode:
            cause = found.stderr.strip().removeprefix("fatal: ")
            raise ValueError(f"{repository} has no git history at {revision}: {cause}")
        self._head = found.stdout.strip()

    @functools.cached_property
    def folder(self) -> Path:
        """The top of the work tree, or the repository itself if it is bare."""
        top = self._output("rev-parse", "--show-toplevel", may_fail=True)
        return Path(os.fsdecode(top or self._output("rev-parse", "--absolute-git-dir"))[:-1])

    @property
    def name(self) -> str:
        return self.folder.name.removesuffix(".git")

    def people(self) -> set[str]:
        """The name and the address of everyone who wrote, committed or signed."""
        keys = "".join(f"key={verb}-by," for verb in ("co-authored", "signed-off", "reviewed"))
        return set(self._log(f"--format=%an%x00%ae%x00%cn%x00%ce%x00%(trailers:{keys}valueonly)"))

    def messages(self, limit: int) -> Iterator[str]:
        return self._log("--format=%B", f"--max-count={limit}")

    def commits(self, paths: Sequence[str]) -> Iterator[Commit]:
        """Those with one parent, newest first, with their changes to files that match `paths`."""
        options = ["--min-parents=1", "--max-parents=1", "--raw", "--no-renames", "--no-abbrev"]
        fields = self._log(*options, "--full-history", _FORMAT, paths=paths)
        commit = None
        for field in fields:
            if commit and field.lstrip().startswith(":"):
                old_mode, new_mode, old, new, _ = field.lstrip()[1:].split()
                commit.changes.append(
                    Change(next(fields), Blob(old_mode, old), Blob(new_mode, new))
                )
            elif field.strip():
                if commit:
                    yield commit
                parent, date, author, committer, address, message = islice(fields, 6)
                people = [author] if _OF_A_SERVICE.match(address) else [author, committer]
                commit = Commit(field.strip(), parent, date, people, message, [])
        if commit:
            yield commit

    def lines_changed_by(self, commit: Commit) -> dict[str, int]:
        """How many lines it adds and removes, in each of its files. A binary file has none."""
        listed = self._output(*_COMPARE, "--numstat", "-z", commit.parent, commit.hash)
        entries = (entry.split(b"\t", 2) for entry in listed.split(b"\0") if entry)
        return {
            os.fsdecode(path): int(added) + int(removed) if added.isdigit() else 0
            for added, removed, path in entries
        }

    def diff(self, commit: Commit, paths: list[str]) -> str:
        """Its change to these files, as `git apply` takes it."""
        exactly = [f":(top,literal){path}" for path in paths]
        diff = self._output(*_COMPARE, "--binary", commit.parent, commit.hash, "--", *exactly)
        try:
            return diff.decode()
        except UnicodeError:
            raise Unsuitable(Cause.NOT_TEXT) from None

    def last_release(self, commit: str) -> str:
        """The nearest earlier tag that has a number such as 1.2, or nothing."""
        command = "describe", "--tags", "--abbrev=0", "--match=*[0-9].[0-9]*", commit
        return self._output(*command, may_fail=True).decode(errors="replace").strip()

    @contextlib.contextmanager
    def files(self) -> Iterator["Blobs"]:
        with (
            self._start("cat-file", "--batch-check") as sizes,
            self._start("cat-file", "--batch") as texts,
        ):
            yield Blobs(sizes, texts)

    def _log(self, *options: str, paths: Sequence[str] = ()) -> Iterator[str]:
        with self._start(
            "log", "-z", "--encoding=UTF-8", *options, self._head, "--", *paths
        ) as log:
            assert log.stdout
            yield from _fields(log.stdout)
        if log.returncode:
            raise ValueError(f"git log failed, with status {log.returncode}")

    def _output(self, *command: str, may_fail: bool = False) -> bytes:
        done = subprocess.run([*self._git, *command], capture_output=True)
        if done.returncode and not may_fail:
            cause = done.stderr.decode(errors="replace").strip()
            raise ValueError(f"git {command[0]} failed: {cause}")
        return done.stdout

    def _start(self, *command: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*self._git, *command], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )


class Blobs:
    def __init__(self, sizes: subprocess.Popen[bytes], texts: subprocess.Popen[bytes]) -> None:
        self._sizes, self._texts = sizes, texts

    def text(self, blob: Blob, max_bytes: int) -> str:
        """A file that is not there is empty. Raises `Unsuitable` if it is too large or no text."""
        if blob.mode == _NO_FILE:
            return ""
        if blob.mode not in _PLAIN_FILES:
            raise Unsuitable(Cause.NOT_TEXT)
        size = _ask(self._sizes, blob.hash).split()[-1]
        if size == b"missing":
            raise Unsuitable(Cause.MISSING_FILE)
        if int(size) > max_bytes:
            raise Unsuitable(Cause.LARGE_FILE)
        _ask(self._texts, blob.hash)
        assert self._texts.stdout
        content = self._texts.stdout.read(int(size) + 1)[:-1]
        with contextlib.suppress(UnicodeError):
            if b"\0" not in content:
                return content.decode()
        raise Unsuitable(Cause.NOT_TEXT)


def _ask(process: subprocess.Popen[bytes], blob: str) -> bytes:
    assert process.stdin and process.stdout
    process.stdin.write(f"{blob}\n".encode())
    process.stdin.flush()
    if reply := process.stdout.readline():
        return reply
    raise ValueError(f"git could not read the object {blob}")


def _fields(stream: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := stream.read(1 << 16):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (field.decode(errors="replace") for field in whole)
