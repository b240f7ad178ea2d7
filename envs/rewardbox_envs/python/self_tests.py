"""The self-tests of the kinds that run Python."""

from collections.abc import Mapping
from importlib import resources
from typing import Any

from rewardbox import Environment, Result
from rewardbox.sandbox import Sandbox, SelfTest

_SECONDS = 60.0  # a busy or slow machine is still a working one


def python_self_test(what: str, fields: Mapping[str, Any], **overrides: Any) -> SelfTest:
    """`fields` make a task that `known_good.py` passes. It is built only if the test is run."""

    def run(sandbox: Sandbox) -> Result:
        answer = (resources.files(__package__) / "known_good.py").read_text()
        task = Environment.from_json({"timeout": _SECONDS, **fields}, **overrides)
        return task.judge(answer, sandbox)

    libraries = ", ".join(overrides.get("libraries", ()))
    return SelfTest(f"{what} with {libraries}" if libraries else what, run)
