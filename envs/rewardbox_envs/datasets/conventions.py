"""Where the official judges of datasets differ from our defaults, as fields of a task."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Conventions(NamedTuple):
    """The fields that an official judge sets: for any task, for functions, and for programs."""

    shared: Mapping[str, Any]
    function: Mapping[str, Any] = {}
    stdio: Mapping[str, Any] = {}

    def applied_to(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A task's fields with these added. Its own, such as a row's time limit, win."""
        by_kind = {"function": self.function, "stdio": self.stdio}
        return {**self.shared, **by_kind.get(fields["kind"], {}), **fields}


NONE = Conventions({})
LEETCODE = Conventions({"leetcode_names": True, "recursion_limit": 50_000})
LIVECODEBENCH = Conventions({**LEETCODE.shared, "timeout": 6}, stdio={"numbers_by_value": True})
APPS = Conventions(
    {"leetcode_names": True, "recursion_limit": 600_000, "timeout": 4},
    function={"integer_keys": True},
    stdio={"numbers_by_value": True},
)
CODE_CONTESTS = Conventions(
    {},
    stdio={
        "numbers_by_value": True,
        "ignore_case": True,
        "ignore_line_breaks": True,
        "tolerance": 1e-5,
    },
)
# KodCode and Exercism run a whole file of tests under one limit.
KODCODE = Conventions({"timeout": 30, "run_timeout": 30})
EXERCISM = Conventions({"timeout": 20, "run_timeout": 20})
# BigCodeBench allows a suite this long, and its first task's reference needs 25 s.
BIGCODEBENCH = Conventions({"timeout": 240, "run_timeout": 240, "memory_mb": 4096})
CLASSEVAL = Conventions({"timeout": 5})
EVALPLUS = Conventions({"timeout": 4, "memory_mb": 4096, "scoring": "all"})
