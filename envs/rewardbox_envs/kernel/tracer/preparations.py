"""Steps that depend on no input, such as a kernel that an answer runs once on its weights."""

from typing import Any

Step = dict[str, Any]


class Preparations:
    """A plan starts from nothing, so one that uses what such steps made has to take them again."""

    def __init__(self) -> None:
        self._steps: list[Step] = []
        self._places: dict[int, list[int]] = {}  # by a storage, those of the steps that touch it
        self._storages: list[set[int]] = []

    def add(self, step: Step, storages: set[int]) -> None:
        for storage in storages:
            self._places.setdefault(storage, []).append(len(self._steps))
        self._steps.append(step)
        self._storages.append(storages)

    def touch(self, storage: int) -> bool:
        return storage in self._places

    def behind(self, storage: int, parameters: set[int]) -> tuple[list[Step], set[int]]:
        """The steps that may decide a storage's content, in order, and all that they touch."""
        places, reached, pending = set[int](), set[int](), [storage]
        while pending:
            if (each := pending.pop()) not in reached and each not in parameters:
                reached.add(each)
                places.update(found := self._places.get(each, []))
                pending += [other for place in found for other in self._storages[place]]
        return [self._steps[place] for place in sorted(places)], reached
