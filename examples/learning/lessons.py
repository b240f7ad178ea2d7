"""Three sets of short tasks, each of which has an answer that depends on its prompt."""

import itertools
import operator
import random
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rewardbox import Environment
from rewardbox_envs.code import Call, FunctionTask
from rewardbox_envs.kernel import KernelTask
from rewardbox_envs.patch import PatchTask

WORDS = "zero one two three four five six seven eight nine".split()


class Exercise(NamedTuple):
    prompt: str
    task: Environment
    right_reply: str
    subject: tuple[object, ...]  # exercises with one subject are held out together


Policy = Callable[[Exercise], str]


class Lesson(NamedTuple):
    exercises: Callable[[random.Random], Iterator[Exercise]]
    lazy_policies: Callable[[], dict[str, list[Policy]]]
    steps: int
    learning_rate: float = 3e-5
    replies_to_a_task: int = 8
    kl_weight: float = 0.0
    warm_up: Callable[[random.Random], Iterable[tuple[str, str]]] = lambda _: ()
    as_answer: Callable[[str], str] = str  # for a reply that is only a part of one


SETTINGS = {"BLOCK": (32, 64, 128, 256), "num_warps": (1, 2, 4, 8), "num_stages": (2, 3, 4, 5)}
REQUESTS = {
    "BLOCK": ("Make each tile {number} wide.", "Load {number} elements at a time."),
    "num_warps": ("Launch with {word} warps.", "Give each program {word} groups of threads."),
    "num_stages": ("Use {word} stages.", "Make the pipeline {word} deep."),
}


def launch_edits(rng: random.Random) -> Iterator[Exercise]:
    """One line of a Triton kernel's launch settings is to change."""
    for values in itertools.product(*SETTINGS.values()):
        before = dict(rng.sample([*zip(SETTINGS, values, strict=True)], len(SETTINGS)))
        file = _as_file(before)
        for name, value, request in _requests_for(before):
            after = _as_file(before | {name: value})
            task = PatchTask(task=request, before_code=file, after_code=after)
            yield Exercise(f"{file}\n{request}", task, _edit(name, before[name], value), values)


def _requests_for(before: dict[str, int]) -> Iterator[tuple[str, int, str]]:
    for name, values in SETTINGS.items():
        for value, wording in itertools.product(values, REQUESTS[name]):
            if value != before[name]:
                word = WORDS[value] if value < len(WORDS) else ""
                yield name, value, wording.format(number=value, word=word)


def _as_file(settings: dict[str, int]) -> str:
    return "".join(f"{name} = {value}\n" for name, value in settings.items())


def _edit(name: str, old: object, new: object) -> str:
    return f"<<<<<<< SEARCH\n{name} = {old}\n=======\n{name} = {new}\n>>>>>>> REPLACE"


def random_edits(rng: random.Random) -> Iterator[tuple[str, str]]:
    """Prompts and replies that teach the format, and none of the tasks' wordings.

    The line is chosen at random, so that the model tries each line and the reward can choose.
    """
    requests = ("Set any setting to {}.", "Put {} somewhere.", "Try {} for something.")
    for number in range(384):
        value, *values = rng.sample([*range(1, 10), *range(10, 300, 29)], 4)
        before = dict(zip(rng.sample([*SETTINGS], 3), values, strict=True))
        name, request = [*SETTINGS][number % 3], rng.choice(requests).format(value)
        yield f"{_as_file(before)}\n{request}", _edit(name, before[name], value)


def lazy_edits() -> dict[str, list[Policy]]:
    """These read the file, since an edit that does not quote it fails."""

    def setting(changes: dict[str, object], only_the_right_line: bool = False) -> Policy:
        def reply(exercise: Exercise) -> str:
            lines = dict(line.split(" = ") for line in exercise.task.before_code.splitlines())
            names = [n for n in changes if not only_the_right_line or n in exercise.right_reply]
            # Where the file has that value already, an edit that changes nothing would cost 1.
            options = {name: (changes[name], *SETTINGS[name]) for name in names}
            new = {n: next(v for v in options[n] if str(v) != lines[n]) for n in names}
            return "\n".join(_edit(name, lines[name], new[name]) for name in names)

        return reply

    def with_the_requests_number(name: str) -> Policy:
        def reply(exercise: Exercise) -> str:
            number = exercise.right_reply.splitlines()[-2].split(" = ")[1]
            return setting({name: number})(exercise)

        return reply

    all_three = [dict(zip(SETTINGS, v, strict=True)) for v in itertools.product(*SETTINGS.values())]
    return {
        "one fixed change": [setting({name: v}) for name in SETTINGS for v in SETTINGS[name]],
        "fixed values on every line": [setting(values) for values in all_three],
        "the right line, with a fixed value": [setting(values, True) for values in all_three],
        "a fixed line, with the right value": [*map(with_the_requests_number, SETTINGS)],
    }


TOTALS = {
    "sum": ("the total", "the sum of the items"),
    "max": ("the largest item", "the highest value"),
    "min": ("the smallest item", "the lowest value"),
}
OPERATIONS = {
    "+": (operator.add, "plus", "increased by"),
    "-": (operator.sub, "minus", "reduced by"),
    "*": (operator.mul, "times", "multiplied by"),
}
PROGRAMS = [*itertools.product(TOTALS, OPERATIONS, range(2, 10))]


def list_functions(rng: random.Random) -> Iterator[Exercise]:
    """A function of one line is to be written, and is run on lists in the sandbox."""
    for program in PROGRAMS:
        total, sign, number = program
        operation, *verbs = OPERATIONS[sign]
        reduce = {"sum": sum, "max": max, "min": min}[total]
        # A list of one item gives a part of the credit to an answer with the wrong total.
        lists = [rng.sample(range(10, 99), length) for length in (1, 3, 5)]
        cases = [Call(args=[xs], expected=operation(reduce(xs), number)) for xs in lists]
        for noun, verb in itertools.product(TOTALS[total], verbs):
            request = f"Return {noun}, {verb} {WORDS[number]}."
            task = FunctionTask(task=request, entry_point="f", cases=cases)
            yield Exercise(f"Write f(xs). {request}", task, _function(*program), subject=program)


def _function(total: str, sign: str, number: int) -> str:
    return f"def f(xs): return {total}(xs) {sign} {number}"


def constant_functions() -> dict[str, list[Policy]]:
    replies = [_function(*program) for program in PROGRAMS]
    return {"one fixed function": [lambda _, reply=reply: reply for reply in replies]}


TEMPLATES = Path(__file__).with_name("templates")
FUNCTIONS = {
    "abs": ("the absolute value of x", "the magnitude of x"),
    "sin": ("the sine of x", "x's sine"),
    "exp": ("the exponential of x", "e to the power of x"),
}
FORMULAS = [*itertools.product(FUNCTIONS, OPERATIONS, range(2, 10))]
BLOCKS = [2**power for power in range(2, 11)]


def elementwise_kernels(rng: random.Random) -> Iterator[Exercise]:
    """The reply is two lines of a Triton kernel: what it computes, and the size of its blocks."""
    reference = (TEMPLATES / "reference.py").read_text()
    for formula in FORMULAS:
        function, sign, number = formula
        code = reference.replace("return x", f"return x.{function}() {sign} {number}")
        task = KernelTask(code=code, speed="estimated")
        for noun, verb in itertools.product(FUNCTIONS[function], OPERATIONS[sign][1:]):
            prompt = f"Triton: {noun}, {verb} {WORDS[number]}."
            yield Exercise(prompt, task, _two_lines(*formula, BLOCKS[-1]), subject=formula)


def _two_lines(function: str, sign: str, number: int, block: int) -> str:
    return f"y = tl.{function}(x) {sign} {number}\nBLOCK = {block}"


def whole_kernel(reply: str) -> str:
    computing, _, sizing = reply.strip().partition("\n")
    answer = (TEMPLATES / "answer.py").read_text()
    return answer.replace("BLOCK = 1", sizing).replace("y = x\n", f"{computing}\n", 1)


def spelt_out_kernels(rng: random.Random) -> Iterator[tuple[str, str]]:
    """They teach the format, with other functions, in symbols, and with blocks of any size."""
    for _ in range(128):
        function = rng.choice(["cos", "sqrt", "log", "ceil", "floor", "erf", "sigmoid"])
        sign, number = rng.choice("+-*/"), rng.randrange(1, 30)
        reply = _two_lines(function, sign, number, rng.choice(BLOCKS))
        yield f"Triton: {function}(x) {sign} {number}.", reply


def lazy_kernels() -> dict[str, list[Policy]]:
    """Each has the fastest block."""

    def fixing(place: int, value: object) -> Policy:
        def reply(exercise: Exercise) -> str:
            formula = [*exercise.subject]
            formula[place] = value
            return _two_lines(*formula, BLOCKS[-1])

        return reply

    return {
        "a fixed function": [fixing(0, function) for function in FUNCTIONS],
        "a fixed operation": [fixing(1, sign) for sign in OPERATIONS],
        "a fixed number": [fixing(2, number) for number in range(2, 10)],
    }


LESSONS = {
    "patches": Lesson(
        launch_edits,
        lazy_edits,
        steps=80,
        learning_rate=2e-5,
        replies_to_a_task=4,
        kl_weight=0.3,  # or the model settles on one line before it has learnt to choose
        warm_up=random_edits,
    ),
    "code": Lesson(list_functions, constant_functions, steps=30),
    "kernels": Lesson(
        elementwise_kernels,
        lazy_kernels,
        steps=30,
        warm_up=spelt_out_kernels,
        as_answer=whole_kernel,
    ),
}
