"""The base of every task kind."""

import abc
import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from pydantic import Field, ValidationError

from rewardbox import jsonl, registry
from rewardbox.errors import InvalidTask, suggest
from rewardbox.records import Record, Result

if TYPE_CHECKING:
    from rewardbox.sandbox import Sandbox

FORMAT_VERSION = 1


class Environment(Record, abc.ABC):
    """One task, as frozen data that can judge an answer. A broken one raises `InvalidTask`.

    Attributes:
        version: The version of the stored form.
        kind: The name under which the subclass is registered.
        name: The task's id.
        task: The problem, in words.
        reference: A known good answer. It is never shown to a model.
        timeout: Seconds of CPU time or sleep for one case.
        run_timeout: The same, for all the cases together.
        memory_mb: Memory for the answer, in MiB.
    """

    version: int = FORMAT_VERSION
    kind: str
    name: str = ""
    task: str = ""
    reference: str | None = Field(default=None, repr=False)
    timeout: float = Field(default=3.0, gt=0, le=86_400)
    run_timeout: float = Field(default=60.0, gt=0, le=86_400)
    memory_mb: int = Field(default=1024, ge=16, le=1 << 24)

    if not TYPE_CHECKING:  # type checkers should go on deriving the signature from the fields

        def __init__(self, /, **fields):
            if fields.get("version", FORMAT_VERSION) != FORMAT_VERSION:
                raise InvalidTask(
                    f"the task has format version {fields['version']!r}, and this rewardbox reads "
                    f"version {FORMAT_VERSION}: upgrade rewardbox"
                )
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise InvalidTask(_explain(error, type(self))) from None

    @property
    def prompt(self) -> str:
        """What to show a model: the task, and the form that its answer must take."""
        return self.task

    def extract(self, text: str) -> str | None:
        """Find the answer in a reply whose reasoning has been removed."""
        return text.strip() or None

    @abc.abstractmethod
    def judge(self, answer: str, sandbox: "Sandbox") -> Result:
        """Score an extracted answer. Raise only for failures that are not the answer's."""

    def no_answer(self, reason: str) -> Result:
        """The result for a completion that holds nothing usable."""
        return Result(status="no_answer", score=0.0, feedback=reason)

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return type(self)(**fields | changes) if changes else self

    def to_json(self) -> str:
        """The versioned form in which a task is stored and sent."""
        return self.model_dump_json()

    @staticmethod
    def from_json(stored: str | bytes | Mapping[str, Any]) -> "Environment":
        """Read what `to_json` wrote, as text or already parsed, whatever its kind."""
        try:
            fields = stored if isinstance(stored, Mapping) else jsonl.loads(stored)
        except ValueError as error:
            raise InvalidTask(f"the task is not JSON: {error}") from None
        kinds = registry.names("kinds")
        kind = fields.get("kind") if isinstance(fields, Mapping) else None
        if kind not in kinds:
            raise InvalidTask(f"a task needs a 'kind' among {', '.join(kinds)}, and has {kind!r}")
        env: Environment = registry.load("kinds", kind)(**fields)
        return env

    @cached_property
    def digest(self) -> str:
        """A hash of the whole task."""
        return hashlib.sha256(self.to_json().encode()).hexdigest()[:32]

    # pydantic's own ways to copy would carry cached values, such as the digest, to a changed task.

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        return self.replace(**update or {})

    def __getstate__(self) -> dict[Any, Any]:
        fields = {name: getattr(self, name) for name in type(self).model_fields}
        return super().__getstate__() | {"__dict__": fields}

    def __hash__(self) -> int:
        return hash(self.digest)


def _explain(error: ValidationError, kind: type[Environment]) -> str:
    problem = error.errors(include_input=False)[0]
    field = ".".join(map(str, problem["loc"]))
    if problem["type"] == "extra_forbidden":
        return f"unknown field {field!r}." + suggest(field, kind.model_fields)
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message
