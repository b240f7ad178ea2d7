"""Which components a set of rewards may ask for."""

import warnings
from collections.abc import Iterable, Sequence

from rewardbox import Environment
from rewardbox.authoring import suggest

USUAL = ("correctness", "efficiency")


def own_components(tasks: Iterable[Environment]) -> Sequence[str]:
    """The components of these tasks. For code, that is always the usual two."""
    names = dict.fromkeys(name for task in tasks for name in task.shaped.components)
    return USUAL if names.keys() <= set(USUAL) else tuple(names)


class ComponentCheck:
    """Refuses a name that no task has, which would be a reward of 0 for every completion."""

    def __init__(self, wanted: Sequence[str]) -> None:
        self._unseen = [] if wanted is USUAL else list(wanted)
        self._known: set[str] = set()
        self._has_warned = False

    def see_tasks(self, tasks: Sequence[Environment], *, are_all: bool) -> None:
        """Raises `ValueError` for a name that is misspelt, or that cannot turn up later."""
        for task in tasks:
            self._see(task.shaped.components)
        if tasks and all(task.lists_all_components for task in tasks):
            self._refuse(is_final=are_all)

    def see_passes(self, tasks: Sequence[Environment], components: Iterable[str]) -> None:
        """Take in a batch's tasks, and the components that its passing answers were given."""
        if not self._unseen:
            return
        self._see(given := list(components))
        self.see_tasks(tasks, are_all=False)
        if given:
            self._refuse(is_final=False)
        if given and self._unseen and not self._has_warned:
            self._has_warned = True
            warnings.warn(f"So far, {self._complaint(self._unseen[0])}", stacklevel=2)

    def _refuse(self, *, is_final: bool) -> None:
        for name in self._unseen:
            if (hint := suggest(name, self._known)) or is_final:
                raise ValueError(f"{self._complaint(name)}{hint}")

    def _see(self, names: Iterable[str]) -> None:
        self._known.update(names)
        if "correctness" in self._known:
            self._known.add("efficiency")
        self._unseen = [name for name in self._unseen if name not in self._known]

    def _complaint(self, name: str) -> str:
        return f"no task has the component {name!r}. They have {', '.join(sorted(self._known))}."
