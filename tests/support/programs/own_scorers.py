import functools
import re


def evaluates(answer, row):
    return eval(answer)


def compares(answer, row):
    target = row["answer"]
    return 1 if eval(answer) == target else -1


def reads_json(answer, row):
    return __import__("json").loads(answer)["n"] == row["answer"]


def lacks_a_file(answer, row):
    with open("/no/such/words.txt") as words:
        return answer in words.read()


def lacks_a_library(answer, row):
    return __import__("no_such_library").score(answer)


def opens(answer, row):
    with open(answer) as file:
        return bool(file)


def runs_code(answer, row):
    exec(answer, names := {})
    return names["f"]() == row["answer"]


def strips_a_number(answer, row):
    return answer.strip() == row["answer"].strip()


def has_a_typo(answer, row):
    return int(answer) == rwo["answer"]  # noqa: F821


def fails_on_a_pass(answer, row):
    return int(answer) == row["answer"] and 1 / (len(answer.strip()) - 2)


def misspells_a_method(answer, row):
    return answer.stirp() == str(row["answer"])


def _logged(function):
    return functools.wraps(function)(lambda *arguments: function(*arguments))


@_logged
def decorated(answer, row):
    return answer == row["label"]


def defines_a_global(answer, row):
    exec(answer, globals())
    return row["answer"] == made  # noqa: F821


def insists_on_a_box(answer, row):
    if not (box := re.search(r"\[(\d+)]", answer)):
        raise ValueError(f"{row['answer']} is not in a box")
    return int(box[1]) == row["answer"]


def gives_none_without_a_box(answer, row):
    box = re.search(r"\[(\d+)]", answer)
    return box and int(box[1]) == row["answer"]


def reads_what_code_wrote(answer, row):
    exec(answer, {})
    with open("out") as file:
        return int(file.read()) == row["answer"]
