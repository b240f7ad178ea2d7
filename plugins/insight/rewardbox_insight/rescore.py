"""`rewardbox rescore`: what changed tasks would have made of a run's completions."""

import argparse
import contextlib
import json
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

from rewardbox import (
    Completion,
    EnvGroup,
    Environment,
    InvalidTask,
    Result,
    Scorer,
)
from rewardbox.authoring import InteractiveEnvironment
from rewardbox.commands import load_extractor, open_group, print_lines, scorer_options, with_results
from rewardbox.plugin import Found, TaskLookup
from rewardbox_insight.outputs import check_outputs, progress, replacing
from rewardbox_insight.reading import Rows, Scored

FORMAT_VERSION = 1

_TASKS_SHOWN = 10
_ROUNDING = 1e-9


def run(arguments: argparse.Namespace) -> int:
    rows, sources = Rows(arguments.log), [text.rpartition("=")[2] for text in arguments.tasks]
    check_outputs([arguments.out], [*rows.files, *arguments.tasks, *sources], arguments.overwrite)
    matcher, moves = Matcher(open_group(arguments)), Moves()
    extractor = load_extractor(arguments.extractor)
    # The log says which replies started in reasoning, so nothing is learnt from them again.
    options: dict[str, Any] = {"starts_in_reasoning": False} | scorer_options(arguments)
    scorer, switch = Scorer(**options, extractor=extractor), arguments.starts_in_reasoning
    with contextlib.ExitStack() as stack:
        stack.enter_context(scorer)
        partial = arguments.out and stack.enter_context(replacing(arguments.out))
        file = partial and stack.enter_context(partial.open("w"))
        matched = matcher.match(rows)
        scored = with_results(scorer, matched, lambda m: (m[1], _as_logged(m[0], switch)))
        for (row, _), result in progress(scored, "Scoring"):
            if moves.add(row, result) and file:
                _write(file, row, result)
        left_out = [f"Left out {n:,} rows {why}." for why, n in matcher.left_out.items()]
        if not moves.total:
            raise ValueError(f"nothing in {arguments.log} can be rescored. {' '.join(left_out)}")
    print_lines(*moves.lines(), *left_out)
    if arguments.out:
        print_lines(f"Each move is in {arguments.out}.")
    return 0


def _as_logged(row: Scored, switch: bool | None) -> Completion:
    if row.replies and switch is not None:
        return [{"content": reply.get("content")} for reply in row.replies]
    return row.replies or row.completion


class Matcher:
    def __init__(self, group: EnvGroup) -> None:
        self._members, self.left_out = group.members, Counter[str]()
        self._lookup = TaskLookup(group, exact=True)

    def match(self, rows: Rows) -> Iterator[tuple[Scored, Environment | InvalidTask]]:
        for row in rows:
            if not isinstance(row, Scored) or row.completion is None:
                self.left_out["that hold no completion"] += 1
            elif row.member and row.member not in self._members:
                self.left_out[f"of a member that is not given: add {row.member:.40}=TASKS"] += 1
            elif (found := self._find(row)).is_absent:
                self.left_out["whose task is not in TASKS"] += 1
            elif isinstance(found.task, InteractiveEnvironment) and row.seconds is None:
                self.left_out["of episodes, whose earlier actions are not logged"] += 1
            else:
                yield row, found.task

    def _find(self, row: Scored) -> Found:
        if row.task_id is None:
            return Found(InvalidTask("the row has no id"), is_absent=True)
        # A task that has no name was scored alone.
        return self._lookup.find_id(None if row.task_id == "" else row.task_id, row.member)


class Moves:
    def __init__(self) -> None:
        self.total = self._compared = 0
        self._before = self._after = 0.0
        self._statuses: Counter[tuple[str, str]] = Counter()
        self._tasks: Counter[str] = Counter()
        self._first_cause = ""
        self._cheats_before = self._cheats_after = 0

    def add(self, row: Scored, result: Result) -> bool:
        """Whether the verdict moved."""
        self.total += 1
        self._cheats_before += bool(row.cheat)
        self._cheats_after += bool(result.cheat)
        has_moved = (row.status, row.cheat) != (result.status, result.cheat)
        if row.score is not None and result.score is not None:
            self._compared += 1
            self._before, self._after = self._before + row.score, self._after + result.score
            has_moved = has_moved or abs(row.score - result.score) > _ROUNDING
        elif result.score is None:
            self._first_cause = self._first_cause or result.feedback
        if has_moved:
            self._statuses[row.status, result.status] += 1
            self._tasks[row.task] += 1
        return has_moved

    def lines(self) -> list[str]:
        lines = [f"{self._statuses.total():,} of {self.total:,} verdicts moved."]
        if self._statuses:
            lines += ["", f"{'was':<11}{'is':<22}{'count':>8}"]
            for (was, now), count in self._statuses.most_common():
                now = f"{now}, new score" if now == was else now
                lines.append(f"{was:<11}{now:<22}{count:>8,}")
            lines += ["", f"{'task':<33}{'moved':>8}"]
            lines += [f"{t:<33.32}{n:>8,}" for t, n in self._tasks.most_common(_TASKS_SHOWN)]
            if len(self._tasks) > _TASKS_SHOWN:
                lines.append(f"and {len(self._tasks) - _TASKS_SHOWN:,} more")
        if self._compared:
            before, after = self._before / self._compared, self._after / self._compared
            lines += ["", f"The mean score was {before:.4f}, and is {after:.4f}."]
        if self._cheats_before or self._cheats_after:
            lines.append(
                f"Cheats caught: {self._cheats_before:,} then, {self._cheats_after:,} now."
            )
        if self._first_cause:
            lines.append(f"The first that is now unscored: {self._first_cause:.500}")
        return lines


def _write(file: TextIO, row: Scored, result: Result) -> None:
    moved = {
        "version": FORMAT_VERSION,
        "member": row.member,
        "task_id": row.task_id,
        "step": row.step,
        "completion": row.completion,
        "before": {"status": row.status, "score": row.score}
        | ({"cheat": row.cheat} if row.cheat else {}),
        "after": result.model_dump(),
    }
    file.write(json.dumps(moved) + "\n")
