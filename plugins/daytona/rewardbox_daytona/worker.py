"""What a sandbox runs for each chunk: it reads work from a file, and prints the verdicts."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from rewardbox import IsolationUnavailable, Scorer
from rewardbox.plugin import Receiver, Work, write_result

UNCONFINABLE = 3  # as an exit status


def main(path: str, isolation: Any) -> None:
    work = Work.model_validate(json.loads(Path(path).read_bytes()))
    Path(path).unlink()
    try:
        results = asyncio.run(Receiver(Scorer(mode="local", isolation=isolation)).judge(work))
        assert isinstance(results, list), "a chunk brings all of its tasks"
        print(json.dumps({"results": [write_result(result) for result in results]}))
    except IsolationUnavailable as error:
        print(error, file=sys.stderr)
        sys.exit(UNCONFINABLE)


if __name__ == "__main__":
    main(*sys.argv[1:])
