"""Telling that two tasks have the same tests, however their problems are worded."""

import hashlib

from pydantic_core import to_json

from rewardbox.environment import Environment


def digest_of_tests(env: Environment) -> str | None:
    """A hash of what a task's `test_fields` hold, or `None` if they hold nothing.

    The order of cases, their ids, and the space around code make no difference.
    """
    fields = env.model_dump(include=set(env.test_fields))
    tests = {name: _bare(value) for name, value in sorted(fields.items()) if value}
    return hashlib.sha256(to_json(tests)).hexdigest() if tests else None


def _bare(value: object) -> object:
    if isinstance(value, str):
        return value.strip()
    if isinstance(value, list | tuple):
        return sorted(to_json(_bare_case(case)).decode() for case in value)
    return value


def _bare_case(case: object) -> object:
    if isinstance(case, str):
        return case.strip()
    if not isinstance(case, dict) or case.keys() == {"id"}:
        return case
    return {name: value for name, value in case.items() if name != "id"}
