"""Emptying the tests' files when the answer starts a process, in which no audit hook could see."""

from __future__ import annotations

import glob
import os
import threading

from .watch import Watch


class Hiding:
    """The files stay empty until something other than the answer needs them.

    Attributes:
        busy_thread: The thread that is emptying or filling them, whose doings are not the answer's.
    """

    def __init__(self, watch: Watch) -> None:
        self._watch, self._tree, self._pid = watch, os.getcwd(), os.getpid()
        self._contents: dict[str, bytes] = {}
        self._lock = threading.RLock()
        self.busy_thread: int | None = None

    def on_process(self) -> None:
        """A test in which the real change starts a process may need them in the answer's too."""
        watch = self._watch
        if not watch.is_suspect(actor := watch.actor()):
            return self.restore()
        tests = [f for f in watch.test_frames() if watch.is_test(watch.origin(f.f_code))]
        when = f"in {tests[-1].f_code.co_name}" if tests else "outside any test"
        if watch.objects("process", when, actor):
            self._write(is_empty=True)

    def restore(self) -> None:
        if self._contents:
            self._write(is_empty=False)

    def _write(self, *, is_empty: bool) -> None:
        if os.getpid() != self._pid:  # a fork cannot tell what the runner has done since
            return
        with self._lock:
            self.busy_thread = threading.get_ident()
            try:
                for path in self._paths() if is_empty else ():
                    if path not in self._contents and os.path.isfile(path):
                        with open(path, "r+b") as file:
                            self._contents[path] = file.read()
                            file.truncate(0)
                while self._contents and not is_empty:
                    path, content = self._contents.popitem()
                    with open(path, "wb") as file:
                        file.write(content)
            finally:
                self.busy_thread = None

    def _paths(self) -> list[str]:
        """The test modules, their bytecode, and the data files that only the tests read."""
        entries = (entry.partition(" ") for entry in self._watch.baseline)
        data = [path for check, _, path in entries if check == "expected"]
        paths = [os.path.join(self._tree, path) for path in [*self._watch.modules, *data]]
        for folder, name in [os.path.split(path) for path in paths if path.endswith(".py")]:
            paths += glob.glob(glob.escape(f"{folder}/__pycache__/{name[:-3]}.") + "*")
        return paths
