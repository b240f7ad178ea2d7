"""The answer is an expression in `n`."""


def same(got, want):
    return got == want


def score(answer, row):
    verdicts = []
    for n, want in row["cases"]:
        got = eval(answer, {"n": n})
        verdicts.append(same(got, want))
    return sum(verdicts) / len(verdicts)
