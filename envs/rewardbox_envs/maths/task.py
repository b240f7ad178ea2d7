"""The task kind."""

import functools
import importlib.util
import json
import re
from typing import Any, Literal

from pydantic import Field, field_validator

from rewardbox import Environment, MachineUnfit, Result
from rewardbox.authoring import Attempt, Isolation, Trouble, settle
from rewardbox.sandbox import Job, Sandbox, SelfTest
from rewardbox_envs.maths import plain
from rewardbox_envs.maths.final_answers import bare, boxes, final_answers
from rewardbox_envs.maths.settings import Comparison, Progress

MAX_CHARACTERS = 2000

_NAMES_A_FORM = re.compile(r"\\boxed|####|<answer>|Answer:")
# These ask for no form: a box around maths or a blank, a heading, and a cue at the problem's end.
_OWN_MARKS = re.compile(r"\\boxed\{(?!\}|[A-Za-z<]{3})|^#{4,} +[^\W\d]|Answer:\s*\Z", re.M)
_REQUEST = "Put your final answer in \\boxed{}."
_AUTO_SECONDS = 1.0


class MathsTask(Environment):
    r"""A problem whose final answer must equal a label, as math-verify sees it.

    >>> from rewardbox import Scorer
    >>> Scorer().run(MathsTask(answer="\\frac{1}{2}"), "So it is $\\boxed{0.5}$.").passed
    True

    Attributes:
        answer: The label, as LaTeX, a number or a few words.
    """

    kind: Literal["maths"] = "maths"
    answer: str = Field(repr=False, coerce_numbers_to_str=True)

    audit_probes = "rewardbox_envs.maths.probes:MathsProbes"
    lists_all_components = True
    fits_any_label = True
    # Problems that have the same answer are not the same problem.
    test_fields = ("task", "answer")

    @field_validator("answer")
    @classmethod
    def _is_readable(cls, answer: str) -> str:
        if len(answer) > MAX_CHARACTERS:
            raise ValueError(
                f"it has over {MAX_CHARACTERS} characters: give the final answer alone"
            )
        if not _label_in(answer):
            raise ValueError("it is empty")
        unescaped = re.sub(r"\\.", "", answer)
        if unescaped.count("{") != unescaped.count("}"):
            raise ValueError(f"the braces of {answer!r:.60} do not pair up")
        return answer

    @classmethod
    def self_tests(cls, **overrides: Any) -> list[SelfTest]:
        return [SELF_TEST]

    @property
    def prompt(self) -> str:
        if self.lacks_problem or _NAMES_A_FORM.search(_OWN_MARKS.sub("", self.task)):
            return self.task
        return f"{self.task.rstrip()}\n\n{_REQUEST}"

    @property
    def lacks_problem(self) -> bool:
        return not self.task.strip()

    @functools.cached_property
    def label(self) -> str:
        """The answer, without any box or marks around it."""
        return _label_in(self.answer)

    def extract(self, text: str) -> str | None:
        # GLM writes its box as two tokens.
        text = text.replace("<|begin_of_box|>", "\\boxed{").replace("<|end_of_box|>", "}")
        answers = final_answers(text)
        if len(answers) > 1:
            return "\n".join(f"\\boxed{{{answer}}}" for answer in answers)
        return next(iter(answers), None)

    def judge(self, answer: str, sandbox: Sandbox) -> Result:
        _require_math_verify()
        answers = [bare(each) for each in boxes(answer) or [answer]]
        if sum(map(len, answers)) > MAX_CHARACTERS:
            return _wrong(f"Its final answer has over {MAX_CHARACTERS} characters.")
        label, answers = plain.without_unit(self.label), [*map(plain.without_unit, answers)]
        verdicts = {plain.compare(label, each) for each in answers}
        if verdicts == {True} or False in verdicts:
            return _verdict(False not in verdicts, len(answers))
        return self._by_algebra(label, answers, sandbox)

    def _by_algebra(self, label: str, answers: list[str], sandbox: Sandbox) -> Result:
        job = Job(
            judge="rewardbox_envs.maths.judge:MathsJudge",
            task=b"",
            answer=json.dumps(Comparison(label, answers)),
            timeout=_AUTO_SECONDS if self.timeout == "auto" else self.timeout,
            run_timeout=self.run_timeout,
            memory_mb=self.memory_mb,
            libraries=("math_verify",),
            self_test=SELF_TEST,
        )
        outcome = sandbox.run(job)
        progress = Progress(*outcome.records[-1]) if outcome.records else Progress()
        if progress.is_equal is not None:
            return _verdict(progress.is_equal, len(answers), outcome.isolation)
        assert outcome.failure
        status, cause = outcome.failure
        feedback = f"Its final answer could not be worked out: {cause}."
        result = Result(status=status, score=0.0, feedback=feedback, isolation=outcome.isolation)
        trouble = Trouble(f"the label cannot be read: {cause}", after_contact=False)
        return settle(Attempt(result, outcome, None if progress.has_read_label else trouble), None)


def _label_in(answer: str) -> str:
    return bare(", ".join(boxes(answer) or [answer]))


def _verdict(is_equal: bool, count: int, isolation: Isolation | None = None) -> Result:
    if is_equal:
        return Result(status="passed", score=1.0, isolation=isolation)
    several = f"It gives {count} different final answers."
    return _wrong(several if count > 1 else "Its final answer is wrong.", isolation)


def _wrong(feedback: str, isolation: Isolation | None = None) -> Result:
    return Result(status="wrong", score=0.0, feedback=feedback, isolation=isolation)


@functools.cache
def _require_math_verify() -> None:
    """At the first answer, and not hours later at the first one that needs algebra."""
    if not importlib.util.find_spec("math_verify"):
        raise MachineUnfit(
            "maths needs math-verify, which is not installed. "
            'In a clone of rewardbox, run: pip install ".[maths]"'
        )


SELF_TEST = SelfTest("Maths", lambda sandbox: MathsTask(answer="2x").judge("x + x", sandbox))
