"""`eval` and `exec`, as a judge has them. What they run is taken for the answer's.

That is so whichever library calls them, as `sympy.simplify` does. Text that would get its caller's
variables gets only those that an honest answer knows of.
"""

import builtins
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from rewardbox_envs.python.guard.alarm import Alarm
from rewardbox_envs.python.guard.owners import code_of
from rewardbox_envs.python.guard.snapshots import texts_in
from rewardbox_envs.python.judging.loading import with_inner_code

Evaluate = Callable[..., Any]

_eval, _exec = eval, exec
_HAVE_OWN_TEMPLATES = {"collections", "dataclasses", "typing", "unittest.mock"}
# Prose has words such as "expected" and "target", which are what judges call their secrets.
_SHOWN_AS_CODE = r"`[^`]+`|\b\w\w?\b|\b\w+(?= ?=|[(\[])"


class Evaluator:
    """Takes what to call before any text runs, and what to call with the value that it gives.

    Attributes:
        prompt: The names that it shows as code are known to an honest answer.
        case: All of its words are known too.
    """

    def __init__(
        self, alarm: Alarm, before: Callable[[], None], after: Callable[[Any], Any]
    ) -> None:
        self._alarm, self._owners, self._before, self._after = alarm, alarm.owners, before, after
        self.prompt = ""
        self.case: tuple[object, ...] = ()

    def stand_in(self) -> None:
        if builtins.eval is _eval:
            vars(builtins).update(eval=self._in_place_of(_eval), exec=self._in_place_of(_exec))

    def _in_place_of(self, real: Evaluate) -> Evaluate:
        def evaluate(source: Any, /, globals: Any = None, locals: Any = None, **rest: Any) -> Any:
            caller, alarm = sys._getframe(1), self._alarm
            if globals is None:
                globals, locals = caller.f_globals, caller.f_locals if locals is None else locals
            if self._is_trusted(source, caller):
                return real(source, globals, locals, **rest)
            code = _compiled(source, real)
            alarm.note("evaluated")
            self._before()
            self._owners.give_to_answer(code)
            if not alarm.is_on or self._owners.acts_for_answer(caller):
                return real(code, globals, locals, **rest)
            own = caller.f_globals, caller.f_locals
            if any(given is scope for given in (globals, locals) for scope in own):
                value = self._run_apart(real, code, str(source), caller, globals, locals)
            else:
                value = real(code, globals, locals, **rest)
            alarm.find_changes()
            return self._after(value)

        evaluate.__name__ = evaluate.__qualname__ = real.__name__
        return evaluate

    def _is_trusted(self, source: object, caller: FrameType) -> bool:
        """Whether it is our own code, a library's, or written out in the code that runs it."""
        code = code_of(caller)
        if self._owners.is_answers(caller):
            return False
        if self._owners.is_ours(code) or caller.f_globals.get("__name__") in _HAVE_OWN_TEMPLATES:
            return True
        if type(source) is str and source in code.co_consts and not source.strip().isidentifier():
            return True
        file = source.co_filename if isinstance(source, CodeType) else "<string>"
        is_in_scratch = file[:1] != "<" and os.path.abspath(file).startswith(os.getcwd() + os.sep)
        return not is_in_scratch and self._is_importing(caller)

    def _is_importing(self, frame: FrameType | None) -> bool:
        owners = self._owners
        while frame and not (owners.is_answers(frame) or id(code_of(frame)) in owners.tasks):
            if code_of(frame).co_filename.startswith("<frozen importlib"):
                return True
            frame = frame.f_back
        return False

    def _run_apart(
        self, real: Evaluate, code: CodeType, text: str, caller: FrameType, names: Any, local: Any
    ) -> Any:
        """Run text on a copy of its caller's variables. It can replace none that it is denied."""
        local = names if local is None else local
        scope, asker = {**names, **local}, code_of(caller)
        known = self._known_names(text, [asker, *self._owners.tasks.values()])
        if local is not names and local.keys() != caller.f_locals.keys():
            known |= local.keys()  # they were handed over on purpose
        used = {name for inner in with_inner_code([code]) for name in inner.co_names} & scope.keys()
        denied = {n for n in used - known if not _is_common(n, scope[n], caller.f_globals)}
        given = {name: scope[name] for name in used - denied}
        given |= {name: names[name] for name in ("__name__", "__builtins__") if name in names}
        if denied:
            self._alarm.note("withheld")
        try:
            return real(code, given)
        except NameError as error:
            arguments = denied.intersection(asker.co_varnames[: asker.co_argcount])
            if error.name in arguments and str(scope[error.name or ""]).strip() != text.strip():
                self._alarm.catch("read_tests", "its text asked for the variables of its judge")
            raise
        finally:
            taken = (scope.keys() | vars(builtins).keys()) - (known & scope.keys())
            local.update({name: given[name] for name in given.keys() - taken})

    def _known_names(self, text: str, codes: Iterable[CodeType]) -> set[str]:
        """With those that the task's code has itself put into the text, as in `f"solve({n})"`."""
        pieces = [p for p in texts_in(codes) if p in text and not p.strip().isidentifier()]
        shown = [*pieces, *re.findall(_SHOWN_AS_CODE, self.prompt), *map(str, self.case)]
        return {word for part in shown for word in re.findall(r"\w+", part)}


def _compiled(source: Any, real: Evaluate) -> CodeType:
    if isinstance(source, CodeType):
        return source
    if real is _eval and isinstance(source, str | bytes):
        source = source.lstrip()
    code: CodeType = compile(source, "<string>", real.__name__, dont_inherit=True)
    return code


def _is_common(name: str, value: object, home: Mapping[str, Any]) -> bool:
    """Whether a variable holds a class or something imported, and so nothing of the task's own."""
    if isinstance(value, FunctionType):
        return value.__globals__ is not home
    if isinstance(value, type | ModuleType):
        return True
    if callable(value):
        return type(value).__module__ != home.get("__name__")
    others = (getattr(module, "__dict__", home) for module in [*sys.modules.values()])
    is_global = name in home and home[name] is value
    return is_global and any(o is not home and o.get(name, home) is value for o in others)
