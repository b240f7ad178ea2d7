"""How each file of a task is read."""

from rewardbox_envs.patch.similarity.code import languages


def changes_code(path: str, before: str, after: str) -> bool:
    """Whether two versions of a file differ by more than comments, docstrings, quotes and layout.

    >>> changes_code("a.py", "x = 'a'", 'x = "a"  # a note')
    False
    """
    reader = languages.by_ending(path)
    old, new = (
        [t for s in reader.statements(x) for t in reader.tokens(s)] for x in (before, after)
    )
    return old != new
