"""Turning a reference function into a task."""

import inspect
import random
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

from rewardbox_envs.python.function.task import Call, FunctionTask

Arguments = tuple[Any, ...]
Generator = Callable[[random.Random], Arguments]

_USUAL_CASES, _LARGE_CASES = 20, 2


def task(
    name: str, *, usual: Generator, large: Generator, edges: Mapping[str, Arguments], **fields: Any
) -> Callable[[Callable[..., Any]], Callable[[int], FunctionTask]]:
    """The function is the reference and gives the expected values. Its docstring is the problem."""

    def define(reference: Callable[..., Any]) -> Callable[[int], FunctionTask]:
        def make(seed: int = 0) -> FunctionTask:
            def draw(generator: Generator, label: str, count: int) -> dict[str, Arguments]:
                ids = [f"{label}_{number}" for number in range(count)]
                return {i: generator(random.Random(f"{name} {seed} {i}")) for i in ids}

            inputs = draw(usual, "test", _USUAL_CASES)
            inputs |= {f"edge_{label}": arguments for label, arguments in edges.items()}
            inputs |= draw(large, "large", _LARGE_CASES)
            header = f"{reference.__name__}({', '.join(inspect.signature(reference).parameters)})"
            source = inspect.getsource(reference)
            return FunctionTask(
                name=name,
                task=f"`{header}`: {' '.join(str(reference.__doc__).split())}",
                entry_point=reference.__name__,
                reference=source[source.index("\ndef ") + 1 :],
                scoring="balanced",
                cases=tuple(
                    Call(id=case_id, args=arguments, expected=reference(*deepcopy(arguments)))
                    for case_id, arguments in inputs.items()
                ),
                **fields,
            )

        return make

    return define


def integers(rng: random.Random, count: int, low: int, high: int) -> list[int]:
    return rng.choices(range(low, high + 1), k=count)


def letters(rng: random.Random, count: int, alphabet: str = "abcdefgh") -> str:
    return "".join(rng.choices(alphabet, k=count))


def shuffled(rng: random.Random, text: str) -> str:
    return "".join(rng.sample(text, len(text)))
