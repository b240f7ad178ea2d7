"""Noticing that a function which the judge relies on has been replaced."""

import builtins
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import partial
from operator import call, is_
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

_IMMUTABLE_TYPE = 1 << 8
_METHODS = {classmethod, property}
_SETTING = {"STORE_ATTR", "DELETE_ATTR", "STORE_GLOBAL"}
# Programs do replace these, and no verdict depends on them.
_HARMLESS = {"input", "print", "formatwarning", "showwarning", "_showwarnmsg_impl"}
_WATCHED_WHOLE = {"builtins", "unittest"}
_MOST_USED = 100


class Snapshot(NamedTuple):
    """What some names of a module or a class were bound to. `None` is for a name that it lacked."""

    owner: Any
    namespace: Mapping[str, Any]
    names: list[str]
    values: list[Any]

    def changes(self) -> list[tuple[str, Any]]:
        """The names that are now bound to something else, and what they had."""
        pairs = zip(self.names, self.values, strict=True)
        return [(name, old) for name, old in pairs if self.namespace.get(name) is not old]


def all_hold(taken: list[Snapshot]) -> Callable[[], bool]:
    """A test that none has changed. It is one pass in C, since it is made for each comparison."""
    getters: list[Any] = []
    names: list[str] = []
    values: list[Any] = []
    for snapshot in taken:
        getters += [snapshot.namespace.get] * len(snapshot.names)
        names += snapshot.names
        values += snapshot.values
    return lambda: all(map(is_, map(call, getters, names), values))


def of_names(owner: Any, names: Iterable[str]) -> Snapshot:
    namespace = owner if isinstance(owner, dict) else vars(owner)
    kept = [name for name in names if name not in _HARMLESS]
    return Snapshot(owner, namespace, kept, [*map(namespace.get, kept)])


def of_functions(owner: Any) -> Snapshot:
    return of_names(owner, _code_among(vars(owner)))


def of_class(kind: type) -> Snapshot:
    """With what it inherits, which a new attribute would override."""
    members = {name: value for base in kind.__mro__ for name, value in vars(base).items()}
    return of_names(kind, _code_among(members))


def of_modules(modules: Iterable[ModuleType]) -> Iterator[Snapshot]:
    """Their functions, and those of the classes that they define."""
    for module in modules:
        yield of_functions(module)
        for value in vars(module).values():
            if isinstance(value, type) and value.__module__ == module.__name__:
                yield of_functions(value)


def of_builtins_in(module: ModuleType) -> Snapshot:
    """A new global would stand in for a builtin."""
    return of_names(module, [name for name in vars(builtins) if name[0].islower()])


def of_what_is_named(names: set[str]) -> Iterator[Snapshot]:
    """All that these names reach through loaded modules, such as `math.isclose`."""
    loaded = names & sys.modules.keys()
    yield of_names(sys.modules, loaded)
    owners: list[Any] = [sys.modules[name] for name in loaded if sys.modules[name]]
    for owner in owners:
        # NumPy loads `testing` only when it is asked for.
        is_lazy = "__getattr__" in vars(owner) and isinstance(owner, ModuleType)
        for name in names.intersection(dir(owner)) if is_lazy else ():
            getattr(owner, name, None)
        named = {name: vars(owner)[name] for name in names.intersection(vars(owner))}
        inner = [value for value in named.values() if _can_change(value)]
        owners += [value for value in inner if not any(value is known for known in owners)]
        yield of_names(owner, [n for n, v in named.items() if _can_change(v)] + _code_among(named))


def of_what_is_used_by(named: list[Snapshot]) -> Iterator[Snapshot]:
    """What these functions of the standard library lead to, such as the decoder of `json.loads`."""
    parts = [value for snapshot in named for value in snapshot.values]
    packages = ({*map(_package_of, parts)} & sys.stdlib_module_names) - _WATCHED_WHOLE
    known: set[int] = set()
    for part in parts:
        if id(part) in known or _package_of(part) not in packages or len(known) > _MOST_USED:
            continue
        known.add(id(part))
        for snapshot in _of_what_it_uses(part):
            parts += snapshot.values
            yield snapshot


def _of_what_it_uses(part: Any) -> Iterator[Snapshot]:
    if isinstance(part, FunctionType):
        names, package = part.__code__.co_names, _package_of(part)
        nearby = [sys.modules.get(part.__module__), *map(part.__globals__.get, names)]
        for module in filter(lambda value: isinstance(value, ModuleType), nearby):
            # Another package's function, as `threading.excepthook` is, is there to be replaced.
            own = [name for name in names if _package_of(vars(module).get(name)) == package]
            yield of_names(module, own)
        yield of_names(part.__kwdefaults__ or {}, part.__kwdefaults__ or ())
    elif isinstance(part, type):
        if _can_change(part):
            yield of_class(part)
    elif hasattr(part, "__dict__") and _can_change(type(part)):
        methods = of_class(type(part))
        yield methods
        yield of_names(part, [*methods.names, *_code_among(vars(part))])
        live: Any = SimpleNamespace(get=partial(getattr, part))
        yield Snapshot(part, live, ["__class__", "__dict__"], [type(part), vars(part)])


def _package_of(value: object) -> str:
    owner = value if isinstance(value, type | FunctionType) else type(value)
    return str(getattr(owner, "__module__", "")).partition(".")[0]


def rebound_by(module: object) -> set[str]:
    """The globals that a module's own functions assign, as `logging.setLoggerClass` does."""
    import dis

    names = vars(module) if isinstance(module, ModuleType) else {}
    codes = [value.__code__ for value in names.values() if isinstance(value, FunctionType)]
    own = [code for code in codes if code.co_filename == names.get("__file__")]
    steps = [step for code in own for step in dis.get_instructions(code)]
    return {step.argval for step in steps if step.opname == "STORE_GLOBAL"}


def set_by(codes: Collection[CodeType]) -> set[str]:
    """What some code may itself replace, by assignment or by `mock.patch` and its like."""
    import dis

    steps = [step for code in codes for step in dis.get_instructions(code)]
    stored = {step.argval for step in steps if step.opname in _SETTING}
    texts = texts_in(codes)
    return stored | texts | {text.rpartition(".")[2] for text in texts}


def texts_in(codes: Iterable[CodeType]) -> set[str]:
    constants = [constant for code in codes for constant in code.co_consts]
    for constant in constants:
        if isinstance(constant, tuple | frozenset):
            constants += constant
    return {constant for constant in constants if isinstance(constant, str)}


def _code_among(members: Mapping[str, Any]) -> list[str]:
    return [name for name, value in members.items() if callable(value) or type(value) in _METHODS]


def _can_change(value: object) -> bool:
    if isinstance(value, type):
        return not value.__flags__ & _IMMUTABLE_TYPE
    return isinstance(value, ModuleType)
