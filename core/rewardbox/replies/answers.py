"""Choosing the passage that holds the answer. Every entry point finds its answer through here."""

from collections.abc import Callable, Iterable, Iterator

from rewardbox.environment import Environment
from rewardbox.records import Completion
from rewardbox.replies.messages import Message, Reply
from rewardbox.replies.reasoning import Passage, read_passages
from rewardbox.replies.template import Template

Extractor = Callable[[str, Environment], str | None]
"""Takes the text of a completion and its task. Returns the answer, or `None` if it has none."""


class Fragment(str):
    """What a task's `extract` returns for less than a whole answer, such as an example of its use.

    It is judged only if no other passage of the completion holds a whole answer.
    """


def extract_answer(text: str, env: Environment) -> str | None:
    """The default extractor: keep only what the model said, and let the task find its answer.

    >>> from rewardbox import load_environment
    >>> extract_answer("<think>Hm.</think>```py\\nx = 1\\n```", load_environment("coin_change"))
    'x = 1\\n'
    """
    return answer_of(text, env.extract)


def answer_of(
    completion: Completion,
    extract: Callable[[str], str | None],
    *,
    starts_in_reasoning: bool = False,
) -> str | None:
    """The answer in a completion, where there is no task. `extract` stands for a task's method."""
    reply = Template(starts_in_reasoning or False).read(completion)
    return None if reply.is_too_long else first_answer(said_in(reply), extract)


def find_answer(reply: Reply, env: Environment, extractor: Extractor) -> str | None:
    """The answer of the last message in which `extractor` finds one."""
    if extractor is extract_answer:
        return first_answer(said_in(reply), env.extract)
    for message in reversed(reply):
        if message.opening and not _passages(message):
            continue
        if (answer := extractor(message.text, env)) not in (None, ""):
            return answer
    return None


def first_answer(texts: Iterable[str], extract: Callable[[str], str | None]) -> str | None:
    """The first whole answer in these texts, or else the first fragment."""
    fragment = None
    for text in texts:
        answer = extract(text)
        if isinstance(answer, Fragment):
            fragment = fragment or str(answer)
        elif answer:
            return answer
    return fragment


def said_in(reply: Reply) -> Iterator[str]:
    """What the model said outside its reasoning and its tools, the last passage first."""
    for message in reversed(reply):
        for passage in reversed(_passages(message)):
            if passage.tagged:
                yield passage.tagged
            yield passage.text


def _passages(message: Message) -> list[Passage]:
    text = message.text.removeprefix("\ufeff")
    if "\r" in text:  # far quicker than a `replace` that finds nothing
        text = text.replace("\r\n", "\n")
    return read_passages(message.opening + text)
