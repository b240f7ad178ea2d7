"""Answers in languages other than Python.

Read in this order:

1. `language` and `builtin`: the record that describes a language, and ours.
2. `toolchain`: what that record comes to on this machine.
3. `building`: from a source to a command, by way of the confined `judges`.

A `StdioTask` with a `language` runs that command on its cases. `function_tests` is the kind
whose tests are compiled with the answer.
"""

import importlib
from typing import TYPE_CHECKING

from rewardbox_envs.languages.catalogue import add_language
from rewardbox_envs.languages.language import Language

if TYPE_CHECKING:
    from rewardbox_envs.function_tests.task import LanguageTestsTask

__all__ = ["Language", "LanguageTestsTask", "add_language"]


def __getattr__(name: str) -> object:
    """Tasks in Python import this package too, and should not wait for that kind."""
    if name != "LanguageTestsTask":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("rewardbox_envs.function_tests.task").LanguageTestsTask
