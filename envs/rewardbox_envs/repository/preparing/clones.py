"""Getting a project's files at a commit. A clone of the user's is only ever read."""

import contextlib
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from rewardbox_envs.repository import cache
from rewardbox_envs.repository.preparing.tools import Unusable, call


def find_clone(repo: str, places: Sequence[Path]) -> Path:
    """A clone in or at one of these places. With no places, one that is downloaded once."""
    name = repo.rpartition("/")[2]
    for place in places:
        itself = [place] if place.resolve().name.removesuffix(".git") == name else []
        within = [place / folder for folder in (repo, repo.replace("/", "__"), name, f"{name}.git")]
        for path in [*itself, *within]:
            if (path / ".git").exists() or (path / "objects").is_dir():
                return path.resolve()
    if places or "/" not in repo:
        raise Unusable(f"there is no clone of {repo}: pass --clones with its folder")
    ours = cache.root() / "clones" / repo
    if not ours.exists():
        with tempfile.TemporaryDirectory(dir=cache.root() / "partial") as partial:
            url = f"https://github.com/{repo}"
            purpose = f"downloading {url} (pass --clones if you have it)"
            call(purpose, "git", "clone", "--quiet", "--bare", url, Path(partial, "clone"))
            ours.parent.mkdir(parents=True, exist_ok=True)
            Path(partial, "clone").rename(ours)
    return ours


def check_out(clone: Path, commit: str, folder: Path) -> None:
    """Make `folder` a work tree that borrows the clone's history."""
    if clone.is_relative_to(cache.root()) and not _has(clone, commit):
        with contextlib.suppress(Unusable):  # a commit of a pull request is on no branch
            call("fetching", "git", "fetch", "--quiet", "origin", commit, folder=clone)
    if not _has(clone, commit):
        raise Unusable(f"{clone} lacks the commit {commit:.12}: fetch its whole history")
    shutil.rmtree(folder, ignore_errors=True)
    call("cloning", "git", "clone", "--quiet", "--shared", "--no-checkout", clone, folder)
    as_stored = "-c", "core.autocrlf=false", "-c", "core.hooksPath=/dev/null"
    call(
        "checking out", "git", *as_stored, "checkout", "--quiet", "--detach", commit, folder=folder
    )


def apply_diff(what: str, diff: str, folder: Path) -> None:
    if diff:
        call(f"applying {what}", "git", "apply", "--whitespace=nowarn", folder=folder, stdin=diff)


def files_changed_by(diff: str, folder: Path) -> list[str]:
    """Under their old names and their new ones."""
    if not diff:
        return []
    command = "git", "apply", "--numstat", "-z"
    new = call("reading test_patch", *command, folder=folder, stdin=diff)
    old = call("reading test_patch", *command, "--reverse", folder=folder, stdin=diff)
    entries = (new + old).split("\0")
    return list(dict.fromkeys(entry.split("\t")[-1] for entry in entries if entry.strip("\t")))


def _has(clone: Path, commit: str) -> bool:
    try:
        call("looking", "git", "cat-file", "-e", f"{commit}^{{commit}}", folder=clone)
    except Unusable:
        return False
    return True
