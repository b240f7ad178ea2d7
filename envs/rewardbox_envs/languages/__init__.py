"""The toolchains of languages other than Python, for `programs` and `function_tests`.

Read in this order:

1. `language`, `builtin` and `catalogue`: a language's record, ours, and their names.
2. `toolchain` and `caches`: what that record comes to on this machine.
3. `building`: from a source to a command, by way of `settings` and the confined `judges/`.
4. `sources`: finding a source in a reply. `java` and `precompiled` read what a compiler must know.
"""

import importlib

from rewardbox_envs.languages.catalogue import add_language
from rewardbox_envs.languages.language import Language

__all__ = ["Language", "LanguageTestsTask", "add_language"]


def __getattr__(name: str) -> object:
    """Users import this kind from here. It is built on this package, so it comes late."""
    if name != "LanguageTestsTask":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module("rewardbox_envs.function_tests").LanguageTestsTask
