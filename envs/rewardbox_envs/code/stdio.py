"""A program that reads standard input and prints its result."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from rewardbox.authoring import OMITTED_AT_DEFAULT
from rewardbox_envs.code.cases import DataTask, case_ids


class StdioCase(BaseModel):
    """One case: what the program reads, and what it must print."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str = ""
    input: str
    output: str = ""


class StdioTask(DataTask):
    """Runs the answer as `__main__`, in a fresh process for each case.

    Output is compared word by word within lines. `tolerance` is for a number that is expected with
    a decimal point.

    Attributes:
        numbers_by_value: Accept `2.0` where `2` is expected.
        ignore_case: Accept `Yes` where `YES` is expected.
        ignore_line_breaks: Take a line break for a space.

    >>> from rewardbox import Scorer
    >>> task = StdioTask(cases=[StdioCase(input="2 3", output="5")])
    >>> Scorer().run(task, "print(sum(map(int, input().split())))").score
    1.0
    """

    kind: Literal["stdio"] = "stdio"
    cases: tuple[StdioCase, ...] = Field(repr=False)
    numbers_by_value: Annotated[bool, OMITTED_AT_DEFAULT] = False
    ignore_case: Annotated[bool, OMITTED_AT_DEFAULT] = False
    ignore_line_breaks: Annotated[bool, OMITTED_AT_DEFAULT] = False

    _judge_name: ClassVar[str] = "StdioJudge"
    _known_good: ClassVar[tuple[str, dict[str, Any]]] = (
        "Python programs",
        {"kind": "stdio", "cases": [{"input": "2 3", "output": "5"}]},
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not self.checker and not all("output" in c.model_fields_set for c in self.cases):
            raise ValueError("each case needs `output`, unless the task has a checker")
        if self.unordered is True and self.ignore_line_breaks:
            raise ValueError("with ignore_line_breaks there is one line: use unordered='deep'")
        return self

    def _request(self) -> str:
        return "Write a Python program that reads standard input and prints to standard output."

    def _judge_settings(self) -> dict[str, Any]:
        cases = [(_as_typed(case.input), case.output.encode()) for case in self.cases]
        return super()._judge_settings() | {
            "cases": cases,
            "numbers_by_value": self.numbers_by_value,
            "ignore_case": self.ignore_case,
            "ignore_line_breaks": self.ignore_line_breaks,
        }

    def _case_input(self, number: int) -> str:
        return f"the input {self.cases[number].input[:300]!r}"

    def _case_ids(self) -> Sequence[str]:
        return case_ids([case.id for case in self.cases])

    def _expected_values(self) -> Sequence[Hashable]:
        outputs = (case.output.lower() if self.ignore_case else case.output for case in self.cases)
        return [tuple(output.split()) for output in outputs]


def _as_typed(text: str) -> bytes:
    """Input as a contest's judge gives it: Unix line ends, and one after the last line."""
    text = text.replace("\r\n", "\n")
    return (text if text.endswith("\n") else text + "\n").encode()
