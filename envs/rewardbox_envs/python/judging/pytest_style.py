"""Enough of pytest to run the test files of datasets quickly, and apart from the answer.

It has `raises`, `approx`, `fail`, `skip`, `mark.parametrize`, `mark.skip`, fixtures that the file
defines, and `capsys` and `tmp_path`. This module is what such tests get from `import pytest`.
It is not to grow: tests that need more share the answer's process, and get pytest itself.
"""

import contextlib
import functools
import importlib
import io
import itertools
import math
import re
from collections.abc import Callable, Iterator
from types import CoroutineType, FunctionType, GeneratorType, SimpleNamespace
from typing import Any

BUILT_IN_FIXTURES = ("capsys", "tmp_path")
SUPPORTED = {"approx", "fail", "fixture", "main", "mark", "param", "raises", "skip"}
# Keywords and attributes within those that are not.
UNSUPPORTED = {"err", "indirect", "marks", "params", "usefixtures"}

Test = Callable[..., Any]


def raises(expected: Any, function: Any = None, /, *args: Any, **kwargs: Any) -> Any:
    if function is None:
        return _raising(expected, **kwargs)
    with _raising(expected) as caught:
        function(*args, **kwargs)
    return caught


@contextlib.contextmanager
def _raising(expected: Any, match: str | None = None) -> Iterator[SimpleNamespace]:
    def check_message(pattern: str) -> bool:
        assert re.search(pattern, str(caught.value))
        return True

    caught = SimpleNamespace(match=check_message)
    try:
        yield caught
    except expected as error:
        caught.value, caught.type, caught.typename = error, type(error), type(error).__name__
        check_message(match or "")
    else:
        raise AssertionError


class approx:
    def __init__(
        self,
        expected: Any,
        rel: float | None = None,
        abs: float | None = None,
        nan_ok: bool = False,
    ) -> None:
        self._nan_ok = nan_ok
        self._expected = expected.tolist() if hasattr(expected, "dtype") else expected
        self._rel = rel if rel is not None else 1e-6 if abs is None else 0
        self._abs = 1e-12 if abs is None else abs

    __array_ufunc__ = None  # so that an array leaves the comparison to us

    def __eq__(self, actual: Any) -> bool:
        return self._near(actual, self._expected)

    def _near(self, actual: Any, wanted: Any) -> bool:
        if isinstance(wanted, dict):
            return set(actual) == set(wanted) and all(
                self._near(actual[k], wanted[k]) for k in wanted
            )
        if isinstance(wanted, list | tuple):
            return len(actual) == len(wanted) and all(map(self._near, actual, wanted))
        if (
            not isinstance(wanted, int | float | complex)
            or actual is None
            or isinstance(actual, str)
        ):
            return bool(actual == wanted)
        if wanted != wanted:
            return self._nan_ok and actual != actual
        allowed = max(self._rel * abs(wanted), self._abs) if math.isfinite(abs(wanted)) else 0
        return bool(actual == wanted or abs(actual - wanted) <= allowed)


def fail(reason: str = "") -> None:
    raise AssertionError(reason)


def skip(reason: str = "") -> None:
    raise importlib.import_module("unittest").SkipTest(reason)


class param:
    def __init__(self, *values: Any, **_: Any) -> None:
        self.values = values


def fixture(function: Test | None = None, *, autouse: bool = False, **_: Any) -> Any:
    if function is None:
        return functools.partial(fixture, autouse=autouse)
    vars(function)["is_automatic_fixture"] = autouse
    return function


class _Marks:
    def parametrize(self, names: Any, rows: Any, **_: Any) -> Callable[[Test], Test]:
        # Rows are bare values only for one name that is given as text.
        is_bare = isinstance(names, str) and "," not in names
        names = re.findall(r"\w+", names) if isinstance(names, str) else list(names)
        rows = [row.values if type(row) is param else [row] if is_bare else row for row in rows]
        given = [dict(zip(names, row, strict=True)) for row in rows]

        def add(test: Test) -> Test:
            vars(test).setdefault("parameters", []).append(given)
            return test

        return add

    def skipif(self, condition: object, **_: Any) -> Callable[[Test], Test | None]:
        return lambda test: None if condition else test

    def __getattr__(self, name: str) -> Any:
        keep = self.skipif(name in ("skip", "xfail"))
        return lambda *args, **_: keep(args[0]) if args and callable(args[0]) else keep


mark = _Marks()


def collect(names: dict[str, Any]) -> Iterator[tuple[str, Callable[[], None]]]:
    """Each `test...` function, and each such method of a `Test...` class, for each parameter."""
    for name, value in list(names.items()):
        is_class = (
            type(value) is type and name.startswith("Test") and not hasattr(value, "assertEqual")
        )
        members = (
            {f"{name}.{n}": (getattr(value, n), value) for n in dir(value)} if is_class else {}
        )
        for test_id, (test, owner) in (members or {name: (value, None)}).items():
            is_test = type(test) is FunctionType and test_id.rpartition(".")[2].startswith("test")
            if is_test and "is_automatic_fixture" not in vars(test):
                choices = vars(test).get("parameters", [])
                for number, rows in enumerate(itertools.product(*choices)):
                    given = {key: item for row in rows for key, item in row.items()}
                    label = f"{test_id}[{number}]" if choices else test_id
                    run = functools.partial(_run, test, owner, given, names)
                    vars(run)["__name__"] = label  # which unittest reads, from Python 3.12 on
                    yield label, run


def _run(
    test: FunctionType, owner: type | None, given: dict[str, Any], names: dict[str, Any]
) -> None:
    values = {**given, "self": owner and owner()}
    scope = names | (dict(vars(owner)) if owner else {})
    with contextlib.ExitStack() as stack:

        def call(function: Any) -> Any:
            code = getattr(function, "__wrapped__", function).__code__
            needed = code.co_varnames[: code.co_argcount - len(function.__defaults__ or ())]
            # `mock.patch` supplies the others.
            offered = (n for n in needed if n in values or n in scope or n in BUILT_IN_FIXTURES)
            return function(*map(provide, offered))

        def provide(name: str) -> Any:
            if name not in values:
                made = _built_in(name, stack) if name in BUILT_IN_FIXTURES else call(scope[name])
                if type(made) is GeneratorType:
                    stack.callback(next, made, None)
                values[name] = next(made) if type(made) is GeneratorType else made
            return values[name]

        values["method"] = test
        if "teardown_method" in scope:
            stack.callback(call, scope["teardown_method"])
        for name, member in scope.items():
            is_function = type(member) is FunctionType
            if is_function and (name == "setup_method" or vars(member).get("is_automatic_fixture")):
                provide(name)
        if type(outcome := call(test)) is CoroutineType:
            importlib.import_module("asyncio").run(outcome)


def _built_in(name: str, stack: contextlib.ExitStack) -> Any:
    if name == "tmp_path":
        return importlib.import_module("pathlib").Path(
            importlib.import_module("tempfile").mkdtemp()
        )
    printed = stack.enter_context(contextlib.redirect_stdout(io.StringIO()))

    def readouterr() -> Any:
        out = printed.getvalue()
        printed.seek(0)
        printed.truncate()
        return importlib.import_module("collections").namedtuple("Captured", "out err")(out, "")

    return SimpleNamespace(readouterr=readouterr)
