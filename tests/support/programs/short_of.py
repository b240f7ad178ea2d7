"""Scores right answers on a machine that fails them: `short_of.py WHAT [LANGUAGE...]`.

It prints how many were unscored. It fails if any got a lower score, if any does not pass once the
trouble is over, or if an answer that causes such trouble itself is unscored.
"""

import contextlib
import ctypes
import os
import random
import resource
import signal
import sys
import tempfile
import threading
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from rewardbox import Scorer, load_environment
from rewardbox_envs.code import AssertTask, VerifierTask
from rewardbox_envs.languages import LanguageTestsTask, add_language
from support import children, descendants, stdio_task
from support.languages import COPIED, FUNCTIONS, doubler_source

WHAT, *LANGUAGES = sys.argv[1:]
DISK_BYTES = 48 << 20
COINS, WORKSPACE = load_environment("coin_change"), load_environment("file_organizer")
ONE = AssertTask(tests=["assert f() == 1"])
DOUBLE = stdio_task(("1", "2"), ("2", "4"))
IN_PYTHON = [
    (COINS, COINS.reference),
    (WORKSPACE, WORKSPACE.reference),
    (DOUBLE, "import time\ntime.sleep(0.03)\nprint(2 * int(input()))"),
    (VerifierTask(verifier="return load_solution().f()", cases=[1]), "def f(): return 1"),
    (ONE, "import decimal, numpy\ndef f(): return 1"),
    (ONE, "def f(): return open('x', 'wb', 0).write(b'1') * bool(open('y', 'wb').write(bytes(99999)))"),
    (ONE, "def f():\n    try: return len([open('y', 'wb', 0).write(bytes(9999))])\n    except OSError: return 0"),
    (ONE, "import tempfile\ndef f(): return len([tempfile.TemporaryFile() for _ in range(50)][:1])"),
    (ONE, "from concurrent.futures import *\ndef f(): return ThreadPoolExecutor().submit(int, 1).result()"),
]  # fmt: skip
# Each holds all that there is for a while, and then reports what the machine said.
HOG = "import threading, time\ndef f():\n    try:\n        for n in range(200): {}\n    finally:\n        time.sleep(0.3)"
FILLS_THE_DISK = HOG.format("open(str(n), 'wb').write(bytes(1 << 20))")
TAKES_THE_THREADS = HOG.format("threading.Thread(target=time.sleep, args=[9], daemon=True).start()")

add_language(COPIED)
statuses, tried = Counter(), []


def in_other_languages(number):
    """A program, a checker and a function that are new, and a program that is built already."""
    for language in LANGUAGES:
        task, source = DOUBLE.replace(language=language), doubler_source(language)
        comment = f"\n{'#' if language == COPIED.name else '//'} {number}"
        yield task, f"```{language}\n{source}\n```"
        yield task, f"```{language}\n{source}{comment}\n```"
        checker = {"checker_style": "testlib", "checker_language": language}
        yield DOUBLE.replace(checker=f"{source}{comment}.", **checker), "print(2 * int(input()))"
        if language in FUNCTIONS:
            starter, rest, tests = FUNCTIONS[language]
            task = LanguageTestsTask(language=language, starter=starter, tests=tests)
            yield task, f"```{language}\n{starter}{comment}\n{rest}\n```"


def results_of(pairs):
    with Scorer(workers=2) as scorer:
        return scorer.run_batch(*zip(*pairs, strict=True)).results


def score():
    pairs = [*IN_PYTHON, *in_other_languages(statuses.total())]
    for pair, result in zip(pairs, results_of(pairs), strict=True):
        assert result.score == 1 or (result.status == "unscored" and result.feedback), (
            pair,
            result,
        )
        statuses[result.status] += 1
        tried.extend([] if result.passed else [pair])


def score_those_again():
    for result in results_of([*IN_PYTHON, *tried[-4 * len(LANGUAGES) - len(IN_PYTHON) :]]):
        assert result.passed, result


def score_beside(hog):
    """Several at once, so that each could be excused by another, or could spoil a right answer."""
    hogs = [(ONE, f"{hog}  # {number}") for number in range(4)]
    results = results_of([hogs[0], *IN_PYTHON, *hogs[1:]])
    assert [result.score for result in results] == [0, *[1] * len(IN_PYTHON), 0, 0, 0], results


def disk():
    """It needs a mount namespace of its own."""
    folder, options = tempfile.gettempdir(), b"size=%d,nr_inodes=400" % DISK_BYTES
    assert not ctypes.CDLL(None).mount(b"tmpfs", folder.encode(), b"tmpfs", 0, options)
    score_beside(FILLS_THE_DISK)
    with contextlib.suppress(OSError):
        for number in range(400):
            Path(folder, f"empty{number}").touch()
    for path in Path(folder).glob("empty*"):
        path.unlink()
        if os.statvfs(folder).f_favail in (1, 4, 8):
            score()
    with open(f"{folder}/filler", "wb", 0) as filler:
        for spare in (1 << 20, 0, 4096, 65536):
            filler.truncate(0)
            os.posix_fallocate(filler.fileno(), 0, DISK_BYTES - spare)
            score()
        filler.truncate(0)
    score_those_again()


def descriptors():
    """The hard limit, which the sandbox cannot raise again."""
    in_use = len(os.listdir("/proc/self/fd"))
    for spare in (45, 24, 16, 12, 8, 5, 3, 1):
        resource.setrlimit(resource.RLIMIT_NOFILE, (in_use + spare,) * 2)
        score()


def processes():
    """The limit counts all of a user's threads, and does not bind root."""
    before = resource.getrlimit(resource.RLIMIT_NPROC)
    resource.setrlimit(resource.RLIMIT_NPROC, (threads_of_this_user() + 100, before[1]))
    score_beside(TAKES_THE_THREADS)
    for spare in (1, 2, 3, 5, 7, 20, 12, 9):
        resource.setrlimit(resource.RLIMIT_NPROC, (threads_of_this_user() + spare, before[1]))
        score()
    resource.setrlimit(resource.RLIMIT_NPROC, before)
    score_those_again()


def threads_of_this_user():
    count = 0
    for name in filter(str.isdecimal, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.stat(f"/proc/{name}").st_uid == os.getuid():
                count += len(os.listdir(f"/proc/{name}/task"))
    return count


def signals():
    """To this process's own descendants. A parent ends its run, so few go to those."""
    done, rng, sent = threading.Event(), random.Random(0), []

    def send():
        while not done.wait(0.02):
            parents = children(os.getpid())
            for pid in descendants(os.getpid()):
                if rng.random() < (0.002 if pid in parents else 0.3):
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, rng.choice([signal.SIGTERM, signal.SIGINT, signal.SIGHUP]))
                        sent.append(pid)

    (sender := threading.Thread(target=send, daemon=True)).start()
    for _ in range(3):
        score()
    done.set()
    sender.join()
    print(f"{len(sent):,} signals: ", end="")
    score_those_again()


score()
assert not tried, results_of(tried)
globals()[WHAT]()
statuses["passed"] -= len([*IN_PYTHON, *in_other_languages(0)])
print(f"{statuses['passed']} passed, {statuses['unscored']} unscored, and none scored lower")
assert statuses["passed"] and (statuses["unscored"] or WHAT == "signals")
