"""Calls between test code and the answer, which live in different processes."""

import _thread
import contextlib
import importlib
import io
import os
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

from rewardbox.sandbox.judging import (
    CHANNEL,
    NUMBER,
    AnswerFailed,
    Failure,
    Run,
    death,
    describe,
    read_exactly,
    read_failure,
    read_number,
    write_all,
)
from rewardbox_envs.python.judging import loading
from rewardbox_envs.python.judging.verdicts import CONTACT, MAX_MESSAGE_BYTES
from rewardbox_envs.python.proxy import handle
from rewardbox_envs.python.proxy.codec import Exchange, Malformed
from rewardbox_envs.python.proxy.fingerprints import fingerprint
from rewardbox_envs.python.proxy.objects import AnswerObjects, JudgeObjects, Objects
from rewardbox_envs.python.settings import AnswerSettings

_REQUEST, _REPLY = b"?", b"."

Operations = dict[str, Callable[..., Any]]


def _call(function: Any, args: tuple[Any, ...], kwargs: tuple[tuple[str, Any], ...]) -> Any:
    return function(*args, **dict(kwargs))


def _refuse(*_: object) -> None:
    raise AttributeError("an object of the tests can only be called, or have its methods called")


def _public_method(owner: object, name: str) -> object:
    """Enough for a `StringIO` or a `Random`, and no way to the judge's own state."""
    is_open = type(name) is str and not name.startswith("_") and not isinstance(owner, ModuleType)
    method = getattr(owner, name, None) if is_open else None
    if not callable(method) or getattr(method, "__self__", None) is not owner:
        _refuse()
    return method


_JUDGE_OPERATIONS: Operations = {"call": _call, "next": next, "getattr": _public_method}
_ANSWER_OPERATIONS: Operations = handle.PASSED_ON | {
    "call": _call,
    "fingerprint": lambda function, args: fingerprint(function(*args)),
    "getattr": getattr,
    "iter": iter,
    "bool": bool,
    "isinstance": isinstance,
    "base": handle.base_value,
    "fields": handle.fields,
    "exit": lambda manager, error: type(manager).__exit__(
        manager, error and type(error), error, None
    ),
    "await": lambda coroutine: importlib.import_module("asyncio").run(coroutine),
}


class Link:
    """One end of the channel. While it waits for a reply, it serves the other end's requests."""

    def __init__(self, channel: int, objects: Objects, operations: Operations) -> None:
        self._channel, self._objects, self._operations = channel, objects, operations
        self._lock = _thread.RLock()

    def ask(self, operation: str, args: tuple[Any, ...]) -> tuple[Any, Any, Any]:
        """Returns the result or exception, the failure if there is one, and what was printed."""
        exchange = Exchange(self._objects)
        # A test that has redirected its output wants to see the answer's.
        request = exchange.encode((operation, args, sys.stdout is not sys.__stdout__))
        with self._lock:
            self._send(_REQUEST, request)
            reply = exchange.decode(self.serve())
        if type(reply) is not tuple or len(reply) != 3:
            raise Malformed
        return reply

    def serve(self) -> bytes:
        """Answer requests until a reply comes."""
        while (message := self._receive())[:1] == _REQUEST:
            exchange = Exchange(self._objects)
            try:
                operation, args, capture = exchange.decode(message[1:])
                act = self._operations.get(operation, _refuse)
            except (TypeError, ValueError):
                raise Malformed from None
            self._send(_REPLY, self.perform(exchange, act, args, capture is True))
        return message[1:]

    def perform(
        self, exchange: Exchange, act: Callable[..., Any], args: Any, capture: bool
    ) -> bytes:
        printed = io.StringIO()
        try:
            with contextlib.redirect_stdout(printed) if capture else contextlib.nullcontext():
                reply = act(*args), None
        except AnswerFailed:
            raise
        except BaseException as error:
            reply = error, describe(error)  # type: ignore[assignment]
        try:
            return exchange.encode((*reply, printed.getvalue()))
        except Exception as error:
            return Exchange(self._objects).encode((RuntimeError(str(error)), describe(error), ""))

    def _send(self, kind: bytes, message: bytes) -> None:
        write_all(self._channel, NUMBER.pack(1 + len(message)) + kind + message)

    def _receive(self) -> bytes:
        size = read_number(self._channel)
        if not 0 < size <= MAX_MESSAGE_BYTES:
            raise Malformed
        return read_exactly(self._channel, size)


class RemoteAnswer:
    """The answer, as test code reaches it. Its process starts at the first contact.

    Attributes:
        contacts: How many requests the tests have made of it.
        calls: How many of those were calls.
        failure: Why it can take no more.
        raised: Its latest exception, and the failure that this amounts to.
    """

    def __init__(
        self, answer: str, settings: AnswerSettings, run: Run, names: dict[str, Any]
    ) -> None:
        self._answer, self._settings, self._run = answer, settings, run
        self._objects = JudgeObjects(self._request, names)
        self._link: Link | None = None
        self.contacts = self.calls = 0
        self.failure: Failure | None = None
        self.raised: tuple[BaseException, Failure] | None = None

    def look_up(self, name: str) -> Any:
        return self._request("look_up", name)

    def module_attribute(self, name: str) -> Any:
        """`look_up`, for the `__getattr__` of a module that stands for the answer."""
        if name.startswith("__"):
            raise AttributeError(name)
        try:
            return self.look_up(name)
        except NameError as error:
            raise AttributeError(str(error)) from None

    def failure_behind(self, error: BaseException) -> Failure | None:
        """The answer's failure, if it can take no more or has itself raised this error."""
        if self.failure:
            return self.failure
        return self.raised[1] if self.raised and self.raised[0] is error else None

    def names(self, *module: object) -> list[str]:
        """What the answer defines, or else a module that `import_file` gave."""
        return [name for name in self._request("names", *module) if type(name) is str]

    def import_file(self, name: str, path: str, folders: list[str]) -> Any:
        return self._request("import_file", name, path, folders)

    def fingerprint(self, function: Any, args: list[Any]) -> Any:
        """That of a call's result, which is not sent."""
        return self._request("fingerprint", function, tuple(args))

    def forget_process(self) -> None:
        """Another child has taken its place, so the next contact starts it again."""
        self._link = None

    def _request(self, operation: str, *args: Any) -> Any:
        self.contacts += 1
        self.calls += operation == "call"
        try:
            if self.failure:
                raise AnswerFailed(*self.failure)
            value, report, printed = (self._link or self._start()).ask(operation, args)
        except AnswerFailed as failed:
            self.failure = failed.failure
        except (EOFError, ConnectionError):
            self.failure = death(self._child.wait())
        except Malformed:
            self.failure = "error", "it sent its judge something unreadable or too large"
        if self.failure:
            raise AnswerFailed(*self.failure)
        if printed and type(printed) is str and sys.stdout is not sys.__stdout__:
            sys.stdout.write(printed)
        if report is None:
            return value
        failure = read_failure(report)
        if not issubclass(type(value), BaseException):  # it did not even load
            self.failure = failure
            raise AnswerFailed(*failure)
        if isinstance(value, StopIteration) and operation != "next":
            value = RuntimeError("StopIteration")  # it would quietly end a `map` in the test
        self.raised = value, failure
        raise value

    def _start(self) -> Link:
        self._run.record(CONTACT)
        compiled = loading.compile_answer(self._answer, self._settings)
        self._child = self._run.start(serve_answer, compiled)
        self._link = Link(self._child.channel, self._objects, _JUDGE_OPERATIONS)
        return self._link


def serve_answer(compiled: loading.Compiled) -> None:
    """The answer's side."""

    def request(operation: str, *args: Any) -> Any:
        value, failure, _ = link.ask(operation, args)
        if failure:
            raise value
        return value

    objects = AnswerObjects(request, {})
    own: Operations = {
        "look_up": lambda name: loading.look_up(objects.names, name),
        "names": lambda module=None: list(vars(module) if module else objects.names),
        "import_file": loading.import_file,
    }
    link = Link(CHANNEL, objects, _ANSWER_OPERATIONS | own)
    try:
        objects.names = loading.load(*compiled)
    except BaseException as error:
        link._receive()
        link._send(_REPLY, Exchange(objects).encode((None, describe(error), "")))
        os._exit(0)
    link.serve()
