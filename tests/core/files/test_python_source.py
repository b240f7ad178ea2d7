import ast
import time
from concurrent.futures import ThreadPoolExecutor

from rewardbox.authoring import parse_python
from rewardbox_envs.shared import syntax


def test_threads_never_parse_at_the_same_time(monkeypatch):
    parse, inside, crowds = ast.parse, [], []

    def slowly(*arguments):
        inside.append(None)
        time.sleep(0.005)
        crowds.append(len(inside))
        inside.pop()
        return parse(*arguments)

    parsers = [parse_python, lambda source: syntax.parse(source, "it")] * 8
    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as threads:
        patch.setattr(ast, "parse", slowly)
        trees = list(threads.map(lambda parser: parser("x = 1"), parsers))
    assert all(trees) and crowds == [1] * 16
