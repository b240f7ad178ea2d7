"""Fields that the user replaces in every task that has them."""

import functools
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic.fields import FieldInfo

from rewardbox import registry
from rewardbox.environment import Environment, weighable_components
from rewardbox.errors import InvalidTask, suggest
from rewardbox.files.validation import describe_invalid

Overrides = Mapping[str, Any]


def check_overrides(overrides: Overrides) -> None:
    """Refuse at once an override that no kind of task would take, before it spoils every row."""
    for name, value in overrides.items():
        if name == "kind" and value not in (kinds := registry.names("kinds")):
            raise InvalidTask(f"kind: expected one of {', '.join(kinds)}, not {value!r:.40}")
        if name in Environment.model_fields:
            fields = [Environment.model_fields[name]]
        elif not (fields := fields_of_all_kinds().get(name, [])):
            raise TypeError(f"unknown option {name!r}.{suggest(name, fields_of_all_kinds())}")
        for field in fields:
            try:
                TypeAdapter(field.rebuild_annotation()).validate_python(value)
                break
            except ValidationError as error:
                refusal = describe_invalid(error, name)
        else:
            raise InvalidTask(refusal)


def overrides_for(kind: type[Environment], overrides: Overrides) -> dict[str, Any]:
    """Those that a task of this kind is built with. In a mixed dataset, others are for others.

    Whether `weights` suit a task can depend on the task, so `with_weights` adds those afterwards.
    `kind` has had its say when the row was read.
    """
    return {
        name: value
        for name, value in overrides.items()
        if name in kind.model_fields or name not in fields_of_all_kinds()
        if name != "kind" and (name != "weights" or not _shares_out_weights(kind))
    }


def with_weights(env: Environment, overrides: Overrides) -> Environment:
    """The task with those of the user's `weights` that are for it. In a mix, others are for others.

    A name that looks like a misspelling of one of its components is kept, and so is refused.
    """
    if "weights" not in overrides or not _shares_out_weights(type(env)):
        return env
    weights = overrides["weights"]
    if weights and env.lists_all_components:
        known = weighable_components(env)
        weights = {name: weight for name, weight in weights.items() if suggest(name, known)}
        if not weights:
            return env
    return env.replace(weights=weights)


def from_fields(fields: Mapping[str, Any], overrides: Overrides) -> Environment:
    """A new task, with those of the overrides that are for it."""
    if not overrides or fields.get("kind") not in registry.names("kinds"):
        return Environment.from_json(fields, **overrides)
    kind = registry.load("kinds", fields["kind"])
    return with_weights(Environment.from_json(fields, **overrides_for(kind, overrides)), overrides)


def with_overrides(env: Environment, overrides: Overrides) -> Environment:
    """A copy of a task, with those of the overrides that are for it."""
    return with_weights(env.replace(**overrides_for(type(env), overrides)), overrides)


def reached_by(env: Environment, overrides: Overrides) -> set[str]:
    """The overrides that show in a task that was made with them."""
    reached = overrides.keys() & type(env).model_fields.keys()
    if overrides.get("kind") != env.kind:
        reached.discard("kind")
    return reached | _weight_names(env.weights)


def may_miss(overrides: Overrides) -> set[str]:
    """The overrides that some tasks would not take. Each of `weights` counts as one."""
    of_some_kinds = overrides.keys() - (Environment.model_fields.keys() - {"kind"})
    return of_some_kinds | _weight_names(overrides.get("weights"))


def warn_of_unreached(names: Iterable[str], tasks: str) -> None:
    """`tasks` says which were looked at."""
    for name in sorted(names):
        warnings.warn(f"`{name}` has no effect, since it applies to none of {tasks}.", stacklevel=3)


@functools.cache
def fields_of_all_kinds() -> dict[str, list[FieldInfo]]:
    """Each field's name, with its form in each kind that has it."""
    fields: dict[str, list[FieldInfo]] = {}
    for kind in registry.load_all("kinds", type).values():
        for name, field in kind.model_fields.items():
            fields.setdefault(name, []).append(field)
    return fields


def _shares_out_weights(kind: type[Environment]) -> bool:
    """False for a kind to which `weights` may mean something of its own."""
    return kind.lists_all_components or not kind.applies_own_weights


def _weight_names(weights: object) -> set[str]:
    return {f"weights[{name!r}]" for name in weights} if isinstance(weights, Mapping) else set()
