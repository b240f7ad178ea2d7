"""The patch task, and the same reward as plain functions."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Literal, Self, TypeVar

from pydantic import Field, model_validator

from rewardbox import Completion, Environment, Result
from rewardbox.authoring import OMITTED_AT_DEFAULT, answer_of, in_helper
from rewardbox.sandbox import Sandbox
from rewardbox_envs.patch import excerpts, prompts
from rewardbox_envs.patch.budget import Budget
from rewardbox_envs.patch.edits import applying
from rewardbox_envs.patch.edits.parsing import BadEdit, Edit, if_it_holds_edits, parse_edits
from rewardbox_envs.patch.edits.paths import UNNAMED
from rewardbox_envs.patch.similarity import metrics, token_distance
from rewardbox_envs.patch.similarity.blend import readings
from rewardbox_envs.patch.similarity.metrics import MetricName

Code = TypeVar("Code", str, dict[str, str])


class PatchTask(Environment):
    """Scores edits by how like the real change they are. One that cannot be applied gets -1.

    Attributes:
        before_code: One file's text, or each file's by its path.
        after_code: The same, after the real change. A file that is left out is unchanged, and one
            that is empty is deleted.
        path: The path of the one file, if `before_code` is text.
        metric: `blend` compares the changes as code, by what they write and where. `lines` compares
            the changed lines, `swe_rl` the diffs, and `tokens` the tokens added and removed.
        unique_match: Refuse an edit whose text is in its file more than once.
        excerpt_characters: If the files hold more, the prompt shows about this much of them.
    """

    kind: Literal["patch"] = "patch"
    before_code: str | dict[str, str] = Field(repr=False)
    after_code: str | dict[str, str] = Field(repr=False)
    path: str = ""
    metric: MetricName = "blend"
    unique_match: bool = False
    excerpt_characters: Annotated[int, Field(ge=1), OMITTED_AT_DEFAULT] = 30_000

    audit_probes = "rewardbox_envs.patch.probes:PatchProbes"
    lists_all_components = True
    test_fields = ("before_code", "after_code")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.before_code, str) != isinstance(self.after_code, str):
            raise ValueError(
                "before_code and after_code must both be text, or both map paths to it"
            )
        if problem := applying.size_problem(self._before) or applying.size_problem(self._after):
            raise ValueError(f"the code has {problem}")
        changed = _changed(self._before, self._after)
        if not changed:
            raise ValueError("after_code changes nothing")
        pairs = ((self._before.get(path, ""), self._after[path]) for path in changed)
        if self.metric == "tokens" and all(token_distance.same_tokens(*pair) for pair in pairs):
            raise ValueError("after_code changes only spacing, which the metric `tokens` ignores")
        return self

    @property
    def prompt(self) -> str:
        several = not isinstance(self.before_code, str)
        return prompts.prompt(self.task, self._before, self._excerpts, names_files=several)

    @property
    def lacks_problem(self) -> bool:
        return not self.task.strip()

    @property
    def inferred(self) -> dict[str, str]:
        if self.metric != "blend" or UNNAMED not in self._before:
            return {}
        language = readings.language_of(UNNAMED, self._before[UNNAMED], self._after[UNNAMED])
        cause = "it parses as that" if language.grammar else "it parses in no language"
        return {"path": f"read as {language.name}, since {cause}"}

    @property
    def components(self) -> tuple[str, ...]:
        return "applies", "similarity"

    def extract(self, text: str) -> str | None:
        return if_it_holds_edits(text)

    def no_answer(self, reason: str) -> Result:
        return self._refusal("no_answer", reason)

    def judge(self, answer: str, sandbox: Sandbox | None = None) -> Result:
        if sandbox is None:  # the caller is no pool, so it has nothing else to do meanwhile
            return self.judge_read_by(parse_edits, answer)
        return in_helper(self.judge_read_by, parse_edits, answer)

    def judge_read_by(self, read: Callable[[str], list[Edit]], answer: str) -> Result:
        """Judge the edits that `read` finds in an answer. It may raise `BadEdit`."""
        budget = Budget()
        try:
            edited = applying.apply(
                self._before, read(answer), budget, unique_match=self.unique_match
            )
        except BadEdit as error:
            return self._refusal("error", f"The edits cannot be applied: {error}.")
        if not _changed(self._before, edited):
            return self._refusal("wrong", "The edits change nothing.")
        score, notes = 1.0, []
        if _changed(self._after, edited):
            score = metrics.METRICS[self.metric](self._before, edited, self._after, budget)
            notes = readings.notes(self._before, self._after) if self.metric == "blend" else []
        if score < 1:
            notes.insert(0, "The edits apply, and differ from the real change.")
            if budget.ran_out:
                notes.append("They are too large to compare in full, so the score may be low.")
        return Result(
            status="passed" if score == 1 else "wrong",
            score=score,
            reward_components={"applies": 1.0, "similarity": score},
            feedback=" ".join(notes),
        )

    def true_diff(self) -> str:
        """The real change as a unified diff, which is an answer that scores 1."""
        lines = []
        for path in _changed(self._before, self._after):
            old, new = (_lines(files.get(path, "")) for files in (self._before, self._after))
            lines += [f"--- a/{path}" if path in self._before else "--- /dev/null", f"+++ b/{path}"]
            lines += metrics.diff_lines(old, new, Budget())
        return "\n".join(lines) + "\n"

    def _refusal(self, status: Literal["no_answer", "error", "wrong"], reason: str) -> Result:
        zeros = dict.fromkeys(self.components, 0.0)
        return Result(status=status, score=-1.0, reward_components=zeros, feedback=reason)

    @cached_property
    def _before(self) -> dict[str, str]:
        return _as_files(self.before_code, self.path)

    @cached_property
    def _after(self) -> dict[str, str]:
        return self._before | _as_files(self.after_code, self.path)

    @cached_property
    def _excerpts(self) -> dict[str, list[excerpts.Excerpt]]:
        return excerpts.of_long_files(self._before, self._after, self.excerpt_characters)


def patch_reward(
    completion: Completion,
    before_code: Code,
    after_code: Code,
    *,
    metric: MetricName = "lines",
    unique_match: bool = False,
    starts_in_reasoning: bool = False,
) -> float:
    """What a `PatchTask` gives: a similarity from 0 to 1, or -1 if the edits are of no use.

    Its metric is `lines` unless another is named, whereas a task's is `blend`.

    >>> patch_reward("<<<<<<< SEARCH\\nx = 1\\n=======\\nx = 2\\n>>>>>>> REPLACE", "x = 1", "x = 2")
    1.0

    Raises:
        InvalidTask: `after_code` changes nothing, or the code is too large.
    """
    task = PatchTask(
        before_code=before_code, after_code=after_code, metric=metric, unique_match=unique_match
    )
    answer = answer_of(completion, if_it_holds_edits, starts_in_reasoning=starts_in_reasoning)
    score = task.judge(answer).score if answer else None
    return -1.0 if score is None else score


def apply_edits(
    code: Code,
    completion: Completion,
    *,
    unique_match: bool = False,
    starts_in_reasoning: bool = False,
) -> Code | None:
    """The code after a completion's edits, or `None` if it has none or one cannot be applied.

    >>> apply_edits("a\\nb\\n", "@@ -2 +2 @@\\n-b\\n+c")
    'a\\nc\\n'
    """
    answer = answer_of(completion, if_it_holds_edits, starts_in_reasoning=starts_in_reasoning)
    try:
        edits = parse_edits(answer or "")
        edited = applying.apply(
            _as_files(code, UNNAMED), edits, Budget(), unique_match=unique_match
        )
    except BadEdit:
        return None
    if isinstance(code, str):
        return _saved_like(code, edited[UNNAMED])
    return {path: _saved_like(code.get(path, ""), text) for path, text in edited.items()}


def _as_files(code: str | Mapping[str, str], path: str) -> dict[str, str]:
    files = {path: code} if isinstance(code, str) else code
    return {name: text.replace("\r\n", "\n").removeprefix("\ufeff") for name, text in files.items()}


def _saved_like(original: str, text: str) -> str:
    is_windows = 2 * original.count("\r\n") > original.count("\n")
    mark = "\ufeff" if original.startswith("\ufeff") else ""
    return mark + (text.replace("\n", "\r\n") if is_windows else text)


def _changed(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """The files that differ by more than a last line end."""
    texts = ((path, old.get(path, ""), new.get(path, "")) for path in {**old, **new})
    return [path for path, a, b in texts if a != b and a.splitlines() != b.splitlines()]


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
