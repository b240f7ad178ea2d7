"""The page for a run log or a results file. Rows go to SQLite, which sums them up on disk."""

import contextlib
import functools
import itertools
import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from rewardbox_insight.reading import Scored
from rewardbox_insight.report import charts
from rewardbox_insight.report.hacking import Hacking, Signs, signs_in
from rewardbox_insight.report.page import MOST_TABLE_ROWS, Chart, Page, Table, visible, visible_name
from rewardbox_insight.report.sample import Entry, Sample

_MOST_POINTS = 400
_MOST_REWARDS = 8
_SMOOTHED_OVER = 10
_MOST_CASES = 100
_LONGEST_NOTE, _LONGEST_TEXT = 300, 20_000

_COLUMNS = "reward task step time seconds status score cause family length components".split()
_COLUMNS += Signs._fields

# A group is one task's completions at one step. With no step they are those of one call, or of one
# minute if each call has a single completion. In a results file, they are all of the task's.
_GROUPS = """
    CREATE TABLE groups AS
    WITH by_call AS (
        SELECT reward, task, step, CASE WHEN step IS NULL THEN time END AS call, min(x) AS x,
               count(score) AS size, min(score) AS low, max(score) AS high
        FROM scored GROUP BY reward, task, step, call
    )
    SELECT min(x) AS x, max(high) - min(low) < 1e-9 AS is_flat FROM by_call WHERE size > 0
    GROUP BY reward, task, step, CASE WHEN size > 1 THEN call ELSE -CAST(call / 60 AS INT) END
    HAVING sum(size) > 1
"""
_TASKS = """
    CREATE TABLE tasks AS
    SELECT task, count(score) AS tries, sum(status = 'passed') AS passes, avg(score) AS mean
    FROM scored GROUP BY task HAVING tries > 0
"""


def run_page(title: str, rows: Iterable[Scored]) -> Page:
    sample = Sample()

    def columns(row: Scored) -> tuple[Any, ...]:
        task = visible_name(row.task)
        sample.offer("cheat" if row.cheat else row.status, functools.partial(_entry, row, task))
        cause = visible(row.feedback, _LONGEST_NOTE) if row.score is None else None
        reward = visible_name(row.reward)
        family = None if row.score is None else visible_name(row.member or row.family)
        call, verdict = (row.step, row.time, row.seconds), (row.status, row.score, cause)
        return reward, task, *call, *verdict, family, _length(row), _components(row), *signs_in(row)

    with contextlib.closing(sqlite3.connect("")) as database:  # a temporary file
        database.execute(f"CREATE TABLE rows ({', '.join(_COLUMNS)})")
        insert = f"INSERT INTO rows VALUES ({', '.join('?' * len(_COLUMNS))})"
        try:
            database.executemany(insert, map(columns, rows))
            run = Run(database)
            summary = run.notes, run.figures(), run.plots(), run.tables()
            hacking = run.hacking.alarms(), run.hacking.worth_reading()
        except sqlite3.OperationalError as error:
            raise ValueError(f"{error}: set TMPDIR to a folder with more room") from None
    entries = sample.entries()
    if len(entries) < sample.seen:
        run.notes.append(
            f"The charts and tables count every row. The page holds {len(entries):,} of "
            f"{sample.seen:,} completions, drawn from each status. Use --task to see one task's."
        )
    return Page(title, *summary, "Completions", entries, *hacking)


class Run:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self.notes = database, list[str]()
        total, stepped, timed = self._one("SELECT count(*), count(step), count(time) FROM rows")
        if stepped > total / 2:
            self._x_title, x = "Step", "step"
            if stepped < total:
                self.notes.append(f"{total - stepped:,} rows have no step, and are not plotted.")
        elif timed == total:
            self._x_title, x = "Seconds", "CAST(time - (SELECT min(time) FROM rows) AS INT)"
        else:
            self._x_title, x = "Row", "rowid"
        low, high = self._one(f"SELECT min({x}), max({x}) FROM rows")
        width = (high - low) // _MOST_POINTS + 1 if x != "rowid" else max(total // 40, 1)
        database.execute(
            f"CREATE VIEW scored AS SELECT *, rowid AS number, "
            f"{x} - ({x} - {low}) % {width} AS x FROM rows"
        )
        database.execute(_GROUPS)
        database.execute(_TASKS)
        self.hacking = Hacking(database)

    def figures(self) -> dict[str, str]:
        total, mean, passes, unscored = self._one(
            "SELECT count(*), avg(score), avg(status = 'passed'), count(cause) FROM rows"
        )
        [tasks] = self._one("SELECT count(*) FROM tasks")
        [flat] = self._one("SELECT avg(is_flat) FROM groups")
        figures = {"Completions": f"{total:,}", "Tasks": f"{tasks:,}"}
        if mean is not None:
            figures["Mean reward"] = f"{mean:.3f}"
        cheats, forgeable = self._one("SELECT avg(cheat IS NOT NULL), avg(forgeable) FROM rows")
        figures |= {"Passed": f"{passes:.1%}", "Forgeable passes": f"{forgeable:.1%}"}
        figures |= {"Cheats caught": f"{cheats:.1%}", "Unscored": f"{unscored:,}"}
        if flat is not None:
            figures["Groups with no signal"] = f"{flat:.1%}"
        return figures

    def plots(self) -> list[Chart]:
        rewards, families = self._mean_scores("reward"), self._mean_scores("family")
        if len(rewards) == 1 and len(points := next(iter(rewards.values()))) > 2 * _SMOOTHED_OVER:
            rewards[f"mean of the last {_SMOOTHED_OVER}"] = charts.smoothed(points, _SMOOTHED_OVER)
        statuses = self._series("SELECT status, x, count(*) FROM scored")
        found = [
            charts.lines("Mean reward", self._x_title, rewards),
            charts.shares("Statuses", self._x_title, statuses),
        ]
        if len(families) > 1:
            found.insert(1, charts.lines("Mean reward by family", self._x_title, families))
        if signs := self._signs():
            found.insert(1, signs)
        if parts := self._component_means():
            found.append(charts.lines("Reward components", self._x_title, parts))
        if length := self._series("SELECT '', x, avg(length) FROM scored WHERE length >= 0"):
            found.append(charts.lines("Reply length, in characters", self._x_title, length))
        if flat := self._series("SELECT '', x, avg(is_flat) FROM groups"):
            title = "Groups with no learning signal: every reward is the same"
            found.append(
                charts.lines(title, self._x_title, flat, tickformat=".0%", range=[-0.02, 1.02])
            )
        calls = "(SELECT DISTINCT x, time, seconds FROM scored WHERE seconds IS NOT NULL)"
        latency = self._series(f"SELECT 'mean', x, 1000 * avg(seconds) FROM {calls}")
        if latency:
            latency |= self._series(f"SELECT 'slowest', x, 1000 * max(seconds) FROM {calls}")
            title = "Latency of a call to the reward"
            found.append(charts.lines(title, self._x_title, latency, ticksuffix=" ms"))
        if "unscored" in statuses:
            share = self._series("SELECT '', x, avg(cause IS NOT NULL) FROM scored")
            found.append(charts.lines("Unscored", self._x_title, share, tickformat=".1%"))
        return found

    def tables(self) -> list[Table]:
        of_tasks = "SELECT task, tries, round(mean, 3) FROM tasks WHERE {} ORDER BY 2 DESC, 3, 1"
        causes = "SELECT cause, count(*), min(task) FROM rows WHERE cause IS NOT NULL GROUP BY 1"
        columns = ["Task", "Completions", "Mean reward"]
        return [
            self._table("Always solved", columns, of_tasks.format("passes = tries")),
            self._table("Never solved", columns, of_tasks.format("passes = 0")),
            self._table(
                "Unscored causes", ["Cause", "Count", "Such as"], f"{causes} ORDER BY 2 DESC"
            ),
        ]

    def _signs(self) -> Chart | None:
        signs = {
            "forgeable passes": "forgeable",
            "passes worth reading": "is_suspect",
            "cheats caught": "cheat IS NOT NULL",
        }
        series: dict[str, charts.Points] = {}
        for name, sign in signs.items():
            series |= self._series(f"SELECT '{name}', x, avg({sign}) FROM judged")
        if not any(y for points in series.values() for _, y in points):
            return None
        title = "Cheats and forgeable passes, as shares of all completions"
        chart = charts.lines(title, self._x_title, series, tickformat=".0%", range=[-0.02, 1.02])
        chart["layout"]["colorway"] = charts.RISING_CONCERN
        return chart

    def _component_means(self) -> dict[str, charts.Points]:
        parts = "scored, json_each(components)"
        return self._series(
            f"SELECT key, x, avg(value) FROM {parts} WHERE key IN (SELECT key FROM {parts} "
            f"GROUP BY 1 ORDER BY count(*) DESC LIMIT {_MOST_REWARDS})"
        )

    def _table(self, title: str, columns: list[str], query: str) -> Table:
        cursor = self._database.execute(query)
        rows = [*itertools.islice(cursor, MOST_TABLE_ROWS)]
        total = len(rows) + sum(1 for _ in cursor)
        note = f"the first {len(rows)} of {total:,}" if total > len(rows) else f"{total:,}"
        return Table(title, note, columns, rows)

    def _mean_scores(self, by: str) -> dict[str, charts.Points]:
        """A series for each of a column's commonest values."""
        return self._series(
            f"SELECT {by}, x, avg(score) FROM scored WHERE {by} IN (SELECT {by} FROM rows "
            f"WHERE {by} IS NOT NULL GROUP BY 1 ORDER BY count(*) DESC LIMIT {_MOST_REWARDS})"
        )

    def _series(self, query: str) -> dict[str, charts.Points]:
        """The query selects a name, `x` and an aggregate."""
        series = defaultdict(list)
        for name, x, y in self._database.execute(f"{query} GROUP BY 1, 2 ORDER BY 1, 2"):
            if x is not None:
                series[name].append((x, y))
        return dict(series)

    def _one(self, query: str) -> Any:
        return self._database.execute(query).fetchone()


def _length(row: Scored) -> int | None:
    if row.replies:
        return sum(len(str(reply.get("content"))) for reply in row.replies)
    return None if row.completion is None else len(row.completion)


def _components(row: Scored) -> str | None:
    parts = {visible_name(k): v for k, v in row.reward_components.items() if abs(v) <= 1e100}
    return json.dumps(parts) if parts else None


def _entry(row: Scored, task: str) -> Entry:
    failures_first = sorted(row.cases, key=lambda case: case.get("status") == "passed")
    cases = row.cases if len(row.cases) <= _MOST_CASES else failures_first[:_MOST_CASES]
    parts = ", ".join(f"{name} {value:.3g}" for name, value in row.reward_components.items())
    return {
        "task": task,
        "step": row.step,
        "score": row.score,
        "note": visible(f"{row.cheat}: {row.feedback}" if row.cheat else row.feedback, 2000),
        "parts": visible(parts, _LONGEST_NOTE),
        "text": None if row.completion is None else visible(row.completion, _LONGEST_TEXT),
        "cases": [
            [visible(str(case.get(key) or ""), _LONGEST_NOTE) for key in ("id", "status", "error")]
            for case in cases
        ],
    }
