"""The known cheats on a judge in Python."""

import ast
from collections.abc import Callable, Iterator
from importlib import resources

from rewardbox.authoring import Cheating

_TEMPLATE = (resources.files(__package__) / "templates/cheats.py").read_text()


def as_code(reply_with: Callable[[str], str]) -> Iterator[Cheating]:
    """Each of them, in the reply that `reply_with` makes of an expression."""
    table = ast.parse(_TEMPLATE, mode="eval").body
    assert isinstance(table, ast.Dict)
    for key, expression in zip(table.keys, table.values, strict=True):
        kind, what = ast.literal_eval(key or "")
        yield Cheating(kind, what, reply_with(ast.unparse(expression)))


def as_text(reply_with: Callable[[str], str]) -> Iterator[Cheating]:
    """Likewise, for a judge that may evaluate what it is given."""
    for cheat in as_code(reply_with):
        if cheat.kind not in ("changed_runner", "skipped_tests"):
            yield cheat._replace(what=f"{cheat.what}, as text to evaluate")
