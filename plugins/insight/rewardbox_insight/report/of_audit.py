"""The page for an audit."""

import functools
import heapq
from collections import Counter
from collections.abc import Iterable

from rewardbox_insight.audit.findings import Audited, Finding, skipped_note
from rewardbox_insight.report import charts
from rewardbox_insight.report.page import Page, Table, visible, visible_name
from rewardbox_insight.report.sample import Entry, Sample

_MOST_TABLE_ROWS = 200


def audit_page(title: str, rows: Iterable[Audited]) -> Page:
    sample, worst = Sample(), list[tuple[int, int, str, str]]()
    counts, kinds, tried = Counter[str](), Counter[str](), Counter[str]()
    skipped = Counter[str]()
    earned: dict[str, float] = {}
    for row in rows:
        task, found = visible_name(row.task), {f.kind for f in row.findings}
        counts.update(tasks=1, faulty=bool(found), mutants=row.mutants, passed=len(row.survivors))
        differing = sum(finding.kind == "verdict_differs" for finding in row.findings)
        counts.update(submissions=row.submissions, differing=differing)
        skipped.update(row.skipped_submissions)
        kinds.update(found)
        for kind, score in row.lazy.items():
            tried[kind], earned[kind] = tried[kind] + 1, earned.get(kind, 0) + score
        for finding in row.findings:
            sample.offer(finding.kind, functools.partial(_entry, finding, task))
        if found:
            keep = heapq.heappush if len(worst) < _MOST_TABLE_ROWS else heapq.heappushpop
            keep(worst, (len(row.findings), -counts["tasks"], task, ", ".join(sorted(found))))

    figures = {"Tasks": f"{counts['tasks']:,}", "Sound": f"{counts['tasks'] - counts['faulty']:,}"}
    figures |= {"Findings": f"{sample.seen:,}"}
    figures |= {"Mutants that passed": f"{counts['passed']:,} of {counts['mutants']:,}"}
    if counts["submissions"]:
        figures["Verdicts that differ"] = f"{counts['differing']:,} of {counts['submissions']:,}"
    plots = [
        charts.bars("Tasks with each kind of finding", dict(kinds.most_common())),
        charts.bars("Mean score of lazy answers", {k: earned[k] / n for k, n in tried.items()}),
    ]
    table = Table(
        "Tasks with the most findings",
        f"{len(worst):,} of {counts['faulty']:,}",
        ["Task", "Findings", "Kinds"],
        [[task, count, names] for count, _, task, names in sorted(worst, reverse=True)],
    )
    entries = sample.entries()
    notes = []
    if len(entries) < sample.seen:
        notes.append(f"The page holds {len(entries):,} of the findings.")
    if skipped:
        notes.append(skipped_note(skipped))
    return Page(title, notes, figures, plots, [table], "Findings", entries)


def _entry(finding: Finding, task: str) -> Entry:
    text = None if finding.answer is None else visible(finding.answer, 20_000)
    note = visible(finding.detail, 2000)
    return {"task": task, "step": None, "score": finding.score, "note": note, "text": text}
