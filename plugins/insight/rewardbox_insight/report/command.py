"""`rewardbox report`."""

import argparse
import itertools
from collections.abc import Iterator
from typing import Any

from rewardbox.commands import print_lines
from rewardbox_insight.audit.findings import Audited
from rewardbox_insight.outputs import check_outputs, progress, replacing
from rewardbox_insight.reading import Rows
from rewardbox_insight.report.of_audit import audit_page
from rewardbox_insight.report.of_run import run_page
from rewardbox_insight.report.page import plotly_script, to_html, visible_name


def run(arguments: argparse.Namespace) -> int:
    source, plotly = Rows(arguments.path), plotly_script()
    check_outputs([arguments.out], source.files, arguments.overwrite)
    rows = (
        row
        for row in source
        if not arguments.task or {str(row.task_id), row.task} & {*arguments.task}
    )
    if (first := next(rows, None)) is None:
        raise ValueError(f"{arguments.path} has no row of the task {arguments.task[0]!r}")

    def of_one_kind() -> Iterator[Any]:
        for row in progress(itertools.chain([first], rows), "Reading"):
            if type(row) is not type(first):
                raise ValueError(f"{arguments.path} holds both an audit and scores: name one file")
            yield row

    make = audit_page if isinstance(first, Audited) else run_page
    page = make(visible_name(str(arguments.path)), of_one_kind())
    if source.damaged:
        page.notes.append(f"Torn or damaged lines that are left out: {source.damaged:,}.")
    with replacing(arguments.out) as partial:
        partial.write_bytes(to_html(page, plotly).encode())
    for alarm in page.alarms:
        print_lines(alarm, "")
    print_lines(*(f"{name:<24}{value:>12}" for name, value in page.figures.items()))
    print_lines("", f"The report is in {arguments.out}.")
    return 0
