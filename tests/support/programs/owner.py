"""Owners of a sandbox, for tests to start and kill: `owner.py BEHAVIOUR`."""

import multiprocessing
import os
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from rewardbox import RewardFunction, Scorer
from rewardbox_envs.code import AssertTask, StdioCase, StdioTask
from rewardbox_verl import compute_score

ADD = AssertTask(tests=["assert add(2, 3) == 5"], timeout=30)
RIGHT = "def add(a, b): return a + b"


def spin():
    """Keep an answer and a program running, beside a forked copy that holds our descriptors."""
    scorer = Scorer(workers=2)
    program = StdioTask(cases=[StdioCase(input="", output="")], timeout=30)
    assert scorer.run(ADD, RIGHT).passed
    if not (copy := os.fork()):
        time.sleep(30)
        os._exit(0)
    print(copy, flush=True)
    scorer.run_batch([ADD, program], ["def add(a, b):\n    while True: pass", "while 1: pass"])


def in_children(method):
    reward = RewardFunction(ADD)
    assert reward([RIGHT]) == [1.0]
    busy = threading.Thread(target=reward, args=[[f"{RIGHT} # {i}" for i in range(100)]])
    busy.start()
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map(reward, [[RIGHT], ["def add(a, b): return 0"]]) == [[1.0], [0.0]]
    busy.join()
    assert reward([RIGHT]) == [1.0]


def steady_load():
    """Score as one of verl's actors does, for as long as standard input stays open."""
    finished = threading.Event()
    threading.Thread(target=lambda: (sys.stdin.read(), finished.set())).start()
    answers = [f"{RIGHT} # {i}" for i in range(16)]
    with ThreadPoolExecutor(16) as threads:
        while not finished.is_set():
            replies = threads.map(
                lambda answer: compute_score("apps", answer, ADD.to_json()), answers
            )
            assert all(reply["passed"] for reply in replies)
            print("scoring", flush=True)


def log_from_many(folder):
    reward = RewardFunction(ADD, log_dir=folder)
    reward([""], step=200)

    def work(first):
        with ThreadPoolExecutor(8) as threads:
            list(
                threads.map(
                    lambda step: reward(["no " * 9999], step=step), range(first, first + 50)
                )
            )

    fork = multiprocessing.get_context("fork")
    ranks = [fork.Process(target=work, args=[first]) for first in range(0, 200, 50)]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()


def log_until_killed(folder):
    reward = RewardFunction(ADD, log_dir=folder)
    for step in range(10_000):
        reward(["no " * 9999], step=step)


def log_past_a_size_limit(folder):
    """A limit on file size cuts a write short and then fails it, as a full disk does."""
    reward, before = RewardFunction(ADD, log_dir=folder), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4000, before[1]))
    for step in range(3):
        assert reward(["no " * 1000], step=step) == [0]
    resource.setrlimit(resource.RLIMIT_FSIZE, before)
    reward(["no"], step=3)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
