"""Whether real edits apply here as they do in git and in Aider."""

import re
from collections import Counter
from collections.abc import Iterator

from benchmarks.agreement.known_answers import clone_of
from benchmarks.agreement.patches.files import applied_by_git, files_of, paths_in
from benchmarks.agreement.patches.published import (
    AIDER,
    AIDER_RUN,
    Issue,
    issues,
    published_patches,
    stored,
)
from rewardbox_envs.patch import apply_edits

_ATTEMPT = re.compile(r"^# aider chat started at .*", re.M)
_TOLD = re.compile(r"(?:^(?:>|####)(?: .*)?\n)+", re.M)  # lines that are not the model's
_EDITED = re.compile(r"^> Applied edit to (\S+)|failed to exactly match lines in (\S+)", re.M)
_ONLY_NAMES = re.compile(r"^> (\S+\.\w+)  $", re.M)


def edit_formats() -> None:
    known = issues("lite") | issues("verified")
    known = {name: issue for name, issue in known.items() if clone_of(issue.repo).is_dir()}
    if not known:
        print("edit formats: skipped, since the clones are not here. See docs/patches.md.")
        return
    diffs = [("gold", issue, issue.golden_patch) for issue in known.values()]
    diffs += [
        ("model", known[found.instance_id], found.patch)
        for found in published_patches()
        if found.instance_id in known
    ]
    counts = Counter[str]()

    def count(sort: str, outcome: str, issue: Issue, is_expected: bool) -> None:
        counts[f"{sort}: {outcome}"] += 1
        if not is_expected:
            print(f"  {issue.instance_id}, {sort}: {outcome}")

    for author, issue, diff in diffs:
        before = files_of(issue, paths_in(diff))
        after = applied_by_git(before, diff)
        forms = (
            {"diff": diff, "envelope": as_envelope(diff)} if author == "gold" else {"diff": diff}
        )
        for form, reply in forms.items():
            ours = apply_edits(before, reply)
            outcome = "as git" if ours == after else "differs" if ours else "refused"
            count(f"{author} {form}", outcome, issue, ours == after)
    for issue in known.values():
        for theirs, ours in _aider_verdicts(issue):
            count("Aider's replies", f"it {theirs}, we {ours}", issue, theirs.startswith(ours[:4]))
    print(*(f"{name}: {number}" for name, number in sorted(counts.items())), sep="\n")


def as_envelope(diff: str) -> str:
    """The same hunks, which lose their line numbers and keep the heading that git gave them."""
    diff = re.sub(r"(?m)^(diff --git|index|new file mode|deleted file mode) .*\n", "", diff)
    diff = re.sub(r"(?m)^--- /dev/null\n\+\+\+ b/(.*)\n@@.*", r"*** Add File: \1", diff)
    diff = re.sub(r"(?m)^--- a/.*\n\+\+\+ b/", "*** Update File: ", diff)
    diff = re.sub(r"(?m)^@@ .*? @@", "@@", diff)
    return f"*** Begin Patch\n{diff}*** End Patch\n"


def _aider_verdicts(issue: Issue) -> Iterator[tuple[str, str]]:
    """Aider's and ours on each reply, up to the first of an attempt that either refuses."""
    transcript = (stored(AIDER, f"{AIDER_RUN}/{issue.instance_id}.md") or b"").decode()
    for attempt in _ATTEMPT.split(transcript):
        named = [applied or failed for applied, failed in _EDITED.findall(attempt)]
        files: dict[str, str] | None = files_of(issue, [*named, *_ONLY_NAMES.findall(attempt)])
        replies, responses = _TOLD.split(attempt), _TOLD.findall(attempt)
        for reply, response in zip(replies, responses, strict=False):
            is_refused = "did not conform to the edit format" in response
            if files and "<<<<<<< SEARCH" in reply and (is_refused or "Applied edit" in response):
                files = apply_edits(files, reply)
                yield "refuses" if is_refused else "applies", "apply" if files else "refuse"
                if is_refused:
                    break
