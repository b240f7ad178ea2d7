"""math-verify as its README uses it, in a pool of processes."""

import json
import multiprocessing
import sys
import time
from pathlib import Path

from math_verify import parse, parser, verify


def is_right(sample: list[str]) -> bool:
    label, reply = sample
    return verify(parse(f"${label}$"), parse(reply))


if __name__ == "__main__":
    work = json.loads(Path(sys.argv[1]).read_text())
    for sample in work["warm_up"]:
        is_right(sample)
    parser.parse_latex_cached.cache_clear()
    with multiprocessing.get_context("fork").Pool(work["workers"]) as pool:
        started = time.perf_counter()
        verdicts = pool.map(is_right, work["answers"], chunksize=8)
        seconds = time.perf_counter() - started
    Path(sys.argv[2]).write_text(json.dumps([seconds, verdicts]))
