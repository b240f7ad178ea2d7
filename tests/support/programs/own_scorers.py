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
