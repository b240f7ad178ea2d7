"""The base of every task kind."""

import abc
import copy
import functools
import hashlib
import inspect
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import Field, FiniteFloat, ValidationError

from rewardbox import registry
from rewardbox.errors import InvalidTask
from rewardbox.files import long_json
from rewardbox.files.validation import describe_invalid
from rewardbox.records import Record, Result

if TYPE_CHECKING:
    from rewardbox.sandbox import Sandbox, SelfTest

FORMAT_VERSION = 1

Seconds = Annotated[float, Field(gt=0, le=86_400)]
Weights = Annotated[dict[str, FiniteFloat], Field(min_length=1)]

OMITTED_AT_DEFAULT = "omitted at its default"
"""Annotate a field that a kind gains with this, so that older tasks keep their stored form."""


class Needs(NamedTuple):
    """What a task takes from the machine that judges it.

    Attributes:
        libraries: Modules that are imported before confinement, so someone must trust them.
        gpus: Whether it must be judged where there is a GPU.
    """

    libraries: tuple[str, ...] = ()
    gpus: bool = False


class Environment(Record, abc.ABC):
    """One task, as frozen data that can judge an answer. A broken one raises `InvalidTask`.

    Attributes:
        version: The version of the stored form.
        kind: The name under which the subclass is registered.
        name: The task's id.
        task: The problem, in words.
        reference: A known good answer. It is never shown to a model.
        timeout: Seconds of CPU time or sleep for one case. `auto` scales it to the reference.
        run_timeout: The same, for all the cases together.
        memory_mb: Memory for the answer, in MiB.
        weights: Make the score this weighted sum of the components.
        lists_all_components: Whether `components` has every name that a result can have.
        applies_own_weights: Whether the kind declares `weights` itself. If so, it stores them as
            any other field, and its `judge` does with them what it likes.
        judges_no_answer: Whether `judge` is given "" for a reply with no answer, in place of a call
            of `no_answer`. That is for a kind that must run something to know its lowest score.
        task_family: What the figures of a mix are split by. By default it is the kind.
        fits_any_label: Whether almost any short label can be read as such a task. A trainer's
            own reward may then be meant for the row.
        audit_probes: `module:name` of the class that tells `rewardbox audit` what to try.
        test_fields: The fields that hold the tests. `rewardbox export` keeps tasks that agree in
            them on one side of its split. Names that a kind lacks are passed over.
    """

    version: int = FORMAT_VERSION
    kind: str
    name: str = ""
    task: str = ""
    reference: str | None = Field(default=None, repr=False)
    timeout: Seconds | Literal["auto"] = 3.0
    run_timeout: Seconds = 60.0
    memory_mb: int = Field(default=1024, ge=16, le=1 << 24)
    weights: Weights | None = None

    lists_all_components: ClassVar[bool] = False
    applies_own_weights: ClassVar[bool] = False
    judges_no_answer: ClassVar[bool] = False
    task_family: ClassVar[str] = ""
    fits_any_label: ClassVar[bool] = False
    audit_probes: ClassVar[str] = ""
    test_fields: ClassVar[tuple[str, ...]] = (
        "tests",
        "cases",
        "setup",
        "verifier",
        "setup_code",
        "final_verifier_code",
    )

    if not TYPE_CHECKING:  # type checkers should go on deriving the signature from the fields

        def __init__(self, /, **fields):
            if fields.get("version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
                raise InvalidTask(
                    f"the task has format version {fields['version']!r}, and this rewardbox reads "
                    f"version {FORMAT_VERSION}: upgrade rewardbox"
                )
            try:
                super().__init__(**fields)
            except ValidationError as error:
                raise InvalidTask(describe_invalid(error, known=type(self).model_fields)) from None
            self._check_weights()

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        """Keep `weights` where a kind declares it, since the order of fields is in each digest."""
        super().__pydantic_init_subclass__(**options)
        kinds = [base for base in reversed(cls.__mro__) if base not in Environment.__mro__]
        declared = [name for kind in kinds for name in inspect.get_annotations(kind)]
        cls.applies_own_weights = "weights" in declared
        if cls.applies_own_weights:
            fields, shared = cls.model_fields, Environment.model_fields.keys() - {"weights"}
            for name in dict.fromkeys(declared):
                if name in fields and name not in shared:
                    fields[name] = fields.pop(name)

    @property
    def prompt(self) -> str:
        """What to show a model: the task, and the form that its answer must take."""
        return self.task

    @property
    def lacks_problem(self) -> bool:
        """Whether the prompt leaves out what is to be done. Scoring works all the same."""
        return not self.prompt.strip()

    @property
    def inferred(self) -> dict[str, str]:
        """What was read from the task's data and not given, under the field that would set it."""
        return {}

    @property
    def own_steps(self) -> int | None:
        """The most steps of an episode, if the task keeps state. Otherwise a step is an attempt."""
        return None

    @property
    def components(self) -> tuple[str, ...]:
        """The names in `reward_components` that are known before any answer is judged."""
        return ()

    @property
    def shaped(self) -> Self:
        """This task, set to measure the components that take extra work."""
        return self

    @property
    def for_reference(self) -> Self:
        """This task, as it judges its own reference, which may be in another language."""
        return self

    def extract(self, text: str) -> str | None:
        """Find the answer in a reply whose reasoning has been removed."""
        return text.strip() or None

    @property
    def portable_extract(self) -> Callable[[str], str | None] | None:
        """What `extract` does, as a function that is small when pickled, for a helper process."""
        return None

    @abc.abstractmethod
    def judge(self, answer: str, sandbox: "Sandbox") -> Result:
        """Score an extracted answer. Raise only for failures that are not the answer's."""

    @property
    def runs_ahead(self) -> bool:
        """Whether `run_ahead` is worth calling."""
        return False

    def run_ahead(self, answers: Sequence[str], sandbox: "Sandbox") -> int:
        """Give `Sandbox.run_ahead` the jobs that `judge` asks of some answers. Return its count."""
        return 0

    @classmethod
    def self_tests(cls, **overrides: Any) -> list["SelfTest"]:
        """For `rewardbox doctor`: a self-test for each kind of sandbox that these tasks use."""
        return []

    def machine_needs(self) -> Needs:
        """What a server, a cluster or a loader must know before it lets this task be judged.

        Unless a kind says otherwise, they are what its fields `libraries` and `devices` hold.
        """
        fields = self._fields()
        return Needs(tuple(fields.get("libraries", ())), bool(fields.get("devices")))

    def weigh(self, result: Result) -> Result:
        """The result with its score made from its components by `weights`, if there are any.

        A score below 0 is a penalty, and stands. Weighing a result again changes nothing.
        """
        if not self.weights or result.score is None or result.score < 0:
            return result
        components = result.reward_components
        if "correctness" in self.weights:
            components = {"correctness": result.score} | components
        # With no reference to fall short of, a correct answer loses nothing for its speed.
        known = {"efficiency": float(result.passed)} | components
        if result.passed and (unknown := self.weights.keys() - known.keys()):
            return Result.unscored(f"weights: the task has no component {min(unknown)!r}")
        score = sum(weight * known.get(name, 0.0) for name, weight in self.weights.items())
        if not math.isfinite(score):
            return Result.unscored(f"weights: their sum is {score}")
        return result.model_copy(update={"score": score, "reward_components": components})

    def explain(self, result: Result, answer: str) -> str:
        """What to tell a model whose answer did not pass. It never shows an expected value."""
        return result.feedback or "It did not pass."

    def no_answer(self, reason: str) -> Result:
        """The result for a completion that holds nothing usable."""
        zeros = dict.fromkeys(self.components, 0.0)
        return Result(status="no_answer", score=0.0, reward_components=zeros, feedback=reason)

    def replace(self, **changes: Any) -> Self:
        """A checked copy with some fields changed."""
        return type(self)(**self._fields() | changes) if changes else self

    def to_json(self) -> str:
        """The versioned form in which a task is stored and sent."""
        defaults = _omitted_defaults(type(self))
        omitted = {name for name, default in defaults.items() if vars(self)[name] == default}
        return self.model_dump_json(exclude=omitted or None)

    @staticmethod
    def from_json(stored: str | bytes | Mapping[str, Any], **overrides: Any) -> "Environment":
        """Read what `to_json` wrote, as text or already parsed, whatever its kind.

        A field that is never stored, such as a GPU to use, can come only from `overrides`.
        """
        try:
            fields = stored if isinstance(stored, Mapping) else long_json.loads(stored)
        except ValueError as error:
            raise InvalidTask(f"the task is not JSON: {error}") from None
        kinds = registry.names("kinds")
        kind = fields.get("kind") if isinstance(fields, Mapping) else None
        if kind not in kinds:
            raise InvalidTask(f"a task needs a 'kind' among {', '.join(kinds)}, and has {kind!r}")
        maker = registry.load("kinds", kind)
        if unasked := [name for name in never_stored(maker) if fields.get(name)]:
            raise InvalidTask(f"a task cannot set {unasked[0]} for itself: pass it as an override")
        env: Environment = maker(**{**fields, **overrides})
        return env

    @property
    def digest(self) -> str:
        """A hash of the whole task."""
        return self._fingerprint[0]

    @property
    def stored_size(self) -> int:
        """The bytes in its stored form."""
        return self._fingerprint[1]

    def _fields(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in type(self).model_fields}

    def _check_weights(self) -> None:
        if self.weights and self.lists_all_components:
            known = weighable_components(self)
            if unknown := self.weights.keys() - known:
                raise InvalidTask(f"weights: expected {' or '.join(known)}, not {min(unknown)!r}")

    @cached_property
    def _fingerprint(self) -> tuple[str, int]:
        """The hash of the stored form, and its size."""
        try:
            stored = self.to_json().encode()
        except ValueError as error:
            cause = "it holds what JSON cannot, such as half of a surrogate pair"
            raise InvalidTask(f"the task cannot be stored: {cause}") from error
        stored += b"".join(repr(getattr(self, name)).encode() for name in never_stored(type(self)))
        return hashlib.sha256(stored).hexdigest()[:32], len(stored)

    # pydantic's own ways to copy would carry cached values, such as the digest, to a changed task.

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        return self.replace(**update or {})

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        return type(self)(**copy.deepcopy(self._fields(), memo))

    def __getstate__(self) -> dict[Any, Any]:
        return super().__getstate__() | {"__dict__": self._fields()}

    def __hash__(self) -> int:
        return hash(self.digest)


TaskOrError = Environment | InvalidTask
"""A task, or the reason why there is none. The latter comes out `unscored`."""


def weighable_components(env: Environment) -> list[str]:
    """The names that `weights` may have. Speed can be measured wherever correctness is."""
    speed = ["efficiency"] if "correctness" in env.components else []
    return list(dict.fromkeys([*env.components, *speed]))


@functools.cache
def never_stored(kind: type[Environment]) -> list[str]:
    return [name for name, field in kind.model_fields.items() if field.exclude]


@functools.cache
def _omitted_defaults(kind: type[Environment]) -> dict[str, Any]:
    defaults = {
        name: field.default
        for name, field in kind.model_fields.items()
        if OMITTED_AT_DEFAULT in field.metadata
    }
    return defaults if kind.applies_own_weights else defaults | {"weights": None}
