"""Where the official judges of datasets differ from our defaults, as fields of a task."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Judge(NamedTuple):
    """Its fields for any task, and those that are only for functions or only for programs."""

    shared: Mapping[str, Any]
    function: Mapping[str, Any] = {}
    stdio: Mapping[str, Any] = {}

    def applied_to(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """A row's own fields, such as its time limit, win over the judge's."""
        by_kind = {"function": self.function, "stdio": self.stdio}
        return {**self.shared, **by_kind.get(fields["kind"], {}), **fields}


LEETCODE = Judge({"leetcode_names": True, "recursion_limit": 50_000})
LIVECODEBENCH = Judge({**LEETCODE.shared, "timeout": 6}, stdio={"numbers_by_value": True})
APPS = Judge(
    {"leetcode_names": True, "recursion_limit": 600_000, "timeout": 4},
    function={"integer_keys": True},
    stdio={"numbers_by_value": True},
)
CODE_CONTESTS = Judge(
    {},
    stdio={
        "numbers_by_value": True,
        "ignore_case": True,
        "ignore_line_breaks": True,
        "tolerance": 1e-5,
    },
)
# It runs a whole file of tests under one limit.
KODCODE = Judge({"timeout": 30, "run_timeout": 30})
CLASSEVAL = Judge({"timeout": 5})
EVALPLUS = Judge({"timeout": 4, "memory_mb": 4096, "scoring": "all"})
