"""Scores right answers on a machine that is short of something: `short_of.py WHAT`.

It prints how many were unscored, and fails if any got a lower score.
"""

import contextlib
import ctypes
import os
import resource
import sys
import tempfile
from collections import Counter
from pathlib import Path

from rewardbox import Scorer, load_environment
from rewardbox_envs.code import AssertTask, StdioCase, StdioTask, VerifierTask

COINS, WORKSPACE = load_environment("coin_change"), load_environment("file_organizer")
ONE = AssertTask(tests=["assert f() == 1"])
PAIRS = [
    (COINS, COINS.reference),
    (WORKSPACE, WORKSPACE.reference),
    (StdioTask(cases=[StdioCase(input="2", output="2")] * 2), "print(input())"),
    (VerifierTask(verifier="return load_solution().f()", cases=[1]), "def f(): return 1"),
    (ONE, "import decimal, numpy\ndef f(): return 1"),
    (ONE, "def f(): return open('x', 'wb', 0).write(b'1') * bool(open('y', 'wb').write(bytes(99999)))"),
    (ONE, "import tempfile\ndef f(): return len([tempfile.TemporaryFile() for _ in range(50)][:1])"),
    (ONE, "from concurrent.futures import *\ndef f(): return ThreadPoolExecutor().submit(int, 1).result()"),
]  # fmt: skip

statuses = Counter()


def score():
    with Scorer(workers=2) as scorer:
        results = scorer.run_batch(*zip(*PAIRS, strict=True)).results
    for result in results:
        assert result.score == 1 or (result.status == "unscored" and result.feedback), result
    statuses.update(result.status for result in results)
    return all(result.passed for result in results)


def disk():
    """It needs a mount namespace of its own."""
    folder = tempfile.gettempdir()
    assert not ctypes.CDLL(None).mount(
        b"tmpfs", folder.encode(), b"tmpfs", 0, b"size=4m,nr_inodes=400"
    )
    with open(f"{folder}/filler", "wb", 0) as filler:
        for spare in (0, 4096, 65536):
            filler.truncate(0)
            os.posix_fallocate(filler.fileno(), 0, (4 << 20) - spare)
            score()
        filler.truncate(0)
    with contextlib.suppress(OSError):
        for number in range(400):
            Path(folder, f"empty{number}").touch()
    for path in Path(folder).glob("empty*"):
        path.unlink()
        if (spare := os.statvfs(folder).f_favail) in (1, 4, 8):
            score()
    assert spare > 300 and score()


def descriptors():
    """The hard limit, which the sandbox cannot raise again."""
    in_use = len(os.listdir("/proc/self/fd"))
    for spare in (45, 24, 16, 12, 8, 5, 3, 1):
        resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + spare,) * 2)
        score()


def processes():
    """The limit counts all of a user's threads, and does not bind root."""
    before = resource.getrlimit(resource.RLIMIT_NPROC)
    for spare in (1, 2, 3, 5, 7, 9, 12):
        resource.setrlimit(resource.RLIMIT_NPROC, (threads_of_this_user() + spare, before[1]))
        score()
    resource.setrlimit(resource.RLIMIT_NPROC, before)
    assert score()


def threads_of_this_user():
    count = 0
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.stat(f"/proc/{name}").st_uid == os.getuid():
                count += len(os.listdir(f"/proc/{name}/task"))
    return count


assert score()
statuses.clear()
globals()[sys.argv[1]]()
print(f"{statuses['passed']} passed, {statuses['unscored']} unscored, and none scored lower")
assert statuses["passed"] and statuses["unscored"]
