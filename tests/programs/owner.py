"""Owners of a sandbox, for tests to start and kill: `owner.py BEHAVIOUR`."""

import multiprocessing
import os
import sys
import threading
import time

from rewardbox import RewardFunction, Scorer
from rewardbox_envs.code import AssertTask, StdioCase, StdioTask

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
    """Score for as long as standard input stays open."""
    scorer, finished = Scorer(), threading.Event()
    threading.Thread(target=lambda: (sys.stdin.read(), finished.set())).start()
    answers = [f"{RIGHT} # {i}" for i in range(16)]
    assert scorer.run_batch(ADD, answers).passed == 16
    print("scoring", flush=True)
    while not finished.is_set():
        assert scorer.run_batch(ADD, answers).passed == 16


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
