"""The errors that rewardbox raises."""

import importlib
from collections.abc import Iterable
from typing import Any


class RewardboxError(Exception):
    """The base of every error here."""


class InvalidTask(RewardboxError, ValueError):
    """A task is broken, or cannot be found."""


class ForeignRow(InvalidTask):
    """A row holds no task that we know, or is routed nowhere. In a mix it is another reward's."""


class BrokenEntryPoint(InvalidTask):
    """Something that a package has registered cannot be imported."""


class SandboxError(RewardboxError):
    """The sandbox failed, through no fault of the answer. A `Scorer` tries again."""


class IsolationUnavailable(RewardboxError):
    """This machine cannot confine code. `args` holds the message, then the bare reason."""

    def __str__(self) -> str:
        return str(self.args[0])


class MachineUnfit(RewardboxError):
    """This machine lacks what a kind of task needs, such as a library's version or a GPU's mode."""


class AccessDenied(RewardboxError):
    """A server or a cloud has refused the key."""


class TooManyUnscored(RewardboxError):
    """So many completions went unscored that training on the rest would mislead."""


class EpisodeOver(RewardboxError, RuntimeError):
    """An episode was stepped after its end."""


class MissingExtra(RewardboxError, ImportError):
    """An optional package is not installed. The message gives the command."""


def require(module: str, *, extra: str) -> Any:
    """Import an optional package, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"this needs {error.name}, which is not installed. "
            f'In a clone of rewardbox, run: pip install ".[{extra}]"'
        ) from error


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known names nearest to `name`, or nothing."""
    import difflib  # here, since the sandbox's parents load this module

    by_lower_case = {candidate.lower(): candidate for candidate in known}
    near = difflib.get_close_matches(name.lower()[:200], by_lower_case, n=3)
    return f" Did you mean {' or '.join(repr(by_lower_case[n]) for n in near)}?" if near else ""
