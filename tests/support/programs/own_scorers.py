def evaluates(answer, row):
    return eval(answer)
