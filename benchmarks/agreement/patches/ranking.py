"""How the patch metrics rank real patches whose verdicts are known."""

import zlib
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from benchmarks.agreement.known_answers import clone_of
from benchmarks.agreement.patches.commits import PARTS
from benchmarks.agreement.patches.files import applied_by_git, files_of, paths_in
from benchmarks.agreement.patches.published import issues, published_patches
from benchmarks.report import show
from rewardbox_envs.patch import PatchTask
from rewardbox_envs.patch.similarity.metrics import BEST_METRIC, METRICS


class Scored(NamedTuple):
    instance_id: str
    is_aiders: bool
    resolved: bool
    scores: dict[str, float]

    @property
    def half(self) -> int:
        return zlib.crc32(self.instance_id.encode()) % 2


def patch_ranking() -> None:
    if not (scored := _scored_patches()):
        print("patch ranking: skipped, since the clones are not here. See docs/patches.md.")
        return
    aucs = {}
    for part, halves in PARTS.items():
        chosen = [patch for patch in scored if patch.half in halves]
        failed = [patch for patch in chosen if not patch.resolved]
        resolved = [patch for patch in chosen if patch.resolved]
        aiders = [patch for patch in resolved if patch.is_aiders]
        pairs = [(a, b) for a in resolved for b in failed if a.instance_id == b.instance_id]
        print(
            f"{part}: {len({patch.instance_id for patch in chosen})} issues; Aider resolves "
            f"{len(aiders)} and fails {len(failed)}; {len(resolved)} resolve in all, and make "
            f"{len(pairs)} pairs with a failure on the same issue"
        )
        for metric in METRICS:
            aucs[part, metric] = _wins([(a, b) for a in aiders for b in failed], metric)
            of_all = _wins([(a, b) for a in resolved for b in failed], metric)
            low = fmean(patch.scores[metric] < 0.2 for patch in resolved)
            print(
                f"  {metric}: AUC {aucs[part, metric]:.3f} on Aider's, {of_all:.3f} on all, "
                f"{_wins(pairs, metric):.3f} within an issue; {low:.0%} that resolve are under 0.2"
            )
    auc = aucs["second half", BEST_METRIC]
    show(f"{BEST_METRIC}: AUC on Aider's patches", auc, "in the second half", 0.85, auc >= 0.85)


def _scored_patches() -> list[Scored]:
    """Those for SWE-bench Lite's issues, in the repositories that are cloned."""
    lite, scored = issues("lite"), []
    for found in sorted(published_patches()):
        issue = lite.get(found.instance_id)
        if issue and clone_of(issue.repo).is_dir():
            before = files_of(issue, paths_in(issue.golden_patch) + paths_in(found.patch))
            after = applied_by_git(before, issue.golden_patch)
            tasks = {m: PatchTask(before_code=before, after_code=after, metric=m) for m in METRICS}
            scores = {metric: task.judge(found.patch).score for metric, task in tasks.items()}
            scored.append(
                Scored(found.instance_id, found.source == "aider", found.resolved, scores)
            )
    return scored


def _wins(pairs: Sequence[tuple[Scored, Scored]], metric: str) -> float:
    """How often the first of a pair scores higher, with a tie as half."""
    scores = [(a.scores[metric], b.scores[metric]) for a, b in pairs]
    return fmean((a > b) + (a == b) / 2 for a, b in scores) if scores else float("nan")
