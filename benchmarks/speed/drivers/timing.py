"""What every driver does: read its work, warm up, time the rest and report."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

WORK: dict[str, Any] = json.loads(Path(sys.argv[1]).read_text())


def report(score: Callable[[list[Any]], list[bool]]) -> None:
    score(WORK["answers"][: WORK["workers"]])
    started = time.perf_counter()
    verdicts = score(WORK["answers"])
    Path(sys.argv[2]).write_text(json.dumps([time.perf_counter() - started, verdicts]))
