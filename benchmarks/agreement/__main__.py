"""How our verdicts agree with known ones on real tasks. See docs/agreement.md."""

import argparse
import sys
from collections import Counter

from benchmarks.agreement import (
    kernel_times,
    known_answers,
    known_contests,
    known_function_tests,
    known_kernels,
    known_repositories,
)
from benchmarks.agreement.cheats import table as cheats
from benchmarks.agreement.experts import sources as experts
from benchmarks.agreement.known_answers import CLONES, Source
from benchmarks.agreement.patches import ranking
from rewardbox import Environment, InvalidTask, Result, Scorer

SOURCES = [
    *known_answers.SOURCES,
    *known_kernels.SOURCES,
    *experts.SOURCES,
    *known_contests.SOURCES,
    *known_function_tests.SOURCES,
    *known_repositories.SOURCES,
]
TABLES = {
    "cheats": cheats.print_table,
    "patches": ranking.print_table,
    "speed": kernel_times.print_table,
}
COLUMNS = ("Source", "Loaded", "Right answers paid", "Wrong answers paid", "`unscored`", "Apart")


def measure(source: Source, scorer: Scorer) -> tuple[Counter[str], list[str]]:
    """The counts, and a line for each difference."""
    counts, differences = Counter[str](), []
    for tasks in source.tasks():
        found = [tasks.find(task_id) for task_id in tasks]
        broken = [str(task) for task in found if isinstance(task, InvalidTask)]
        counts.update(rows=len(found) + len(tasks.skipped), loaded=len(found) - len(broken))
        differences += [f"refused: {cause}" for cause in [*broken, *tasks.skipped]]
        answers = list(source.answers(tasks))
        pairs = [(known.task or tasks.find(known.task_id), known.answer) for known in answers]
        results = list(scorer.stream(pairs))
        for known, result in zip(answers, results, strict=True):
            sort = "right" if known.is_right else "wrong"
            counts[sort] += 1
            counts[f"{sort} paid"] += result.passed
            counts["unscored"] += result.score is None
            counts["apart"] += known.is_right and result.passed and not result.forgeable
            is_another = known.statuses and result.status not in known.statuses
            if result.passed != known.is_right or result.score is None or is_another:
                differences.append(f"{known.task_id}, {sort}: {result.status}. {result.feedback}")
        if source.is_timed:
            differences.append(steadiness(pairs, results, scorer))
    return counts, differences


def steadiness(
    pairs: list[tuple[Environment | InvalidTask, str]], results: list[Result], scorer: Scorer
) -> str:
    """Score the paid answers again. In a group of right answers, any difference is an advantage."""
    paid = [(pair, result) for pair, result in zip(pairs, results, strict=True) if result.passed]
    again = scorer.stream(pair for pair, _ in paid)
    scores = [(a.score or 0, b.score or 0) for (_, a), b in zip(paid, again, strict=True)]
    faster = [pair for pair in scores if max(pair) > 1]
    gap = max((abs(a - b) for a, b in scores), default=0)
    return (
        f"{sum(a == b for a, b in scores)} of {len(scores)} paid answers got the same reward a "
        f"second time, as did {sum(a == b for a, b in faster)} of the {len(faster)} that earned "
        f"something for speed. The largest difference was {gap:.3f}."
    )


def row_of(source: Source, counts: Counter[str]) -> list[str]:
    def share(part: str, whole: str) -> str:
        return f"{counts[part]:,} of {counts[whole]:,}" if counts[whole] else ""

    paid = share("right paid", "right"), share("wrong paid", "wrong")
    rest = str(counts["unscored"]), share("apart", "right paid")
    return [source.name, share("loaded", "rows"), *paid, *rest]


def print_sources(chosen: list[Source]) -> int:
    absent = dict.fromkeys(
        source.repository for source in chosen if not any(source.clone.glob(source.files))
    )
    for repository in absent:
        print(
            f"Skipped: {repository} is absent. Clones go in $REWARDBOX_CLONES ({CLONES})",
            file=sys.stderr,
        )
    notes = []
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    with Scorer() as scorer:
        for source in (source for source in chosen if source.repository not in absent):
            counts, differences = measure(source, scorer)
            print(f"| {' | '.join(row_of(source, counts))} |", flush=True)
            notes += [f"{source.name}: {' '.join(line.split()):.250}" for line in differences]
    print("", *notes, sep="\n")
    return 1 if len(absent) == len({source.repository for source in chosen}) else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = [*(source.name for source in SOURCES), *TABLES]
    parser.add_argument("names", nargs="*", help=f"the start of any of: {', '.join(names)}")
    starts = tuple(parser.parse_args().names) or ("",)
    if unknown := [start for start in starts if not any(n.startswith(start) for n in names)]:
        parser.error(f"no source starts with {unknown[0]!r}: choose from {', '.join(names)}")
    chosen = [source for source in SOURCES if source.name.startswith(starts)]
    if starts == ("",):  # those need a GPU, so they run only when they are named
        chosen = [source for source in chosen if not source.is_timed]
    status = print_sources(chosen) if chosen else 0
    tables = [print_table for name, print_table in TABLES.items() if name.startswith(starts)]
    for number, print_table in enumerate(tables):
        if chosen or number:
            print()
        print_table()
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except InvalidTask as error:
        sys.exit(str(error))
