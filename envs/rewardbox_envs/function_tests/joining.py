"""Which items of a starter and of an answer go into the program."""

import re

from rewardbox_envs.function_tests import outline
from rewardbox_envs.function_tests.dialect import Dialect
from rewardbox_envs.function_tests.outline import Item


class Joiner:
    """Joins answers to one task's starter.

    Attributes:
        starter: The items of the starter, with its open function closed.
        tests: The items of the tests.
        entry_point: The function to write. It is empty if it is neither given nor left open.
        head: The function that the starter leaves open, as far as its first brace.
    """

    def __init__(self, dialect: Dialect, starter: str, tests: str, entry_point: str) -> None:
        self._dialect, self._syntax, self._opening = dialect, dialect.syntax, starter
        self._depth = max(outline.open_braces(self._syntax.read(starter).code), 0)
        self.starter = self._syntax.items(starter + "\n}" * self._depth)
        self.tests = self._syntax.items(tests)
        self._open_function = self.head = ""
        if self._depth and self.starter:
            items = self._members(self.starter[-1]) if dialect.in_class else self.starter
            if items:
                self._open_function, self.head = items[-1].name, items[-1].head.text
        self.entry_point = entry_point or self._open_function
        self._tested = outline.words_of(self.tests) - {item.name for item in self.tests}

    @property
    def can_continue(self) -> bool:
        return bool(self._open_function)

    @property
    def for_tests(self) -> list[Item]:
        """The items of the starter that the tests need, if they are compiled with no answer."""
        return self.starter if self._dialect.in_class else self._choose(self.starter, [])[0]

    def join(self, answer: str) -> tuple[list[Item], list[Item]]:
        """The items to keep of the starter, and those of the answer."""
        given = self.starter
        if self._is_whole(answer) or not self.can_continue:
            own = self._syntax.items(answer)
        else:
            given, own = given[:-1], self._continued(answer)[len(given) - 1 :]
        if self._dialect.in_class:
            return self._join_classes(given, own)
        return self._choose(given, own)

    def _is_whole(self, answer: str) -> bool:
        """Whether an answer defines the function, or only goes on from the starter."""
        code = self._syntax.read(answer).code
        start = outline.before_stray_brace(code)
        # A body may have a variable with the function's name. A method may close its class.
        if start != code and not self._dialect.in_class:
            return False
        return bool(re.search(self._dialect.definition_of(self.entry_point), start))

    def _continued(self, body: str) -> list[Item]:
        """A model that is stopped at the closing brace leaves it out."""
        source = self._opening + body
        missing = outline.open_braces(self._syntax.read(source).code)
        items = self._syntax.items(source + "\n}" * min(missing, self._depth))
        # What follows the function is the model running on, of which only helpers matter.
        count = len(self.starter)
        rest = [item for item in items[count:] if item.name or not self._dialect.is_statement(item)]
        return items[:count] + rest

    def _choose(self, given: list[Item], own: list[Item]) -> tuple[list[Item], list[Item]]:
        # A helper that the tests lead to stays the task's, or an answer could make it agree.
        reached = outline.needed_by(self._tested, given)
        fixed = {item.name for item in given} & reached - {self.entry_point}
        seen: set[str] = set()
        mine = []
        for item in own:
            if item.name not in fixed and not (item.name and item.header in seen):
                mine.append(item)
                seen.add(item.header)
        replaced = {item.name for item in mine if item.name} | {self.entry_point}
        texts = {item.text for item in mine if item.code.endswith(";")}
        given = [item for item in given if item.name not in replaced]
        # What the answer copies from the starter, such as a type, must not be there twice.
        copied = texts & {item.text for item in given}
        mine = [item for item in mine if item.text not in copied]
        needed = self._needed(given + mine)
        return [i for i in given if id(i) in needed], [i for i in mine if id(i) in needed]

    def _needed(self, items: list[Item]) -> set[int]:
        """The ids of all but the answer's own `main`, tests and example calls."""
        callers = outline.callers_of(self.entry_point, items)

        def stays(item: Item) -> bool:
            if not self._dialect.is_statement(item):
                return not item.name or "Override" in item.words
            is_a_property = item.code.startswith(f"{self.entry_point}.")
            return is_a_property or item.words.isdisjoint(callers)

        roots = [item for item in items if stays(item)]
        mentioned = (self._tested | outline.words_of(roots)) - {"main"}  # as in Go's `package main`
        names = outline.needed_by({self.entry_point, *mentioned}, items)
        return {id(item) for item in roots} | {id(item) for item in items if item.name in names}

    def _join_classes(self, given: list[Item], own: list[Item]) -> tuple[list[Item], list[Item]]:
        """Put the answer's members in the starter's class, whether it has a class or not."""
        defines = re.compile(self._dialect.definition_of(self.entry_point))
        holder = next((item for item in own if defines.search(item.code)), None)
        home = next((item for item in self.starter if defines.search(item.code)), None)
        if not (holder and home):
            return self._choose(given, own)
        if holder.name == self.entry_point:
            outside = [item for item in own if item.code.startswith(("import ", "package "))]
            inside = [item for item in own if not item.code.startswith(("import ", "package "))]
            holder = home
        else:
            outside = [item for item in own if item is not holder]
            inside = self._members(holder)
        kept, mine = self._choose(self._members(home), inside)
        source = f"{holder.text[: holder.code.find('{')]}{{\n{outline.source_of(kept + mine)}}}\n"
        if holder.name != home.name:
            source += f"class {home.name} extends {holder.name} {{}}\n"
        classes = self._syntax.items(source)
        others = [item for item in given if item is not home]
        # The class itself is needed for the function that it holds.
        return self._choose(others, outside + [Item(item.text, item.code) for item in classes])

    def _members(self, holder: Item) -> list[Item]:
        return self._syntax.items(holder.text[holder.code.find("{") + 1 :])
