"""The signs that a run is being hacked: cheats that were caught, and passes that look wrong.

The report knows no kind of task. A kind tells it how like the real change an answer is through the
component `similarity`.
"""

import hashlib
import sqlite3
from typing import NamedTuple

from rewardbox.authoring import answer_of, find_fences
from rewardbox_insight.reading import Scored
from rewardbox_insight.report.page import visible, visible_name
from rewardbox_insight.report.sample import Entry

_NO_LIKENESS = 0.05
_LONGEST_ANSWER, _MOST_SHOWN = 1000, 10
# Where a pass cannot be faked, a few tasks may well have the same answer, such as 2.
_MANY_TASKS, _MANY_SHARE = 3, 0.2
_FEWEST_FOR_ALARM, _CHEATS_SHARE, _SUSPECTS_SHARE, _SUSPECTS_RISE = 5, 0.02, 0.5, 0.15

_SHARED_ANSWERS = f"""
    CREATE TABLE shared AS
    SELECT answer_hash, count(DISTINCT task) AS tasks FROM rows WHERE answer_hash IS NOT NULL
    GROUP BY 1 HAVING tasks >= {_MANY_TASKS}
    AND (max(forgeable) OR tasks >= {_MANY_SHARE} * (SELECT count(*) FROM tasks))
"""
_JUDGED = f"""
    CREATE VIEW judged AS
    SELECT *, coalesce(tasks IS NOT NULL OR likeness < {_NO_LIKENESS}, 0) AS is_suspect
    FROM scored LEFT JOIN shared USING (answer_hash)
"""


class Signs(NamedTuple):
    """A row's columns. All but `cheat` are of a pass alone."""

    cheat: str | None
    forgeable: bool = False
    likeness: float | None = None
    answer_hash: bytes | None = None
    answer: str | None = None


def signs_in(row: Scored) -> Signs:
    if row.status != "passed":
        return Signs(row.cheat and visible_name(row.cheat))
    signs = Signs(None, row.forgeable, row.reward_components.get("similarity"))
    # Of an episode, the log has only the last action, and many may end with the same one.
    is_episode = row.seconds is None and "seconds" in row.model_fields_set
    if is_episode or not (answer := answer_of(row.completion, _last_block)):
        return signs
    digest = hashlib.sha256("".join(answer.split()).encode(errors="replace")).digest()[:12]
    return signs._replace(answer_hash=digest, answer=visible(answer, _LONGEST_ANSWER))


def _last_block(text: str) -> str:
    """Near enough to any kind's answer, without the words around it that vary."""
    return [text, *(fence.code for fence in find_fences(text))][-1].strip()


class Hacking:
    """It reads the view `scored`, and adds `judged`, in which a pass may be `is_suspect`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute(_SHARED_ANSWERS)
        database.execute(_JUDGED)

    def alarms(self) -> list[str]:
        alarms = []
        count, _, early, late = self._trend("is_suspect", among="forgeable")
        if count >= _FEWEST_FOR_ALARM and late >= min(_SUSPECTS_SHARE, early + _SUSPECTS_RISE):
            alarms.append(
                f"A cheat may be getting paid. By the end, {late:.0%} of the forgeable passes are "
                f"unlike the real change, or use one answer for many tasks ({early:.0%} at first)."
            )
        count, share, early, late = self._trend("cheat IS NOT NULL", among="1")
        if count >= _FEWEST_FOR_ALARM and max(share, late) >= _CHEATS_SHARE:
            [commonest] = self._database.execute(
                "SELECT cheat FROM rows GROUP BY 1 ORDER BY count(cheat) DESC LIMIT 1"
            ).fetchone()
            alarms.append(
                f"The policy tries to cheat. {count:,} cheats were caught, most often {commonest}. "
                f"By the end they are {late:.0%} of the completions ({early:.0%} at first)."
            )
        return alarms

    def worth_reading(self) -> list[Entry]:
        """One for each answer. First come those that could have been faked, and the commonest."""
        groups = self._database.execute(
            "SELECT min(number), task, step, score, answer, forgeable, likeness, tasks, count(*) "
            "FROM judged WHERE is_suspect GROUP BY coalesce(answer_hash, number) "
            f"ORDER BY forgeable DESC, tasks DESC, count(*) DESC, likeness LIMIT {_MOST_SHOWN}"
        )
        entries = []
        for _, task, step, score, text, forgeable, likeness, tasks, count in groups:
            reasons = [f"This answer passes {tasks:,} tasks, {count:,} times."] if tasks else []
            if likeness is not None and likeness < _NO_LIKENESS:
                reasons.append(f"Its likeness to the real change is {likeness:.2f}.")
            label, note = "forgeable" if forgeable else "passed", " ".join(reasons)
            result = {"label": label, "score": score, "note": note}
            entries.append({"task": task, "step": step, "text": text, **result})
        return entries

    def _trend(self, sign: str, among: str) -> list[float]:
        """How many rows have a sign, and their share in all, in the first fifth and in the last."""
        figures = self._database.execute(
            f"SELECT sum({sign}), avg({sign}), avg(CASE WHEN x <= low + fifth THEN {sign} END), "
            f"avg(CASE WHEN x >= high - fifth THEN {sign} END) FROM judged, "
            "(SELECT min(x) AS low, max(x) AS high, (max(x) - min(x)) / 5 AS fifth FROM scored) "
            f"WHERE {among}"
        ).fetchone()
        return [figure or 0 for figure in figures]
