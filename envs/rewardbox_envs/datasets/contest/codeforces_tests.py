"""The generated tests of open-r1/codeforces, which come in a file for each contest."""

import functools
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rewardbox import InvalidTask
from rewardbox.authoring import require

logger = logging.getLogger("rewardbox.datasets")

_FOLDER = "CF_TESTS_FOLDER"  # open-r1's own name for it


def generated_cases(row: Mapping[str, Any]) -> list[dict[str, str]]:
    """Those of this row's problem, if the user has said where the files are."""
    promised = row.get("generated_tests")
    is_promised = isinstance(promised, int | float | str) and str(promised) not in ("", "0", "0.0")
    if not (folder := os.environ.get(_FOLDER)):
        if is_promised:
            _say_that_they_are_left_out()
        return []
    if not os.path.isdir(folder := os.path.expanduser(folder)):
        raise InvalidTask(f"${_FOLDER} is {folder}, which is not a folder")
    problem = str(row.get("id", ""))
    contest = problem.partition("/")[0]
    name = f"test_cases_{contest:0>4}.parquet"
    places = [Path(folder, name), Path(folder, "generated_tests", name)]
    path = next(filter(Path.is_file, places), None) if contest.isdecimal() else None
    cases = _read(path, problem) if path else []
    if is_promised and not cases:
        raise InvalidTask(f"${_FOLDER} has no generated tests for {problem!r:.40}: download {name}")
    return cases


def _read(path: Path, problem: str) -> list[dict[str, str]]:
    parquet = require("pyarrow.parquet", extra="parquet")
    try:
        wanted = [("problem_id", "=", problem)]
        table = parquet.read_table(path, columns=["input", "output"], filters=wanted)
    except (OSError, ValueError) as error:
        raise InvalidTask(f"{path} cannot be read: {error!s:.200}") from None
    return list(table.to_pylist())


@functools.cache
def _say_that_they_are_left_out() -> None:
    logger.warning(
        "These Codeforces problems have further tests in separate files. To use them, set %s to "
        "the folder of test_cases_NNNN.parquet.",
        _FOLDER,
    )
