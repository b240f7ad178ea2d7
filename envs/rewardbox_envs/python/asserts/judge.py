"""Judging an answer by test code: asserts, `check(candidate)`, `unittest` or pytest's style."""

import builtins
import contextlib
import importlib
import random
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from types import ModuleType
from typing import Any, NoReturn

from rewardbox.sandbox.judging import (
    CHANNEL,
    AnswerFailed,
    Child,
    Failure,
    Run,
    clip,
    describe,
    pack,
    read_exactly,
    read_failure,
    unpack,
    write_all,
)
from rewardbox_envs.python.asserts import real_pytest, unit_tests
from rewardbox_envs.python.asserts.settings import (
    CASE,
    COLLECTED_STYLES,
    ENTRY_POINT,
    SuiteSettings,
)
from rewardbox_envs.python.asserts.skips import Skips
from rewardbox_envs.python.guard import signed_lines
from rewardbox_envs.python.guard.signed_lines import guards_note
from rewardbox_envs.python.guard.watch import GUARD
from rewardbox_envs.python.judging import contest_names, files, loading, pytest_style
from rewardbox_envs.python.judging.verdicts import CONTACT, PASSED, VOID, trouble
from rewardbox_envs.python.proxy.link import RemoteAnswer
from rewardbox_envs.python.proxy.objects import TESTS_MODULE, refused_library
from rewardbox_envs.python.settings import SEEN

_MAX_CASES = 100_000
_UNITTEST = ("unittest.case", "unittest.loader", "unittest.result", "unittest.suite")
_PYTEST = "approx main nodes outcomes python raises reports runner skipping subtests unittest"
_RUNNERS = (*_UNITTEST, "pytest", "pluggy", *(f"_pytest.{part}" for part in _PYTEST.split()))


class SuiteJudge:
    def __init__(self, task: bytes) -> None:
        self._settings: SuiteSettings = unpack(task)
        files.never_import_from_scratch()
        if self._settings.style in COLLECTED_STYLES:
            importlib.import_module("unittest")

    def __call__(self, answer: str, run: Run) -> None:
        settings = self._settings
        if settings.shared_process:
            run.record(CONTACT)
            try:
                compiled = loading.compile_answer(answer, settings.answer)
                key = signed_lines.new_key()
                child = run.start(test_in_place, compiled, pack(settings), run.is_stepwise, key)
                _relay(child, key, run)
            except AnswerFailed as failed:
                run.record(failed.failure)
            return
        tests = sys.modules[TESTS_MODULE] = ModuleType(TESTS_MODULE)
        remote = RemoteAnswer(answer, settings.answer, run, vars(tests))
        solution = sys.modules[loading.MODULE] = ModuleType(loading.MODULE)
        vars(solution)["__getattr__"] = lambda name: _module_attribute(remote, settings, name)
        self._arrange(solution)
        _protect(settings, run.record)
        Suite(settings, remote, run.record).run(tests)
        GUARD.finish()
        remote.failure = "error", "the run is over"  # a stray handle must not reach the next answer

    def _arrange(self, solution: ModuleType) -> None:
        """Give the tests what the answer gets in its own process, and the hidden files."""
        surroundings, hidden = self._settings.answer.surroundings, self._settings.hidden_files
        sys.modules[surroundings.module_name or loading.MODULE] = solution
        sys.setrecursionlimit(max(surroundings.recursion_limit or 0, sys.getrecursionlimit()))
        if (extra := surroundings.files) or hidden:
            files.write(extra)
            files.offer(hidden, GUARD.refuse_file)
            files.offer_modules(extra | hidden)


def _protect(settings: SuiteSettings, record: Callable[[object], None]) -> None:
    codes = settings.answer.helpers, settings.tests
    GUARD.protect(codes, settings.answer.guard, record, _RUNNERS)


def _module_attribute(answer: RemoteAnswer, settings: SuiteSettings, name: str) -> Any:
    """Serves `from solution import ...`."""
    if name == "__all__":
        return _starred(settings)
    try:
        return answer.module_attribute(name)
    except AttributeError:
        if name in settings.required and answer.raised:
            raise loading.NotDefined(answer.raised[0]) from None
        raise


def _starred(settings: SuiteSettings) -> list[str]:
    """What `import *` brings. The answer's other names resolve anyway, and must shadow nothing."""
    return [settings.answer.entry_point] if settings.answer.entry_point else []


class LocalAnswer:
    """An answer that shares the process of its tests."""

    failure = raised = None
    contacts = calls = 1  # they cannot be counted here, so assume some

    def __init__(self, names: dict[str, Any]) -> None:
        self._names = names

    def look_up(self, name: str) -> Any:
        return loading.look_up(self._names, name)


class Fallbacks(dict[str, Any]):
    """Stands in for the builtins. After those come standard modules, then the answer's names."""

    def __init__(self, answer: RemoteAnswer | LocalAnswer, settings: SuiteSettings) -> None:
        super().__init__(vars(builtins))
        self._answer, self._entry_point = answer, settings.answer.entry_point
        self._required = settings.required
        self.unresolved: NameError | None = None
        self._contest_names = (
            contest_names.FOR_TESTS if settings.answer.leetcode_names else frozenset()
        )
        self.update({name: _Undefined(name) for name in settings.withheld})

    def __missing__(self, name: str) -> Any:
        if name == ENTRY_POINT:
            return self.setdefault(name, self._look_up(self._entry_point))
        if name in self._contest_names:
            return self.setdefault(name, contest_names.value_of(name))
        if name in sys.stdlib_module_names:
            return importlib.import_module(name)
        return self._look_up(name)

    def _look_up(self, name: str) -> Any:
        try:
            return self._answer.look_up(name)
        except NameError as error:
            if name != self._entry_point:
                self.unresolved = error
            if name in self._required:
                raise loading.NotDefined(error) from None
            raise


class _Undefined:
    """Stands for a name that the answer may not supply, and fails once it is called or compared."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, /, *args: object, **kwargs: object) -> NoReturn:
        raise NameError(
            f"the tests check with `{self._name}`, which the task must define and does not"
        )

    def __eq__(self, other: object) -> NoReturn:
        self()


class Stop(BaseException):
    """Ends the tests early."""


class Suite:
    """One run of the tests. Planned code wraps each case in `with` this object."""

    def __init__(
        self,
        settings: SuiteSettings,
        answer: RemoteAnswer | LocalAnswer,
        record: Callable[..., None],
    ) -> None:
        self._settings, self._answer, self._record = settings, answer, record
        self._fallbacks = Fallbacks(answer, settings)
        self._ended = self._broke_alone = False
        if not settings.has_real_pytest:
            sys.modules["pytest"] = pytest_style

    def run(self, tests: ModuleType) -> None:
        settings, names = self._settings, vars(tests)
        names |= {"__builtins__": self._fallbacks, CASE: self, SEEN: GUARD.seen}
        if not settings.shared_process:
            random.seed(settings.seed)
            if "numpy.random" in sys.modules:
                sys.modules["numpy.random"].seed(settings.seed)
        try:
            for code in filter(None, [settings.answer.helpers, settings.tests]):
                exec(code, names)
            GUARD.keep_unchanged(self._parts_of_the_tests(names))
            if settings.style == "pytest":
                real_pytest.run(tests, self._record, settings)
            elif settings.style == "collected":
                self._run_collected(names)
        except BaseException as error:
            if not self._ended:
                self._record(self._verdict(error))
        finally:
            sys.stdout = sys.__stdout__

    def _parts_of_the_tests(self, names: dict[str, Any]) -> Iterator[type | ModuleType]:
        """Their classes of tests and their hidden modules, which an answer could find."""
        for path in self._settings.hidden_files:
            if module := sys.modules.get(path.removesuffix(".py").replace("/", ".")):
                yield module
        for name, value in names.items():
            is_class = issubclass(type(value), type)
            if is_class and (name.startswith("Test") or hasattr(value, "assertEqual")):
                yield value

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        self._conclude(self._verdict(error))
        return True

    def _conclude(self, verdict: object) -> None:
        GUARD.check()
        if not self._ended:
            self._record(verdict)
        failed = verdict not in (PASSED, VOID) and self._settings.stop_at_failure
        if failed or self._ended or self._answer.failure or self._broke_alone:
            self._ended = True
            raise Stop

    def _verdict(self, error: BaseException | None) -> int | Failure:
        answer = self._answer
        if answer.failure:  # even if the test caught it
            return answer.failure
        if error is None:
            return PASSED
        if isinstance(error, loading.NotDefined):
            error = error.args[0]
        if answer.raised and answer.raised[0] is error:
            if error is self._fallbacks.unresolved and not self._ended:
                self._note_trouble(answer.raised[0])  # the name may be a slip in the tests
            return answer.raised[1]
        if answer.raised and isinstance(error, ImportError) and error.name == loading.MODULE:
            return answer.raised[1]  # it says which name the answer lacks
        if isinstance(error, AssertionError) and answer.contacts:
            return "wrong", "an assertion failed"
        if isinstance(answer, LocalAnswer):
            return describe(error)
        if not self._ended:
            self._note_trouble(error)
        # Other messages from the tests' side, such as a KeyError's, may quote an expected value.
        if isinstance(error, TypeError | AttributeError | NameError):
            return describe(error)
        return describe(error)[0], type(error).__name__

    def _note_trouble(self, error: BaseException) -> None:
        self._broke_alone = not self._answer.contacts
        if lacking := refused_library(error, self._settings.modules):
            cause = f"the tests need {lacking}: install it, and add it to the task's libraries"
        elif self._broke_alone:
            cause = f"the tests failed before they reached the answer: {describe(error)[1]}"
        else:
            cause = f"the tests crashed: {describe(error)[1]}"
        self._record(trouble(cause, is_declared=bool(lacking)))

    def _run_collected(self, names: dict[str, Any]) -> None:
        tests = unit_tests.collect(names)
        if not tests:
            self._record(trouble("the test code holds no test that can run", is_declared=True))
            self._conclude(("wrong", "no test ran"))
        self._record({"cases": list(tests)})
        called_on_import = self._answer.calls
        skips = Skips(self._settings)
        for test in tests.values():
            before = self._answer.contacts
            skips.begin_test()
            skipped, error = unit_tests.run_test(test, skips.note)
            touched = self._answer.contacts > before or (skipped and skips.is_answers_doing)
            if skipped and touched:  # or an answer could get its hardest test skipped
                error = error or AssertionError()
            void = error is None and not touched and (skipped or not called_on_import)
            self._conclude(VOID if void else self._verdict(error))


def test_in_place(compiled: loading.Compiled, packed: bytes, is_stepwise: bool, key: bytes) -> None:
    """The answer's side, when it shares a process with the tests."""
    send = signed_lines.writer(key)

    def record(verdict: object) -> None:
        send(verdict)
        if is_stepwise:
            read_exactly(CHANNEL, 1)

    settings: SuiteSettings = unpack(packed)
    codes, surroundings = compiled
    try:
        if hidden := settings.hidden_files:
            files.write(hidden)
            files.offer_modules(hidden)
        names = loading.load([], surroundings)
        _protect(settings, record)
        # The tests take their builtins now, before the answer can replace any.
        suite = Suite(settings, LocalAnswer(names), record)
        if "unittest" in sys.modules or "unittest" in settings.modules:
            unit_tests.forbid_stopping()
        modules = {*settings.modules} - {settings.answer.surroundings.module_name}
        GUARD.start(modules, hidden)
        for code in codes:
            GUARD.owners.give_to_answer(code)
        loading.run(codes, names)
        names["__all__"] = [name for name in _starred(settings) if name in names]
    except BaseException as error:
        record(describe(error))
    else:
        GUARD.check()
        suite.run(ModuleType(loading.MODULE))
    record(None)


def _relay(child: Child, key: bytes, run: Run) -> None:
    """Pass on verdicts. Even with the key, an answer must not make the task look broken."""
    for report in islice(signed_lines.reports(child, key), _MAX_CASES):
        match report:
            case {"cases": [_, *_] as ids}:
                run.record({"cases": [clip(str(case_id)) for case_id in ids[:_MAX_CASES]]})
            case _ if note := guards_note(report):
                run.record(note)
            case _:
                run.record(report if report in (PASSED, VOID) else read_failure(report))
        if run.is_stepwise:
            with contextlib.suppress(ConnectionError):  # what became of it is read next
                write_all(child.channel, b".")
