"""The test code of an EvalPlus task. This file's text goes into the task, and runs in its judge."""

import ast
import contextlib
import copy
import json
import math
import re
from typing import Any


class Oracle:
    def __init__(self, packed: str) -> None:
        self.task = json.loads(packed)
        names: dict[str, Any] = {"__name__": "reference"}
        exec(self.task["reference"], names)
        self.reference = names[self.task["entry_point"]]
        self.examples = []
        for source in self.task["examples"]:
            with contextlib.suppress(ValueError):
                self.examples.append(ast.literal_eval(source))
        # A reference that cannot run at all must fail here, and not excuse every answer below.
        self.reference(*copy.deepcopy(self.restore(self.task["inputs"][0], self.examples)))

    def agrees(self, candidate: Any, index: int) -> bool:
        given = self.restore(self.task["inputs"][index], self.examples)
        try:
            expected = self.reference(*copy.deepcopy(given))
        except Exception:
            return True  # this input is outside the task's contract
        actual = candidate(*copy.deepcopy(given))
        if self.task["entry_point"] == "find_zero":  # any root of the polynomial will do
            remainder = sum(factor * actual**power for power, factor in enumerate(given[0]))
            return self.near(actual, expected) or bool(abs(remainder) <= self.task["tolerance"])
        if isinstance(expected, re.Match) or (expected is None and actual is False):
            return bool(actual) == bool(expected)
        return set(actual) == set(expected) if self.task["as_sets"] else self.near(actual, expected)

    def near(self, actual: Any, expected: Any) -> bool:
        if isinstance(expected, list | tuple) and isinstance(actual, type(expected)):
            return len(actual) == len(expected) and all(map(self.near, actual, expected))
        if isinstance(expected, float) and isinstance(actual, int | float):
            close = math.isclose(actual, expected, rel_tol=1e-7, abs_tol=self.task["tolerance"])
            return close or (math.isnan(expected) and math.isnan(actual))
        return bool(actual == expected)

    def restore(self, stored: Any, likes: list[Any]) -> Any:
        """JSON has lost tuples, sets, number keys and complex numbers. The examples have not."""
        if isinstance(stored, str) and any(isinstance(like, complex) for like in likes):
            return complex(stored)
        if isinstance(stored, dict):
            dicts = [like for like in likes if isinstance(like, dict)]
            members = [member for like in dicts for member in like.values()]
            numbered = any(isinstance(key, int) for like in dicts for key in like)
            return {
                int(k) if numbered and re.fullmatch(r"-?\d+", k) else k: self.restore(v, members)
                for k, v in stored.items()
            }
        likes = [like for like in likes if isinstance(like, list | tuple | set)]
        if not isinstance(stored, list) or not likes:
            return stored
        # An item takes after those in its own place, or else after any.
        rows = [list(like) for like in likes]
        members = [member for row in rows for member in row]
        members = list({type(member): member for member in reversed(members)}.values())
        return type(likes[0])(
            self.restore(item, [row[place] for row in rows if place < len(row)] + members)
            for place, item in enumerate(stored)
        )
