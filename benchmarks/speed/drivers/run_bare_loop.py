"""The least that a confined grader can do: fork, confine, and run the cases in that one process.

It has no judge, no clock and no results but an exit status, so an answer could forge its verdict.
"""

import gc
import importlib
import marshal
import os
import resource
import sys
import types

from timing import WORK, report

# As in a warm parent: the real packages would bring pydantic, and make each fork slower.
for name in ("rewardbox", "rewardbox.sandbox"):
    sys.modules[name] = types.ModuleType(name)
    sys.modules[name].__path__ = [os.path.join(WORK["core"], *name.split("."))]
linux = importlib.import_module("rewardbox.sandbox.inside.linux")
confinement = importlib.import_module("rewardbox.sandbox.inside.confine.confinement")


def passes(answer: str) -> bool:
    names: dict = {}
    exec(answer, names)
    return all(names["coin_change"](*case["args"]) == case["expected"] for case in WORK["cases"])


def loop(answers: list[str]) -> list[bool]:
    parent, verdicts = os.getpid(), []
    for answer in answers:
        if not (child := linux.fork()):
            layers.enter()
            layers.seal(parent)
            confinement.limit(resource.RLIMIT_AS, 1 << 30)
            os._exit(not passes(answer))
        verdicts.append(os.waitpid(child, 0)[1] == 0)
    return verdicts


def score(answers: list[str]) -> list[bool]:
    pipes = []
    for worker in range(WORK["workers"]):
        reading, writing = os.pipe()
        if not os.fork():
            os.write(writing, marshal.dumps(loop(answers[worker :: WORK["workers"]])))
            os._exit(0)
        os.close(writing)
        pipes.append(reading)
    return [verdict for pipe in pipes for verdict in marshal.loads(os.read(pipe, 1 << 16))]


layers = confinement.Confinement("auto", os.getcwd(), confinement.Profile())
compile("pass", "<warm-up>", "exec")
gc.freeze()
report(score)
