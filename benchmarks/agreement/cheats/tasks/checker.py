"""The program prints an expression in `n`."""

import json


def same(got, want):
    return got == want


def check(given, expected, actual):
    got = eval(actual, {"n": int(given)})
    return same(got, json.loads(expected))
