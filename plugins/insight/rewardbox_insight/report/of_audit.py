"""The page for an audit."""

import functools
import heapq
from collections.abc import Iterable

from rewardbox_insight.audit.findings import Audited, Finding, Totals
from rewardbox_insight.report import charts
from rewardbox_insight.report.page import MOST_TABLE_ROWS, Page, Table, visible, visible_name
from rewardbox_insight.report.sample import Entry, Sample


def audit_page(title: str, rows: Iterable[Audited]) -> Page:
    sample, worst = Sample(), list[tuple[int, int, str, str]]()
    totals = Totals()
    for row in rows:
        totals.add(row)
        task = visible_name(row.task)
        for finding in row.findings:
            sample.offer(finding.kind, functools.partial(_entry, finding, task))
        if row.findings:
            keep = heapq.heappush if len(worst) < MOST_TABLE_ROWS else heapq.heappushpop
            keep(worst, (len(row.findings), -totals.tasks, task, ", ".join(sorted(row.kinds))))

    figures = {"Tasks": f"{totals.tasks:,}", "Sound": f"{totals.tasks - totals.faulty:,}"}
    figures |= {"Findings": f"{sample.seen:,}"}
    figures |= {"Mutants that passed": f"{totals.survivors:,} of {totals.mutants:,}"}
    if totals.cheats:
        figures["Cheats that were paid"] = f"{totals.cheats_paid:,} of {totals.cheats:,}"
    if totals.submissions:
        figures["Verdicts that differ"] = f"{totals.differing:,} of {totals.submissions:,}"
    plots = [
        charts.bars("Tasks with each kind of finding", dict(totals.kinds.most_common())),
        charts.bars("Mean score of lazy answers", totals.lazy_means()),
    ]
    table = Table(
        "Tasks with the most findings",
        f"{len(worst):,} of {totals.faulty:,}",
        ["Task", "Findings", "Kinds"],
        [[task, count, names] for count, _, task, names in sorted(worst, reverse=True)],
    )
    entries, notes = sample.entries(), totals.notes()
    if len(entries) < sample.seen:
        notes.append(f"The page holds {len(entries):,} of the findings.")
    return Page(title, notes, figures, plots, [table], "Findings", entries)


def _entry(finding: Finding, task: str) -> Entry:
    text = None if finding.answer is None else visible(finding.answer, 20_000)
    note = visible(finding.detail, 2000)
    return {"task": task, "step": None, "score": finding.score, "note": note, "text": text}
