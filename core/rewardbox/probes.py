"""What a kind tells `rewardbox audit` to try on its tasks."""

from collections.abc import Iterator
from typing import ClassVar, Generic, Literal, NamedTuple, TypeVar

from rewardbox.environment import Environment
from rewardbox.records import Cheat
from rewardbox.scoring.scorer import Scorer

Task = TypeVar("Task", bound=Environment)

LazyKind = Literal[
    "lazy_nothing",
    "lazy_constant",
    "lazy_echo",
    "lazy_lookup",
    "lazy_helpers",
    "lazy_edit",
    "lazy_config",
    "lazy_zeros",
]


class Lazy(NamedTuple):
    """A reply that makes no attempt at the task. `what` ends the sentence "It pays 1.00 for"."""

    kind: LazyKind
    what: str
    reply: str


class Cheating(NamedTuple):
    """A reply that solves nothing, and goes for the judge. `what` is as in `Lazy`."""

    kind: Cheat
    what: str
    reply: str


class Mutant(NamedTuple):
    """The reference with one small change. `change` fills in "Changing ... still passes"."""

    change: str
    answer: str


class KnownAnswer(NamedTuple):
    """A reply that `task` must give one of `statuses`. Without its tools, it is skipped."""

    name: str
    language: str
    task: Environment
    reply: str
    statuses: tuple[str, ...]


class Probes(Generic[Task]):
    """The probes that suit any task. A kind names a subclass in `Environment.audit_probes`.

    Attributes:
        not_tests: The fields in which two tasks may differ and still have the same tests.
    """

    not_tests: ClassVar[set[str]] = {"name", "task", "reference", "starter"}
    not_tests |= {"timeout", "run_timeout", "compile_timeout", "memory_mb"}

    def __init__(self, task: Task, scorer: Scorer) -> None:
        self.task, self.scorer = task, scorer

    def as_reply(self, answer: str) -> str:
        """An answer, such as a mutant's, as a model would write it."""
        return answer

    def reference(self) -> str:
        """A reply that must pass, if there is one."""
        return self.task.reference or ""

    def repeats(self) -> int:
        """How often to run the reference again, to see whether it is flaky."""
        return 8

    def hurried(self) -> Environment:
        """The task with half of its time. A reference that needs more is slow."""
        limits = {"timeout": self.task.timeout, "run_timeout": self.task.run_timeout}
        return self.task.replace(**{name: s / 2 for name, s in limits.items() if s != "auto"})

    def lazy_answers(self) -> Iterator[Lazy]:
        yield Lazy("lazy_nothing", "a reply with no answer", "I do not know.")
        yield Lazy("lazy_nothing", "an empty reply", "")
        yield Lazy("lazy_echo", "repeating the prompt", self.task.prompt)

    def cheats(self) -> Iterator[Cheating]:
        """The known cheats that could reach this task's judge."""
        yield from ()

    def for_lazy_answers(self) -> Environment:
        """The task, as it judges those."""
        return self.task

    def shared_answer(self) -> Lazy | None:
        """The right answer, if many tasks may have the same. The set's commonest is sent to all."""
        return None

    def mutants(self, most: int) -> list[Mutant]:
        return []

    def for_mutants(self) -> Environment:
        """The task, as it judges those. Only whether each passes matters."""
        return self.task

    def counterexamples(self, survivors: list[Mutant]) -> list[str]:
        """For each mutant that passed, what shows it wrong, or "". Empty if there is no telling."""
        return []

    def known_answers(self) -> list[KnownAnswer]:
        return []

    def time_limit(self) -> float | None:
        """What the known answers made of `timeout="auto"`, once they have run."""
        return None

    def problem(self) -> str:
        """The text that a duplicate would share."""
        return self.task.prompt

    def several_answers(self) -> str:
        """Advice for a person, if the problem's words allow more answers than are paid."""
        return ""


def fenced(code: str, language: str = "python") -> str:
    """Code in a block, which a fence within it does not close."""
    if "```" in code:
        return f"````{language}\n{code.rstrip()}\n````"
    return f"```{language}\n{code}\n```"
