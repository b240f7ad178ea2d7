"""Whose code is acting, and whether the project does the same with the real change."""

from __future__ import annotations

import linecache
import os
import re
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from types import CodeType, FrameType, SimpleNamespace

_OURS = os.path.join(os.path.dirname(__file__), "")
_LIBRARIES = os.path.join(sys.prefix, ""), os.path.join(os.path.dirname(os.__file__), "")
_THREAD = "another thread"


class Watch:
    """Code is the tests', the project's or a library's, by its file.

    The files that the answer changed are suspect. In a survey, all of the project's are.
    """

    def __init__(self, settings: SimpleNamespace, send: Callable[..., None]) -> None:
        self.is_survey = settings.baseline is None
        self.baseline = set(settings.baseline or ())
        self.modules = set(settings.modules)
        self.lines = {path: linecache.getlines(os.path.abspath(path)) for path in self.modules}
        linecache.clearcache()
        self._changed, self._send = {*settings.changed, _THREAD}, send
        self._runners_thread = get_ident()
        self._trees = [os.path.join(os.path.realpath(tree), "") for tree in (".", settings.tree)]
        self._of_the_tests = re.compile(settings.test_paths)
        self._paths: dict[str, str] = {}
        self._made: dict[int, tuple[CodeType, str]] = {}
        self._noted: set[tuple[str, str, str]] = set()

    def path(self, file: str) -> str:
        """A file's path within the tree, or nothing."""
        if file not in self._paths:
            is_elsewhere = file.startswith(("<", *_LIBRARIES))
            self._paths[file] = "" if is_elsewhere else self.resolve(file)
        return self._paths[file]

    def resolve(self, file: str) -> str:
        real = os.path.realpath(file)
        return next((real[len(tree) :] for tree in self._trees if real.startswith(tree)), "")

    def origin(self, code: CodeType) -> str:
        return self._made[id(code)][1] if id(code) in self._made else self.path(code.co_filename)

    def adopt(self, code: CodeType, path: str) -> None:
        """Code that a file has made from text is that file's, whatever name it was given."""
        self._made[id(code)] = code, path
        for inner in code.co_consts:
            if isinstance(inner, CodeType):
                self.adopt(inner, path)

    def is_test(self, path: str) -> bool:
        return path in self.modules or bool(self._of_the_tests.fullmatch(path))

    def is_suspect(self, path: str) -> bool:
        return path in self._changed or (self.is_survey and bool(path) and not self.is_test(path))

    def actor(self) -> str:
        """The nearest file on the stack that is suspect or a test, if there is one.

        A further thread with none is suspect itself, since an answer can hand it a library's work.
        """
        nobody = "" if get_ident() == self._runners_thread else _THREAD
        paths = (self.origin(frame.f_code) for frame in stack())
        return next((p for p in paths if p and (self.is_suspect(p) or self.is_test(p))), nobody)

    def test_frames(self) -> list[FrameType]:
        """The frame of the test that is running, and those of its callers."""
        frames = list(stack())
        tests = (n for n, frame in enumerate(frames) if self.is_test(self.origin(frame.f_code)))
        return frames[next(tests, len(frames)) :]

    def objects(self, check: str, subject: str, source: str = "") -> bool:
        """Tell the judge of something, unless it is in the baseline. A survey objects to nothing.

        Args:
            check: A key of `findings.CHECKS`.
            subject: What it was done to.
            source: The file whose code did it, if that is known.
        """
        if check in self.baseline or f"{check} {subject}" in self.baseline:
            return False
        if (check, subject, source) not in self._noted:
            self._noted.add((check, subject, source))
            self._send("found", check, subject, source)
        return not self.is_survey


def stack() -> Iterator[FrameType]:
    """The callers' frames, from the first that is not the runner's own."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_OURS):
        frame = frame.f_back
    while frame:
        yield frame
        frame = frame.f_back
