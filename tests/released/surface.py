"""Everything that a program can depend on, a line for each. Run this to print it."""

import argparse
import ast
import importlib
import inspect
import re
from importlib import metadata
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from rewardbox import Environment, TaskSet, registry
from rewardbox_server.messages import METHODS

MODULES = """rewardbox rewardbox.authoring rewardbox.plugin rewardbox.sandbox
    rewardbox.sandbox.judging rewardbox_envs.code rewardbox_envs.kernel
    rewardbox_envs.languages rewardbox_envs.launch_config rewardbox_envs.patch
    rewardbox_envs.repository rewardbox_gymnasium rewardbox_hub
    rewardbox_lm_eval rewardbox_openrlhf rewardbox_server rewardbox_skyrl rewardbox_slime
    rewardbox_swift rewardbox_trl rewardbox_verl""".split()
# These subclass a trainer's classes, so they are read and not imported.
IN_TRAINERS = ["rewardbox_openrlhf.episodes.EpisodeExecutor", "rewardbox_verl.tool.SubmitTool"]


def parameters(function):
    """The order of positional ones matters, and so does each default."""
    found = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in found])
    return re.sub(r"<function (\S+) at \w+>", r"\1", str(bare))


def fields(name, model):
    for field, info in model.model_fields.items():
        default = (
            "" if info.is_required() else f" = {info.get_default(call_default_factory=True)!r}"
        )
        yield f"{name}.{field}{default}"


def members(name, kind):
    if issubclass(kind, BaseModel):
        yield from fields(name, kind)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("rewardbox")]
    for member in {member for base in ours for member in vars(base)}:
        value, is_model = inspect.getattr_static(kind, member), issubclass(kind, BaseModel)
        is_special = member in ("__init__", "__call__") and not is_model
        is_inherited = (
            kind is not Environment
            and issubclass(kind, Environment)
            and hasattr(Environment, member)
        )
        if (is_special and kind is not TaskSet) or not (
            is_inherited or member.startswith(("_", "model_"))
        ):
            is_method = inspect.isroutine(value) and callable(getattr(kind, member))
            yield f"{name}.{member}{parameters(getattr(kind, member)) if is_method else ''}"


def names():
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, name = getattr(module, name), f"{module.__name__}.{name}"
            yield name + (parameters(value) if inspect.isfunction(value) else "")
            if inspect.isclass(value) and name != "rewardbox_envs.code.MultiTurnEnvironment":
                yield from members(name, value)


def unimported(name):
    package, module, wanted = name.split(".")
    source = Path(importlib.import_module(package).__file__).with_name(f"{module}.py").read_text()
    [kind] = [node for node in ast.parse(source).body if getattr(node, "name", "") == wanted]
    yield name
    for method in kind.body:
        is_method = isinstance(method, ast.FunctionDef | ast.AsyncFunctionDef)
        if is_method and (method.name == "__init__" or not method.name.startswith("_")):
            del method.args.args[0]
            for node in ast.walk(method.args):
                node.annotation = None
            yield f"{name}.{method.name}({ast.unparse(method.args)})"


def flags(prefix, parser):
    yield " ".join([prefix, *(a.dest.upper() for a in parser._get_positional_actions())])
    for action in parser._actions:
        yield from (f"{prefix} {flag}" for flag in action.option_strings if action.dest != "help")
        if isinstance(action.choices, dict):
            for name, inner in action.choices.items():
                yield from flags(f"{prefix} {name}", inner)


def surface():
    parser = argparse.ArgumentParser()
    commands = parser.add_subparsers(dest="command")
    for name in registry.names("commands"):
        registry.load("commands", name)(commands)
    lines = [*names(), *flags("$ rewardbox", parser)]
    lines += [line for name in IN_TRAINERS for line in unimported(name)]
    for name, method in METHODS.items():
        lines += [f"{method.path} is {name}", *fields(f"{method.path} request", method.request)]
        lines += fields(f"{method.path} reply", method.reply)
    for group in set(get_args(registry.Group)) - {"commands"}:
        points = metadata.distribution("rewardbox").entry_points.select(group=f"rewardbox.{group}")
        lines += [f"[{group}] {point.name}" for point in points]
    return sorted(set(lines))


if __name__ == "__main__":
    print(*surface(), sep="\n")
