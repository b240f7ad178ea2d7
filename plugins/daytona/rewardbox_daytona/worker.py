"""What a sandbox runs for each chunk, which it reads from a file. It prints the verdicts."""

import asyncio
import json
import sys
from pathlib import Path
from typing import Any

from rewardbox import IsolationUnavailable, Scorer
from rewardbox.plugin import Chunk, Receiver

UNCONFINABLE = 3  # as an exit status


def main(path: str, isolation: Any) -> None:
    chunk = Chunk.model_validate(json.loads(Path(path).read_bytes()))
    Path(path).unlink()
    try:
        receiver = Receiver(Scorer(mode="local", isolation=isolation))
        print(json.dumps(dict(asyncio.run(receiver.judge(chunk)))))
    except IsolationUnavailable as error:
        print(error, file=sys.stderr)
        sys.exit(UNCONFINABLE)


if __name__ == "__main__":
    main(*sys.argv[1:])
