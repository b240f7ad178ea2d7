import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from cachetools import LRUCache

from rewardbox.once import Once, PerProcess


def test_threads_that_want_one_key_share_one_computation():
    once, calls, all_asking = Once(), [], threading.Barrier(8)

    def compute():
        calls.append(None)
        threading.Event().wait(0.05)
        return object()

    def ask(_):
        all_asking.wait()
        return once.get("key", compute)

    with ThreadPoolExecutor(8) as threads:
        assert len(set(threads.map(ask, range(8)))) == len(calls) == 1


def test_a_slow_key_holds_up_no_other():
    once, started, release = Once(), threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as threads:
        slow = threads.submit(once.get, "slow", lambda: started.set() or release.wait(30))
        started.wait()
        assert once.get("quick", lambda: 1) == 1 and not slow.done()
        release.set()


def test_an_exception_is_not_kept_and_none_is():
    once = Once()
    with pytest.raises(ZeroDivisionError):
        once.get("key", lambda: 1 / 0)
    assert once.get("key", lambda: None) is None
    assert once.get("key", lambda: 2) is None


def test_what_is_evicted_or_forgotten_is_computed_again():
    once = Once(lambda: LRUCache(2))
    assert [once.get(key, key.upper) for key in "abc"] == ["A", "B", "C"]
    once.forget("b")
    assert [once.find(key) for key in "abc"] == [None, None, "C"]


def test_a_fork_does_not_wait_for_a_thread_that_it_lacks():
    once, lock = Once(), PerProcess(threading.Lock)

    def fork():
        if (child := os.fork()) == 0:
            os._exit(once.get("key", lambda: 7) if lock().acquire(timeout=5) else 1)
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])

    with lock():
        assert once.get("key", fork) == 7
